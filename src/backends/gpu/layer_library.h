/* What a vendor's libraries do of a decoder's work. Our own kernels do whatever they refuse. */
#pragma once

#include "backends/gpu/gpu.h"
#include "util/dtype.h"

/* A row of `inputs` weights for each output. Only int8 has `scales`; see nets/decoder_weights.h. */
typedef struct {
    gpu_buffer values, scales;
    dtype type;
    size_t outputs, inputs;
} gpu_matrix;

/* Rows within a buffer. Both numbers count elements, and are multiples of 16 bytes. */
typedef struct {
    gpu_buffer buffer;
    size_t start, stride;
} strided_rows;

/* The matrix times each of `rows` rows of `from`, which are in decoder_activation_type(). */
typedef struct {
    gpu_matrix matrix;
    strided_rows from, to;
    size_t rows;
    dtype to_type; /* fp32, or that of `from` */
    bool adds;     /* to what `to` holds */
} layer_product;

/* Causal attention for `tokens` tokens from `position` on; several tokens start at position 0.
 * `queries` and `to` are sequences x tokens x heads x head_size. `keys` and `values` are some
 * sequences x positions x kv_heads x head_size, and are used from `first_sequence` on. */
typedef struct {
    gpu_buffer queries, keys, values, to;
    dtype type;
    size_t heads, kv_heads, head_size;
    size_t first_sequence, sequences, positions, position, tokens;
} gpu_attention;

typedef struct layer_library layer_library;

typedef struct {
    const char *product_method, *attention_method;
    /* Whether some version of the library does, so that a refusal has a remedy. */
    bool (*fuses_attention)(const gpu_info *gpu, dtype type);
    layer_library *(*open)(gpu_device *on);
    /* Both are false, and say why, where the library never takes that shape. Its other errors
     * become the GPU's. The first call for a shape plans it, and so must come before `record`. */
    bool (*multiply)(layer_library *self, const layer_product *product, error *refusal);
    bool (*attend)(layer_library *self, const gpu_attention *attention, error *refusal);
    /* A graph of the work that `queue` queues, which lasts until `close`; or NULL. */
    void *(*record)(layer_library *self, void (*queue)(void *), void *argument, error *refusal);
    void (*replay)(layer_library *self, void *graph);
    size_t (*workspace_bytes)(const layer_library *self);
    void (*close)(layer_library *self);
} layer_library_ops;

/* Each back end's own struct starts with this. */
struct layer_library {
    const layer_library_ops *ops;
};
