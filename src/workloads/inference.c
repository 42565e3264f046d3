#include "workloads/inference.h"

#include "backends/backend_table.h"
#include "model/layer_time.h"
#include "nets/inputs.h"
#include "nets/reference.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const workload_job *job;
    network model;
    weight_source weights;
    network_engine *engine;
    double call_work;
    /* The host's copy of each slot, up to the layer that the check has reached. */
    float *slots[MOST_SLOTS];
    uint64_t hash; /* of the outputs, at the last check */
} inference_state;

static case_cost cost(const properties *params, const case_site *site)
{
    const inference *own = site->work->inference;
    network model = own->build(params);
    const double element_bytes = (double)dtype_bytes(param_dtype(params));
    const double operations = network_operations(&model);
    const double weights = network_weight_count(&model);
    const double activations = network_activation_count(&model);
    network_free(&model);
    /* The check keeps a copy of the activations, and packing a copy of one layer's weights. */
    const double host_bytes = sizeof(float) * (2 * activations + 0.3 * weights);
    const double own_bytes = element_bytes * weights + 2 * sizeof(float) * activations;
    return (case_cost){.work = own->items ? 1e9 * own->items(params) : operations,
                       .operations = operations,
                       .memory_bytes = site->gpu ? host_bytes : host_bytes + own_bytes,
                       .gpu_bytes = site->gpu ? own_bytes : 0};
}

/* Reads the user's files as a worker will, so that a fault in them is reported as bad input. */
static bool check_files(const properties *params, const case_site *site, error *problem)
{
    const char *weights_path = property_string(params, "weights");
    const char *input_path = property_string(params, "input");
    network model = site->work->inference->build(params);
    weight_source weights = {0};
    float *input = NULL;
    const bool ok =
        (!weights_path || weights_open(&model, weights_path, 0, &weights, problem) ||
         FAIL_WITHIN(problem, "the weights")) &&
        (!input_path || cost(params, site).memory_bytes > site->free_bytes ||
         make_input(&model, input_path, 0, &input, problem) || FAIL_WITHIN(problem, "the input"));
    free(input);
    weights_close(&weights);
    network_free(&model);
    return ok;
}

static bool check_gpu(const properties *params, const case_site *site, error *problem)
{
    network model = site->work->inference->build(params);
    const bool convolves = model.layers[0].kind == LAYER_CONVOLUTION;
    network_free(&model);
    const back_end *own = back_end_of(site->gpu);
    return (own->networks ||
            FAIL(problem, ERROR_UNSUPPORTED, "networks run on the CPU and under %s, not under %s",
                 MAIN_BACK_END->title, own->title)) &&
           gpu_computes_in(site->gpu, param_dtype(params), problem) &&
           gpu_has_part(site->gpu, "GEMM", problem) &&
           (!convolves || gpu_has_part(site->gpu, "convolution", problem));
}

static bool complete(properties *params, const case_site *site, error *problem)
{
    const char *input_path = property_string(params, "input");
    dimensions input;
    if (input_path && !input_file_shape(input_path, &input, problem)) {
        return FAIL_WITHIN(problem, "the input");
    }
    if (site->work->inference->complete) {
        site->work->inference->complete(params, input_path ? &input : NULL);
    }
    return check_files(params, site, problem) && (!site->gpu || check_gpu(params, site, problem));
}

static case_bound bound(const properties *params, const case_site *site)
{
    const case_cost each_call = cost(params, site);
    /* Networks are not judged: at a small batch, the host's launches take much of a call. */
    return (case_bound){dtype_names[param_dtype(params)],
                        .scale = each_call.work / each_call.operations, .unjudged = true};
}

properties inference_ceiling(const properties *params, const case_site *site)
{
    const dtype type = param_dtype(params);
    return isa_computes_in(type, site->cap) ? peak_ceiling(type, params, site) : (properties){0};
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    inference_state *self = state;
    const network_engine_ops *ops =
        job->site.gpu ? back_end_of(job->site.gpu)->networks : &cpu_network_ops;
    self->job = job;
    self->model = job->site.work->inference->build(job->params);
    self->call_work = cost(job->params, &job->site).work;
    const bool ok =
        weights_open(&self->model, property_string(job->params, "weights"), job->seed,
                     &self->weights, problem) &&
        make_input(&self->model, property_string(job->params, "input"),
                   job->seed + job->participant, &self->slots[INPUT_SLOT], problem) &&
        ops->open(&(network_request){job->on, &self->model, &self->weights, self->slots[INPUT_SLOT],
                                     param_dtype(job->params), job->cap},
                  &self->engine, problem);
    return ok ? 1 : 0;
}

static void poison(void *state)
{
    network_engine *engine = ((inference_state *)state)->engine;
    engine->ops->poison(engine);
}

static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    const inference_state *self = state;
    for (size_t call = 0; call < calls; call++) {
        self->engine->ops->run(self->engine);
    }
    return (double)calls * self->call_work;
}

static bool read_layer(const inference_state *self, size_t index, float **values, error *problem)
{
    *values = allocate(shape_elements(self->model.layers[index].out), sizeof(float));
    return self->engine->ops->read(self->engine, index, *values, problem);
}

static uint64_t add_to_hash(uint64_t hash, const layer *of, const float *values)
{
    for (size_t i = 0; of->output_name && i < shape_elements(of->out); i++) {
        uint32_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        hash = (hash + bits) * 0x9e3779b97f4a7c15U;
    }
    return hash;
}

static bool hash_timed_outputs(const inference_state *self, uint64_t *hash, error *problem)
{
    bool ok = true;
    for (size_t i = 0; ok && i < self->model.count; i++) {
        float *values = NULL;
        ok = !self->model.layers[i].output_name || read_layer(self, i, &values, problem);
        *hash = add_to_hash(*hash, &self->model.layers[i], values);
        free(values);
    }
    return ok;
}

static bool check_next_layer(inference_state *self, size_t index, error *problem)
{
    const layer *of = &self->model.layers[index];
    if (!of->accumulates) {
        free(self->slots[of->to]);
        self->slots[of->to] = NULL;
    }
    float *before = self->slots[of->to];
    self->engine->ops->run_layer(self->engine, index);
    const bool ok =
        read_layer(self, index, &self->slots[of->to], problem) &&
        check_layer_output(&(layer_record){of, self->engine->request.type, self->slots[of->from],
                                           before, self->slots[of->to]},
                           &self->weights, self->job->seed + index, problem);
    self->hash = add_to_hash(self->hash, of, self->slots[of->to]);
    free(before);
    return ok;
}

/* Checks the layers one by one in a second run, since buffers are reused. That run must end in the
 * same bits as the timed one. */
static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    inference_state *self = state;
    uint64_t timed_hash = self->hash = 1;
    bool ok = hash_timed_outputs(self, &timed_hash, problem);
    poison(self);
    for (size_t i = 0; ok && i < self->model.count; i++) {
        ok = check_next_layer(self, i, problem);
    }
    return ok && (self->hash == timed_hash ||
                  FAIL(problem, ERROR_WRONG,
                       "the timed run's output differs from that of the run that was checked"));
}

static uint64_t fingerprint(const void *state)
{
    return ((const inference_state *)state)->hash;
}

static bool save(const void *state, const char *path, error *problem)
{
    const inference_state *self = state;
    return save_outputs(&self->model, self->slots, path, problem);
}

static bool export_tensors(const void *state, tensor_export *into, error *problem)
{
    const inference_state *self = state;
    return export_network(&self->model, &self->weights, self->slots, into, problem);
}

static size_t count_phases(const void *state)
{
    return ((const inference_state *)state)->model.count;
}

static void describe_phases(const void *state, const double *seconds, properties *metrics)
{
    static const char *const kinds[] = {"convolution", "dense",      "max pool",  "average pool",
                                        "embedding",   "layer norm", "attention", "copy"};
    const inference_state *self = state;
    layer_time_list times = {0};
    for (size_t i = 0; i < self->model.count; i++) {
        const layer *of = &self->model.layers[i];
        *LIST_ADD(&times) = (layer_time){
            .name = copy_string(of->name),
            .kind = of->kind == LAYER_CONVOLUTION
                        ? format_string("%zux%zu %s", of->window, of->window, kinds[of->kind])
                        : copy_string(kinds[of->kind]),
            .method = copy_string(self->engine->ops->method(self->engine, i)),
            .operations = layer_operations(of),
            .seconds = seconds[i]};
    }
    property_encode_list(metrics, LAYERS_METRIC, &layer_time_schema, 0, &times);
    SCHEMA_FREE_LIST(layer_time, &times);
}

static void run_phase(void *state, size_t phase)
{
    network_engine *engine = ((inference_state *)state)->engine;
    engine->ops->run_layer(engine, phase);
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    (void)variant;
    const inference_state *self = state;
    const double element_bytes = (double)dtype_bytes(self->engine->request.type);
    property_set(metrics, "weight_bytes",
                 scalar_count(element_bytes * network_weight_count(&self->model)));
    property_set(metrics, "activation_bytes",
                 scalar_count(element_bytes * network_activation_count(&self->model)));
    self->engine->ops->describe(self->engine, metrics);
}

static void teardown(void *state)
{
    inference_state *self = state;
    if (self->engine) {
        self->engine->ops->close(self->engine);
    }
    for (size_t slot = 0; slot < MOST_SLOTS; slot++) {
        free(self->slots[slot]);
    }
    weights_close(&self->weights);
    network_free(&self->model);
}

const workload_form inference_form = {
    .complete = complete,
    .cost = cost,
    .bound = bound,
    .state_bytes = sizeof(inference_state),
    .setup = setup,
    .poison = poison,
    .run = run,
    .verify = verify,
    .fingerprint = fingerprint,
    .save = save,
    .export_tensors = export_tensors,
    .count_phases = count_phases,
    .run_phase = run_phase,
    .describe_phases = describe_phases,
    .describe = describe,
    .teardown = teardown,
};
