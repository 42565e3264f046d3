/* The ceiling for arithmetic: multiply-adds on values that never leave the registers. */
#include "kernels/peak.h"
#include "backends/cpu/cpu.h"
#include "backends/cpu/pages.h"
#include "util/json.h"
#include "workloads/workload.h"

#include <math.h>
#include <string.h>

static const char *const types[] = {"fp64", "fp32", "bf16", "fp16", "int8", NULL};

static const axis axes[] = {
    {.name = "dtype",
     .kind = AXIS_CHOICE,
     .choices = types,
     .fallback = "fp32",
     .help = "number format; on a GPU, fp32 or fp64"},
    THREADS_AXIS,
    NUMA_AXIS,
    {0},
};

/* A kernel call's size depends on the registers, so a workload call is this many operations. */
static const double call_operations_per_lane = 1e7;

typedef struct {
    const workload_job *job;
    const peak_kernel *kernels[MOST_PEAK_KERNELS];
    size_t kernel_count;
    size_t running;
    lane_blocks lanes; /* each holds a peak_data for every kernel */
} peak_state;

static dtype type_of(const json_t *params)
{
    return (dtype)param_choice(params, "dtype", dtype_names);
}

static peak_data *lane_data(const peak_state *self, size_t lane, size_t variant)
{
    return (peak_data *)lane_block(&self->lanes, lane) + variant;
}

static void fill_lane(void *state, size_t lane)
{
    const peak_state *self = state;
    for (size_t i = 0; i < self->kernel_count; i++) {
        peak_fill(self->kernels[i], self->job->seed, lane_data(self, lane, i));
    }
}

/* The widest registers are not always the fastest: some cores slow their clock for them. */
static size_t setup(void *state, const workload_job *job, error *problem)
{
    peak_state *self = state;
    self->job = job;
    self->kernel_count = peak_usable_kernels(type_of(job->params), job->cap, self->kernels);
    if (!lane_blocks_allocate(&self->lanes, job->on, MOST_PEAK_KERNELS * sizeof(peak_data),
                              problem)) {
        return 0;
    }
    cpu_launch(job->on, fill_lane, self);
    return self->kernel_count;
}

static void poison_lane(void *state, size_t lane)
{
    const peak_state *self = state;
    for (size_t i = 0; i < self->kernel_count; i++) {
        memset(lane_data(self, lane, i)->end, 0xff, PEAK_SUM_BYTES);
    }
}

static void poison(void *state)
{
    cpu_launch(((peak_state *)state)->job->on, poison_lane, state);
}

static void step(void *state, size_t lane)
{
    const peak_state *self = state;
    self->kernels[self->running]->run(lane_data(self, lane, self->running));
}

static double run(void *state, size_t variant, size_t calls)
{
    peak_state *self = state;
    const double operations = peak_operations(self->kernels[variant]);
    const size_t steps = (size_t)ceil((double)calls * call_operations_per_lane / operations);
    self->running = variant;
    return operations * cpu_repeat(self->job->on, step, self, steps);
}

static bool verify(void *state, size_t variant, error *problem)
{
    const peak_state *self = state;
    const peak_kernel *kernel = self->kernels[variant];
    peak_data expected;
    peak_fill(kernel, self->job->seed, &expected);
    peak_reference(kernel, &expected);
    for (size_t lane = 0; lane < self->job->site.threads; lane++) {
        if (memcmp(lane_data(self, lane, variant)->end, expected.end,
                   kernel->registers * kernel->register_bytes) != 0) {
            return FAIL(problem, ERROR_WRONG,
                        "the %s multiply-adds on cpu %u differ from the same sums made one by one",
                        kernel->name, cpu_of_lane(self->job->on, lane));
        }
    }
    return true;
}

static void describe(const void *state, size_t variant, json_t *metrics)
{
    json_object_set_new(metrics, "isa",
                        json_string(((const peak_state *)state)->kernels[variant]->name));
}

static void teardown(void *state)
{
    lane_blocks_release(&((peak_state *)state)->lanes);
}

static bool complete(json_t *params, const case_site *site, error *problem)
{
    const dtype type = type_of(params);
    return peak_widest_kernel(type, site->cap) ||
           cpu_lacks_type(type, peak_widest_kernel(type, ISA_UNCAPPED) != NULL, problem);
}

static case_cost cost(const json_t *params, const case_site *site)
{
    return (case_cost){.work = call_operations_per_lane * (double)site->threads,
                       .memory_bytes = (double)sizeof(peak_data) * (double)site->threads,
                       .unit = type_of(params) == DTYPE_INT8 ? "GOP/s" : NULL};
}

static const char *siblings(const json_t *params, const case_site *site)
{
    (void)params;
    return site->threads > 1 ? "core" : NULL;
}

/* A narrow float type with no instruction that sums it in fp32 is widened first. */
json_t *peak_ceiling(dtype type, const json_t *params, const case_site *site)
{
    const peak_kernel *widest = peak_widest_kernel(type, site->cap);
    const bool widened = (type == DTYPE_BF16 || type == DTYPE_FP16) &&
                         (!widest || peak_sum_type(widest) != DTYPE_FP32);
    return widest || widened
               ? json_pack("{ss sO sO*}", "dtype", dtype_names[widened ? DTYPE_FP32 : type],
                           "threads", json_object_get(params, "threads"), "numa",
                           json_object_get(params, "numa"))
               : NULL;
}

static const workload_form on_cpu = {
    .complete = complete,
    .cost = cost,
    .state_bytes = sizeof(peak_state),
    .setup = setup,
    .poison = poison,
    .run = run,
    .verify = verify,
    .describe = describe,
    .teardown = teardown,
};

const workload peak_workload = {
    .name = "peak",
    .summary = "multiply-adds in registers: the ceiling for arithmetic",
    .unit = "GFLOP/s",
    .axes = axes,
    .siblings = siblings,
    .sharing = SHARING_POOL,
    .forms = {[DEVICE_CPU] = &on_cpu, [DEVICE_GPU] = &peak_on_gpu},
};
