/* Puts a decoder's weights on a GPU. Seeded ones are made there, from their pool. */
#include "backends/gpu/decoder_plan.h"

#include "util/parallel.h"

#include <stdlib.h>

enum { WORD_BYTES = 2, READING_TASKS = 16 };

static size_t lesser(size_t a, size_t b)
{
    return a < b ? a : b;
}

void send_within(const gpu_decoder *self, gpu_buffer to, size_t start_bytes, const void *from,
                 size_t bytes)
{
    for (size_t done = 0; done < bytes; done += self->staged_bytes) {
        const size_t words = lesser(self->staged_bytes, bytes - done) / WORD_BYTES;
        gpu_send(self->on, self->staged, (const char *)from + done, words * WORD_BYTES);
        GPU_LAUNCH(self->on, "decoder.cl", "copy_words", lesser(words, gpu_full_threads(self->on)),
                   to, (start_bytes + done) / WORD_BYTES, self->staged, 0, words);
    }
}

void fetch_within(const gpu_decoder *self, void *to, gpu_buffer from, size_t start_bytes,
                  size_t bytes)
{
    for (size_t done = 0; done < bytes; done += self->staged_bytes) {
        const size_t words = lesser(self->staged_bytes, bytes - done) / WORD_BYTES;
        GPU_LAUNCH(self->on, "decoder.cl", "copy_words", lesser(words, gpu_full_threads(self->on)),
                   self->staged, 0, from, (start_bytes + done) / WORD_BYTES, words);
        self->on->ops->download(self->on, (char *)to + done, self->staged, words * WORD_BYTES);
    }
    self->on->ops->wait(self->on);
}

gpu_matrix joined_matrix(const decoder_layer *of, dtype type)
{
    gpu_matrix joined = {.type = type, .inputs = of->matrices[0].columns};
    for (size_t i = 0; i < of->matrix_count; i++) {
        joined.outputs += of->matrices[i].rows;
    }
    return joined;
}

static size_t scale_bytes(dtype type, size_t weights)
{
    return type == DTYPE_INT8 ? weights / SCALE_GROUP * sizeof(uint16_t) : 0;
}

/* What rounds a buffer up to whole items is hashed too, so it must be the same in every worker. */
static gpu_buffer take_weights(gpu_decoder *self, size_t bytes)
{
    const gpu_array array = take_array(self->on, &self->weights, bytes);
    if (bytes % GPU_ITEM_BYTES != 0) {
        gpu_array_fill(&array, CONTENT_POISON, 0);
    }
    return array.buffer;
}

static gpu_buffer send_weights(gpu_decoder *self, const void *values, size_t bytes)
{
    const gpu_buffer buffer = take_weights(self, bytes);
    gpu_send(self->on, buffer, values, bytes);
    return buffer;
}

/* The rows of one of a layer's matrices, and where they go. */
typedef struct {
    const decoder_tensor *tensor;
    const gpu_matrix *into;
    size_t first_row;
} matrix_place;

static void gather_rows(const gpu_decoder *self, const gpu_matrix *pool, matrix_place place)
{
    const size_t groups = place.into->inputs / SCALE_GROUP;
    const size_t group_words = SCALE_GROUP * dtype_bytes(pool->type) / WORD_BYTES;
    const size_t step = lesser(place.tensor->rows, self->staged_bytes / sizeof(uint32_t));
    uint32_t *starts = allocate(step, sizeof *starts);
    for (size_t first = 0; first < place.tensor->rows; first += step) {
        const size_t rows = lesser(step, place.tensor->rows - first);
        for (size_t i = 0; i < rows; i++) {
            starts[i] =
                (uint32_t)(decoder_pool_start(self->base.request.weights, place.tensor, first + i) /
                           SCALE_GROUP);
        }
        gpu_send(self->on, self->staged, starts, rows * sizeof *starts);
        GPU_LAUNCH(self->on, "decoder.cl", "gather_rows", rows * GPU_BLOCK_THREADS,
                   place.into->values, place.first_row + first, groups * group_words, pool->values,
                   self->staged, group_words);
        if (pool->type == DTYPE_INT8) {
            GPU_LAUNCH(self->on, "decoder.cl", "gather_rows", rows * GPU_BLOCK_THREADS,
                       place.into->scales, place.first_row + first, groups, pool->scales,
                       self->staged, 1);
        }
    }
    free(starts);
}

typedef struct {
    const decoder_weights *source;
    const decoder_tensor *tensor;
    size_t first, rows;
    matrix_rows into;
    error problems[READING_TASKS];
    bool failed[READING_TASKS];
} row_reading;

static void read_share(void *context, size_t task)
{
    row_reading *self = context;
    const size_t first = self->rows * task / READING_TASKS;
    const size_t rows = self->rows * (task + 1) / READING_TASKS - first;
    const size_t skipped = first * self->tensor->columns;
    const matrix_rows into = {(char *)self->into.values + skipped * dtype_bytes(self->source->type),
                              self->into.scales + skipped / SCALE_GROUP};
    self->failed[task] =
        rows > 0 && !decoder_read_rows(self->source, self->tensor, self->first + first, rows, into,
                                       &self->problems[task]);
}

static bool read_rows(row_reading *self, error *problem)
{
    run_in_parallel(READING_TASKS, read_share, self);
    for (size_t task = 0; task < READING_TASKS; task++) {
        if (self->failed[task]) {
            *problem = self->problems[task];
            return false;
        }
    }
    return true;
}

static bool send_rows(const gpu_decoder *self, matrix_place place, error *problem)
{
    const dtype type = place.into->type;
    const size_t columns = place.into->inputs;
    const size_t row_bytes = columns * dtype_bytes(type);
    const size_t step =
        lesser(place.tensor->rows, (self->staged_bytes + row_bytes - 1) / row_bytes);
    row_reading *reading = allocate(1, sizeof *reading);
    reading->source = self->base.request.weights;
    reading->tensor = place.tensor;
    reading->into = (matrix_rows){allocate(step, row_bytes),
                                  allocate(step * columns / SCALE_GROUP, sizeof(uint16_t))};
    bool ok = true;
    for (; ok && reading->first < place.tensor->rows; reading->first += step) {
        const size_t row = place.first_row + reading->first;
        reading->rows = lesser(step, place.tensor->rows - reading->first);
        ok = read_rows(reading, problem);
        send_within(self, place.into->values, row * row_bytes, reading->into.values,
                    reading->rows * row_bytes);
        send_within(self, place.into->scales, scale_bytes(type, row * columns),
                    reading->into.scales, scale_bytes(type, reading->rows * columns));
    }
    free(reading->into.values);
    free(reading->into.scales);
    free(reading);
    return ok;
}

static bool place_matrices(gpu_decoder *self, const gpu_matrix *pool, size_t index, error *problem)
{
    const decoder_weights *source = self->base.request.weights;
    const decoder_layer *of = &self->base.request.model->layers[index];
    gpu_matrix *matrix = &self->layers[index].matrix;
    if (index > 0 && of->matrices[0].role == TENSOR_EMBEDDING) {
        *matrix = self->layers[0].matrix;
        return true;
    }
    *matrix = joined_matrix(of, source->type);
    const size_t count = matrix->outputs * matrix->inputs;
    matrix->values = take_weights(self, count * dtype_bytes(source->type));
    if (source->type == DTYPE_INT8) {
        matrix->scales = take_weights(self, scale_bytes(source->type, count));
    }
    matrix_place place = {of->matrices, matrix};
    for (; place.tensor < of->matrices + of->matrix_count && !self->on->failed; place.tensor++) {
        if (!source->shards) {
            gather_rows(self, pool, place);
        } else if (!send_rows(self, place, problem)) {
            return false;
        }
        place.first_row += place.tensor->rows;
    }
    return true;
}

static bool place_gains(gpu_decoder *self, size_t index, error *problem)
{
    const decoder_tensor *norm = &self->base.request.model->layers[index].norm;
    float *gains = allocate(norm->columns, sizeof *gains);
    const bool ok = decoder_read_gains(self->base.request.weights, norm, gains, problem);
    self->layers[index].gains = send_weights(self, gains, norm->columns * sizeof *gains);
    free(gains);
    return ok;
}

static void place_rotations(gpu_decoder *self)
{
    const decoder_request *request = &self->base.request;
    const size_t count = request->positions * request->model->shape.head_size / 2;
    float *rotations = allocate(2 * count, sizeof *rotations);
    decoder_rotations(&request->model->shape, 0, request->positions, rotations, rotations + count);
    self->rotations = send_weights(self, rotations, 2 * count * sizeof *rotations);
    free(rotations);
}

static gpu_matrix place_pool(gpu_decoder *self)
{
    const decoder_weights *source = self->base.request.weights;
    gpu_matrix pool = {.type = source->type};
    if (!source->shards) {
        pool.values =
            send_weights(self, source->pool.values, source->pool_count * dtype_bytes(pool.type));
    }
    if (!source->shards && pool.type == DTYPE_INT8) {
        pool.scales =
            send_weights(self, source->pool.scales, scale_bytes(pool.type, source->pool_count));
    }
    return pool;
}

bool place_decoder_weights(gpu_decoder *self, error *problem)
{
    const decoder *model = self->base.request.model;
    const gpu_matrix pool = place_pool(self);
    place_rotations(self);
    for (size_t i = 0; i < model->count && !self->on->failed; i++) {
        const decoder_layer *of = &model->layers[i];
        if ((of->matrix_count > 0 && !place_matrices(self, &pool, i, problem)) ||
            (of->norm.role != TENSOR_NONE && !place_gains(self, i, problem))) {
            return false;
        }
    }
    return gpu_finish(self->on, problem);
}
