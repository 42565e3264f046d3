enum { BF16_VALUES = 2 };

#include "kernels/gemm_neon.h"

const gemm_kernel gemm_neon_bf16[] = {
    {"neon, dot products", DTYPE_BF16, ISA_NEON, EXTENSION_NEON_BF16, 0, 2, GEMM_LOOPS},
    {0},
};
