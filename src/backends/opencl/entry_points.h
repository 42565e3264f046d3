/* The OpenCL back end's part of the back end table. See backends/backend.h. */
#pragma once

#include "backends/backend.h"

gpu_discovery opencl_discover(const char *library_folder);
bool opencl_open(const gpu_info *gpu, gpu_device **opened, error *problem);

extern const gemm_ops clblast_gemm_ops;
