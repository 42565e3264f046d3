/* Loads cuDNN, and starts it on a GPU. */
#pragma once

#include "backends/cuda/cudnn_api.h"
#include "backends/gpu/gpu.h"

typedef struct {
    CUDNN_FUNCTIONS(FUNCTION_POINTER)
} cudnn;

/* cuDNN aborts the process if it cannot find its own parts, so this looks for them first. */
bool cudnn_open(const char *path, cudnn *self, error *problem);

/* cuDNN has a range of status codes for "not supported". */
bool cudnn_refuses(cudnnStatus_t status);

/* Fails, naming the call, unless `status` is success. */
bool cudnn_check(const cudnn *self, const char *call, cudnnStatus_t status, error *problem);

/* For fp32, bf16 and fp16. */
cudnnDataType_t cudnn_type(dtype type);

typedef struct {
    cudnn library;
    cudnnHandle_t handle;
    gpu_buffer workspace;
    size_t workspace_bytes;
} cudnn_session;

/* The GPU must be current. `*self` starts zeroed, and must be stopped even if this fails. */
bool cudnn_start(cudnn_session *self, gpu_device *on, error *problem);
void cudnn_stop(const cudnn_session *self, gpu_device *on);
