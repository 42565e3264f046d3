#include "workloads/memtest_host.h"

#include "backends/cpu/bus_errors.h"
#include "backends/cpu/cpu.h"
#include "backends/cpu/pages.h"
#include "util/clock.h"

#include <stdlib.h>

/* A thread stops counting there, so that a sweep of a dead module ends soon. */
enum { MOST_WRONG_WORDS = 1 << 16 };

/* Where a kernel's stores stay in the caches, the end of a sweep is evicted: this many times their
 * size. That has itself evicted the rest. */
static const double evicted_caches = 4;
static const double room_period_seconds = 0.2;

typedef struct {
    host_memory *memory;
    const memtest_sweep *sweep;
    size_t thread;
} sweep_job;

static uint64_t *words_of(const host_memory *self)
{
    return (uint64_t *)self->claimed.start;
}

static void count_wrong_line(const memtest_sweep *sweep, size_t line, const uint64_t *found,
                             sweep_errors *errors)
{
    for (size_t i = 0; i < MEMTEST_LINE_WORDS; i++) {
        const size_t word = line * MEMTEST_LINE_WORDS + i;
        if (found[i] != memtest_word(sweep->expected, word) &&
            (errors->wrong_words++ == 0 || word * sizeof *found < errors->offset_bytes)) {
            errors->offset_bytes = word * sizeof *found;
            errors->found = found[i];
        }
    }
}

static void sweep_lines(const sweep_job *job, size_t first, size_t count)
{
    const host_memory *self = job->memory;
    sweep_errors *errors = &self->errors[job->thread];
    while (count > 0 && !errors->stopped_early) {
        uint64_t found[MEMTEST_LINE_WORDS];
        const size_t right = self->kernel->run(job->sweep, words_of(self), first, count, found);
        if (right == count) {
            return;
        }
        const bool descending = job->sweep->descending;
        const size_t line = descending ? first + count - 1 - right : first + right;
        count_wrong_line(job->sweep, line, found, errors);
        if (errors->wrong_words == 0) {
            *errors =
                (sweep_errors){.kind = ERRORS_OF_CORE, .offset_bytes = line * MEMTEST_LINE_BYTES};
            return;
        }
        errors->kind = ERRORS_OF_DATA;
        errors->stopped_early = errors->wrong_words >= MOST_WRONG_WORDS;
        first += descending ? 0 : right + 1;
        count -= right + 1;
    }
}

static void sweep_blocks(void *argument)
{
    const sweep_job *job = argument;
    const host_memory *self = job->memory;
    const size_t at = self->claimed.area_of_thread[job->thread];
    const memory_area *area = &self->claimed.areas.items[at];
    const size_t from = area->offset_bytes + (job->sweep->only_writes ? area->touched_bytes : 0);
    const size_t end = area->offset_bytes + area->size_bytes;
    const size_t blocks = (end - from + CLAIM_BLOCK_BYTES - 1) / CLAIM_BLOCK_BYTES;
    for (size_t taken = 0; self->errors[job->thread].kind != ERRORS_OF_CORE &&
                           (taken = atomic_fetch_add(&self->counters[at].taken, 1)) < blocks;) {
        const size_t start =
            from + (job->sweep->descending ? blocks - 1 - taken : taken) * CLAIM_BLOCK_BYTES;
        const size_t size_bytes = end - start < CLAIM_BLOCK_BYTES ? end - start : CLAIM_BLOCK_BYTES;
        sweep_lines(job, start / MEMTEST_LINE_BYTES, size_bytes / MEMTEST_LINE_BYTES);
        const size_t later_bytes = job->sweep->only_writes
                                       ? area->offset_bytes + area->most_bytes - start - size_bytes
                                       : (blocks - 1 - taken) * CLAIM_BLOCK_BYTES;
        if (!self->kernel->bypasses_caches &&
            (double)later_bytes < evicted_caches * self->cache_bytes) {
            memtest_evict(self->claimed.start + start, size_bytes);
        }
    }
}

static void sweep_on_thread(void *argument, size_t thread)
{
    sweep_job job = *(const sweep_job *)argument;
    const claimed_memory *claimed = &job.memory->claimed;
    job.thread = thread;
    const unsigned char *refused =
        catch_bus_error(claimed->start, claimed->mapped_bytes, sweep_blocks, &job);
    if (refused) {
        job.memory->errors[thread] = (sweep_errors){
            .kind = ERRORS_UNCORRECTABLE, .offset_bytes = (size_t)(refused - claimed->start)};
    }
}

/* The first error of the worst kind stands for all. Pages move, so it is placed at once. */
static void gather_errors(host_memory *self, sweep_errors *all)
{
    size_t wrong_words = 0;
    bool stopped_early = false;
    for (size_t thread = 0; thread < cpu_threads(self->on); thread++) {
        const sweep_errors *own = &self->errors[thread];
        wrong_words += own->wrong_words;
        stopped_early = stopped_early || own->stopped_early;
        if (own->kind > all->kind ||
            (own->kind == all->kind && own->offset_bytes < all->offset_bytes)) {
            *all = *own;
            self->fault.thread = thread;
        }
    }
    if (all->kind == ERRORS_NONE) {
        return;
    }
    const unsigned char *address = self->claimed.start + all->offset_bytes;
    const memory_area *area = claimed_area_at(&self->claimed, all->offset_bytes);
    const int numa = cpu_node_of_address(address);
    all->wrong_words = wrong_words;
    all->stopped_early = stopped_early;
    self->fault.physical_address = cpu_physical_address(address);
    self->fault.numa = numa < 0 && area ? area->numa : numa;
}

static double sweep_all(void *memory, const memtest_sweep *sweep, sweep_errors *errors)
{
    host_memory *self = memory;
    if (!sweep->only_writes && clock_seconds() > self->room_read_seconds + room_period_seconds) {
        claim_give_back(&self->claimed);
        self->room_read_seconds = clock_seconds();
    }
    for (size_t i = 0; i < self->claimed.areas.count; i++) {
        atomic_store(&self->counters[i].taken, 0);
    }
    cpu_launch(self->on, sweep_on_thread, &(sweep_job){self, sweep});
    gather_errors(self, errors);
    return (double)claimed_bytes(&self->claimed);
}

static bool has_offset(const void *memory, size_t offset_bytes)
{
    return claimed_area_at(&((const host_memory *)memory)->claimed, offset_bytes) != NULL;
}

typedef struct {
    host_memory *memory;
    size_t offset_bytes;
    uint64_t value;
    bool writes;
} word_job;

static void use_word(void *argument)
{
    word_job *job = argument;
    uint64_t *word = words_of(job->memory) + job->offset_bytes / sizeof *word;
    if (job->writes) {
        *(volatile uint64_t *)word = job->value;
    }
    memtest_evict(word, sizeof *word);
    if (!job->writes) {
        job->value = *(volatile uint64_t *)word;
    }
}

/* The core that saw the fault examines it, over the same path to the memory. */
static void use_word_on_thread(void *argument, size_t thread)
{
    const host_memory *self = ((const word_job *)argument)->memory;
    if (thread == self->fault.thread) {
        catch_bus_error(self->claimed.start, self->claimed.mapped_bytes, use_word, argument);
    }
}

static uint64_t read_word(void *memory, size_t offset_bytes)
{
    word_job job = {memory, offset_bytes};
    cpu_launch(job.memory->on, use_word_on_thread, &job);
    return job.value;
}

static void write_word(void *memory, size_t offset_bytes, uint64_t value)
{
    word_job job = {memory, offset_bytes, value, .writes = true};
    cpu_launch(job.memory->on, use_word_on_thread, &job);
}

const memory_access host_memory_access = {sweep_all, has_offset, read_word, write_word};

bool host_memory_open(host_memory *self, const workload_job *job, error *problem)
{
    const memtest_kernel *const *kernel = memtest_kernels;
    while (!isa_usable((*kernel)->needs, job->cap)) {
        kernel++;
    }
    *self = (host_memory){job->on, *kernel, .cache_bytes = site_cache_bytes(&job->site),
                          .errors = allocate(cpu_threads(job->on), sizeof *self->errors)};
    index_list cpus = {0};
    for (size_t thread = 0; thread < cpu_threads(job->on); thread++) {
        *LIST_ADD(&cpus) = cpu_of_thread(job->on, thread);
    }
    volunteer_for_oom_killer();
    watch_for_bus_errors();
    const bool ok = claim_open(&self->claimed, "", &cpus, memtest_amount(job->params), problem);
    self->counters = allocate(self->claimed.areas.count, sizeof *self->counters);
    free(cpus.items);
    return ok;
}

void host_memory_close(host_memory *self)
{
    claim_close(&self->claimed);
    free(self->counters);
    free(self->errors);
}
