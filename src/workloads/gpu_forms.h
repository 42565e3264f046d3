/* The GPU forms that have a file of their own, apart from their workload's. */
#pragma once

#include "workloads/workload.h"

extern const workload_form attention_on_gpu;
extern const workload_form peak_on_gpu, gemm_on_gpu, memory_on_gpu, sha256_on_gpu, transfer_on_gpu;
