#include "kernels/integrity_loops.h"

#include <immintrin.h>

#define IN_REGISTER "+x"

typedef uint64_t vector __attribute__((vector_size(32)));
typedef uint32_t halves __attribute__((vector_size(32)));

static inline vector dot_int8(vector a, vector b, vector c)
{
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
    return c;
}

INTEGRITY_KERNEL(run_multiply, vector, (vector)((halves)a *(halves)b) ^ c)
INTEGRITY_KERNEL(run_fp32, vector, _mm256_fmadd_ps((__m256)a, (__m256)b, (__m256)c))
INTEGRITY_KERNEL(run_fp64, vector, _mm256_fmadd_pd((__m256d)a, (__m256d)b, (__m256d)c))
INTEGRITY_KERNEL(run_int8, vector, dot_int8(a, b, c))
INTEGRITY_COPY(copy_vectors, vector)
INTEGRITY_COPY_KERNEL(run_copy, vector, copy_vectors)

const integrity_kernel integrity_avx2[] = {
    {"avx2", run_multiply, OPERATION_MULTIPLY_32, ISA_AVX2, EXTENSION_NONE, 2400},
    {"avx2", run_fp32, OPERATION_FP32_FMA, ISA_AVX2, EXTENSION_NONE, 1400},
    {"avx2", run_fp64, OPERATION_FP64_FMA, ISA_AVX2, EXTENSION_NONE, 1400},
    {"avx-vnni", run_int8, OPERATION_DOT_UINT8, ISA_AVX2, EXTENSION_AVX_VNNI, 1400},
    {"avx2", run_copy, OPERATION_COPY, ISA_AVX2, EXTENSION_NONE, 70000},
    {0},
};
