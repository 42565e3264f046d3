/* The layers that the CPU runs with our own kernels, shared out among its threads. All is fp32. */
#pragma once

#include "backends/cpu/pages.h"
#include "backends/network_engine.h"
#include "kernels/layers.h"
#include "nets/network.h"

typedef struct {
    const layer *of;
    const layer_kernels *kernels;
    const thread_blocks *scratch;
    const float *in;
    float *out;
    float *weights;
    float *bias;
    size_t tile, block; /* for a convolution: as in winograd_task */
} own_layer;

/* The tile with which a convolution is better done by Winograd's method, or 0. */
size_t winograd_tile(const layer *of);

/* The scratch memory that each thread needs for any layer of the network. */
size_t own_scratch_bytes(const network *model);

/* Whether a dense layer has a shape and an activation that our kernel takes. */
bool suits_own_dense(const layer *of);

/* Reads all of a layer's weights into `rows`, on all threads. */
bool cpu_fetch_weights(const network_request *request, const layer *of, float *rows,
                       error *problem);

/* Puts a convolution's or a dense layer's weights, `rows`, in the order that its kernel takes. */
void pack_own_layer(const own_layer *self, const float *rows);

void run_own_layer(const own_layer *self);
