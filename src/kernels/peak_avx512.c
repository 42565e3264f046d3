/* The narrow types' steps are in assembly, which needs no recent compiler, and where the compiler
 * cannot lift the product out of the loop. */
#include "kernels/peak_chains.h"

#include <immintrin.h>

enum { CHAINS = 24 }; /* two pipes of four cycles need eight; spare ones absorb stalls */

#define FMA_FP32(v, x, y) ((v) = _mm512_fmadd_ps(x, y, v))
#define FMA_FP64(v, x, y) ((v) = _mm512_fmadd_pd(x, y, v))
#define FMA_FP16(v, x, y) __asm__("vfmadd231ph %2, %1, %0" : "+v"(v) : "v"(x), "v"(y))
#define DOT_BF16(v, x, y) __asm__("vdpbf16ps %2, %1, %0" : "+v"(v) : "v"(x), "v"(y))
#define DOT_VNNI(v, x, y) __asm__("vpdpbusd %2, %1, %0" : "+v"(v) : "v"(x), "v"(y))
#define DOT_BY_PAIRS(v, x, y)                                                                      \
    __asm__("vpmaddubsw %3, %2, %1\n vpmaddwd %4, %1, %1\n vpaddd %1, %0, %0"                      \
            : "+v"(v), "=&v"(pairs)                                                                \
            : "v"(x), "v"(y), "v"(ones))

static void run_fp32(peak_data *data)
{
    PEAK_CHAINS(data, __m512, CHAINS, FMA_FP32);
}

static void run_fp64(peak_data *data)
{
    PEAK_CHAINS(data, __m512d, CHAINS, FMA_FP64);
}

#ifdef ASSEMBLER_HAS_AVX512_FP16
static void run_fp16(peak_data *data)
{
    PEAK_CHAINS(data, __m512i, CHAINS, FMA_FP16);
}
#endif

static void run_bf16(peak_data *data)
{
    PEAK_CHAINS(data, __m512i, CHAINS, DOT_BF16);
}

static void run_vnni(peak_data *data)
{
    PEAK_CHAINS(data, __m512i, CHAINS, DOT_VNNI);
}

static void run_int8(peak_data *data)
{
    const __m512i ones = _mm512_set1_epi16(1);
    __m512i pairs;
    PEAK_CHAINS(data, __m512i, CHAINS, DOT_BY_PAIRS);
}

const peak_kernel peak_avx512[] = {
    {"avx512", DTYPE_FP32, ISA_AVX512, EXTENSION_NONE, PEAK_FUSED, 64, CHAINS, run_fp32},
    {"avx512", DTYPE_FP64, ISA_AVX512, EXTENSION_NONE, PEAK_FUSED, 64, CHAINS, run_fp64},
#ifdef ASSEMBLER_HAS_AVX512_FP16
    {"avx512-fp16", DTYPE_FP16, ISA_AVX512, EXTENSION_AVX512_FP16, PEAK_FUSED, 64, CHAINS,
     run_fp16},
#endif
    {"avx512-bf16", DTYPE_BF16, ISA_AVX512, EXTENSION_AVX512_BF16, PEAK_DOT, 64, CHAINS, run_bf16},
    {"avx512-vnni", DTYPE_INT8, ISA_AVX512, EXTENSION_AVX512_VNNI, PEAK_DOT, 64, CHAINS, run_vnni},
    {"avx512", DTYPE_INT8, ISA_AVX512, EXTENSION_NONE, PEAK_DOT, 64, CHAINS, run_int8},
    {0},
};
