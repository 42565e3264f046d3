/* Runs a decoder on the CPU, with truepeak's own kernels. */
#include "backends/cpu/cpu.h"
#include "backends/cpu/decoder_layers.h"
#include "backends/cpu/matrix_unit.h"
#include "backends/cpu/pages.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)LARGEST_HEAD_SIZE <= (int)MOST_HEAD_CHANNELS, "the kernels take every head");

/* With fewer rows, the memory limits a product whatever does the arithmetic. */
enum { FEWEST_ROWS_FOR_MATRIX_UNIT = 4 };

static size_t largest(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* Takes the next `bytes` of the engine's memory, which is NULL while its size is being found. */
static void *carve(cpu_decoder *self, size_t bytes)
{
    char *start = self->memory ? self->memory + self->memory_bytes : NULL;
    self->memory_bytes += count_parts(bytes, 2 * LINE) * 2 * LINE;
    return start;
}

/* Rows are an odd number of cache lines apart, so that a tile's rows fall in different sets. */
static void lay_out_activations(cpu_decoder *self)
{
    const decoder_request *request = &self->base.request;
    const decoder_shape *shape = &request->model->shape;
    const decoder_kernel *kernel = self->weights.kernel;
    const size_t groups =
        largest(largest(shape->hidden, shape->intermediate), shape->heads * shape->head_size) /
        GROUP;
    self->memory_bytes = 0;
    for (decoder_slot slot = 0; slot < DECODER_SLOTS; slot++) {
        const size_t width = decoder_slot_width(shape, slot) +
                             (slot == SLOT_QUERIES ? 2 * decoder_cache_width(shape) : 0);
        activations *each = &self->slots[slot];
        each->rows = slot == SLOT_LOGITS ? request->batch : request->most_rows;
        each->stride = count_parts(width, GROUP) * GROUP + LINE / sizeof(float);
        each->values = carve(self, each->rows * each->stride * sizeof(float));
    }
    self->shared_inputs = carve(self, packed_input_bytes(kernel, request->most_rows, groups));
    self->private_input_bytes =
        count_parts(packed_input_bytes(kernel, MOST_PRIVATE_ROWS, groups), LINE) * LINE;
    self->scratch_stride_bytes =
        self->private_input_bytes +
        largest(gate_scratch_bytes(kernel, request->most_rows, shape->hidden / GROUP),
                2 * shape->hidden * sizeof(float));
    self->scratch = carve(self, cpu_threads(request->on) * self->scratch_stride_bytes);
}

static bool open_engine(const decoder_request *request, decoder_engine **opened, error *problem)
{
    const decoder_shape *shape = &request->model->shape;
    const dtype type = request->weights->type;
    cpu_decoder *self = allocate(1, sizeof *self);
    self->base = (decoder_engine){&cpu_decoder_ops, *request};
    *opened = &self->base;
    if (!pack_weights(&self->weights, &self->base.request, best_decoder_kernel(type, request->cap),
                      problem) ||
        !cache_open(&self->cache, request->on,
                    best_decoder_kernel(decoder_activation_type(type), request->cap),
                    (cache_shape){shape->blocks, request->batch, request->positions, shape->heads,
                                  shape->kv_heads, shape->head_size},
                    problem)) {
        return false;
    }
    self->meeting = barrier_new(cpu_threads(request->on));
    self->tokens = allocate(request->batch * request->positions, sizeof *self->tokens);
    self->cosines = allocate(request->positions * shape->head_size / 2, sizeof(float));
    self->sines = allocate(request->positions * shape->head_size / 2, sizeof(float));
    decoder_rotations(shape, 0, request->positions, self->cosines, self->sines);
    lay_out_activations(self);
    self->memory = cpu_allocate_exact_pages(self->memory_bytes, problem);
    lay_out_activations(self);
    return self->memory != NULL;
}

static bool write_tokens(decoder_engine *engine, const uint32_t *tokens, error *problem)
{
    (void)problem;
    memcpy(((cpu_decoder *)engine)->tokens, tokens,
           engine->request.batch * engine->request.positions * sizeof *tokens);
    return true;
}

static void run(decoder_engine *engine, const decoder_step *step)
{
    run_decoder_layers((cpu_decoder *)engine, step, 0, engine->request.model->count);
}

static void run_layer(decoder_engine *engine, const decoder_step *step, size_t index)
{
    run_decoder_layers((cpu_decoder *)engine, step, index, index + 1);
}

static void poison(decoder_engine *engine, size_t position)
{
    const cpu_decoder *self = (cpu_decoder *)engine;
    for (const activations *each = self->slots; each < self->slots + DECODER_SLOTS; each++) {
        memset(each->values, 0xff, each->rows * each->stride * sizeof(float));
    }
    cache_poison(&self->cache, position);
}

static bool read_slot(decoder_engine *engine, decoder_slot slot, size_t first_row, size_t rows,
                      float *values, error *problem)
{
    (void)problem;
    const activations *from = &((cpu_decoder *)engine)->slots[slot];
    const size_t width = decoder_slot_width(&engine->request.model->shape, slot);
    for (size_t row = 0; row < rows; row++) {
        memcpy(values + row * width, from->values + (first_row + row) * from->stride,
               width * sizeof(float));
    }
    return true;
}

static cache_rows rows_of_span(const cache_span *span, const void *keys, const void *values)
{
    return (cache_rows){span->block,  span->sequence, 1, span->position, span->count,
                        (char *)keys, (char *)values};
}

static bool read_cache(decoder_engine *engine, const cache_span *span, void *keys, void *values,
                       error *problem)
{
    (void)problem;
    const cache_rows rows = rows_of_span(span, keys, values);
    cache_read(&((cpu_decoder *)engine)->cache, &rows);
    return true;
}

static bool write_cache(decoder_engine *engine, const cache_span *span, const void *keys,
                        const void *values, error *problem)
{
    (void)problem;
    const cache_rows rows = rows_of_span(span, keys, values);
    cache_write(&((cpu_decoder *)engine)->cache, &rows);
    return true;
}

static bool hash_weights(decoder_engine *engine, uint64_t *hash, error *problem)
{
    (void)problem;
    *hash = hash_packed_weights(&((cpu_decoder *)engine)->weights);
    return true;
}

static const char *method(const decoder_engine *engine, const decoder_step *step, size_t index)
{
    (void)step;
    const cpu_decoder *self = (const cpu_decoder *)engine;
    return engine->request.model->layers[index].kind == DECODER_ATTENTION
               ? self->cache.kernel->name
               : self->weights.kernel->name;
}

static void describe(const decoder_engine *engine, properties *metrics)
{
    const decoder_kernel *kernel = ((const cpu_decoder *)engine)->weights.kernel;
    property_set(metrics, "kernel", scalar_text(kernel->name));
    const decoder_request *request = &engine->request;
    if ((request->only_decodes ? request->batch : request->most_rows) >=
        FEWEST_ROWS_FOR_MATRIX_UNIT) {
        note_unused_matrix_unit(kernel, engine->request.cap, metrics);
    }
}

static void close_engine(decoder_engine *engine)
{
    cpu_decoder *self = (cpu_decoder *)engine;
    cpu_release_pages(self->memory, self->memory_bytes);
    free(self->sines);
    free(self->cosines);
    free(self->tokens);
    free(self->meeting);
    cache_close(&self->cache);
    packed_weights_free(&self->weights);
    free(self);
}

const decoder_engine_ops cpu_decoder_ops = {
    .open = open_engine,
    .write_tokens = write_tokens,
    .run = run,
    .run_layer = run_layer,
    .poison = poison,
    .read = read_slot,
    .read_cache = read_cache,
    .write_cache = write_cache,
    .hash_weights = hash_weights,
    .method = method,
    .describe = describe,
    .close = close_engine,
};
