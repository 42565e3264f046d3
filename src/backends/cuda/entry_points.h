/* The CUDA back end's part of the back end table. See backends/backend.h. */
#pragma once

#include "backends/backend.h"
#include "backends/gpu/layer_library.h"

gpu_discovery cuda_discover(const char *library_folder);
bool cuda_open(const gpu_info *gpu, gpu_device **opened, error *problem);

extern const gemm_ops cublaslt_gemm_ops;
extern const health_ops nvml_health_ops;
extern const network_engine_ops cuda_network_ops;
extern const layer_library_ops cuda_layer_library;
extern const collective_ops nccl_collective_ops;
