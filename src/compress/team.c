/* The threads and memory that methods work with, and the passes over a tensor that they share. */
#include "compress/method.h"

#include <math.h>
#include <sys/mman.h>

enum { LEAST_THREAD_VALUES = 2 * SEGMENT, LARGEST_PAGE_BYTES = 65536 };

thread_team truepeak_team(const truepeak_settings *settings, size_t count)
{
    if (settings->form == TRUEPEAK_REFERENCE) {
        return (thread_team){&truepeak_base_kernels, 1, 1};
    }
    const size_t active = smaller(settings->threads, count / LEAST_THREAD_VALUES);
    return (thread_team){truepeak_choose_kernels(settings->vectors), settings->threads,
                         active > 0 ? active : 1};
}

/* The team keeps its size even where some threads have no work, since OpenMP would end the idle
 * threads and allocate new ones later. */
thread_outcome truepeak_run_threads(const thread_team *team, thread_step *step, const void *job)
{
    if (team->active == 1) {
        return step(job, 0);
    }
    uint64_t checksum = 0;
    int failed = 0;
#pragma omp parallel for num_threads((int)team->threads) schedule(static, 1)                       \
    reduction(+ : checksum, failed)
    for (size_t thread = 0; thread < team->active; thread++) {
        const thread_outcome own = step(job, thread);
        checksum += own.checksum;
        failed += own.failed;
    }
    return (thread_outcome){checksum, failed > 0};
}

static size_t whole_pages(size_t bytes)
{
    return parts_of(bytes, LARGEST_PAGE_BYTES) * LARGEST_PAGE_BYTES;
}

/* A guard page follows the memory, since sanitizers do not check mapped memory. */
void *truepeak_map(size_t bytes)
{
    const size_t usable = whole_pages(bytes);
    void *memory =
        mmap(NULL, usable + LARGEST_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        return NULL;
    }
    if (usable > 0 && mprotect(memory, usable, PROT_READ | PROT_WRITE) != 0) {
        truepeak_unmap(memory, bytes);
        return NULL;
    }
    madvise(memory, usable, MADV_HUGEPAGE);
    return memory;
}

void truepeak_unmap(void *memory, size_t bytes)
{
    if (memory) {
        munmap(memory, whole_pages(bytes) + LARGEST_PAGE_BYTES);
    }
}

bool truepeak_all_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i])) {
            return false;
        }
    }
    return true;
}

typedef struct {
    const thread_team *team;
    const void *source;
    size_t count;
    const float *scaled;
    float *sum;
    float factor;
} pass;

static thread_outcome scan_part(const void *job, size_t thread)
{
    const pass *self = job;
    const span own = thread_span(self->team, self->count, SEGMENT, thread);
    const uint32_t largest = self->team->kernels->largest_key(
        (const word *)self->source + own.first, own.end - own.first);
    return (thread_outcome){.failed = largest >= INFINITE_KEY};
}

bool truepeak_scan_finite(const thread_team *team, const float *values, size_t count)
{
    return !truepeak_run_threads(team, scan_part, &(pass){team, values, count}).failed;
}

static thread_outcome sum_part(const void *job, size_t thread)
{
    const pass *self = job;
    const header *head = self->source;
    const span own = thread_span(self->team, self->count, SEGMENT, thread);
    return (thread_outcome){
        checksum_part(self->team->kernels, head, head->body + own.first, own.end - own.first)};
}

uint64_t truepeak_body_checksum(const thread_team *team, const header *head)
{
    return truepeak_run_threads(team, sum_part, &(pass){team, head, body_words(head)}).checksum;
}

static thread_outcome add_part(const void *job, size_t thread)
{
    const pass *self = job;
    const span own = thread_span(self->team, self->count, SEGMENT, thread);
    self->team->kernels->add_scaled((const float *)self->source + own.first, self->factor,
                                    self->scaled + own.first, own.end - own.first,
                                    self->sum + own.first);
    return (thread_outcome){0};
}

void truepeak_add_scaled(const thread_team *team, const float *a, float factor, const float *b,
                         size_t count, float *sum)
{
    truepeak_run_threads(team, add_part, &(pass){team, a, count, b, sum, factor});
}
