/* Queues the layers of a decoder on a GPU. */
#include "backends/gpu/decoder_plan.h"

#include <string.h>

typedef struct {
    gpu_decoder *engine;
    const decoder_shape *shape;
    const decoder_layer *of;
    const placed_layer *placed;
    const decoder_step *step;
    size_t rows;
    size_t start; /* the step's first token, among batch x positions */
    gpu_buffer from, to;
} layer_call;

static const char *embed(const layer_call *call)
{
    const gpu_decoder *self = call->engine;
    const gpu_matrix *table = &call->placed->matrix;
    GPU_LAUNCH(self->on, "decoder.cl", "embed_tokens", call->rows * GPU_BLOCK_THREADS, call->to,
               table->inputs, table->values, table->scales ? table->scales : table->values,
               table->type, self->tokens, call->start, self->base.request.positions,
               call->step->tokens);
    return "kernel";
}

/* The rows of a slot that the layer computes: all, or the last of each sequence. */
static strided_rows rows_of(const layer_call *call, decoder_slot slot)
{
    const size_t width = slot_stride(call->shape, slot);
    const size_t skipped = call->rows == call->step->sequences ? call->step->tokens - 1 : 0;
    return (strided_rows){call->engine->slots[slot].buffer, skipped * width,
                          call->rows > 1 ? (skipped + 1) * width : width};
}

/* Returns the product of the layer's matrix with the normalised rows. */
static layer_product normalise(const layer_call *call)
{
    const gpu_decoder *self = call->engine;
    const gpu_matrix *matrix = &call->placed->matrix;
    const strided_rows from = rows_of(call, call->of->from);
    const float epsilon = (float)call->shape->norm_epsilon;
    uint32_t epsilon_bits = 0;
    memcpy(&epsilon_bits, &epsilon, sizeof epsilon);
    GPU_LAUNCH(self->on, "decoder.cl", "rms_norm", call->rows * GPU_BLOCK_THREADS, self->normed,
               self->type, from.buffer, matrix->inputs, from.start, from.stride,
               call->placed->gains, epsilon_bits);
    return (layer_product){.matrix = *matrix,
                           .from = {self->normed, 0, matrix->inputs},
                           .to = {self->products, 0, matrix->outputs},
                           .rows = call->rows,
                           .to_type = self->type};
}

static const char *make_queries(const layer_call *call)
{
    gpu_decoder *self = call->engine;
    const block_cache *cache = &self->caches[call->of->block];
    const layer_product product = normalise(call);
    const char *method = gpu_multiply(&self->methods, &product);
    GPU_LAUNCH(self->on, "decoder.cl", "rotate_and_store", call->rows * GPU_BLOCK_THREADS, call->to,
               cache->keys, cache->values, self->products, self->type, self->rotations,
               call->shape->heads, call->shape->kv_heads, call->shape->head_size, call->start,
               self->base.request.positions, call->step->tokens);
    return method;
}

/* Fused attention takes all of a sequence's tokens, even where only the last is needed. */
static const char *attend(const layer_call *call)
{
    gpu_decoder *self = call->engine;
    const block_cache *cache = &self->caches[call->of->block];
    const gpu_attention attention = {.queries = call->from,
                                     .keys = cache->keys,
                                     .values = cache->values,
                                     .to = call->to,
                                     .type = self->type,
                                     .heads = call->shape->heads,
                                     .kv_heads = call->shape->kv_heads,
                                     .head_size = call->shape->head_size,
                                     .first_sequence = call->step->first_sequence,
                                     .sequences = call->step->sequences,
                                     .positions = self->base.request.positions,
                                     .position = call->step->position,
                                     .tokens = call->step->tokens};
    return gpu_attend(&self->methods, &attention);
}

static const char *project(const layer_call *call)
{
    const layer_product product = {.matrix = call->placed->matrix,
                                   .from = rows_of(call, call->of->from),
                                   .to = rows_of(call, call->of->to),
                                   .rows = call->rows,
                                   .to_type = DTYPE_FP32,
                                   .adds = true};
    return gpu_multiply(&call->engine->methods, &product);
}

static const char *gate(const layer_call *call)
{
    gpu_decoder *self = call->engine;
    const size_t count = call->rows * call->shape->intermediate;
    const layer_product product = normalise(call);
    const char *method = gpu_multiply(&self->methods, &product);
    const strided_rows to = rows_of(call, call->of->to);
    GPU_LAUNCH(self->on, "decoder.cl", "swiglu", count / 8, to.buffer, to.start, to.stride,
               self->products, self->type, call->shape->intermediate, count);
    return method;
}

static const char *make_logits(const layer_call *call)
{
    layer_product product = normalise(call);
    const size_t stride = slot_stride(call->shape, SLOT_LOGITS);
    product.to = (strided_rows){call->to, call->step->first_sequence * stride, stride};
    product.to_type = DTYPE_FP32;
    return gpu_multiply(&call->engine->methods, &product);
}

void queue_decoder_layer(gpu_decoder *self, const decoder_step *step, size_t index)
{
    static const char *(*const kinds[])(const layer_call *) = {
        [DECODER_EMBEDDING] = embed,  [DECODER_QKV] = make_queries,
        [DECODER_ATTENTION] = attend, [DECODER_PROJECTION] = project,
        [DECODER_SWIGLU] = gate,      [DECODER_LOGITS] = make_logits};
    const decoder_request *request = &self->base.request;
    const decoder_layer *of = &request->model->layers[index];
    const bool last_only = of->last_token_only || of->kind == DECODER_LOGITS;
    const layer_call call = {.engine = self,
                             .shape = &request->model->shape,
                             .of = of,
                             .placed = &self->layers[index],
                             .step = step,
                             .rows = step->sequences * (last_only ? 1 : step->tokens),
                             .start = step->first_sequence * request->positions + step->position,
                             .from = self->slots[of->from].buffer,
                             .to = self->slots[of->to].buffer};
    if (!last_only || step->gives_logits) {
        self->layers[index].methods[step->tokens == 1] = kinds[of->kind](&call);
    }
}
