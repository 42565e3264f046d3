/* A language model's prefill and decoding, on the CPU or a GPU. */
#include "backends/backend_table.h"
#include "model/bad_input.h"
#include "model/layer_time.h"
#include "nets/decoder_shapes.h"
#include "nets/inputs.h"
#include "util/word_hash.h"
#include "workloads/decoder_axes.h"
#include "workloads/decoder_case.h"
#include "workloads/decoder_context.h"
#include "workloads/decoder_export.h"
#include "workloads/decoder_limits.h"

#include <stdlib.h>

typedef struct {
    const workload_job *job;
    decoder_case sizes;
    decoder model;
    decoder_weights weights;
    decoder_engine *engine;
    uint32_t *tokens;
    step_list steps; /* of one call */
    double call_work;
    uint64_t logits_hash;     /* of the timed run */
    uint64_t weights_hash;    /* as they were packed */
    uint64_t *context_hashes; /* as it was filled; NULL for a prefill */
} decoder_state;

static bool has_seeded_context(const decoder_state *self)
{
    return self->sizes.decodes && !property_has(self->job->params, "input");
}

static bool check_steps(const decoder_state *self, const step_list *steps, error *problem)
{
    return check_decoder_steps(self->engine, steps, self->tokens,
                               self->job->seed + self->job->round, problem);
}

static bool prefill_context(const decoder_state *self, error *problem)
{
    const step_list steps = prefill_steps(&self->sizes);
    const bool ok = check_steps(self, &steps, problem) &&
                    hash_context(self->engine, self->sizes.seq, self->context_hashes, problem);
    free(steps.items);
    return ok;
}

static bool fill_context(decoder_state *self, error *problem)
{
    self->context_hashes = allocate(self->model.shape.blocks, sizeof *self->context_hashes);
    return has_seeded_context(self) ? seed_context(self->engine, self->sizes.seq, self->job->seed,
                                                   self->context_hashes, problem)
                                    : prefill_context(self, problem);
}

static bool open_engine(decoder_state *self, error *problem)
{
    const workload_job *job = self->job;
    const decoder_case *sizes = &self->sizes;
    const decoder_engine_ops *ops =
        job->site.gpu ? back_end_of(job->site.gpu)->decoders : &cpu_decoder_ops;
    const decoder_request request = {job->on,      &self->model,     &self->weights,
                                     sizes->batch, sizes->positions, sizes->most_rows,
                                     job->cap,     sizes->decodes};
    bool ok = ops->open(&request, &self->engine, problem) &&
              ops->write_tokens(self->engine, self->tokens, problem) &&
              ops->hash_weights(self->engine, &self->weights_hash, problem);
    FOR_EACH (step, &self->steps) {
        ok = ok && (!ops->prepare || ops->prepare(self->engine, step, problem));
    }
    return ok;
}

/* Always false. A file that turns out to be damaged is no fault of the device. */
static bool skip_if_bad_input(error *problem)
{
    if (problem->kind == ERROR_INPUT) {
        error_add_context(problem, DAMAGED_INPUT);
        problem->kind = ERROR_UNSUPPORTED;
    }
    return false;
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    decoder_state *self = state;
    const decoder_case *sizes = &self->sizes;
    self->job = job;
    if (!decoder_case_of(job->params, &job->site, &self->sizes, problem)) {
        skip_if_bad_input(problem);
        return 0;
    }
    self->model = decoder_of(&sizes->shape);
    self->steps = timed_steps(sizes);
    self->call_work = decoder_cost(job->params, &job->site).work;
    const bool ok =
        decoder_weights_open(&self->model, property_string(job->params, "weights"), sizes->type,
                             job->seed, &self->weights, problem) &&
        make_tokens(sizes->batch, sizes->positions, sizes->shape.vocabulary,
                    property_string(job->params, "input"), job->seed, &self->tokens, problem) &&
        open_engine(self, problem) && (!sizes->decodes || fill_context(self, problem));
    return ok || skip_if_bad_input(problem) ? 1 : 0;
}

static void poison(void *state)
{
    const decoder_state *self = state;
    self->engine->ops->poison(self->engine, self->steps.items[0].position);
}

static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    const decoder_state *self = state;
    for (size_t call = 0; call < calls; call++) {
        FOR_EACH (step, &self->steps) {
            self->engine->ops->run(self->engine, step);
        }
    }
    return (double)calls * self->call_work;
}

static bool check_weights(const decoder_state *self, error *problem)
{
    uint64_t hash = 0;
    return self->engine->ops->hash_weights(self->engine, &hash, problem) &&
           (hash == self->weights_hash ||
            FAIL(problem, ERROR_WRONG, "the weights in memory changed after they were loaded"));
}

static bool check_context(const decoder_state *self, error *problem)
{
    const size_t blocks = self->model.shape.blocks;
    uint64_t *hashes = allocate(blocks, sizeof *hashes);
    bool ok = hash_context(self->engine, self->sizes.seq, hashes, problem);
    for (size_t i = 0; ok && i < blocks; i++) {
        ok = hashes[i] == self->context_hashes[i] ||
             FAIL(problem, ERROR_WRONG,
                  "the key-value cache of layers.%zu does not hold the context that was put there",
                  i);
    }
    free(hashes);
    return ok;
}

static bool hash_logits(const decoder_state *self, uint64_t *hash, error *problem)
{
    const size_t count = self->model.shape.vocabulary;
    float *logits = allocate(count, sizeof *logits);
    bool ok = true;
    *hash = 1;
    for (size_t i = 0; ok && i < self->sizes.batch; i++) {
        ok = self->engine->ops->read(self->engine, SLOT_LOGITS, i, 1, logits, problem);
        *hash = hash_words(*hash, logits, count * sizeof *logits);
    }
    free(logits);
    return ok;
}

/* Checks the layers one by one in a second run, since buffers are reused. That run must end in the
 * same bits as the timed one. */
static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    decoder_state *self = state;
    uint64_t checked_hash = 0;
    const bool ok =
        hash_logits(self, &self->logits_hash, problem) && check_weights(self, problem) &&
        (!self->sizes.decodes || check_context(self, problem)) &&
        check_steps(self, &self->steps, problem) && hash_logits(self, &checked_hash, problem);
    return (ok || skip_if_bad_input(problem)) &&
           (checked_hash == self->logits_hash ||
            FAIL(problem, ERROR_WRONG,
                 "the timed run's logits differ from those of the run that was checked"));
}

static uint64_t fingerprint(const void *state)
{
    const decoder_state *self = state;
    return hash_words(self->logits_hash, &self->weights_hash, sizeof self->weights_hash);
}

/* Logits that leave truepeak must follow from the tokens, and not from a seeded context. The caller
 * frees `*logits`, even if this fails. */
static bool answer_tokens(const decoder_state *self, float **logits, error *problem)
{
    *logits = allocate(self->sizes.batch * self->model.shape.vocabulary, sizeof **logits);
    return (!has_seeded_context(self) ||
            (prefill_context(self, problem) && check_steps(self, &self->steps, problem))) &&
           self->engine->ops->read(self->engine, SLOT_LOGITS, 0, self->sizes.batch, *logits,
                                   problem);
}

static bool save(const void *state, const char *path, error *problem)
{
    const decoder_state *self = state;
    const dimensions shape = {2, {self->sizes.batch, self->model.shape.vocabulary}};
    float *logits = NULL;
    const bool ok = answer_tokens(self, &logits, problem) &&
                    tensors_write(path, &(named_tensor){"logits", shape, logits}, 1, problem);
    free(logits);
    return ok;
}

static bool export_tensors(const void *state, tensor_export *into, error *problem)
{
    const decoder_state *self = state;
    float *logits = NULL;
    const bool ok = answer_tokens(self, &logits, problem) &&
                    export_decoder(&self->model, &self->weights, self->tokens, self->sizes.batch,
                                   self->sizes.positions, logits, into, problem);
    free(logits);
    return ok;
}

/* A phase is one layer of one step. */
static size_t count_phases(const void *state)
{
    const decoder_state *self = state;
    return self->steps.count * self->model.count;
}

static void run_phase(void *state, size_t phase)
{
    const decoder_state *self = state;
    self->engine->ops->run_layer(self->engine, &self->steps.items[phase / self->model.count],
                                 phase % self->model.count);
}

static void describe_phases(const void *state, const double *seconds, properties *metrics)
{
    static const char *const kinds[] = {"embedding",  "qkv",    "attention",
                                        "projection", "swiglu", "logits"};
    const decoder_state *self = state;
    const decoder_step *last = &self->steps.items[self->steps.count - 1];
    layer_time_list times = {0};
    for (size_t i = 0; i < self->model.count; i++) {
        const decoder_layer *of = &self->model.layers[i];
        layer_time *added = LIST_ADD(&times);
        *added =
            (layer_time){.name = copy_string(of->name),
                         .kind = copy_string(kinds[of->kind]),
                         .method = copy_string(self->engine->ops->method(self->engine, last, i)),
                         .operations = call_operations(&self->sizes, of)};
        for (size_t step = 0; step < self->steps.count; step++) {
            added->seconds += seconds[step * self->model.count + i];
        }
    }
    property_encode_list(metrics, LAYERS_METRIC, &layer_time_schema, 0, &times);
    SCHEMA_FREE_LIST(layer_time, &times);
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    (void)variant;
    const decoder_state *self = state;
    const decoder_shape *shape = &self->model.shape;
    property_set(metrics, "parameters",
                 scalar_count(decoder_matrix_weights(shape) + decoder_gain_count(shape)));
    property_set(metrics, "weight_bytes",
                 scalar_count(decoder_weight_bytes(shape, self->sizes.type)));
    property_set(metrics, "cache_bytes", scalar_count(whole_cache_bytes(&self->sizes)));
    property_set(metrics, "moved_bytes", scalar_count(decoder_moved_bytes(&self->sizes)));
    self->engine->ops->describe(self->engine, metrics);
}

static void teardown(void *state)
{
    decoder_state *self = state;
    if (self->engine) {
        self->engine->ops->close(self->engine);
    }
    free(self->context_hashes);
    free(self->tokens);
    free(self->steps.items);
    decoder_weights_close(&self->weights);
    decoder_free(&self->model);
}

static const workload_form form = {
    .complete = complete_decoder,
    .cost = decoder_cost,
    .bound = decoder_bound,
    .floor_share = decoder_floor_share,
    .smaller = smaller_decoders,
    .state_bytes = sizeof(decoder_state),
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

const workload decoder_workload = {
    .name = "decoder",
    .summary = "a language model of the Llama family: prefill, and decoding with a key-value cache",
    .unit = "tokens/s",
    .axes = decoder_axes,
    .ceiling = decoder_ceiling,
    .read_ceiling = decoder_read_ceiling,
    .traits = {.is_decoder = true},
    .times_each_call = true,
    .optional_if_large = true,
    .forms = {&form, &form},
};
