#include "backends/gpu/decoder_engine.h"

#include "backends/gpu/decoder_plan.h"

#include <stdlib.h>

/* For the libraries' workspaces. */
enum { WORKSPACE_BYTES = 64 << 20 };

enum { MOST_STAGED_BYTES = 16 << 20 };

/* The slots come first. */
enum { NORMED = DECODER_SLOTS, PRODUCTS, WIDENED, SPANS, TOKENS, STAGED, SCRATCH_BUFFERS };

typedef struct {
    size_t bytes[SCRATCH_BUFFERS];
} scratch_sizes;

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static scratch_sizes size_scratch(const gpu_info *gpu, const decoder_request *request, dtype type)
{
    const decoder *model = request->model;
    const decoder_shape *shape = &model->shape;
    const dtype narrow = decoder_activation_type(type);
    const gpu_attention of_tokens = {.heads = shape->heads,
                                     .head_size = shape->head_size,
                                     .sequences = request->batch,
                                     .positions = request->positions};
    const size_t embedded = shape->vocabulary * shape->hidden;
    const size_t staged_bytes = embedded < MOST_STAGED_BYTES ? embedded : MOST_STAGED_BYTES;
    scratch_sizes sizes = {{[NORMED] = request->most_rows * shape->hidden * dtype_bytes(narrow),
                            [SPANS] = gpu_spans_bytes(gpu, &of_tokens),
                            [TOKENS] = request->batch * request->positions * sizeof(uint32_t),
                            [STAGED] = staged_bytes}};
    for (decoder_slot slot = 0; slot < DECODER_SLOTS; slot++) {
        sizes.bytes[slot] = (slot == SLOT_LOGITS ? request->batch : request->most_rows) *
                            slot_stride(shape, slot) * dtype_bytes(slot_type(narrow, slot));
    }
    for (const decoder_layer *of = model->layers + 1; of < model->layers + model->count; of++) {
        const gpu_matrix matrix = joined_matrix(of, type);
        const size_t rows = of->kind == DECODER_LOGITS ? request->batch : request->most_rows;
        sizes.bytes[WIDENED] = larger(sizes.bytes[WIDENED], gpu_widened_bytes(&matrix, rows));
        if (of->kind == DECODER_QKV || of->kind == DECODER_SWIGLU) {
            sizes.bytes[PRODUCTS] =
                larger(sizes.bytes[PRODUCTS], rows * matrix.outputs * dtype_bytes(narrow));
        }
    }
    return sizes;
}

double gpu_decoder_scratch_bytes(const gpu_info *gpu, const decoder_request *request, dtype type)
{
    const scratch_sizes sizes = size_scratch(gpu, request, type);
    const size_t rotations = request->positions * request->model->shape.head_size * sizeof(float);
    double bytes = (double)(WORKSPACE_BYTES + rotations);
    for (size_t i = 0; i < SCRATCH_BUFFERS; i++) {
        bytes += (double)sizes.bytes[i];
    }
    return bytes;
}

/* The keys, or the values, of one token in one block. */
static size_t cache_row_bytes(const gpu_decoder *self)
{
    return decoder_cache_width(&self->base.request.model->shape) * dtype_bytes(self->type);
}

static void allocate_buffers(gpu_decoder *self)
{
    const decoder_request *request = &self->base.request;
    const scratch_sizes sizes = size_scratch(&self->on->info, request, request->weights->type);
    gpu_buffer *const others[SCRATCH_BUFFERS] = {
        [NORMED] = &self->normed,           [PRODUCTS] = &self->products,
        [WIDENED] = &self->methods.widened, [SPANS] = &self->methods.spans,
        [TOKENS] = &self->tokens,           [STAGED] = &self->staged};
    for (size_t i = 0; i < DECODER_SLOTS; i++) {
        self->slots[i] = take_array(self->on, &self->buffers, sizes.bytes[i]);
    }
    for (size_t i = DECODER_SLOTS; i < SCRATCH_BUFFERS; i++) {
        *others[i] = take_array(self->on, &self->buffers, sizes.bytes[i]).buffer;
    }
    self->staged_bytes = sizes.bytes[STAGED];
    const size_t cache_bytes = request->batch * request->positions * cache_row_bytes(self);
    for (size_t i = 0; i < request->model->shape.blocks; i++) {
        self->caches[i].keys = take_array(self->on, &self->buffers, cache_bytes).buffer;
        self->caches[i].values = take_array(self->on, &self->buffers, cache_bytes).buffer;
    }
}

static bool open_engine(const decoder_request *request, decoder_engine **opened, error *problem)
{
    gpu_decoder *self = allocate(1, sizeof *self);
    gpu_device *on = (gpu_device *)request->on;
    *self = (gpu_decoder){{&gpu_decoder_ops, *request},
                          on,
                          decoder_activation_type(request->weights->type),
                          gpu_methods_open(on),
                          .layers = allocate(request->model->count, sizeof *self->layers),
                          .caches = allocate(request->model->shape.blocks, sizeof *self->caches)};
    *opened = &self->base;
    allocate_buffers(self);
    return place_decoder_weights(self, problem);
}

static bool write_tokens(decoder_engine *base, const uint32_t *tokens, error *problem)
{
    const gpu_decoder *self = (gpu_decoder *)base;
    gpu_send(self->on, self->tokens, tokens,
             base->request.batch * base->request.positions * sizeof *tokens);
    return gpu_finish(self->on, problem);
}

typedef struct {
    gpu_decoder *engine;
    const decoder_step *step;
} step_call;

static void queue_step(void *argument)
{
    const step_call *call = argument;
    for (size_t i = 0; i < call->engine->base.request.model->count; i++) {
        queue_decoder_layer(call->engine, call->step, i);
    }
}

static void *graph_of(const gpu_decoder *self, const decoder_step *step)
{
    FOR_EACH (each, &self->recorded) {
        if (each->step.first_sequence == step->first_sequence &&
            each->step.sequences == step->sequences && each->step.position == step->position &&
            each->step.tokens == step->tokens && each->step.gives_logits == step->gives_logits) {
            return each->graph;
        }
    }
    return NULL;
}

static bool prepare(decoder_engine *base, const decoder_step *step, error *problem)
{
    gpu_decoder *self = (gpu_decoder *)base;
    layer_library *library = self->methods.library;
    step_call call = {self, step};
    error refusal;
    /* Nothing may be loaded, compiled or allocated while a graph is being recorded. */
    queue_step(&call);
    if (gpu_finish(self->on, problem) && library && !graph_of(self, step)) {
        void *graph = library->ops->record(library, queue_step, &call, &refusal);
        if (graph) {
            *LIST_ADD(&self->recorded) = (recorded_step){*step, graph};
        } else {
            gpu_note_shortfall(&self->methods, &refusal);
        }
    }
    return gpu_finish(self->on, problem);
}

static void run_step(decoder_engine *base, const decoder_step *step)
{
    gpu_decoder *self = (gpu_decoder *)base;
    void *graph = graph_of(self, step);
    if (graph) {
        self->methods.library->ops->replay(self->methods.library, graph);
    } else {
        queue_step(&(step_call){self, step});
    }
}

static void run_layer(decoder_engine *base, const decoder_step *step, size_t index)
{
    queue_decoder_layer((gpu_decoder *)base, step, index);
}

static size_t threads_for(const gpu_decoder *self, size_t count)
{
    return count < gpu_full_threads(self->on) ? count : gpu_full_threads(self->on);
}

static void poison(decoder_engine *base, size_t position)
{
    const gpu_decoder *self = (gpu_decoder *)base;
    const decoder_request *request = &base->request;
    const size_t row_words = cache_row_bytes(self) / sizeof(uint16_t);
    for (size_t slot = 0; slot < DECODER_SLOTS; slot++) {
        gpu_array_fill(&self->slots[slot], CONTENT_POISON, 0);
    }
    for (size_t i = 0; position < request->positions && i < 2 * request->model->shape.blocks; i++) {
        const size_t length = (request->positions - position) * row_words;
        GPU_LAUNCH(
            self->on, "decoder.cl", "poison_runs", threads_for(self, request->batch * length),
            i % 2 ? self->caches[i / 2].values : self->caches[i / 2].keys, position * row_words,
            request->positions * row_words, length, request->batch * length);
    }
}

static bool read_slot(decoder_engine *base, decoder_slot slot, size_t first_row, size_t rows,
                      float *values, error *problem)
{
    const gpu_decoder *self = (gpu_decoder *)base;
    const decoder_shape *shape = &base->request.model->shape;
    const size_t width = decoder_slot_width(shape, slot);
    const size_t step = self->staged_bytes / sizeof *values;
    for (size_t done = 0; done < rows * width; done += step) {
        const size_t count = rows * width - done < step ? rows * width - done : step;
        GPU_LAUNCH(self->on, "decoder.cl", "read_rows", threads_for(self, count), self->staged,
                   self->slots[slot].buffer, slot_type(self->type, slot), first_row * width + done,
                   slot_stride(shape, slot), width, count);
        self->on->ops->download(self->on, values + done, self->staged, count * sizeof *values);
    }
    return gpu_finish(self->on, problem);
}

static size_t span_start_bytes(const gpu_decoder *self, const cache_span *span)
{
    return (span->sequence * self->base.request.positions + span->position) * cache_row_bytes(self);
}

static bool read_cache(decoder_engine *base, const cache_span *span, void *keys, void *values,
                       error *problem)
{
    const gpu_decoder *self = (gpu_decoder *)base;
    const block_cache *cache = &self->caches[span->block];
    const size_t bytes = span->count * cache_row_bytes(self);
    fetch_within(self, keys, cache->keys, span_start_bytes(self, span), bytes);
    fetch_within(self, values, cache->values, span_start_bytes(self, span), bytes);
    return gpu_finish(self->on, problem);
}

static bool write_cache(decoder_engine *base, const cache_span *span, const void *keys,
                        const void *values, error *problem)
{
    const gpu_decoder *self = (gpu_decoder *)base;
    const block_cache *cache = &self->caches[span->block];
    const size_t bytes = span->count * cache_row_bytes(self);
    send_within(self, cache->keys, span_start_bytes(self, span), keys, bytes);
    send_within(self, cache->values, span_start_bytes(self, span), values, bytes);
    return gpu_finish(self->on, problem);
}

static bool hash_weights(decoder_engine *base, uint64_t *hash, error *problem)
{
    const gpu_decoder *self = (gpu_decoder *)base;
    const size_t threads = gpu_full_threads(self->on);
    const gpu_array hashes = gpu_array_allocate(self->on, threads * sizeof(uint32_t));
    gpu_array_fill(&hashes, CONTENT_POISON, 0);
    FOR_EACH (array, &self->weights) {
        GPU_LAUNCH(self->on, "decoder.cl", "hash_items", gpu_array_threads(array), hashes.buffer,
                   array->buffer, array->items);
    }
    *hash = gpu_hash_words(self->on, hashes.buffer, threads);
    gpu_array_release(&hashes);
    return gpu_finish(self->on, problem);
}

static const char *method(const decoder_engine *base, const decoder_step *step, size_t index)
{
    const char *used = ((const gpu_decoder *)base)->layers[index].methods[step->tokens == 1];
    return used ? used : "none";
}

static size_t bytes_of(const gpu_array_list *arrays)
{
    size_t bytes = 0;
    FOR_EACH (array, arrays) {
        bytes += array->items * GPU_ITEM_BYTES;
    }
    return bytes;
}

static void describe(const decoder_engine *base, properties *metrics)
{
    const gpu_decoder *self = (const gpu_decoder *)base;
    const decoder *model = base->request.model;
    gpu_describe_methods(&self->methods, bytes_of(&self->weights) + bytes_of(&self->buffers),
                         metrics);
    property_set(metrics, "graph", scalar_flag(self->recorded.count > 0));
    for (size_t i = 0; i < model->count; i++) {
        const char *const *used = self->layers[i].methods;
        if (model->layers[i].kind == DECODER_ATTENTION && (used[0] || used[1])) {
            property_set(metrics, "attention", scalar_text(used[1] ? used[1] : used[0]));
        }
    }
}

static void release_all(const gpu_array_list *arrays)
{
    FOR_EACH (array, arrays) {
        gpu_array_release(array);
    }
    free(arrays->items);
}

static void close_engine(decoder_engine *base)
{
    gpu_decoder *self = (gpu_decoder *)base;
    gpu_methods_close(&self->methods);
    release_all(&self->buffers);
    release_all(&self->weights);
    free(self->recorded.items);
    free(self->caches);
    free(self->layers);
    free(self);
}

const decoder_engine_ops gpu_decoder_ops = {
    .open = open_engine,
    .write_tokens = write_tokens,
    .prepare = prepare,
    .run = run_step,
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
