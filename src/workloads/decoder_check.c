#include "workloads/decoder_check.h"

#include "nets/decoder_reference.h"
#include "nets/decoder_shapes.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_RECORDS = 4, ATTENTION_RECORDS = 2 };

/* The weights that the check of one step reads, which take it about 10 ms. */
static const double sampled_weights = 0x1p22;

typedef struct {
    decoder_engine *engine;
    const decoder_step *step;
    const uint32_t *tokens;
    random_source picks;
    bool saw_non_number; /* in a row that it checked */
} step_check;

/* The rows that a layer must compute in a step. */
static size_t count_rows(const decoder_step *step, const decoder_layer *of)
{
    return step->sequences * (of->last_token_only ? step->gives_logits : step->tokens);
}

/* The step's row that is the `index`th of those. */
static size_t row_at(const decoder_step *step, const decoder_layer *of, size_t index)
{
    return of->last_token_only ? (index + 1) * step->tokens - 1 : index;
}

static token_record new_record(const step_check *self, const decoder_layer *of, size_t row)
{
    const decoder_request *request = &self->engine->request;
    const decoder_shape *shape = &request->model->shape;
    const decoder_step *step = self->step;
    const size_t sequence = step->first_sequence + row / step->tokens;
    const size_t position = step->position + row % step->tokens;
    return (token_record){sequence,
                          position,
                          self->tokens[sequence * request->positions + position],
                          allocate(decoder_slot_width(shape, of->from), sizeof(float)),
                          allocate(shape->hidden, sizeof(float)),
                          allocate(layer_output_width(shape, of), sizeof(float))};
}

static bool has_non_number(const decoder_shape *shape, const decoder_layer *of,
                           const token_record *record)
{
    const size_t in = decoder_slot_width(shape, of->from);
    const size_t out = layer_output_width(shape, of);
    return find_beyond(record->in, in, FLT_MAX) < in ||
           find_beyond(record->out, out, FLT_MAX) < out;
}

static void free_record(token_record *record)
{
    free(record->in);
    free(record->before);
    free(record->out);
}

static bool read_row(const step_check *self, decoder_slot slot, const token_record *record,
                     float *values, error *problem)
{
    const decoder_step *step = self->step;
    const size_t row = slot == SLOT_LOGITS
                           ? record->sequence
                           : (record->sequence - step->first_sequence) * step->tokens +
                                 record->position - step->position;
    return self->engine->ops->read(self->engine, slot, row, 1, values, problem);
}

static bool read_inputs(const step_check *self, const decoder_layer *of, token_record *record,
                        error *problem)
{
    return (of->kind == DECODER_EMBEDDING ||
            read_row(self, of->from, record, record->in, problem)) &&
           (of->kind != DECODER_PROJECTION ||
            read_row(self, of->to, record, record->before, problem));
}

/* The keys, and after them the values. The caller frees `*cache`, even if this fails. */
static bool read_span(decoder_engine *engine, const cache_span *span, matrix_rows *cache,
                      error *problem)
{
    const dtype held = decoder_activation_type(engine->request.weights->type);
    const size_t count = span->count * decoder_cache_width(&engine->request.model->shape);
    *cache = matrix_rows_allocate(held, 2 * count);
    return engine->ops->read_cache(engine, span, cache->values,
                                   matrix_rows_from(held, *cache, count).values, problem);
}

static bool read_outputs(const step_check *self, const decoder_layer *of, token_record *record,
                         error *problem)
{
    const decoder_request *request = &self->engine->request;
    const decoder_shape *shape = &request->model->shape;
    bool ok = read_row(self, of->to, record, record->out, problem);
    if (ok && of->kind == DECODER_QKV) {
        matrix_rows cache;
        ok =
            read_span(self->engine, &(cache_span){of->block, record->sequence, record->position, 1},
                      &cache, problem);
        widen_numbers(decoder_activation_type(request->weights->type), cache,
                      2 * decoder_cache_width(shape),
                      record->out + decoder_slot_width(shape, of->to));
        matrix_rows_free(&cache);
    }
    return ok;
}

static bool check_attention(const step_check *self, const layer_reference *reference,
                            const token_record *record, error *problem)
{
    const cache_span span = {reference->of->block, record->sequence, 0, record->position + 1};
    const dtype held = decoder_activation_type(reference->weights->type);
    const size_t count = span.count * decoder_cache_width(reference->shape);
    matrix_rows cache;
    const bool ok = read_span(self->engine, &span, &cache, problem) &&
                    check_attention_layer(reference, record, cache.values,
                                          matrix_rows_from(held, cache, count).values, problem);
    matrix_rows_free(&cache);
    return ok;
}

/* Runs a layer, and checks those of its rows. */
static bool check_rows(step_check *self, size_t index, const size_t *rows, size_t count,
                       error *problem)
{
    const decoder_request *request = &self->engine->request;
    const decoder_layer *of = &request->model->layers[index];
    const layer_reference reference = {&request->model->shape, request->weights, of, &self->picks};
    token_record records[MOST_RECORDS];
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        records[i] = new_record(self, of, rows[i]);
        ok = ok && read_inputs(self, of, &records[i], problem);
    }
    self->engine->ops->run_layer(self->engine, self->step, index);
    for (size_t i = 0; ok && i < count; i++) {
        ok = read_outputs(self, of, &records[i], problem) &&
             (of->kind != DECODER_ATTENTION ||
              check_attention(self, &reference, &records[i], problem));
    }
    const double share = sampled_weights / decoder_matrix_weights(reference.shape);
    ok = ok && (of->kind == DECODER_ATTENTION || count == 0 ||
                check_matrix_layer(&reference, records, count, share, problem));
    for (size_t i = 0; i < count; i++) {
        self->saw_non_number |= has_non_number(reference.shape, of, &records[i]);
        free_record(&records[i]);
    }
    return ok;
}

/* The last row, random ones and the first. Attention gets fewer, since each reads the cache. */
static size_t pick_rows(step_check *self, const decoder_layer *of, size_t rows[MOST_RECORDS])
{
    const size_t all = count_rows(self->step, of);
    const size_t most = of->kind == DECODER_ATTENTION ? ATTENTION_RECORDS : MOST_RECORDS;
    const size_t count = all < most ? all : most;
    for (size_t i = 0; i < count; i++) {
        size_t index = all - 1 - i;
        if (i > 0 && all > count) {
            index = i + 1 == MOST_RECORDS ? 0 : random_next(&self->picks) % (all - 1);
        }
        rows[i] = row_at(self->step, of, index);
    }
    return count;
}

static bool check_step(step_check *self, error *problem)
{
    const decoder *model = self->engine->request.model;
    bool ok = true;
    for (size_t i = 0; ok && i < model->count; i++) {
        size_t rows[MOST_RECORDS];
        ok = check_rows(self, i, rows, pick_rows(self, &model->layers[i], rows), problem);
    }
    return ok;
}

bool check_decoder_step(decoder_engine *engine, const decoder_step *step, const uint32_t *tokens,
                        uint64_t seed, error *problem)
{
    return check_step(&(step_check){engine, step, tokens, {seed}}, problem);
}

/* Runs the step until a layer writes a number that is not finite, and gives that layer and row.
 * `*layer` stays NO_INDEX where none does. */
static bool find_non_number(const step_check *self, size_t *layer, size_t *row, error *problem)
{
    const decoder *model = self->engine->request.model;
    for (size_t i = 0; i < model->count; i++) {
        const decoder_layer *of = &model->layers[i];
        self->engine->ops->run_layer(self->engine, self->step, i);
        for (size_t j = 0; j < count_rows(self->step, of); j++) {
            *row = row_at(self->step, of, j);
            token_record record = new_record(self, of, *row);
            const bool ok = read_outputs(self, of, &record, problem);
            *layer = has_non_number(&model->shape, of, &record) ? i : NO_INDEX;
            free_record(&record);
            if (!ok || *layer != NO_INDEX) {
                return ok;
            }
        }
    }
    return true;
}

/* An overflow is no fault of the device, but it may start in a row that no sample has, and spoil
 * all later ones. It counts as one only if that row is right in every layer up to it. */
static void explain_non_number(step_check *self, const step_list *steps, error *problem)
{
    size_t layer = NO_INDEX;
    size_t row = 0;
    bool ok = true;
    error found = {ERROR_WRONG, "a layer gave a number that is not finite, and then the right one"};
    self->engine->ops->poison(self->engine, steps->items[0].position);
    for (size_t i = 0; ok && layer == NO_INDEX && i < steps->count; i++) {
        self->step = &steps->items[i];
        ok = find_non_number(self, &layer, &row, &found);
    }
    for (size_t i = 0; ok && layer != NO_INDEX && i <= layer; i++) {
        ok = check_rows(self, i, &row, 1, &found);
    }
    *problem = found;
}

/* A sequence at a time, since a large batch's logits take gigabytes. */
static bool check_logits(step_check *self, error *problem)
{
    const decoder_request *request = &self->engine->request;
    const size_t count = request->model->shape.vocabulary;
    float *logits = allocate(count, sizeof *logits);
    bool ok = true;
    for (size_t i = 0; ok && i < request->batch; i++) {
        ok = self->engine->ops->read(self->engine, SLOT_LOGITS, i, 1, logits, problem);
        const size_t odd = ok ? find_beyond(logits, count, FLT_MAX) : count;
        self->saw_non_number = odd < count;
        ok = ok && (odd == count || FAIL(problem, ERROR_WRONG, "logit %zu of sequence %zu is %g",
                                         odd, i, logits[odd]));
    }
    free(logits);
    return ok;
}

bool check_decoder_steps(decoder_engine *engine, const step_list *steps, const uint32_t *tokens,
                         uint64_t seed, error *problem)
{
    step_check self = {engine, NULL, tokens, {seed}};
    const size_t other = random_next(&self.picks) % steps->count;
    engine->ops->poison(engine, steps->items[0].position);
    bool ok = true;
    for (size_t i = 0; ok && i < steps->count; i++) {
        self.step = &steps->items[i];
        if (i == 0 || i == other || i + 1 == steps->count) {
            ok = check_step(&self, problem);
        } else {
            engine->ops->run(engine, self.step);
        }
    }
    ok = ok && check_logits(&self, problem);
    if (!ok && self.saw_non_number && engine->request.weights->shards) {
        explain_non_number(&self, steps, problem);
    }
    return ok;
}
