enum { DOT_PRODUCTS = 1 };

#include "kernels/gemm_avx512.h"

const gemm_kernel gemm_avx512_dot[] = {
    {"avx512-bf16", DTYPE_BF16, ISA_AVX512, EXTENSION_AVX512_BF16, 0, 2, GEMM_LOOPS},
    {"avx512-vnni", DTYPE_INT8, ISA_AVX512, EXTENSION_AVX512_VNNI, VNNI_B_OFFSET, 4, GEMM_LOOPS},
    {0},
};
