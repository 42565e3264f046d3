/* A network's dense layers and attention, through cuBLASLt. A failure becomes the GPU's error. */
#pragma once

#include "backends/cuda/cublaslt.h"
#include "backends/gpu/layers.h"

typedef struct {
    cublaslt library;
    cublasLtHandle_t handle;
    gpu_buffer workspace;
    gpu_buffer scores; /* of attention_scores_bytes() */
} matmul_session;

typedef struct {
    cublaslt_descriptors descriptors;
    cublasLtMatmulAlgo_t algorithm;
} planned_product;

/* A dense layer has one product, and attention two. It starts zeroed. */
typedef struct {
    planned_product products[2];
    bool fuses_bias, fuses_activation;
} matmul_layer;

size_t attention_scores_bytes(const layer *of, dtype type);

/* `*self` starts zeroed, but for `scores`. */
bool matmuls_start(matmul_session *self, gpu_device *on, error *problem);
void matmuls_stop(const matmul_session *self, gpu_device *on);

/* Takes the first algorithm that is proposed, so that every worker gets the same bits. `*made`
 * starts zeroed, and its descriptors must be freed even if this fails. */
bool matmuls_plan_product(const matmul_session *self, const cublaslt_product *wanted,
                          planned_product *made, error *problem);

/* c becomes alpha a b + beta c. */
typedef struct {
    gpu_buffer a, b, c;
    float alpha, beta;
} product_operands;

/* The GPU must be current. */
cublasStatus_t matmuls_queue_product(const matmul_session *self, gpu_device *on,
                                     const planned_product *product, product_operands operands);

void matmuls_plan(const matmul_session *self, const gpu_layer *placed, matmul_layer *made);
void matmuls_run(const matmul_session *self, const gpu_layer *placed, const matmul_layer *made);
void matmuls_free_layer(const matmul_session *self, const matmul_layer *made);
