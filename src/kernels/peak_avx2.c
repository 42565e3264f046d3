/* The integer steps are in assembly, where the compiler cannot lift the product out of the loop. */
#include "kernels/peak_chains.h"

#include <immintrin.h>

enum { CHAINS = 12 }; /* two pipes of five cycles need ten */

#define FMA_FP32(v, x, y) ((v) = _mm256_fmadd_ps(x, y, v))
#define FMA_FP64(v, x, y) ((v) = _mm256_fmadd_pd(x, y, v))
#define DOT_VNNI(v, x, y) __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(v) : "x"(x), "x"(y))
#define DOT_BY_PAIRS(v, x, y)                                                                      \
    __asm__("vpmaddubsw %3, %2, %1\n vpmaddwd %4, %1, %1\n vpaddd %1, %0, %0"                      \
            : "+x"(v), "=&x"(pairs)                                                                \
            : "x"(x), "x"(y), "x"(ones))

static void run_fp32(peak_data *data)
{
    PEAK_CHAINS(data, __m256, CHAINS, FMA_FP32);
}

static void run_fp64(peak_data *data)
{
    PEAK_CHAINS(data, __m256d, CHAINS, FMA_FP64);
}

static void run_vnni(peak_data *data)
{
    PEAK_CHAINS(data, __m256i, CHAINS, DOT_VNNI);
}

static void run_int8(peak_data *data)
{
    const __m256i ones = _mm256_set1_epi16(1);
    __m256i pairs;
    PEAK_CHAINS(data, __m256i, CHAINS, DOT_BY_PAIRS);
}

const peak_kernel peak_avx2[] = {
    {"avx2", DTYPE_FP32, ISA_AVX2, EXTENSION_NONE, PEAK_FUSED, 32, CHAINS, run_fp32},
    {"avx2", DTYPE_FP64, ISA_AVX2, EXTENSION_NONE, PEAK_FUSED, 32, CHAINS, run_fp64},
    {"avx-vnni", DTYPE_INT8, ISA_AVX2, EXTENSION_AVX_VNNI, PEAK_DOT, 32, CHAINS, run_vnni},
    {"avx2", DTYPE_INT8, ISA_AVX2, EXTENSION_NONE, PEAK_DOT, 32, CHAINS, run_int8},
    {0},
};
