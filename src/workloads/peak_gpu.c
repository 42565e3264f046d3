/* The FMA ceiling of a GPU's ordinary cores. */
#include "backends/gpu/patterns.h"
#include "model/gpu.h"
#include "util/random.h"
#include "workloads/gpu_forms.h"

#include <math.h>
#include <stdlib.h>

/* As in peak.cl. */
enum { CHAINS = 8, STEPS_A_TURN = 64, DISTINCT_THREADS = 4 };
enum { FACTOR, ADDEND, FIRST_START, INPUTS = FIRST_START + CHAINS * DISTINCT_THREADS };

typedef struct {
    gpu_device *on;
    dtype type;
    const char *kernel;
    size_t threads;
    size_t turns;
    double inputs[INPUTS];
    gpu_array sent_inputs;
    gpu_array ends;
} peak_state;

/* Twice the resident threads, so that a compute unit which finishes early gets more work. */
static size_t thread_count(const gpu_info *gpu)
{
    return gpu_whole_blocks(2 * (size_t)gpu->resident_threads);
}

/* At 128 multiply-adds a clock in each unit, a call lasts 2 ms. */
static size_t turn_count(const gpu_info *gpu)
{
    return (size_t)gpu->clock_mhz / 8 + 1;
}

static double call_operations(size_t threads, size_t turns)
{
    return 2.0 * CHAINS * STEPS_A_TURN * (double)threads * (double)turns;
}

static bool complete(properties *params, const case_site *site, error *problem)
{
    return (dtype_bytes(param_dtype(params)) >= sizeof(float) ||
            FAIL(problem, ERROR_UNSUPPORTED,
                 "on a GPU, peak runs in fp32 and fp64; gemm measures the other types")) &&
           gpu_computes_in(site->gpu, param_dtype(params), problem);
}

static case_cost cost(const properties *params, const case_site *site)
{
    const size_t threads = thread_count(site->gpu);
    const double bytes = (double)(threads * CHAINS * dtype_bytes(param_dtype(params)));
    return (case_cost){.work = call_operations(threads, turn_count(site->gpu)),
                       .memory_bytes = bytes,
                       .gpu_bytes = bytes};
}

static case_bound bound(const properties *params, const case_site *site)
{
    (void)site;
    return (case_bound){param_dtype(params) == DTYPE_FP64 ? "fp64-vector" : "fp32", .scale = 1};
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    peak_state *self = state;
    self->on = (gpu_device *)job->on;
    self->type = param_dtype(job->params);
    self->kernel = self->type == DTYPE_FP64 ? "peak_fp64" : "peak_fp32";
    gpu_prepare(self->on, "peak.cl", self->kernel);
    self->threads = thread_count(job->site.gpu);
    self->turns = turn_count(job->site.gpu);
    /* The chains never converge, so that a missed or wrong step changes the result. */
    random_source source = {job->seed};
    double stored[INPUTS] = {0};
    for (size_t i = 0; i < INPUTS; i++) {
        const double unit = 1 + random_uniform(&source);
        dtype_store(self->type, stored, i, i == FACTOR ? 1 - 0x1p-20 * unit : unit);
    }
    dtype_load(self->type, stored, INPUTS, self->inputs);
    self->sent_inputs = gpu_array_allocate(self->on, sizeof stored);
    self->ends = gpu_array_allocate(self->on, self->threads * CHAINS * dtype_bytes(self->type));
    gpu_send(self->on, self->sent_inputs.buffer, stored, sizeof stored);
    return gpu_finish(self->on, problem) ? 1 : 0;
}

static void poison(void *state)
{
    gpu_array_fill(&((peak_state *)state)->ends, CONTENT_POISON, 0);
}

static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    const peak_state *self = state;
    for (size_t call = 0; call < calls; call++) {
        GPU_LAUNCH(self->on, "peak.cl", self->kernel, self->threads, self->sent_inputs.buffer,
                   self->turns, self->ends.buffer);
    }
    return (double)calls * call_operations(self->threads, self->turns);
}

static double chain_end(const peak_state *self, size_t chain)
{
    const double *inputs = self->inputs;
    double value = inputs[FIRST_START + chain];
    for (size_t step = 0; step < self->turns * STEPS_A_TURN; step++) {
        value = self->type == DTYPE_FP64
                    ? fma(value, inputs[FACTOR], inputs[ADDEND])
                    : fmaf((float)value, (float)inputs[FACTOR], (float)inputs[ADDEND]);
    }
    return value;
}

static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    const peak_state *self = state;
    void *ends = gpu_fetch(self->on, self->ends.buffer, self->ends.items * GPU_ITEM_BYTES);
    size_t wrong = 0;
    for (size_t chain = 0; chain < CHAINS * DISTINCT_THREADS; chain++) {
        const double expected = chain_end(self, chain);
        for (size_t thread = chain / CHAINS; thread < self->threads; thread += DISTINCT_THREADS) {
            const size_t index = chain % CHAINS * self->threads + thread;
            wrong += expected !=
                     (self->type == DTYPE_FP64 ? ((double *)ends)[index] : ((float *)ends)[index]);
        }
    }
    free(ends);
    return gpu_finish(self->on, problem) &&
           (wrong == 0 ||
            FAIL(problem, ERROR_WRONG,
                 "%zu of the GPU's chains of multiply-adds differ from the CPU's", wrong));
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    (void)variant;
    property_set(metrics, "gpu_threads",
                 scalar_count((double)((const peak_state *)state)->threads));
}

static void teardown(void *state)
{
    const peak_state *self = state;
    gpu_array_release(&self->ends);
    gpu_array_release(&self->sent_inputs);
}

const workload_form peak_on_gpu = {
    .complete = complete,
    .cost = cost,
    .bound = bound,
    .needs_long_warm_up = true,
    .state_bytes = sizeof(peak_state),
    .setup = setup,
    .poison = poison,
    .run = run,
    .verify = verify,
    .describe = describe,
    .teardown = teardown,
};
