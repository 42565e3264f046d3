#include "backends/cpu/decoder_layers.h"

#include "backends/cpu/attention_tasks.h"
#include "backends/cpu/cpu.h"

/* One thread's pass through some layers. */
typedef struct {
    const cpu_decoder *engine;
    const decoder_step *step;
    size_t first, end;
    size_t thread, threads;
} pass;

/* Evenly spaced rows of a slot. */
typedef struct {
    float *values;
    size_t count, stride;
} slot_rows;

static const decoder *model_of(const pass *self)
{
    return self->engine->base.request.model;
}

static bool takes_last_tokens(const decoder_layer *of)
{
    return of->last_token_only || of->kind == DECODER_LOGITS;
}

static slot_rows rows_in(const pass *self, const decoder_layer *of, decoder_slot slot)
{
    const activations *all = &self->engine->slots[slot];
    const decoder_step *step = self->step;
    if (slot == SLOT_LOGITS) {
        return (slot_rows){all->values + step->first_sequence * all->stride, step->sequences,
                           all->stride};
    }
    if (takes_last_tokens(of)) {
        return (slot_rows){all->values + (step->tokens - 1) * all->stride, step->sequences,
                           step->tokens * all->stride};
    }
    return (slot_rows){all->values, step->sequences * step->tokens, all->stride};
}

static char *own_scratch(const pass *self)
{
    return self->engine->scratch + self->thread * self->engine->scratch_stride_bytes;
}

static float *own_sums(const pass *self)
{
    return (float *)(own_scratch(self) + self->engine->private_input_bytes);
}

static void meet(const pass *self, upcoming_reads upcoming)
{
    barrier_wait(self->engine->meeting, self->thread, &upcoming);
}

/* Where the thread's streams of weights have reached when a layer starts. */
static upcoming_reads weights_at(const pass *self, size_t index)
{
    upcoming_reads found = {0};
    if (index < model_of(self)->count) {
        const packed_matrix *matrix = &self->engine->weights.layers[index].matrix;
        const size_t first = share_start(matrix->panel_count, self->thread, self->threads);
        const size_t end = share_start(matrix->panel_count, self->thread + 1, self->threads);
        for (; found.count < smaller(end - first, MOST_UPCOMING); found.count++) {
            found.starts[found.count] = matrix->panels[first + found.count];
        }
    }
    return found;
}

static void prefetch_gains(const pass *self, size_t index)
{
    const float *gains =
        index < model_of(self)->count ? self->engine->weights.layers[index].gains : NULL;
    for (size_t i = 0; gains && i < model_of(self)->shape.hidden; i += LINE / sizeof *gains) {
        __builtin_prefetch(gains + i, 0, 2);
    }
}

static void embed(const pass *self, const decoder_layer *of)
{
    const decoder_step *step = self->step;
    const slot_rows out = rows_in(self, of, of->to);
    const size_t end = share_start(out.count, self->thread + 1, self->threads);
    for (size_t row = share_start(out.count, self->thread, self->threads); row < end; row++) {
        const size_t sequence = step->first_sequence + row / step->tokens;
        const size_t position = step->position + row % step->tokens;
        embed_token(
            &self->engine->weights,
            self->engine->tokens[sequence * self->engine->base.request.positions + position],
            out.values + row * out.stride, own_sums(self));
    }
}

static const char *pack_inputs(const pass *self, size_t index)
{
    const decoder_layer *of = &model_of(self)->layers[index];
    const packed_layer *packed = &self->engine->weights.layers[index];
    const slot_rows in = rows_in(self, of, of->from);
    const bool shared = in.count > MOST_PRIVATE_ROWS;
    const size_t end = shared ? share_start(in.count, self->thread + 1, self->threads) : in.count;
    input_row each = {.gains = packed->gains,
                      .epsilon = (float)model_of(self)->shape.norm_epsilon,
                      .groups = packed->matrix.groups,
                      .packed = shared ? self->engine->shared_inputs : own_scratch(self)};
    for (size_t row = shared ? share_start(in.count, self->thread, self->threads) : 0; row < end;
         row++) {
        each.values = in.values + row * in.stride;
        pack_input_row(self->engine->weights.kernel, each, row);
    }
    if (shared) {
        meet(self, weights_at(self, index));
    }
    return each.packed;
}

static void multiply(const pass *self, size_t index, product_use use)
{
    const decoder_layer *of = &model_of(self)->layers[index];
    const slot_rows out = rows_in(self, of, of->to);
    multiply_share(&(matrix_product){self->engine->weights.kernel,
                                     &self->engine->weights.layers[index].matrix,
                                     pack_inputs(self, index), out.count, out.values, out.stride,
                                     use, weights_at(self, index + 1).starts[0]},
                   self->thread, self->threads, own_sums(self));
}

/* Rotates a token's key, and the queries that share it, and stores the key and the value. */
static void store_head(const pass *self, const decoder_layer *of, size_t sequence, size_t head,
                       size_t token)
{
    const cpu_decoder *engine = self->engine;
    const decoder_shape *shape = &model_of(self)->shape;
    const decoder_kernel *kernel = engine->cache.kernel;
    const activations *slot = &engine->slots[of->to];
    const size_t size = shape->head_size;
    const size_t sharing = shape->heads / shape->kv_heads;
    const size_t position = self->step->position + token;
    const float *cosines = engine->cosines + position * size / 2;
    const float *sines = engine->sines + position * size / 2;
    float *row = slot->values + (sequence * self->step->tokens + token) * slot->stride;
    float *key = row + (shape->heads + head) * size;
    _Alignas(LINE) char narrowed[2][MOST_HEAD_CHANNELS * sizeof(float)];
    kernel->rows->rotate(row + head * sharing * size, sharing, size, cosines, sines);
    kernel->rows->rotate(key, 1, size, cosines, sines);
    kernel->rows->narrow(kernel->type, key, size, narrowed[0]);
    kernel->rows->narrow(kernel->type, key + shape->kv_heads * size, size, narrowed[1]);
    const head_cache cache =
        cache_head(&engine->cache, of->block, self->step->first_sequence + sequence, head);
    cache_store(&cache, position, narrowed[0], narrowed[1]);
}

static void store_heads(const pass *self, const decoder_layer *of)
{
    const size_t heads = model_of(self)->shape.kv_heads;
    const size_t tokens = self->step->tokens;
    const size_t count = self->step->sequences * heads * tokens;
    const size_t end = share_start(count, self->thread + 1, self->threads);
    for (size_t i = share_start(count, self->thread, self->threads); i < end; i++) {
        store_head(self, of, i / heads / tokens, i % heads, i / heads % tokens);
    }
}

static attention_step attention_of(const pass *self, const decoder_layer *of)
{
    const decoder_step *step = self->step;
    const size_t skipped = takes_last_tokens(of) ? step->tokens - 1 : 0;
    return (attention_step){of->block,
                            step->first_sequence,
                            step->sequences,
                            step->position + skipped,
                            step->tokens - skipped,
                            rows_in(self, of, of->from).values,
                            rows_in(self, of, of->to).values,
                            self->engine->slots[of->from].stride,
                            self->engine->slots[of->to].stride,
                            step->tokens,
                            DTYPE_FP32};
}

/* Returns what the thread reads first in the next layer. */
static upcoming_reads run_layer(const pass *self, size_t index)
{
    const decoder_layer *of = &model_of(self)->layers[index];
    upcoming_reads upcoming = weights_at(self, index + 1);
    attention_step attention;
    prefetch_gains(self, index + 1);
    switch (of->kind) {
    case DECODER_EMBEDDING:
        embed(self, of);
        break;
    case DECODER_QKV:
        attention = attention_of(self, of + 1);
        upcoming.starts[0] = first_attended(&self->engine->cache, &attention, self->thread);
        upcoming.count = upcoming.starts[0] != NULL;
        multiply(self, index, PRODUCT_STORED);
        meet(self, upcoming);
        store_heads(self, of);
        break;
    case DECODER_ATTENTION:
        attention = attention_of(self, of);
        attend_share(&self->engine->cache, &attention, self->thread);
        break;
    case DECODER_PROJECTION:
        multiply(self, index, PRODUCT_ADDED);
        break;
    case DECODER_SWIGLU:
        multiply(self, index, PRODUCT_GATED);
        break;
    case DECODER_LOGITS:
        multiply(self, index, PRODUCT_STORED);
        break;
    }
    return upcoming;
}

static void run_pass(void *argument, size_t thread)
{
    pass own = *(const pass *)argument;
    own.thread = thread;
    if (own.engine->weights.kernel->configure_tiles) {
        own.engine->weights.kernel->configure_tiles();
    }
    for (size_t index = own.first; index < own.end; index++) {
        if (!own.step->gives_logits && takes_last_tokens(&model_of(&own)->layers[index])) {
            break;
        }
        const upcoming_reads upcoming = run_layer(&own, index);
        if (index + 1 < own.end) {
            meet(&own, upcoming);
        }
    }
}

void run_decoder_layers(const cpu_decoder *self, const decoder_step *step, size_t first, size_t end)
{
    device *on = self->base.request.on;
    cpu_launch(on, run_pass, &(pass){self, step, first, end, .threads = cpu_threads(on)});
}
