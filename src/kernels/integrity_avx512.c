/* The extensions are in assembly, which needs no recent compiler. */
#include "kernels/integrity_loops.h"

#include <immintrin.h>

#define IN_REGISTER "+v"

typedef uint64_t vector __attribute__((vector_size(64)));
typedef uint32_t halves __attribute__((vector_size(64)));

static inline vector dot_bf16(vector a, vector b, vector c)
{
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
    return c;
}

static inline vector dot_int8(vector a, vector b, vector c)
{
    __asm__("vpdpbusd %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
    return c;
}

static inline vector aes_round(vector state, vector key)
{
    __asm__("vaesenc %1, %0, %0" : "+v"(state) : "v"(key));
    return state;
}

INTEGRITY_KERNEL(run_multiply, vector, (vector)((halves)a *(halves)b) ^ c)
INTEGRITY_KERNEL(run_fp32, vector, _mm512_fmadd_ps((__m512)a, (__m512)b, (__m512)c))
INTEGRITY_KERNEL(run_fp64, vector, _mm512_fmadd_pd((__m512d)a, (__m512d)b, (__m512d)c))
INTEGRITY_KERNEL(run_bf16, vector, dot_bf16(a, b, c))
INTEGRITY_KERNEL(run_int8, vector, dot_int8(a, b, c))
INTEGRITY_KERNEL(run_aes, vector, aes_round(a ^ b, c))
INTEGRITY_COPY(copy_vectors, vector)
INTEGRITY_COPY_KERNEL(run_copy, vector, copy_vectors)

const integrity_kernel integrity_avx512[] = {
    {"avx512", run_multiply, OPERATION_MULTIPLY_32, ISA_AVX512, EXTENSION_NONE, 1500},
    {"avx512", run_fp32, OPERATION_FP32_FMA, ISA_AVX512, EXTENSION_NONE, 900},
    {"avx512", run_fp64, OPERATION_FP64_FMA, ISA_AVX512, EXTENSION_NONE, 900},
    {"avx512", run_bf16, OPERATION_DOT_BF16, ISA_AVX512, EXTENSION_AVX512_BF16, 1500},
    {"avx512", run_int8, OPERATION_DOT_UINT8, ISA_AVX512, EXTENSION_AVX512_VNNI, 900},
    {"avx512", run_aes, OPERATION_AES, ISA_AVX512, EXTENSION_AVX512_VAES, 1500},
    {"avx512", run_copy, OPERATION_COPY, ISA_AVX512, EXTENSION_NONE, 60000},
    {0},
};
