enum { DOT_PRODUCTS = 0 };

#include "kernels/gemm_avx512.h"

const gemm_kernel gemm_avx512[] = {
    {"avx512", DTYPE_FP32, ISA_AVX512, EXTENSION_NONE, 0, 1, GEMM_LOOPS},
    {"avx512", DTYPE_FP64, ISA_AVX512, EXTENSION_NONE, 0, 1, GEMM_LOOPS},
    {"avx512, widened to fp32", DTYPE_BF16, ISA_AVX512, EXTENSION_NONE, 0, 1, GEMM_LOOPS},
    {"avx512, widened to fp32", DTYPE_FP16, ISA_AVX512, EXTENSION_NONE, 0, 1, GEMM_LOOPS},
    {"avx512, widened to int16", DTYPE_INT8, ISA_AVX512, EXTENSION_NONE, 0, 2, GEMM_LOOPS},
    {0},
};
