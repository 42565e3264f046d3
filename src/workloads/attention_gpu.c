/* Fused causal attention on a GPU, by the back end's library or by our own kernel. */
#include "backends/gpu/methods.h"
#include "workloads/attention_case.h"
#include "workloads/gpu_forms.h"

#include <stdlib.h>

enum { QUERIES, KEYS, VALUES, OUTPUT, TENSORS };

typedef struct {
    gpu_device *on;
    attention_shape shape;
    uint64_t seed, round;
    double call_work;
    gpu_methods methods;
    gpu_attention call;
    const char *method;
    void *on_host[TENSORS];
    gpu_array on_gpu[TENSORS];
    uint64_t hash; /* of the output, at the last check */
} attention_state_on_gpu;

static size_t bytes_of(const attention_shape *shape, size_t tensor)
{
    return tensor == KEYS || tensor == VALUES ? attention_key_bytes(shape)
                                              : attention_query_bytes(shape);
}

static gpu_attention call_for(const attention_shape *shape)
{
    return (gpu_attention){.type = shape->type,
                           .heads = shape->heads,
                           .kv_heads = shape->kv_heads,
                           .head_size = shape->head_size,
                           .sequences = shape->batch,
                           .positions = shape->seq,
                           .tokens = shape->seq};
}

/* Only a sequence of one token is attended to in spans. */
static size_t spans_bytes(const attention_shape *shape, const gpu_info *gpu)
{
    const gpu_attention call = call_for(shape);
    return shape->seq == 1 ? gpu_spans_bytes(gpu, &call) : 0;
}

static bool complete(properties *params, const case_site *site, error *problem)
{
    return complete_attention(params, site, problem) &&
           gpu_computes_in(site->gpu, param_dtype(params), problem);
}

static case_cost cost(const properties *params, const case_site *site)
{
    const attention_shape shape = attention_shape_of(params);
    case_cost whole = attention_cost(params);
    whole.gpu_bytes = whole.memory_bytes + (double)spans_bytes(&shape, site->gpu);
    whole.buffer_bytes = (double)attention_query_bytes(&shape);
    return whole;
}

static case_bound bound(const properties *params, const case_site *site)
{
    (void)site;
    const char *type = property_string(params, "dtype");
    return (case_bound){.figure = dtype_names[type ? param_dtype(params) : DTYPE_FP16],
                        .scale = 1,
                        .unjudged = true};
}

static attention_inputs inputs_of(const attention_state_on_gpu *self)
{
    return (attention_inputs){self->on_host[QUERIES], self->on_host[KEYS], self->on_host[VALUES]};
}

static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    attention_state_on_gpu *self = state;
    for (size_t call = 0; call < calls; call++) {
        self->method = gpu_attend(&self->methods, &self->call);
    }
    return (double)calls * self->call_work;
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    attention_state_on_gpu *self = state;
    gpu_device *on = (gpu_device *)job->on;
    self->on = on;
    self->shape = attention_shape_of(job->params);
    self->seed = job->seed + job->participant;
    self->round = job->round;
    self->call_work = attention_cost(job->params).work;
    self->methods = gpu_methods_open(on);
    for (size_t i = 0; i < TENSORS; i++) {
        self->on_host[i] = allocate(bytes_of(&self->shape, i), 1);
        self->on_gpu[i] = gpu_array_allocate(on, bytes_of(&self->shape, i));
    }
    if (spans_bytes(&self->shape, &on->info) > 0) {
        self->methods.spans = on->ops->allocate(on, spans_bytes(&self->shape, &on->info));
    }
    fill_attention_inputs(&self->shape, self->seed, inputs_of(self));
    for (size_t i = 0; i < OUTPUT; i++) {
        gpu_send(on, self->on_gpu[i].buffer, self->on_host[i], bytes_of(&self->shape, i));
    }
    self->call = call_for(&self->shape);
    self->call.queries = self->on_gpu[QUERIES].buffer;
    self->call.keys = self->on_gpu[KEYS].buffer;
    self->call.values = self->on_gpu[VALUES].buffer;
    self->call.to = self->on_gpu[OUTPUT].buffer;
    /* The first call plans and compiles. */
    run(self, 0, 1);
    return gpu_finish(on, problem) ? 1 : 0;
}

static void poison(void *state)
{
    gpu_array_fill(&((attention_state_on_gpu *)state)->on_gpu[OUTPUT], CONTENT_POISON, 0);
}

/* Only a sample is recomputed, so the rest must at least come out the same a second time. */
static bool verify(void *state, size_t variant, error *problem)
{
    attention_state_on_gpu *self = state;
    const gpu_array *output = &self->on_gpu[OUTPUT];
    self->on->ops->download(self->on, self->on_host[OUTPUT], output->buffer,
                            bytes_of(&self->shape, OUTPUT));
    const uint64_t timed = gpu_array_hash(output);
    poison(self);
    run(self, variant, 1);
    const bool repeats = gpu_array_hash(output) == timed;
    return gpu_finish(self->on, problem) &&
           check_attention_output(&self->shape, inputs_of(self), self->on_host[OUTPUT],
                                  self->seed + self->round, &self->hash, problem) &&
           (repeats || FAIL(problem, ERROR_WRONG, "the same inputs gave different outputs twice"));
}

static uint64_t fingerprint(const void *state)
{
    return ((const attention_state_on_gpu *)state)->hash;
}

static bool export_tensors(const void *state, tensor_export *into, error *problem)
{
    (void)problem;
    const attention_state_on_gpu *self = state;
    export_attention(&self->shape, inputs_of(self), self->on_host[OUTPUT], into);
    return true;
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    (void)variant;
    const attention_state_on_gpu *self = state;
    size_t bytes = spans_bytes(&self->shape, &self->on->info);
    for (size_t i = 0; i < TENSORS; i++) {
        bytes += bytes_of(&self->shape, i);
    }
    property_set(metrics, "attention", scalar_text(self->method));
    gpu_describe_methods(&self->methods, bytes, metrics);
}

static void teardown(void *state)
{
    const attention_state_on_gpu *self = state;
    gpu_methods_close(&self->methods);
    gpu_release(self->on, self->methods.spans);
    for (size_t i = 0; i < TENSORS; i++) {
        gpu_array_release(&self->on_gpu[i]);
        free(self->on_host[i]);
    }
}

const workload_form attention_on_gpu = {
    .complete = complete,
    .cost = cost,
    .bound = bound,
    .needs_long_warm_up = true,
    .state_bytes = sizeof(attention_state_on_gpu),
    .setup = setup,
    .poison = poison,
    .run = run,
    .verify = verify,
    .fingerprint = fingerprint,
    .export_tensors = export_tensors,
    .describe = describe,
    .teardown = teardown,
};
