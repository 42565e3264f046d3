/* Sustained memory bandwidth, counting bytes read plus bytes written. */
#include "workloads/memory.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/pages.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/random.h"

#include <math.h>
#include <string.h>

const char *const memory_op_names[] = {"read", "write", "copy", "triad", NULL};

static const axis axes[] = {
    {.name = "op",
     .kind = AXIS_CHOICE,
     .choices = memory_op_names,
     .fallback = "triad",
     .help = "triad is a = b + s * c"},
    {.name = "size",
     .kind = AXIS_BYTES,
     .fallback = "auto",
     .help = "all arrays together; auto is well past the last cache"},
    THREADS_AXIS,
    NUMA_AXIS,
    {0},
};

enum { PAGE_BYTES = 4096, STAGGER_BYTES = 5 * LINE_BYTES, MOST_VARIANTS = 8 };

typedef struct {
    _Alignas(128) stream_task task;
    uint64_t sum;          /* of the last read */
    uint64_t expected_sum; /* of one sweep */
    size_t wrong;          /* elements, at the last check */
} memory_lane;

typedef struct {
    const stream_kernel *kernel;
    stream_style style;
} memory_variant;

typedef struct {
    const workload_job *job;
    stream_op op;
    size_t arrays;
    size_t lines; /* in each array of each lane */
    size_t array_stride_bytes;
    lane_blocks lanes; /* each holds a memory_lane, then its arrays */
    memory_variant variants[MOST_VARIANTS];
    memory_variant running;
    size_t sweeps;
} memory_state;

size_t memory_array_count(const json_t *params)
{
    static const size_t counts[] = {1, 1, 2, 3};
    return counts[param_choice(params, "op", memory_op_names)];
}

static size_t lines_per_array(const json_t *params, const case_site *site)
{
    return (size_t)member_integer(params, "size") /
           (memory_array_count(params) * site->threads * LINE_BYTES);
}

static bool complete(json_t *params, const case_site *site, error *problem)
{
    if (!json_object_get(params, "size")) {
        const double wanted = fmax(0x1p29, 4 * site_cache_bytes(site));
        const double size = fmax(2 * site_cache_bytes(site), fmin(wanted, site->free_bytes / 2));
        json_object_set_new(params, "size", json_count(0x1p24 * ceil(size / 0x1p24)));
    }
    return lines_per_array(params, site) > 0 ||
           FAIL(problem, ERROR_INPUT,
                "the size is too small: each array of each thread needs a cache line, which makes "
                "size=%zu",
                memory_array_count(params) * site->threads * LINE_BYTES);
}

static case_cost cost(const json_t *params, const case_site *site)
{
    const size_t bytes =
        lines_per_array(params, site) * memory_array_count(params) * site->threads * LINE_BYTES;
    return (case_cost){.work = (double)bytes, .memory_bytes = (double)bytes};
}

/* The smallest level that the arrays fit in, or "memory" once they are well past the last. */
static const char *cache_level(const json_t *params, const case_site *site)
{
    static const char *const names[CACHE_LEVELS] = {"L1", "L2", "L3"};
    const double size = member_figure(params, "size");
    for (size_t i = 0; i < CACHE_LEVELS; i++) {
        if (size <= site->caches.bytes[i]) {
            return names[i];
        }
    }
    return size >= 2 * site_cache_bytes(site) ? "memory" : "mixed";
}

bool memory_is_past_caches(const json_t *params, const case_site *site)
{
    return strcmp(cache_level(params, site), "memory") == 0;
}

static const char *siblings(const json_t *params, const case_site *site)
{
    return memory_is_past_caches(params, site) && site->threads > 1 ? "numa" : NULL;
}

static memory_lane *lane_at(const memory_state *self, size_t lane)
{
    return lane_block(&self->lanes, lane);
}

/* A scrambled number in [1, 2) with 48 bits after the point, so that a triad is exact whether or
 * not it is fused. Successive elements have counters PATTERN_STEP apart. */
#define PATTERN_STEP UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t pattern_bits(uint64_t counter)
{
    return UINT64_C(0x3ff) << 52 | (counter ^ counter << 29) >> 16 << 4;
}

static inline double from_bits(uint64_t bits)
{
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint64_t pattern_start(const memory_state *self, size_t lane, size_t input)
{
    return random_stream(self->job->seed, 2 * lane + input).state;
}

/* Returns the sum of the elements' bits. */
static uint64_t fill_array(double *array, size_t count, uint64_t counter)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++, counter += PATTERN_STEP) {
        array[i] = from_bits(pattern_bits(counter));
        sum += pattern_bits(counter);
    }
    return sum;
}

static void poison_lane(void *state, size_t lane)
{
    memory_lane *own = lane_at(state, lane);
    own->sum = ~(own->task.sweeps * own->expected_sum);
    if (own->task.a) {
        memset(own->task.a, 0xff, own->task.lines * LINE_BYTES);
    }
}

static void fill_lane(void *state, size_t lane)
{
    const memory_state *self = state;
    memory_lane *own = lane_at(self, lane);
    const size_t count = self->lines * LINE_DOUBLES;
    const size_t stride = self->array_stride_bytes / sizeof(double);
    double *array = (double *)(own + 1);
    own->task = (stream_task){.op = self->op, .lines = self->lines, .scalar = 3};
    if (self->op != STREAM_READ) {
        own->task.a = array;
        array += stride;
    }
    if (self->op == STREAM_WRITE) {
        own->task.scalar = from_bits(pattern_bits(pattern_start(self, lane, 0)));
    } else {
        own->task.b = array;
        own->expected_sum = fill_array(array, count, pattern_start(self, lane, 0));
    }
    if (self->op == STREAM_TRIAD) {
        own->task.c = array + stride;
        fill_array(array + stride, count, pattern_start(self, lane, 1));
    }
    poison_lane(state, lane);
}

static bool style_suits(stream_style style, stream_op op, const stream_kernel *kernel)
{
    if (op == STREAM_READ) {
        return !style.non_temporal;
    }
    return (kernel->has_non_temporal || !style.non_temporal) && style.order != STREAM_SIX_PARTS &&
           (op != STREAM_WRITE || style.order == STREAM_IN_ORDER);
}

static size_t list_variants(memory_state *self)
{
    static const stream_style styles[] = {
        {true, STREAM_IN_ORDER},   {true, STREAM_TWO_PARTS},  {false, STREAM_IN_ORDER},
        {false, STREAM_TWO_PARTS}, {false, STREAM_SIX_PARTS},
    };
    size_t count = 0;
    for (const stream_kernel *const *at = stream_kernels; *at; at++) {
        const stream_kernel *kernel = *at;
        if (!isa_usable(kernel->needs, self->job->cap) || (kernel == &stream_c && count > 0)) {
            continue;
        }
        for (size_t i = 0; i < COUNT_OF(styles); i++) {
            if (style_suits(styles[i], self->op, kernel)) {
                self->variants[count++] = (memory_variant){kernel, styles[i]};
            }
        }
    }
    return count;
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    memory_state *self = state;
    self->job = job;
    self->op = (stream_op)param_choice(job->params, "op", memory_op_names);
    self->arrays = memory_array_count(job->params);
    self->lines = lines_per_array(job->params, &job->site);
    /* Each input starts a little further into its page than the output does. Otherwise a load
     * would seem to depend on the store just before it, whose low address bits are the same. */
    self->array_stride_bytes =
        (self->lines * LINE_BYTES / PAGE_BYTES + 1) * PAGE_BYTES + STAGGER_BYTES;
    if (!lane_blocks_allocate(&self->lanes, job->on,
                              sizeof(memory_lane) + self->arrays * self->array_stride_bytes,
                              problem)) {
        return 0;
    }
    cpu_launch(job->on, fill_lane, self);
    return list_variants(self);
}

static void poison(void *state)
{
    cpu_launch(((memory_state *)state)->job->on, poison_lane, state);
}

static void step(void *state, size_t lane)
{
    const memory_state *self = state;
    memory_lane *own = lane_at(self, lane);
    own->task.sweeps = self->sweeps;
    own->sum = self->running.kernel->run(&own->task, self->running.style);
}

static double run(void *state, size_t variant, size_t calls)
{
    memory_state *self = state;
    self->running = self->variants[variant];
    self->sweeps = calls;
    return cpu_repeat(self->job->on, step, self, 1) * (double)calls *
           (double)(self->lines * LINE_BYTES * self->arrays);
}

/* Compares with the pattern itself, so that an input which decayed in memory is caught too. */
static void check_lane(void *state, size_t lane)
{
    const memory_state *self = state;
    memory_lane *own = lane_at(self, lane);
    const stream_task task = own->task;
    uint64_t b = pattern_start(self, lane, 0);
    uint64_t c = pattern_start(self, lane, 1);
    const uint64_t b_step = task.b ? PATTERN_STEP : 0;
    const double scalar = task.c ? task.scalar : 0;
    size_t wrong = !task.a && own->sum != task.sweeps * own->expected_sum;
    for (size_t i = 0; task.a && i < task.lines * LINE_DOUBLES; i++) {
        wrong += task.a[i] != from_bits(pattern_bits(b)) + scalar * from_bits(pattern_bits(c));
        b += b_step;
        c += PATTERN_STEP;
    }
    own->wrong = wrong;
}

static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    const memory_state *self = state;
    cpu_launch(self->job->on, check_lane, state);
    for (size_t lane = 0; lane < self->job->site.threads; lane++) {
        const size_t wrong = lane_at(self, lane)->wrong;
        const unsigned cpu = cpu_of_lane(self->job->on, lane);
        if (wrong && self->op == STREAM_READ) {
            return FAIL(problem, ERROR_WRONG, "cpu %u read back other data than it wrote", cpu);
        }
        if (wrong) {
            return FAIL(problem, ERROR_WRONG, "%zu of the numbers that cpu %u wrote are wrong",
                        wrong, cpu);
        }
    }
    return true;
}

static void describe(const void *state, size_t variant, json_t *metrics)
{
    const memory_state *self = state;
    const memory_variant *chosen = &self->variants[variant];
    json_object_set_new(metrics, "level",
                        json_string(cache_level(self->job->params, &self->job->site)));
    json_object_set_new(metrics, "isa", json_string(chosen->kernel->name));
    json_object_set_new(metrics, "prefetch", json_boolean(chosen->style.order == STREAM_TWO_PARTS));
    if (self->op != STREAM_READ) {
        json_object_set_new(metrics, "stores",
                            json_string(chosen->style.non_temporal ? "non-temporal" : "cached"));
    }
}

static void teardown(void *state)
{
    lane_blocks_release(&((memory_state *)state)->lanes);
}

static const workload_form on_cpu = {
    .complete = complete,
    .cost = cost,
    .state_bytes = sizeof(memory_state),
    .setup = setup,
    .poison = poison,
    .run = run,
    .verify = verify,
    .describe = describe,
    .teardown = teardown,
};

const workload memory_workload = {
    .name = "memory",
    .summary = "bandwidth of caches and memory, counting bytes read plus bytes written",
    .unit = "GB/s",
    .axes = axes,
    .siblings = siblings,
    .sharing = SHARING_POOL,
    .forms = {[DEVICE_CPU] = &on_cpu, [DEVICE_GPU] = &memory_on_gpu},
};
