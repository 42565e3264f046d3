/* Runs products and attention with a vendor's library where it can, and otherwise with our own
 * kernels. All of these only queue work, and a failure becomes the GPU's error. */
#pragma once

#include "backends/gpu/layer_library.h"

typedef struct {
    gpu_device *on;
    layer_library *library; /* NULL where the back end has none */
    gpu_buffer widened;     /* scratch, of gpu_widened_bytes() */
    gpu_buffer spans;       /* scratch, of gpu_spans_bytes() */
    /* Why a slower method than the GPU allows was first used; empty if none was. */
    error shortfall;
} gpu_methods;

/* The caller sets the scratch buffers that it needs, and releases them. */
gpu_methods gpu_methods_open(gpu_device *on);
void gpu_methods_close(const gpu_methods *self);

void gpu_note_shortfall(gpu_methods *self, const error *refusal);

/* Sets `device_memory_bytes`, given the bytes of the caller's buffers, and any `unit_unused`. */
void gpu_describe_methods(const gpu_methods *self, size_t buffer_bytes, properties *metrics);

/* For a product of that matrix with up to so many rows. */
size_t gpu_widened_bytes(const gpu_matrix *matrix, size_t rows);

/* For the attention of one token of each of up to `sequences` sequences. */
size_t gpu_spans_bytes(const gpu_info *gpu, const gpu_attention *attention);

/* Both return the name of the method that they used. */
const char *gpu_multiply(gpu_methods *self, const layer_product *product);
const char *gpu_attend(gpu_methods *self, const gpu_attention *attention);
