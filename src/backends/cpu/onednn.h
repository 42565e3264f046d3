/* oneDNN's C API, the same for versions 2 and 3, as far as networks and products need it. */
#pragma once

#include "backends/gemm.h"
#include "nets/network.h"
#include "util/dtype.h"
#include "util/isa.h"

#include <dnnl.h>

/* A session keeps its first failure, and later calls do nothing. It owns all that they make. */
typedef struct {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_status_t status;
    LIST(dnnl_memory_t) tensors;
    LIST(dnnl_primitive_t) primitives;
} onednn;

typedef struct {
    dnnl_primitive_t primitive;
    const char *method;
    dnnl_exec_arg_t arguments[4];
    int argument_count;
} onednn_step;

/* Call before any other use of the library. */
void onednn_cap_isa(isa cap);

/* Whether oneDNN chose its reference code, which takes minutes and says nothing of the hardware. */
bool onednn_is_reference_code(const char *method, dtype type);

/* Adds the library's version to a result's metrics. */
void onednn_note_version(properties *metrics);

void onednn_open(onednn *self);
void onednn_close(onednn *self);

dnnl_memory_t onednn_tensor(onednn *self, tensor_shape shape, dtype type, dnnl_format_tag_t order,
                            void *data);

/* C = A B on tensors that have no data yet, which are the step's arguments at these places. A and C
 * are row-major. `*b_bytes` gets the size of B in `b_order`. */
enum { PRODUCT_A, PRODUCT_C, PRODUCT_B };
onednn_step onednn_product(onednn *self, gemm_shape shape, dnnl_format_tag_t b_order,
                           size_t *b_bytes);

/* The channels in a block that oneDNN's convolutions prefer on this CPU: 16, 8, or 0 for all. */
size_t onednn_channel_block(onednn *self, dtype type);

/* With bias, sum and activation fused. `*weights` gets a tensor that has no data yet, in the order
 * that the convolution prefers, and `*weight_bytes` its size. */
onednn_step onednn_convolution(onednn *self, const layer *of, dtype type, dnnl_memory_t in,
                               dnnl_memory_t out, float *bias, dnnl_memory_t *weights,
                               size_t *weight_bytes);
onednn_step onednn_pooling(onednn *self, const layer *of, dnnl_memory_t in, dnnl_memory_t out);
onednn_step onednn_reorder(onednn *self, dnnl_memory_t from, dnnl_memory_t to);

/* Runs a step, unless it is zeroed, and waits. */
void onednn_run(onednn *self, const onednn_step *step);
