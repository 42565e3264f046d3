/* A network as a list of layers. Each device's engine runs the list in its own way.
 *
 * Layers read and write numbered slots, which are reused. A tensor's layout is images x height x
 * width x channels. A sequence is one image, with a row for each token. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { INPUT_SLOT, MOST_SLOTS = 6, LAYER_NAME_BYTES = 80 };

typedef struct {
    size_t images, height, width, channels;
} tensor_shape;

typedef enum {
    LAYER_CONVOLUTION,  /* padded by half its window */
    LAYER_DENSE,        /* a convolution with a window of 1, on contiguous rows */
    LAYER_MAX_POOL,     /* padded by half its window */
    LAYER_AVERAGE_POOL, /* over the whole image */
    LAYER_EMBEDDING,    /* of each row's token, its position in a `sequence`, and token type 0 */
    LAYER_NORM,         /* over each row's channels */
    LAYER_ATTENTION,    /* a row holds the queries of all heads, then the keys, then the values */
    LAYER_ROWS,         /* a copy of the first row of each `sequence` */
} layer_kind;

typedef enum {
    ACTIVATION_NONE,
    ACTIVATION_RELU,
    ACTIVATION_GELU,      /* exact, through the error function */
    ACTIVATION_GELU_TANH, /* the tanh approximation */
    ACTIVATION_TANH,
} activation;

/* How a file names a layer's tensors. */
typedef enum {
    STORED_PLAIN,     /* NAME.weight and NAME.bias */
    STORED_UNBIASED,  /* NAME.weight */
    STORED_WITH_NORM, /* NAME.convolution, and a batch norm to fold in: NAME.normalization */
    STORED_AS_THREE,  /* NAME.query, NAME.key and NAME.value */
} stored_as;

enum { HEAD_CHANNELS = 64, VOCABULARY = 30522, MOST_POSITIONS = 512 };
#define NORM_EPSILON 1e-12F

typedef struct {
    layer_kind kind;
    activation activation;
    char name[LAYER_NAME_BYTES];
    size_t from, to; /* slots, never the same one */
    tensor_shape in, out;
    size_t window, stride, sequence;
    bool accumulates; /* the contents of `to` are added before the activation */
    stored_as stored;
    const char *output_name; /* where the result is one of the network's outputs */
} layer;

typedef struct {
    const char *name;
    layer *layers;
    size_t count;
} network;

network resnet50_network(size_t batch);
network bert_network(size_t batch, size_t sequence);
network mlp_network(size_t batch, size_t inputs, size_t hidden, size_t outputs);
void network_free(network *self);

static inline size_t shape_rows(tensor_shape shape)
{
    return shape.images * shape.height * shape.width;
}

static inline size_t shape_elements(tensor_shape shape)
{
    return shape_rows(shape) * shape.channels;
}

/* A layer's weights are a matrix. A convolution has a row for each output channel, in the order
 * height, width, channel. An embedding has a row for each token, and then for each position. A norm
 * has one row. */
size_t weight_rows(const layer *of);
size_t weight_columns(const layer *of);
size_t bias_count(const layer *of);

/* The floating-point operations of its matrix products, by the direct method. Counts are doubles,
 * here and below, since a user's sizes may overflow. */
double layer_operations(const layer *of);
double network_operations(const network *self);

double network_weight_count(const network *self);

/* The most elements that a slot ever holds. */
double slot_elements(const network *self, size_t slot);
double network_activation_count(const network *self);
