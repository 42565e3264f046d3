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
    LINES_A_SPIN = 8,
    MOST_PREFETCHED_BYTES = 128 << 10,
};

typedef struct {
    _Alignas(128) atomic_uint value;
} lone_counter;

/* The last thread to arrive at a branch goes on to the root. */
struct barrier {
    lone_counter generation, sleepers, root, threads;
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
    if (expected > 1 && atomic_fetch_add(&arrivals->value, 1) + 1 < expected) {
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

static void await_next(barrier *self, unsigned generation, const char *upcoming)
{
    size_t fetched = upcoming ? 0 : MOST_PREFETCHED_BYTES;
    for (size_t spin = 0; spin < SPINS; spin++) {
        if (atomic_load(&self->generation.value) != generation) {
            return;
        }
        if (fetched == MOST_PREFETCHED_BYTES) {
            relax();
            continue;
        }
        for (size_t line = 0; line < LINES_A_SPIN; line++, fetched += CACHE_LINE_BYTES) {
            __builtin_prefetch(upcoming + fetched, 0, 2);
        }
    }
    atomic_fetch_add(&self->sleepers.value, 1);
    while (atomic_load(&self->generation.value) == generation) {
        syscall(SYS_futex, &self->generation.value, FUTEX_WAIT_PRIVATE, generation, NULL, NULL, 0);
    }
    atomic_fetch_sub(&self->sleepers.value, 1);
}

void barrier_wait(barrier *self, size_t thread, const char *upcoming)
{
    const size_t threads = atomic_load_explicit(&self->threads.value, memory_order_relaxed);
    if (threads == 1) {
        return;
    }
    const unsigned generation = atomic_load(&self->generation.value);
    const size_t branch = thread / BRANCH_THREADS;
    const size_t from_branch_on = threads - branch * BRANCH_THREADS;
    if (!arrives_last(&self->branches[branch],
                      from_branch_on < BRANCH_THREADS ? from_branch_on : BRANCH_THREADS) ||
        !arrives_last(&self->root, (threads + BRANCH_THREADS - 1) / BRANCH_THREADS)) {
        await_next(self, generation, upcoming);
        return;
    }
    atomic_store(&self->generation.value, generation + 1);
    if (atomic_load(&self->sleepers.value)) {
        syscall(SYS_futex, &self->generation.value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    }
}
