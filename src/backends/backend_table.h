/* The table of GPU back ends, and their words for help texts and lists of choices. */
#pragma once

#include "backends/backend.h"

enum { BACK_END_CUDA, BACK_END_OPENCL, BACK_ENDS };

extern const back_end back_ends[BACK_ENDS];

/* The back end that has every feature. A message suggests it where another lacks one. */
#define MAIN_BACK_END (&back_ends[BACK_END_CUDA])

/* These are literals, for static initializers. */
#define GPU_GEMM_LIBRARIES "cublaslt", "clblast"
#define GPU_GEMM_TITLES "cuBLASLt or CLBlast"
#define GPU_COLLECTIVES_TITLE "NCCL"
#define GPU_COLLECTIVES_BENCHMARK "nccl-tests"
#define TRANSFER_PROGRAM_NAME "nvbandwidth"
#define TRANSFER_PROGRAM_TITLE "NVIDIA's program"
