/* A language model of the Llama family, as a list of layers. Each device's engine runs the list in
 * its own way. docs/decoder.md defines the layers and the types. */
#pragma once

#include "util/dtype.h"
#include "util/error.h"

#include <stdint.h>

enum {
    SCALE_GROUP = 32, /* the int8 weights of a row that share a scale */
    HEAD_SIZE_UNIT = 16,
    LARGEST_HEAD_SIZE = 256,
    DECODER_NAME_BYTES = 64,
};

/* Llama 3's stretching of the slow rotations. `factor` is 0 where there is none. */
typedef struct {
    double factor, low_frequency_factor, high_frequency_factor, original_positions;
} rope_scaling;

/* `hidden`, `intermediate` and heads x head_size are multiples of SCALE_GROUP, `head_size` is a
 * multiple of HEAD_SIZE_UNIT, and `heads` is one of `kv_heads`. `vocabulary` is any number. */
typedef struct {
    size_t blocks, hidden, intermediate, heads, kv_heads, head_size, vocabulary, most_positions;
    double norm_epsilon, rope_theta;
    rope_scaling scaling;
    bool tied; /* the embedding is also the output's matrix */
} decoder_shape;

typedef enum {
    TENSOR_NONE,
    TENSOR_EMBEDDING,
    TENSOR_ATTENTION_NORM,
    TENSOR_QUERY,
    TENSOR_KEY,
    TENSOR_VALUE,
    TENSOR_ATTENTION_OUTPUT,
    TENSOR_MLP_NORM,
    TENSOR_GATE,
    TENSOR_UP,
    TENSOR_DOWN,
    TENSOR_FINAL_NORM,
    TENSOR_OUTPUT,
    TENSOR_ROLES,
} tensor_role;

/* A matrix has a row for each output, as in PyTorch. A norm's gains are one row. */
typedef struct {
    tensor_role role;
    size_t block; /* 0 outside the blocks */
    size_t rows, columns;
} decoder_tensor;

/* What layers read and write. Each has a row for each token of a step, sequence after sequence,
 * except that the logits have a row for each sequence of the batch. */
typedef enum {
    SLOT_RESIDUAL, /* hidden */
    SLOT_QUERIES,  /* heads x head_size */
    SLOT_ATTENDED, /* heads x head_size */
    SLOT_GATED,    /* intermediate */
    SLOT_LOGITS,   /* vocabulary */
    DECODER_SLOTS,
} decoder_slot;

/* Below, x is a row of `from`, and norm(x) is gains * x / sqrt(mean(x^2) + norm_epsilon). */
typedef enum {
    /* The token's row of matrix 0. */
    DECODER_EMBEDDING,
    /* Matrices 0, 1 and 2 times norm(x) are queries, keys and values. Queries and keys are rotated.
     * The queries go to `to`, and the keys and values to the block's cache. */
    DECODER_QKV,
    /* softmax(query . keys / sqrt(head_size)) . values, over the cache up to and including the
     * token's own position. Head h uses the cache's head h / (heads / kv_heads). */
    DECODER_ATTENTION,
    /* Adds matrix 0 times x to `to`. */
    DECODER_PROJECTION,
    /* silu(matrix 0 times norm(x)) * (matrix 1 times norm(x)). */
    DECODER_SWIGLU,
    /* Matrix 0 times norm(x), for the step's last token of each sequence. In a tied model the
     * matrix has the role TENSOR_EMBEDDING, and an engine holds it once. */
    DECODER_LOGITS,
} decoder_layer_kind;

enum { MOST_MATRICES = 3 };

typedef struct {
    decoder_layer_kind kind;
    decoder_slot from, to;
    char name[DECODER_NAME_BYTES];
    /* Nothing but the logits depends on it. So an engine need only compute each sequence's last
     * token, in a step that gives logits; other rows of `to` may then hold anything. */
    bool last_token_only;
    size_t block;
    decoder_tensor norm; /* TENSOR_NONE where it has none */
    decoder_tensor matrices[MOST_MATRICES];
    size_t matrix_count;
} decoder_layer;

/* The embedding; for each block QKV, attention, projection, SwiGLU and projection; the logits. */
typedef struct {
    decoder_shape shape;
    decoder_layer *layers;
    size_t count;
} decoder;

/* One pass through the layers: `tokens` tokens from `position` on, of each of `sequences` sequences
 * from `first_sequence` on. Decoding is a step of one token. A prefill is one step or several. */
typedef struct {
    size_t first_sequence, sequences, position, tokens;
    bool gives_logits; /* otherwise the last layer does nothing */
} decoder_step;

size_t decoder_layer_count(const decoder_shape *shape);
decoder decoder_of(const decoder_shape *shape);
void decoder_free(decoder *self);

size_t decoder_slot_width(const decoder_shape *shape, decoder_slot slot);

/* The keys, or the values, of one token in one block. */
static inline size_t decoder_cache_width(const decoder_shape *shape)
{
    return shape->kv_heads * shape->head_size;
}

/* The type of the cache, and the narrowest in which an engine may hold or round an activation. With
 * int8 weights, it may also round a matrix's input to int8, with a scale for each SCALE_GROUP. */
static inline dtype decoder_activation_type(dtype weights)
{
    return weights == DTYPE_INT8 ? DTYPE_FP16 : weights;
}

/* Gives head_size / 2 cosines and sines for each of `count` positions from `first` on. Elements i
 * and i + head_size / 2 of a head, (a, b), become (a cos - b sin, b cos + a sin). */
void decoder_rotations(const decoder_shape *shape, size_t first, size_t count, float *cosines,
                       float *sines);

/* The floating-point operations of a layer's products in a step. Attention counts only the
 * positions that are not masked. */
double decoder_layer_operations(const decoder_shape *shape, const decoder_layer *of,
                                const decoder_step *step);

/* The bytes of `count` weights of a matrix, with their scales. */
double decoder_matrix_bytes(dtype type, double count);
