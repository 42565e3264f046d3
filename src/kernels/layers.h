/* The layers of a network at which oneDNN is slow, in fp32: layer norm, attention, dense layers,
 * and 3 x 3 convolutions by Winograd's method. Each call is one thread's share. */
#pragma once

#include "util/isa.h"

#include <stddef.h>

enum { ATTENTION_CHANNELS = 64, WIDEST_PANEL = 64, TILE_ROWS = 6 };

/* `channels` is a multiple of WIDEST_PANEL. */
typedef struct {
    const float *in;
    float *out;
    const float *scale, *shift;
    size_t rows, channels;
    float epsilon;
} norm_task;

/* Some of the queries of one head. */
typedef struct {
    const float *queries, *keys, *values;
    size_t in_stride; /* from one token to the next */
    float *out;
    size_t out_stride;
    size_t query_count, key_count;
    float *scratch;
} attention_task;

static inline size_t attention_scratch_floats(size_t key_count)
{
    return (2 * ATTENTION_CHANNELS + TILE_ROWS) * (key_count + WIDEST_PANEL);
}

typedef enum { DENSE_PLAIN, DENSE_GELU, DENSE_GELU_TANH } dense_activation;

/* Some of the outputs of a dense layer, in multiples of WIDEST_PANEL. */
typedef struct {
    size_t rows, inputs, outputs;
    const float *in;
    float *out;
    const float *weights; /* from `pack_dense` */
    const float *bias;
    bool accumulates;
    dense_activation activation;
    size_t first_output, output_count;
} dense_task;

/* A convolution with stride 1 and padding 1, then bias and ReLU. The image is cut into tiles of
 * `tile` x `tile` outputs, 2 or 4, each of which takes (tile + 2)^2 multiplications and not 9
 * tile^2. Input and output have the same shape, in blocks of channels: image, block, y, x, channel.
 */
typedef struct {
    size_t tile;
    size_t side;     /* of the square image */
    size_t channels; /* a multiple of WIDEST_PANEL */
    size_t block;    /* channels in a block; a multiple of the kernel's `lanes` */
    const float *in;
    float *out;
    const float *weights; /* from `pack_winograd` */
    const float *bias;
    size_t first_tile, tile_count;       /* counting through all images; at most MOST_TILES */
    size_t first_channel, channel_count; /* of the output; multiples of WIDEST_PANEL */
    float *scratch;
} winograd_task;

enum { MOST_TILES = 30 };

static inline size_t winograd_weight_floats(size_t tile, size_t channels)
{
    return (tile + 2) * (tile + 2) * channels * channels;
}

static inline size_t winograd_scratch_floats(size_t tile, size_t channels)
{
    return (tile + 2) * (tile + 2) * (MOST_TILES + 1) * (channels + 2 * WIDEST_PANEL);
}

typedef struct {
    const char *name;
    isa needs;
    size_t lanes;
    void (*normalise)(const norm_task *task);
    void (*attend)(const attention_task *task);
    /* `rows` has a row for every output of the layer. */
    void (*pack_dense)(size_t inputs, size_t outputs, size_t first_output, size_t output_count,
                       const float *rows, float *packed);
    void (*dense)(const dense_task *task);
    /* `rows` is output channel, y, x, input channel. */
    void (*pack_winograd)(size_t tile, size_t channels, const float *rows, float *packed);
    void (*winograd)(const winograd_task *task);
} layer_kernels;

/* layers_c uses the vectors that every CPU of the architecture has. */
extern const layer_kernels layers_c, layers_avx2, layers_avx512;

/* This architecture's kernels, widest first, NULL-terminated. */
extern const layer_kernels *const all_layer_kernels[];
