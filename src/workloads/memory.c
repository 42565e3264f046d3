/* Sustained memory bandwidth, counting bytes read plus bytes written. */
#include "workloads/memory.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/pages.h"
#include "util/alloc.h"
#include "util/random.h"
#include "workloads/gpu_forms.h"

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
} memory_thread;

typedef struct {
    const stream_kernel *kernel;
    stream_style style;
} memory_variant;

typedef struct {
    const workload_job *job;
    stream_op op;
    size_t arrays;
    size_t lines; /* in each array of each thread */
    size_t array_stride_bytes;
    thread_blocks blocks; /* each holds a memory_thread, then its arrays */
    memory_variant variants[MOST_VARIANTS];
    memory_variant running;
    size_t sweeps;
} memory_state;

size_t memory_array_count(const properties *params)
{
    static const size_t counts[] = {1, 1, 2, 3};
    return counts[param_choice(params, "op", memory_op_names)];
}

properties memory_read_of(double bytes, const case_site *site)
{
    const double step = fmax(LINE_BYTES * (double)site->threads, exp2(floor(log2(bytes)) - 4));
    return PROPERTIES({"op", scalar_text("read")},
                      {"size", scalar_count(step * ceil(bytes / step))});
}

static size_t lines_per_array(const properties *params, const case_site *site)
{
    return (size_t)property_integer(params, "size") /
           (memory_array_count(params) * site->threads * LINE_BYTES);
}

static bool complete(properties *params, const case_site *site, error *problem)
{
    if (!property_has(params, "size")) {
        const double wanted = fmax(0x1p29, 4 * site_cache_bytes(site));
        const double size = fmax(2 * site_cache_bytes(site), fmin(wanted, site->free_bytes / 2));
        property_set(params, "size", scalar_count(0x1p24 * ceil(size / 0x1p24)));
    }
    return lines_per_array(params, site) > 0 ||
           FAIL(problem, ERROR_INPUT,
                "the size is too small: each array of each thread needs a cache line, which makes "
                "size=%zu",
                memory_array_count(params) * site->threads * LINE_BYTES);
}

static case_cost cost(const properties *params, const case_site *site)
{
    const size_t bytes =
        lines_per_array(params, site) * memory_array_count(params) * site->threads * LINE_BYTES;
    return (case_cost){.work = (double)bytes, .memory_bytes = (double)bytes};
}

/* The smallest level that the arrays fit in, or "memory" once they are well past the last. */
static const char *cache_level(const properties *params, const case_site *site)
{
    static const char *const names[CACHE_LEVELS] = {"L1", "L2", "L3"};
    const double size = property_number(params, "size");
    for (size_t i = 0; i < CACHE_LEVELS; i++) {
        if (size <= site->caches.bytes[i]) {
            return names[i];
        }
    }
    return size >= 2 * site_cache_bytes(site) ? "memory" : "mixed";
}

bool memory_is_past_caches(const properties *params, const case_site *site)
{
    return strcmp(cache_level(params, site), "memory") == 0;
}

static cpu_siblings siblings(const properties *params, const case_site *site)
{
    return memory_is_past_caches(params, site) && site->threads > 1 ? SIBLINGS_NUMA_NODES
                                                                    : SIBLINGS_NONE;
}

static memory_thread *thread_at(const memory_state *self, size_t thread)
{
    return thread_block(&self->blocks, thread);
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

static uint64_t pattern_start(const memory_state *self, size_t thread, size_t input)
{
    return random_stream(self->job->seed, 2 * thread + input).state;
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

static void poison_thread(void *state, size_t thread)
{
    memory_thread *own = thread_at(state, thread);
    own->sum = ~(own->task.sweeps * own->expected_sum);
    if (own->task.a) {
        memset(own->task.a, 0xff, own->task.lines * LINE_BYTES);
    }
}

static void fill_thread(void *state, size_t thread)
{
    const memory_state *self = state;
    memory_thread *own = thread_at(self, thread);
    const size_t count = self->lines * LINE_DOUBLES;
    const size_t stride = self->array_stride_bytes / sizeof(double);
    double *array = (double *)(own + 1);
    own->task = (stream_task){.op = self->op, .lines = self->lines, .scalar = 3};
    if (self->op != STREAM_READ) {
        own->task.a = array;
        array += stride;
    }
    if (self->op == STREAM_WRITE) {
        own->task.scalar = from_bits(pattern_bits(pattern_start(self, thread, 0)));
    } else {
        own->task.b = array;
        own->expected_sum = fill_array(array, count, pattern_start(self, thread, 0));
    }
    if (self->op == STREAM_TRIAD) {
        own->task.c = array + stride;
        fill_array(array + stride, count, pattern_start(self, thread, 1));
    }
    poison_thread(state, thread);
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
    if (!thread_blocks_allocate(&self->blocks, job->on,
                                sizeof(memory_thread) + self->arrays * self->array_stride_bytes,
                                problem)) {
        return 0;
    }
    cpu_launch(job->on, fill_thread, self);
    return list_variants(self);
}

static void poison(void *state)
{
    cpu_launch(((memory_state *)state)->job->on, poison_thread, state);
}

static void step(void *state, size_t thread)
{
    const memory_state *self = state;
    memory_thread *own = thread_at(self, thread);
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

/* Compares with the pattern and not with the inputs, so that a corrupted input is caught too. */
static void check_thread(void *state, size_t thread)
{
    const memory_state *self = state;
    memory_thread *own = thread_at(self, thread);
    const stream_task task = own->task;
    uint64_t b = pattern_start(self, thread, 0);
    uint64_t c = pattern_start(self, thread, 1);
    const uint64_t b_step = task.b ? PATTERN_STEP : 0;
    const double factor = task.c ? task.scalar : 0;
    size_t wrong = !task.a && own->sum != task.sweeps * own->expected_sum;
    for (size_t i = 0; task.a && i < task.lines * LINE_DOUBLES; i++) {
        wrong += task.a[i] != from_bits(pattern_bits(b)) + factor * from_bits(pattern_bits(c));
        b += b_step;
        c += PATTERN_STEP;
    }
    own->wrong = wrong;
}

static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    const memory_state *self = state;
    cpu_launch(self->job->on, check_thread, state);
    for (size_t thread = 0; thread < self->job->site.threads; thread++) {
        const size_t wrong = thread_at(self, thread)->wrong;
        const unsigned cpu = cpu_of_thread(self->job->on, thread);
        if (wrong && self->op == STREAM_READ) {
            return FAIL(problem, ERROR_WRONG, "cpu %u read back different data from what it wrote",
                        cpu);
        }
        if (wrong) {
            return FAIL(problem, ERROR_WRONG, "%zu of the numbers that cpu %u wrote are wrong",
                        wrong, cpu);
        }
    }
    return true;
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    const memory_state *self = state;
    const memory_variant *chosen = &self->variants[variant];
    property_set(metrics, "level", scalar_text(cache_level(self->job->params, &self->job->site)));
    property_set(metrics, "isa", scalar_text(chosen->kernel->name));
    property_set(metrics, "prefetch", scalar_flag(chosen->style.order == STREAM_TWO_PARTS));
    if (self->op != STREAM_READ) {
        property_set(metrics, "stores",
                     scalar_text(chosen->style.non_temporal ? "non-temporal" : "cached"));
    }
}

static void teardown(void *state)
{
    thread_blocks_release(&((memory_state *)state)->blocks);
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
    .traits = {.roofline = ROOFLINE_BANDWIDTH},
    .siblings = siblings,
    .sharing = SHARING_POOL,
    .forms = {[DEVICE_CPU] = &on_cpu, [DEVICE_GPU] = &memory_on_gpu},
};
