#include "nets/decoder.h"

#include "util/alloc.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LAYERS_IN_BLOCK = 5 };

static void add_block(decoder *self, size_t block)
{
    static const char *const names[] = {"qkv", "attention", "o_proj", "gate_up", "down_proj"};
    const decoder_shape *shape = &self->shape;
    const size_t hidden = shape->hidden;
    const size_t wide = shape->intermediate;
    const size_t queries = decoder_slot_width(shape, SLOT_QUERIES);
    const size_t keys = decoder_cache_width(shape);
    const decoder_layer layers[LAYERS_IN_BLOCK] = {
        {DECODER_QKV, .from = SLOT_RESIDUAL, .to = SLOT_QUERIES,
         .norm = {TENSOR_ATTENTION_NORM, block, 1, hidden},
         .matrices = {{TENSOR_QUERY, block, queries, hidden},
                      {TENSOR_KEY, block, keys, hidden},
                      {TENSOR_VALUE, block, keys, hidden}},
         .matrix_count = 3},
        {DECODER_ATTENTION, .from = SLOT_QUERIES, .to = SLOT_ATTENDED},
        {DECODER_PROJECTION, .from = SLOT_ATTENDED, .to = SLOT_RESIDUAL,
         .matrices = {{TENSOR_ATTENTION_OUTPUT, block, hidden, queries}}, .matrix_count = 1},
        {DECODER_SWIGLU, .from = SLOT_RESIDUAL, .to = SLOT_GATED,
         .norm = {TENSOR_MLP_NORM, block, 1, hidden},
         .matrices = {{TENSOR_GATE, block, wide, hidden}, {TENSOR_UP, block, wide, hidden}},
         .matrix_count = 2},
        {DECODER_PROJECTION, .from = SLOT_GATED, .to = SLOT_RESIDUAL,
         .matrices = {{TENSOR_DOWN, block, hidden, wide}}, .matrix_count = 1},
    };
    for (size_t i = 0; i < LAYERS_IN_BLOCK; i++) {
        decoder_layer *added = &self->layers[self->count++];
        *added = layers[i];
        added->block = block;
        added->last_token_only = block + 1 == shape->blocks && added->kind != DECODER_QKV;
        snprintf(added->name, sizeof added->name, "layers.%zu.%s", block, names[i]);
    }
}

size_t decoder_layer_count(const decoder_shape *shape)
{
    return shape->blocks * LAYERS_IN_BLOCK + 2;
}

decoder decoder_of(const decoder_shape *shape)
{
    decoder made = {*shape, allocate(decoder_layer_count(shape), sizeof(decoder_layer))};
    made.layers[made.count++] = (decoder_layer){
        DECODER_EMBEDDING, .name = "embed_tokens", .to = SLOT_RESIDUAL,
        .matrices = {{TENSOR_EMBEDDING, 0, shape->vocabulary, shape->hidden}}, .matrix_count = 1};
    for (size_t block = 0; block < shape->blocks; block++) {
        add_block(&made, block);
    }
    const tensor_role output = shape->tied ? TENSOR_EMBEDDING : TENSOR_OUTPUT;
    made.layers[made.count++] =
        (decoder_layer){DECODER_LOGITS,
                        .name = "lm_head",
                        .from = SLOT_RESIDUAL,
                        .to = SLOT_LOGITS,
                        .norm = {TENSOR_FINAL_NORM, 0, 1, shape->hidden},
                        .matrices = {{output, 0, shape->vocabulary, shape->hidden}},
                        .matrix_count = 1,
                        .last_token_only = true};
    return made;
}

void decoder_free(decoder *self)
{
    free(self->layers);
    *self = (decoder){0};
}

size_t decoder_slot_width(const decoder_shape *shape, decoder_slot slot)
{
    const size_t queries = shape->heads * shape->head_size;
    const size_t widths[DECODER_SLOTS] = {shape->hidden, queries, queries, shape->intermediate,
                                          shape->vocabulary};
    return widths[slot];
}

/* In radians a position. It is rounded to fp32 where transformers rounds it, as is the angle: at
 * position 5,000, that rounding turns a head by more than all other errors together. */
static float rotation_frequency(const decoder_shape *shape, size_t pair)
{
    const float exponent = (float)(2 * pair) / (float)shape->head_size;
    const float plain = 1 / (float)pow(shape->rope_theta, exponent);
    const rope_scaling *scaling = &shape->scaling;
    if (scaling->factor == 0) {
        return plain;
    }
    const double turns = scaling->original_positions * plain / (2 * M_PI);
    const double ramp = (turns - scaling->low_frequency_factor) /
                        (scaling->high_frequency_factor - scaling->low_frequency_factor);
    const double kept = fmin(fmax(ramp, 0), 1);
    return (float)(plain * (kept + (1 - kept) / scaling->factor));
}

void decoder_rotations(const decoder_shape *shape, size_t first, size_t count, float *cosines,
                       float *sines)
{
    const size_t pairs = shape->head_size / 2;
    float frequencies[LARGEST_HEAD_SIZE / 2];
    for (size_t pair = 0; pair < pairs; pair++) {
        frequencies[pair] = rotation_frequency(shape, pair);
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t pair = 0; pair < pairs; pair++) {
            const float angle = (float)(first + i) * frequencies[pair];
            cosines[i * pairs + pair] = cosf(angle);
            sines[i * pairs + pair] = sinf(angle);
        }
    }
}

double decoder_layer_operations(const decoder_shape *shape, const decoder_layer *of,
                                const decoder_step *step)
{
    const double tokens = of->last_token_only ? step->gives_logits : (double)step->tokens;
    const double rows = (double)step->sequences * tokens;
    if (of->kind == DECODER_ATTENTION) {
        const double mean_positions = (double)(step->position + step->tokens) - (tokens - 1) / 2;
        return 4 * rows * mean_positions * (double)decoder_slot_width(shape, SLOT_QUERIES);
    }
    double weights = 0;
    for (size_t i = 0; of->kind != DECODER_EMBEDDING && i < of->matrix_count; i++) {
        weights += (double)of->matrices[i].rows * (double)of->matrices[i].columns;
    }
    return 2 * rows * weights;
}

double decoder_matrix_bytes(dtype type, double count)
{
    const double scales = type == DTYPE_INT8 ? count / SCALE_GROUP * sizeof(uint16_t) : 0;
    return count * (double)dtype_bytes(type) + scales;
}
