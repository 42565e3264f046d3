#include "workloads/inference.h"

#include "backends/runner.h"
#include "model/gpu.h"
#include "nets/inputs.h"
#include "nets/reference.h"
#include "util/alloc.h"
#include "util/json.h"
#include "workloads/network_export.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const workload_job *job;
    network model;
    weight_source weights;
    runner *plan;
    double call_work;
    /* The host's copy of each slot, as far as the check has come. */
    float *slots[MOST_SLOTS];
    uint64_t hash; /* of the outputs, at the last check */
} inference_state;

static dtype type_of(const json_t *params)
{
    return (dtype)param_choice(params, "dtype", dtype_names);
}

static case_cost cost(const json_t *params, const case_site *site)
{
    const inference *own = site->work->inference;
    network model = own->build(params);
    const double element_bytes = (double)dtype_bytes(type_of(params));
    const double operations = network_operations(&model);
    const double weights = network_weight_count(&model);
    const double activations = network_activation_count(&model);
    network_free(&model);
    /* The check keeps a copy of the activations, and packing one of a layer's weights. */
    const double host_bytes = sizeof(float) * (2 * activations + 0.3 * weights);
    const double own_bytes = element_bytes * weights + 2 * sizeof(float) * activations;
    return (case_cost){.work = own->items ? 1e9 * own->items(params) : operations,
                       .operations = operations,
                       .memory_bytes = site->card ? host_bytes : host_bytes + own_bytes,
                       .card_bytes = site->card ? own_bytes : 0};
}

/* Reads the user's files as a worker will, so that what is wrong with them is bad input. */
static bool check_files(const json_t *params, const case_site *site, error *problem)
{
    const char *weights_path = member_string(params, "weights");
    const char *input_path = member_string(params, "input");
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

static bool check_card(const json_t *params, const case_site *site, error *problem)
{
    network model = site->work->inference->build(params);
    const bool convolves = model.layers[0].kind == LAYER_CONVOLUTION;
    network_free(&model);
    return (member_is(site->card, "back_end", "cuda") ||
            FAIL(problem, ERROR_UNSUPPORTED,
                 "networks run on the CPU and under CUDA, not under OpenCL")) &&
           card_computes_in(site->card, type_of(params), problem) &&
           card_has_part(site->card, "GEMM", problem) &&
           (!convolves || card_has_part(site->card, "convolution", problem));
}

static bool complete(json_t *params, const case_site *site, error *problem)
{
    const char *input_path = member_string(params, "input");
    dimensions input;
    if (input_path && !input_file_shape(input_path, &input, problem)) {
        return FAIL_WITHIN(problem, "the input");
    }
    if (site->work->inference->complete) {
        site->work->inference->complete(params, input_path ? &input : NULL);
    }
    return check_files(params, site, problem) && (!site->card || check_card(params, site, problem));
}

static case_bound bound(const json_t *params, const case_site *site)
{
    const case_cost each_call = cost(params, site);
    /* At a small batch the host's launch is much of a call. */
    return (case_bound){dtype_names[type_of(params)],
                        .scale = each_call.work / each_call.operations, .unjudged = true};
}

json_t *inference_ceiling(const json_t *params, const case_site *site)
{
    const dtype type = type_of(params);
    return isa_computes_in(type, site->cap) ? peak_ceiling(type, params, site) : NULL;
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    inference_state *self = state;
    const runner_ops *ops = job->site.card ? &cuda_runner_ops : &cpu_runner_ops;
    self->job = job;
    self->model = job->site.work->inference->build(job->params);
    self->call_work = cost(job->params, &job->site).work;
    const bool ok =
        weights_open(&self->model, member_string(job->params, "weights"), job->seed, &self->weights,
                     problem) &&
        make_input(&self->model, member_string(job->params, "input"), job->seed + job->seat,
                   &self->slots[INPUT_SLOT], problem) &&
        ops->open(&(runner_request){job->on, &self->model, &self->weights, self->slots[INPUT_SLOT],
                                    type_of(job->params), job->cap},
                  &self->plan, problem);
    return ok ? 1 : 0;
}

static void poison(void *state)
{
    runner *plan = ((inference_state *)state)->plan;
    plan->ops->poison(plan);
}

static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    const inference_state *self = state;
    for (size_t call = 0; call < calls; call++) {
        self->plan->ops->run(self->plan);
    }
    return (double)calls * self->call_work;
}

static bool read_layer(const inference_state *self, size_t index, float **values, error *problem)
{
    *values = allocate(shape_elements(self->model.layers[index].out), sizeof(float));
    return self->plan->ops->read(self->plan, index, *values, problem);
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
    self->plan->ops->run_layer(self->plan, index);
    const bool ok =
        read_layer(self, index, &self->slots[of->to], problem) &&
        check_layer_output(&(layer_record){of, self->plan->request.type, self->slots[of->from],
                                           before, self->slots[of->to]},
                           &self->weights, self->job->seed + index, problem);
    self->hash = add_to_hash(self->hash, of, self->slots[of->to]);
    free(before);
    return ok;
}

/* Buffers are reused, so the layers are checked in a second run, a layer at a time, which has to
 * end in the very bits that the timed one did. */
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

static bool hand_over(const void *state, race_data *into, error *problem)
{
    const inference_state *self = state;
    return export_network(&self->model, &self->weights, self->slots, into, problem);
}

static json_t *list_phases(const void *state)
{
    static const char *const kinds[] = {"convolution", "dense",      "max pool",  "average pool",
                                        "embedding",   "layer norm", "attention", "copy"};
    const inference_state *self = state;
    json_t *phases = json_array();
    for (size_t i = 0; i < self->model.count; i++) {
        const layer *of = &self->model.layers[i];
        json_array_append_new(
            phases,
            json_pack("{ss so so sf}", "name", of->name, "kind",
                      of->kind == LAYER_CONVOLUTION
                          ? json_sprintf("%zux%zu %s", of->window, of->window, kinds[of->kind])
                          : json_string(kinds[of->kind]),
                      "method", json_text(self->plan->ops->method(self->plan, i)), "operations",
                      layer_operations(of)));
    }
    return phases;
}

static void run_phase(void *state, size_t phase)
{
    runner *plan = ((inference_state *)state)->plan;
    plan->ops->run_layer(plan, phase);
}

static void describe(const void *state, size_t variant, json_t *metrics)
{
    (void)variant;
    const inference_state *self = state;
    const double element_bytes = (double)dtype_bytes(self->plan->request.type);
    json_object_update_new(
        metrics, json_pack("{so so}", "weight_bytes",
                           json_count(element_bytes * network_weight_count(&self->model)),
                           "activation_bytes",
                           json_count(element_bytes * network_activation_count(&self->model))));
    self->plan->ops->describe(self->plan, metrics);
}

static void teardown(void *state)
{
    inference_state *self = state;
    if (self->plan) {
        self->plan->ops->close(self->plan);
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
    .hand_over = hand_over,
    .list_phases = list_phases,
    .run_phase = run_phase,
    .describe = describe,
    .teardown = teardown,
};
