/* Causal attention through cuDNN's fused kernels. */
#pragma once

#include "backends/cuda/cudnn_graph.h"
#include "backends/gpu/layer_library.h"

bool cudnn_fuses_attention(const gpu_info *gpu, dtype type);

/* The graph of operations that cuDNN knows as causal attention. With a `handle` that is NULL, which
 * cuDNN takes from 9.8 on, this needs no GPU. */
cudnnBackendDescriptor_t cudnn_attention_graph(cudnn_descriptors *into, cudnnHandle_t handle,
                                               const gpu_attention *shape);

typedef struct {
    cudnn_descriptors descriptors; /* its `failure` says why there is no plan */
    cudnnBackendDescriptor_t plan;
    gpu_buffer workspace;
    size_t workspace_bytes;
} fused_attention;

/* For several tokens. The GPU must be current. `*made` starts zeroed, and must be freed. */
void cudnn_plan_attention(const cudnn_session *session, gpu_device *on, const gpu_attention *shape,
                          fused_attention *made);
void cudnn_free_attention(const fused_attention *made, gpu_device *on);

bool cudnn_attend(const cudnn_session *session, const fused_attention *made,
                  const gpu_attention *attention, error *problem);
