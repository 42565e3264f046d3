/* The layers of a network that a GPU runs with our own kernels. All of these only queue work. */
#pragma once

#include "backends/gpu/gpu.h"
#include "nets/network.h"
#include "util/dtype.h"

typedef struct {
    gpu_device *on;
    const layer *of;
    dtype type;
    gpu_buffer in, out;
    gpu_buffer weights, bias; /* in fp32 for our layers, and in `type` for a library's */
    gpu_buffer sums;          /* scratch, of gpu_sums_bytes() */
} gpu_layer;

/* For a norm or a softmax over so many rows. */
size_t gpu_sums_bytes(size_t rows);

/* Any layer but a convolution, a dense one or attention. */
void gpu_run_layer(const gpu_layer *self);

/* What a library has left undone of a layer: the activation, and perhaps the bias. */
void gpu_finish_layer(const gpu_layer *self, bool adds_bias);

/* In place, on `rows` of the attention layer's `sequence` scores, which are `stride` apart. */
void gpu_softmax(const gpu_layer *self, gpu_buffer scores, size_t rows, size_t stride);

typedef struct {
    gpu_buffer buffer;
    dtype type;
    size_t length; /* of a row */
} gpu_rows;

/* Copies `count` rows into another type. They are cut short, or padded with zeros. */
void gpu_convert(gpu_device *on, gpu_rows to, gpu_rows from, size_t count);
