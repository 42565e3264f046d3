#include "backends/cpu/barrier.h"

#include "util/alloc.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    BRANCH_THREADS = 8,
    SPINS = 1 << 15, /* about a millisecond; a longer wait means that a thread has lost its CPU */
    CACHE_LINE_BYTES = 64,
    LINES_A_SPIN = 2,
    MOST_PREFETCHED_BYTES = 64 << 10, /* of each stream, so that all fit in L2 */
};

typedef struct {
    _Alignas(128) atomic_uint value;
} lone_counter;

/* Threads wait on `steps`, which gains BRANCH_THREADS at each meeting. A team of one branch adds to
 * it directly, so its last thread pays for a single cache miss. In a larger team, the last thread
 * at each branch goes on to the root, and the last there adds it all. */
struct barrier {
    lone_counter steps, sleepers, root, threads;
    lone_counter branches[];
};

barrier *barrier_new(size_t threads)
{
    const size_t bytes = sizeof(barrier) + (threads / BRANCH_THREADS + 1) * sizeof(lone_counter);
    barrier *made = memset(require_memory(aligned_alloc(sizeof(lone_counter), bytes)), 0, bytes);
    made->threads.value = (unsigned)threads;
    return made;
}

static bool arrives_last(lone_counter *arrivals, size_t expected)
{
    if (atomic_fetch_add(&arrivals->value, 1) + 1 < expected) {
        return false;
    }
    atomic_store_explicit(&arrivals->value, 0, memory_order_relaxed);
    return true;
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

static void await_end(barrier *self, unsigned meeting, const upcoming_reads *upcoming)
{
    size_t fetched = upcoming->count ? 0 : MOST_PREFETCHED_BYTES;
    for (size_t spin = 0; spin < SPINS; spin++) {
        if (atomic_load(&self->steps.value) / BRANCH_THREADS != meeting) {
            return;
        }
        if (fetched == MOST_PREFETCHED_BYTES) {
            relax();
            continue;
        }
        for (size_t line = 0; line < LINES_A_SPIN; line++, fetched += CACHE_LINE_BYTES) {
            for (size_t i = 0; i < upcoming->count; i++) {
                __builtin_prefetch(upcoming->starts[i] + fetched, 0, 2);
            }
        }
    }
    atomic_fetch_add(&self->sleepers.value, 1);
    unsigned seen = 0;
    while ((seen = atomic_load(&self->steps.value)) / BRANCH_THREADS == meeting) {
        syscall(SYS_futex, &self->steps.value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
    }
    atomic_fetch_sub(&self->sleepers.value, 1);
}

static bool is_last_of_tree(barrier *self, size_t thread, size_t threads)
{
    const size_t branch = thread / BRANCH_THREADS;
    const size_t from_branch_on = threads - branch * BRANCH_THREADS;
    return arrives_last(&self->branches[branch],
                        from_branch_on < BRANCH_THREADS ? from_branch_on : BRANCH_THREADS) &&
           arrives_last(&self->root, (threads + BRANCH_THREADS - 1) / BRANCH_THREADS);
}

void barrier_wait(barrier *self, size_t thread, const upcoming_reads *upcoming)
{
    const unsigned threads = atomic_load_explicit(&self->threads.value, memory_order_relaxed);
    if (threads == 1) {
        return;
    }
    unsigned added = thread == 0 ? BRANCH_THREADS + 1 - threads : 1;
    if (threads > BRANCH_THREADS) {
        const unsigned meeting = atomic_load(&self->steps.value) / BRANCH_THREADS;
        if (!is_last_of_tree(self, thread, threads)) {
            await_end(self, meeting, upcoming);
            return;
        }
        added = BRANCH_THREADS;
    }
    const unsigned before = atomic_fetch_add(&self->steps.value, added);
    if ((before + added) % BRANCH_THREADS) {
        await_end(self, before / BRANCH_THREADS, upcoming);
    } else if (atomic_load(&self->sleepers.value)) {
        syscall(SYS_futex, &self->steps.value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    }
}
