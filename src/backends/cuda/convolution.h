/* A network's convolutions, through cuDNN. */
#pragma once

#include "backends/cuda/cudnn_api.h"
#include "backends/gpu/layers.h"

typedef struct {
    CUDNN_FUNCTIONS(FUNCTION_POINTER)
} cudnn;

/* cuDNN aborts the process if it cannot find its own parts, so this looks for them first. */
bool cudnn_open(const char *path, cudnn *self, error *problem);

typedef struct {
    cudnnTensorDescriptor_t in, out, bias;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t convolution;
    cudnnActivationDescriptor_t activation;
    cudnnConvolutionFwdAlgo_t algorithm;
    bool fused;
} cudnn_layer;

/* Tensor cores take channels in eights, so an image's three are padded. */
size_t padded_channels(const layer *of, dtype type);

/* This needs no GPU. `*made` starts zeroed, and must be freed even if this fails. */
bool cudnn_describe(const cudnn *self, const layer *of, dtype type, cudnn_layer *made,
                    error *problem);
void cudnn_free_layer(const cudnn *self, const cudnn_layer *made);

typedef struct {
    cudnn library;
    cudnnHandle_t handle;
    gpu_buffer workspace;
    size_t workspace_bytes;
} cudnn_session;

/* The functions below keep a failure as the GPU's error. `*self` starts zeroed. */
void cudnn_start(cudnn_session *self, gpu_device *on);
void cudnn_stop(const cudnn_session *self, gpu_device *on);

/* Describes the layer, and tries it to find an algorithm that cuDNN accepts. The workspace may
 * move. */
void cudnn_plan(cudnn_session *self, const gpu_layer *placed, cudnn_layer *made);
void cudnn_run(const cudnn_session *self, const gpu_layer *placed, const cudnn_layer *made);
