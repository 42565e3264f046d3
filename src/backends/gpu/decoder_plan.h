/* Inside a GPU's decoder engine: its buffers, and the parts that fill and use them. */
#pragma once

#include "backends/decoder_engine.h"
#include "backends/gpu/methods.h"
#include "backends/gpu/patterns.h"

typedef struct {
    gpu_matrix matrix; /* all of the layer's matrices, one after another */
    gpu_buffer gains;
    const char *methods[2]; /* of the last step of several tokens, and of one token */
} placed_layer;

/* Each is batch x positions x kv_heads x head_size. */
typedef struct {
    gpu_buffer keys, values;
} block_cache;

typedef struct {
    decoder_step step;
    void *graph;
} recorded_step;

typedef LIST(gpu_array) gpu_array_list;

typedef struct {
    decoder_engine base;
    gpu_device *on;
    dtype type; /* of activations */
    gpu_methods methods;
    gpu_array_list weights, buffers; /* all that it has allocated */
    placed_layer *layers;
    block_cache *caches;
    gpu_array slots[DECODER_SLOTS];
    gpu_buffer normed, products; /* a layer's input after its norm, and its matrix times that */
    gpu_buffer rotations;        /* the cosines of all positions, and then their sines */
    gpu_buffer tokens;
    gpu_buffer staged; /* what passes between the host and the GPU goes through this, in pieces */
    size_t staged_bytes;
    LIST(recorded_step) recorded;
} gpu_decoder;

/* Allocates a buffer, which the list then owns. */
static inline gpu_array take_array(gpu_device *on, gpu_array_list *owner, size_t bytes)
{
    return *LIST_ADD(owner) = gpu_array_allocate(on, bytes > 0 ? bytes : 1);
}

/* The residual is summed in fp32 whatever the type, and the logits are kept so. */
static inline dtype slot_type(dtype activations, decoder_slot slot)
{
    return slot == SLOT_RESIDUAL || slot == SLOT_LOGITS ? DTYPE_FP32 : activations;
}

/* From one row to the next. A step may start at any row of logits, so each is aligned. */
static inline size_t slot_stride(const decoder_shape *shape, decoder_slot slot)
{
    const size_t unit = slot == SLOT_LOGITS ? 256 / sizeof(float) : 1;
    return (decoder_slot_width(shape, slot) + unit - 1) / unit * unit;
}

/* The shape of a layer's matrices together. */
gpu_matrix joined_matrix(const decoder_layer *of, dtype type);

/* Copy between the host and a place in a buffer, in whole 16-bit words. Both wait. */
void send_within(const gpu_decoder *self, gpu_buffer to, size_t start_bytes, const void *from,
                 size_t bytes);
void fetch_within(const gpu_decoder *self, void *to, gpu_buffer from, size_t start_bytes,
                  size_t bytes);

/* Fills `layers` and `rotations`. */
bool place_decoder_weights(gpu_decoder *self, error *problem);

void queue_decoder_layer(gpu_decoder *self, const decoder_step *step, size_t index);
