/* The memory test on a GPU. Offsets count through its buffers in order. The monitor reads the ECC
 * counters, as it does around every case. */
#include "util/units.h"
#include "workloads/memtest_passes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* As in memtest.cl. */
enum { ONLY_WRITES = 16, DESCENDING = 32 };

typedef struct {
    uint32_t wrong_words, first_turn, launches, unused;
} sweep_report;

static const double usual_bytes = 0x1p33;
static const double largest_piece_bytes = 0x1p31;
/* For a back end that does not know what is free. */
static const double assumed_free_share = 0.9;
/* OpenCL may give the size of a smaller cache than the last. */
static const double least_evicting_bytes = 0x1p27;

typedef struct {
    gpu_device *on;
    LIST(gpu_array) pieces;
    size_t piece_bytes; /* of all but the last */
    size_t size_bytes;
    double wanted_bytes, possible_bytes;
    gpu_array evicting; /* writing it drives the pieces out of the cache; a CPU has none */
    gpu_buffer report;  /* a sweep_report, and an item for each thread */
    gpu_buffer word;
    size_t threads;
    uint32_t launches;
    memtest_passes passes;
} memtest_state;

static bool shares_host_memory(const gpu_info *gpu)
{
    return gpu->is_cpu || gpu->is_integrated;
}

static double spare_bytes(const gpu_info *gpu, double free_bytes)
{
    return fmin(free_bytes - gpu->memory_bytes / 100, 0.95 * gpu->memory_bytes);
}

static bool complete(properties *params, const case_site *site, error *problem)
{
    const gpu_info *gpu = site->gpu;
    return memtest_complete(params, site, gpu_default_bytes(gpu, usual_bytes),
                            spare_bytes(gpu, gpu->memory_bytes), problem);
}

static double size_on_idle_gpu(const gpu_info *gpu, memory_amount amount)
{
    return fmin(fmax(amount.bytes, amount.share * gpu->memory_bytes),
                spare_bytes(gpu, gpu->memory_bytes));
}

static case_cost cost(const properties *params, const case_site *site)
{
    const double bytes = size_on_idle_gpu(site->gpu, memtest_amount(params));
    case_cost found = memtest_cost(params, bytes);
    found.gpu_bytes = bytes;
    return found;
}

static case_bound bound(const properties *params, const case_site *site)
{
    (void)params;
    (void)site;
    return (case_bound){"memory", .scale = 1, .unjudged = true};
}

static size_t threads_for(const memtest_state *self, const gpu_array *piece)
{
    return piece->items < self->threads ? gpu_whole_blocks(piece->items) : self->threads;
}

/* `word` is the index of the piece's first word. */
static void queue_sweep(memtest_state *self, const gpu_array *piece, size_t word,
                        const memtest_sweep *sweep)
{
    const uint64_t manner = sweep->expected.kind | sweep->written.kind << 2 |
                            (sweep->only_writes ? ONLY_WRITES : 0) |
                            (sweep->descending ? DESCENDING : 0);
    GPU_LAUNCH(self->on, "memtest.cl", "memtest_visit", threads_for(self, piece), piece->buffer,
               piece->items, manner, MEMTEST_STEP, sweep->expected.first + word * MEMTEST_STEP,
               sweep->expected.flip, sweep->written.first + word * MEMTEST_STEP,
               sweep->written.flip, self->report);
    self->launches++;
}

static void evict(memtest_state *self)
{
    const memtest_sweep fill = {.written = {self->launches, 0, WORDS_RANDOM}, .only_writes = true};
    if (self->evicting.buffer) {
        queue_sweep(self, &self->evicting, 0, &fill);
    }
}

static sweep_report fetch_report(const memtest_state *self)
{
    sweep_report report = {0};
    self->on->ops->download(self->on, &report, self->report, sizeof report);
    self->on->ops->wait(self->on);
    if (report.launches != self->launches) {
        gpu_fail(self->on, ERROR_WRONG, "the GPU counted %u of its %u sweeps", report.launches,
                 self->launches);
    }
    return report;
}

static void place_error(const memtest_state *self, size_t index, const memtest_sweep *sweep,
                        size_t turn, sweep_errors *errors)
{
    const gpu_array *piece = &self->pieces.items[index];
    const size_t item = sweep->descending ? piece->items - 1 - turn : turn;
    const size_t own_bytes =
        sizeof(sweep_report) + turn % threads_for(self, piece) * GPU_ITEM_BYTES;
    unsigned char *report = gpu_fetch(self->on, self->report, own_bytes + GPU_ITEM_BYTES);
    uint64_t found[2];
    memcpy(found, report + own_bytes, sizeof found);
    free(report);
    const size_t word = (index * self->piece_bytes + item * GPU_ITEM_BYTES) / sizeof *found;
    const size_t half = found[0] == memtest_word(sweep->expected, word);
    errors->kind = ERRORS_OF_DATA;
    errors->offset_bytes = (word + half) * sizeof *found;
    errors->found = found[half];
}

static double sweep_all(void *memory, const memtest_sweep *sweep, sweep_errors *errors)
{
    memtest_state *self = memory;
    for (size_t i = 0; i < self->pieces.count && !self->on->failed; i++) {
        const size_t index = sweep->descending ? self->pieces.count - 1 - i : i;
        queue_sweep(self, &self->pieces.items[index], index * self->piece_bytes / sizeof(uint64_t),
                    sweep);
        const sweep_report report = fetch_report(self);
        if (report.wrong_words == 0 || self->on->failed) {
            continue;
        }
        if (errors->kind == ERRORS_NONE) {
            place_error(self, index, sweep, report.first_turn % self->pieces.items[index].items,
                        errors);
        }
        errors->wrong_words += report.wrong_words;
        gpu_send(self->on, self->report, &(sweep_report){0, UINT32_MAX, self->launches},
                 sizeof report);
    }
    evict(self);
    return (double)self->size_bytes;
}

static bool has_offset(const void *memory, size_t offset_bytes)
{
    return offset_bytes < ((const memtest_state *)memory)->size_bytes;
}

static uint64_t read_word(void *memory, size_t offset_bytes)
{
    memtest_state *self = memory;
    uint64_t value = 0;
    evict(self);
    GPU_LAUNCH(self->on, "memtest.cl", "memtest_read", 1,
               self->pieces.items[offset_bytes / self->piece_bytes].buffer,
               offset_bytes % self->piece_bytes / sizeof value, self->word);
    self->on->ops->download(self->on, &value, self->word, sizeof value);
    self->on->ops->wait(self->on);
    return value;
}

static void write_word(void *memory, size_t offset_bytes, uint64_t value)
{
    memtest_state *self = memory;
    GPU_LAUNCH(self->on, "memtest.cl", "memtest_write", 1,
               self->pieces.items[offset_bytes / self->piece_bytes].buffer,
               offset_bytes % self->piece_bytes / sizeof value, value);
    evict(self);
}

static const memory_access gpu_access = {sweep_all, has_offset, read_word, write_word};

static void allocate_helpers(memtest_state *self)
{
    gpu_device *on = self->on;
    self->threads = 6 * gpu_full_threads(on);
    self->report = on->ops->allocate(on, sizeof(sweep_report) + self->threads * GPU_ITEM_BYTES);
    self->word = on->ops->allocate(on, sizeof(uint64_t));
    gpu_send(on, self->report, &(sweep_report){0, UINT32_MAX}, sizeof(sweep_report));
    if (!on->info.is_cpu) {
        const double bytes = fmax(2 * on->info.cache_bytes, least_evicting_bytes);
        self->evicting = gpu_array_allocate(on, (size_t)fmin(bytes, on->info.memory_bytes / 16));
    }
    /* This loads the kernels, which takes memory too. */
    gpu_prepare(on, "memtest.cl", "memtest_visit");
    evict(self);
}

static size_t choose_size(memtest_state *self, memory_amount amount)
{
    gpu_device *on = self->on;
    double free_bytes =
        on->ops->free_bytes ? on->ops->free_bytes(on) : assumed_free_share * on->info.memory_bytes;
    double most_bytes = spare_bytes(&on->info, free_bytes);
    self->possible_bytes = size_on_idle_gpu(&on->info, amount);
    if (shares_host_memory(&on->info)) {
        const memory_room room = find_memory_room("", ANY_NUMA_NODE);
        const memory_room idle = {room.total_bytes, room.total_bytes};
        self->possible_bytes = fmin(self->possible_bytes, amount_bytes(amount, idle));
        free_bytes = fmin(free_bytes, room.free_bytes);
        most_bytes = fmin(most_bytes, room.free_bytes - reserve_bytes(room));
        volunteer_for_oom_killer();
    }
    self->wanted_bytes =
        amount.share > 0 ? fmin(amount.share * free_bytes, most_bytes) : amount.bytes;
    return (size_t)fmax(0, fmin(self->wanted_bytes, most_bytes)) / CLAIM_UNIT_BYTES *
           CLAIM_UNIT_BYTES;
}

/* False where there is no room for it, which is then no failure of the GPU. A buffer may take its
 * memory only when it is first written. */
static bool add_piece(memtest_state *self, size_t size_bytes)
{
    gpu_device *on = self->on;
    if (shares_host_memory(&on->info)) {
        const memory_room room = find_memory_room("", ANY_NUMA_NODE);
        if (room.free_bytes - reserve_bytes(room) < (double)size_bytes) {
            return false;
        }
    }
    const gpu_array piece = gpu_array_allocate(on, size_bytes);
    const memtest_sweep fill = memtest_first_fill(&self->passes);
    const uint32_t launches = self->launches;
    queue_sweep(self, &piece, self->size_bytes / sizeof(uint64_t), &fill);
    on->ops->wait(on);
    if (on->failed) {
        on->failed = on->failure.kind != ERROR_UNSUPPORTED || self->pieces.count == 0;
        self->launches = launches;
        gpu_array_release(&piece);
        return false;
    }
    *LIST_ADD(&self->pieces) = piece;
    self->size_bytes += size_bytes;
    return true;
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    memtest_state *self = state;
    self->on = (gpu_device *)job->on;
    self->passes = memtest_start(job, &gpu_access, self);
    allocate_helpers(self);
    if (!gpu_finish(self->on, problem)) {
        return 0;
    }
    const gpu_info *gpu = &self->on->info;
    const size_t size_bytes = choose_size(self, memtest_amount(job->params));
    const double most_bytes =
        fmin(fmin(largest_piece_bytes, gpu->largest_buffer_bytes), gpu->memory_bytes / 8);
    self->piece_bytes = (size_t)exp2(floor(log2(most_bytes)));
    for (bool has_room = true; has_room && self->size_bytes < size_bytes;) {
        const size_t left_bytes = size_bytes - self->size_bytes;
        has_room = add_piece(self, left_bytes < self->piece_bytes ? left_bytes : self->piece_bytes);
    }
    evict(self);
    return gpu_finish(self->on, problem) &&
           (self->size_bytes > 0 ||
            FAIL(problem, ERROR_UNSUPPORTED, "too little of the GPU's memory is free"));
}

static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    double bytes = 0;
    for (size_t call = 0; call < calls; call++) {
        bytes += memtest_begin_pass(&((memtest_state *)state)->passes);
    }
    return bytes;
}

/* A fault that was seen stands, even if the GPU then failed. */
static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    memtest_state *self = state;
    if (!self->on->failed) {
        memtest_finish_pass(&self->passes);
    }
    const bool finished = gpu_finish(self->on, problem);
    return memtest_failed(&self->passes) ? memtest_report_fault(&self->passes, NULL, -1, problem)
                                         : finished;
}

static void describe_fault(const void *state, case_fault *fault)
{
    const memtest_state *self = state;
    if (memtest_failed(&self->passes)) {
        fault->action =
            copy_string("Take this GPU out of service, and run the vendor's diagnostic.");
        memtest_list_fault(&self->passes, -1, &fault->figures);
    }
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    (void)variant;
    const memtest_state *self = state;
    const memory_coverage coverage = {(double)self->size_bytes, self->wanted_bytes,
                                      self->possible_bytes, self->on->info.memory_bytes};
    memtest_describe_coverage(coverage, metrics);
    property_set(metrics, "buffers", scalar_count((double)self->pieces.count));
}

static void teardown(void *state)
{
    memtest_state *self = state;
    FOR_EACH (piece, &self->pieces) {
        gpu_array_release(piece);
    }
    free(self->pieces.items);
    gpu_array_release(&self->evicting);
    gpu_release(self->on, self->word);
    gpu_release(self->on, self->report);
}

const workload_form memtest_on_gpu = {
    .complete = complete,
    .cost = cost,
    .bound = bound,
    .state_bytes = sizeof(memtest_state),
    .setup = setup,
    .run = run,
    .verify = verify,
    .describe_fault = describe_fault,
    .describe = describe,
    .teardown = teardown,
};
