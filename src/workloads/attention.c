/* Causal attention over whole sequences, fused so that no score is kept. */
#include "backends/cpu/attention_tasks.h"
#include "backends/cpu/cpu.h"
#include "backends/cpu/matrix_unit.h"
#include "backends/cpu/pages.h"
#include "workloads/attention_case.h"
#include "workloads/gpu_forms.h"

#include <string.h>

static const char *const types[] = {"fp32", "bf16", "fp16", NULL};

static const axis axes[] = {
    {.name = "heads", .kind = AXIS_COUNT, .most = 1024, .fallback = "32", .help = "of the queries"},
    {.name = "kv_heads",
     .kind = AXIS_COUNT,
     .most = 1024,
     .fallback = "auto",
     .help = "of the keys and values; auto is heads / 4 where that is whole, or else heads"},
    {.name = "head_size",
     .kind = AXIS_COUNT,
     .most = LARGEST_HEAD_SIZE,
     .fallback = "128",
     .help = "a multiple of 16"},
    {.name = "seq",
     .kind = AXIS_COUNT,
     .most = 1 << 20,
     .fallback = "auto",
     .help = "tokens in a sequence; auto is 1024 on the CPU, and 8192 on a GPU"},
    {.name = "batch", .kind = AXIS_COUNT, .most = 4096, .fallback = "1", .help = "sequences"},
    {.name = "dtype",
     .kind = AXIS_CHOICE,
     .choices = types,
     .fallback = "auto",
     .help = "of the inputs and the output; auto is fp32 on the CPU, and fp16 on a GPU"},
    THREADS_AXIS,
    {0},
};

typedef struct {
    const workload_job *job;
    attention_shape shape;
    char *memory; /* the inputs and the output */
    size_t memory_bytes;
    attention_inputs inputs;
    void *out;
    key_value_cache cache;
    double call_work;
    uint64_t hash; /* of the output, at the last check */
} attention_state;

static const decoder_kernel *kernel_for(const attention_shape *shape, isa cap)
{
    return best_decoder_kernel(shape->type, cap);
}

static case_cost cost(const properties *params, const case_site *site)
{
    const attention_shape shape = attention_shape_of(params);
    case_cost each_call = attention_cost(params);
    each_call.memory_bytes +=
        (double)(shape.batch * shape.kv_heads) *
        (double)head_cache_bytes(kernel_for(&shape, site->cap), shape.head_size, shape.seq);
    return each_call;
}

static properties ceiling(const properties *params, const case_site *site)
{
    return peak_ceiling(param_dtype(params), params, site);
}

/* Spreads the tensors over the threads' NUMA nodes. */
static void touch_share(void *argument, size_t thread)
{
    const attention_state *self = argument;
    const size_t first = cpu_share(self->job->on, self->memory_bytes, thread);
    memset(self->memory + first, 0,
           cpu_share(self->job->on, self->memory_bytes, thread + 1) - first);
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    attention_state *self = state;
    const attention_shape shape = attention_shape_of(job->params);
    const size_t query_bytes = attention_query_bytes(&shape);
    const size_t key_bytes = attention_key_bytes(&shape);
    *self = (attention_state){job, shape, .memory_bytes = 2 * (query_bytes + key_bytes),
                              .call_work = attention_cost(job->params).work};
    self->memory = cpu_allocate_pages(self->memory_bytes, problem);
    if (!self->memory || !cache_open(&self->cache, job->on, kernel_for(&shape, job->cap),
                                     (cache_shape){1, shape.batch, shape.seq, shape.heads,
                                                   shape.kv_heads, shape.head_size},
                                     problem)) {
        return 0;
    }
    self->inputs = (attention_inputs){self->memory, self->memory + query_bytes,
                                      self->memory + query_bytes + key_bytes};
    self->out = self->memory + query_bytes + 2 * key_bytes;
    cpu_launch(job->on, touch_share, self);
    fill_attention_inputs(&shape, job->seed + job->participant, self->inputs);
    return 1;
}

static void poison(void *state)
{
    const attention_state *self = state;
    memset(self->out, 0xff, attention_query_bytes(&self->shape));
    cache_poison(&self->cache, 0);
}

static void attend(void *argument, size_t thread)
{
    const attention_state *self = argument;
    const attention_shape *shape = &self->shape;
    const size_t width = shape->heads * shape->head_size;
    if (self->cache.kernel->configure_tiles) {
        self->cache.kernel->configure_tiles();
    }
    attend_share(&self->cache,
                 &(attention_step){0, 0, shape->batch, 0, shape->seq, self->inputs.queries,
                                   self->out, width, width, shape->seq, shape->type},
                 thread);
}

/* Packing the keys and values is part of a call, as it is in any framework's. */
static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    attention_state *self = state;
    const cache_rows all = {.sequences = self->shape.batch,
                            .count = self->shape.seq,
                            .keys = self->inputs.keys,
                            .values = self->inputs.values};
    for (size_t call = 0; call < calls; call++) {
        cache_write(&self->cache, &all);
        cpu_launch(self->job->on, attend, self);
    }
    return (double)calls * self->call_work;
}

static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    attention_state *self = state;
    return check_attention_output(&self->shape, self->inputs, self->out, self->job->seed,
                                  &self->hash, problem);
}

static uint64_t fingerprint(const void *state)
{
    return ((const attention_state *)state)->hash;
}

static bool export_tensors(const void *state, tensor_export *into, error *problem)
{
    (void)problem;
    const attention_state *self = state;
    export_attention(&self->shape, self->inputs, self->out, into);
    return true;
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    (void)variant;
    const attention_state *self = state;
    property_set(metrics, "kernel", scalar_text(self->cache.kernel->name));
    note_unused_matrix_unit(self->cache.kernel, self->job->cap, metrics);
}

static void teardown(void *state)
{
    attention_state *self = state;
    cache_close(&self->cache);
    cpu_release_pages(self->memory, self->memory_bytes);
}

static const workload_form on_cpu = {
    .complete = complete_attention,
    .cost = cost,
    .state_bytes = sizeof(attention_state),
    .setup = setup,
    .poison = poison,
    .run = run,
    .verify = verify,
    .fingerprint = fingerprint,
    .export_tensors = export_tensors,
    .describe = describe,
    .teardown = teardown,
};

const workload attention_workload = {
    .name = "attention",
    .summary = "fused causal attention, with grouped queries",
    .unit = "GFLOP/s",
    .axes = axes,
    .ceiling = ceiling,
    .optional_if_large = true,
    .sharing = SHARING_POOL,
    .shared_axis = "batch",
    .forms = {&on_cpu, &attention_on_gpu},
};
