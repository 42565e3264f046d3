enum { BF16_VALUES = 1 };

#include "kernels/gemm_neon.h"

const gemm_kernel gemm_neon[] = {
    {"neon", DTYPE_FP32, ISA_NEON, EXTENSION_NONE, 0, 1, GEMM_LOOPS},
    {"neon", DTYPE_FP64, ISA_NEON, EXTENSION_NONE, 0, 1, GEMM_LOOPS},
    {"neon, widened to fp32", DTYPE_BF16, ISA_NEON, EXTENSION_NONE, 0, 1, GEMM_LOOPS},
    {"neon, widened to fp32", DTYPE_FP16, ISA_NEON, EXTENSION_NONE, 0, 1, GEMM_LOOPS},
    {"neon, dot products", DTYPE_INT8, ISA_NEON, EXTENSION_NEON_DOT, 0, 4, GEMM_LOOPS},
    {0},
};
