/* A network's convolutions, through cuDNN. */
#pragma once

#include "backends/cuda/cudnn.h"
#include "backends/gpu/layers.h"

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

/* Describes the layer, and tries it to find an algorithm that cuDNN accepts. The workspace may
 * move. Both functions keep a failure as the GPU's error. */
void cudnn_plan(cudnn_session *self, const gpu_layer *placed, cudnn_layer *made);
void cudnn_run(const cudnn_session *self, const gpu_layer *placed, const cudnn_layer *made);
