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
} step_check;

/* The rows that a layer must compute in a step. */
static size_t count_rows(const decoder_step *step, const decoder_layer *of)
{
    return step->sequences * (of->last_token_only ? step->gives_logits : step->tokens);
}

/* An empty record for the `index`th of those rows. */
static token_record new_record(const step_check *self, const decoder_layer *of, size_t index)
{
    const decoder_request *request = &self->engine->request;
    const decoder_shape *shape = &request->model->shape;
    const decoder_step *step = self->step;
    const size_t row = of->last_token_only ? (index + 1) * step->tokens - 1 : index;
    const size_t sequence = step->first_sequence + row / step->tokens;
    const size_t position = step->position + row % step->tokens;
    return (token_record){sequence,
                          position,
                          self->tokens[sequence * request->positions + position],
                          allocate(decoder_slot_width(shape, of->from), sizeof(float)),
                          allocate(shape->hidden, sizeof(float)),
                          allocate(layer_output_width(shape, of), sizeof(float))};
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
    token_record records[MOST_RECORDS] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        records[i] = new_record(self, of, rows[i]);
        ok = read_inputs(self, of, &records[i], problem);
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
        if (i == 0 || all == count) {
            rows[i] = all - 1 - i;
        } else {
            rows[i] = i + 1 == MOST_RECORDS ? 0 : random_next(&self->picks) % (all - 1);
        }
    }
    return count;
}

bool check_decoder_step(decoder_engine *engine, const decoder_step *step, const uint32_t *tokens,
                        uint64_t seed, error *problem)
{
    const decoder *model = engine->request.model;
    step_check self = {engine, step, tokens, {seed}};
    bool ok = true;
    for (size_t i = 0; ok && i < model->count; i++) {
        size_t rows[MOST_RECORDS];
        ok = check_rows(&self, i, rows, pick_rows(&self, &model->layers[i], rows), problem);
    }
    return ok;
}

/* Where a number that is not finite first appears. */
typedef struct {
    size_t layer, row;
    bool is_found;
} odd_place;

static bool search_step(const step_check *self, odd_place *place, error *problem)
{
    const decoder *model = self->engine->request.model;
    for (place->layer = 0; place->layer < model->count; place->layer++) {
        const decoder_layer *of = &model->layers[place->layer];
        const size_t width = layer_output_width(&model->shape, of);
        self->engine->ops->run_layer(self->engine, self->step, place->layer);
        for (place->row = 0; place->row < count_rows(self->step, of); place->row++) {
            token_record record = new_record(self, of, place->row);
            const bool ok = read_outputs(self, of, &record, problem);
            place->is_found = find_beyond(record.out, width, FLT_MAX) < width;
            free_record(&record);
            if (!ok || place->is_found) {
                return ok;
            }
        }
    }
    return true;
}

/* An overflow is no fault of the device, but it may start in a row that no sample has, and spoil
 * all later ones. Only the first number that is not finite tells which it is. Replaces the problem
 * if it finds one. */
static void explain_non_number(decoder_engine *engine, const step_list *steps,
                               const uint32_t *tokens, error *problem)
{
    odd_place place = {0};
    step_check self = {engine, NULL, tokens};
    bool ok = true;
    engine->ops->poison(engine, steps->items[0].position);
    for (size_t i = 0; ok && !place.is_found && i < steps->count; i++) {
        self.step = &steps->items[i];
        ok = search_step(&self, &place, problem);
    }
    for (size_t i = 0; ok && place.is_found && i < place.layer; i++) {
        engine->ops->run_layer(engine, self.step, i);
    }
    if (ok && place.is_found) {
        check_rows(&self, place.layer, &place.row, 1, problem);
    }
}

bool check_decoder_steps(decoder_engine *engine, const step_list *steps, const uint32_t *tokens,
                         uint64_t seed, float *logits, error *problem)
{
    const decoder_request *request = &engine->request;
    const size_t vocabulary = request->model->shape.vocabulary;
    const size_t other = random_stream(seed, 0).state % steps->count;
    engine->ops->poison(engine, steps->items[0].position);
    bool ok = true;
    for (size_t i = 0; ok && i < steps->count; i++) {
        if (i == 0 || i == other || i + 1 == steps->count) {
            ok = check_decoder_step(engine, &steps->items[i], tokens, seed + i, problem);
        } else {
            engine->ops->run(engine, &steps->items[i]);
        }
    }
    ok = ok && engine->ops->read(engine, SLOT_LOGITS, 0, request->batch, logits, problem);
    const size_t count = request->batch * vocabulary;
    const size_t odd = ok ? find_beyond(logits, count, FLT_MAX) : count;
    ok = ok && (odd == count || FAIL(problem, ERROR_WRONG, "logit %zu of sequence %zu is %g",
                                     odd % vocabulary, odd / vocabulary, logits[odd]));
    /* Seeded weights never overflow. */
    if (!ok && problem->kind == ERROR_WRONG && request->weights->shards) {
        explain_non_number(engine, steps, tokens, problem);
    }
    return ok;
}
