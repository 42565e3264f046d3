/* NVIDIA's driver, and a GPU as a CUDA device. */
#pragma once

#include "backends/cuda/driver_api.h"
#include "backends/cuda/entry_points.h"

typedef struct {
    CUDA_DRIVER_FUNCTIONS(FUNCTION_POINTER)
} cuda_driver;

typedef struct {
    gpu_device base;
    cuda_driver driver;
    CUdevice handle;
    CUcontext context;
    CUstream stream;
    CUevent start, end, mark;
} cuda_gpu;

/* Loads and starts the driver. An error says what to do about it. */
bool cuda_driver_open(const char *path, cuda_driver *driver, error *problem);

/* What a result means, and its number. The caller frees it. */
char *cuda_explain(const cuda_driver *driver, CUresult code);

enum { UUID_TEXT_BYTES = 37 };

/* The UUID as nvidia-smi prints it, without the "GPU-". Empty where the driver does not say. */
void cuda_read_uuid(const cuda_driver *driver, CUdevice handle, char text[UUID_TEXT_BYTES]);

/* Makes the GPU current, as every call into a library needs. False once the GPU has failed. */
bool cuda_enter(cuda_gpu *self);

/* A graph of the work that `queue` queues, which is not done now. NULL if the GPU has failed. */
CUgraphExec cuda_record_graph(cuda_gpu *self, void (*queue)(void *), void *argument);
void cuda_launch_graph(cuda_gpu *self, CUgraphExec graph);
void cuda_free_graph(cuda_gpu *self, CUgraphExec graph);
