/* bf16 and fp16 are widened to fp32. A word of int8 holds two values, widened to 16 bits. */
#include "kernels/gemm.h"

#include <immintrin.h>

#define INLINED static inline __attribute__((always_inline))

enum { VECTOR_BYTES = 64, TILE_ROWS = 12, TILE_VECTORS = 2, HELD_WORDS = 8 };

typedef __m512 vector;

INLINED size_t word_values(dtype type)
{
    return type == DTYPE_INT8 ? 2 : 1;
}

INLINED vector load_a(dtype type, const char *values)
{
    if (type == DTYPE_FP32 || type == DTYPE_FP64) {
        return _mm512_loadu_ps(values);
    }
    const __m256i narrow = _mm256_loadu_si256((const __m256i *)values);
    if (type == DTYPE_BF16) {
        return (vector)_mm512_slli_epi32(_mm512_cvtepu16_epi32(narrow), 16);
    }
    return type == DTYPE_FP16 ? _mm512_cvtph_ps(narrow) : (vector)_mm512_cvtepi8_epi16(narrow);
}

/* Unpacking works within halves of a register, so the second and third quarters change places. */
INLINED __m256i load_for_unpacking(const char *values)
{
    return _mm256_permute4x64_epi64(_mm256_loadu_si256((const __m256i *)values), 0xd8);
}

INLINED void load_b(dtype type, const char *values, size_t stride_bytes, vector words[TILE_VECTORS])
{
    if (type == DTYPE_INT8) {
        const __m256i first = load_for_unpacking(values);
        const __m256i second = load_for_unpacking(values + stride_bytes);
        words[0] = (vector)_mm512_cvtepi8_epi16(_mm256_unpacklo_epi8(first, second));
        words[1] = (vector)_mm512_cvtepi8_epi16(_mm256_unpackhi_epi8(first, second));
    } else {
        words[0] = load_a(type, values);
        words[1] = load_a(type, values + (type == DTYPE_BF16 || type == DTYPE_FP16 ? 32 : 64));
    }
}

/* With intrinsics, GCC would move the sums between registers, or keep them in memory. */
INLINED vector multiply_add(dtype type, vector sums, const char *word, vector b)
{
    vector pairs;
    if (type == DTYPE_FP64) {
        __asm__("vfmadd231pd %2, %1, %0"
                : "+v"(sums)
                : "v"(_mm512_set1_pd(*(const gemm_wide_word *)word)), "v"(b));
    } else if (type == DTYPE_INT8) {
        __asm__("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0"
                : "+v"(sums), "=&v"(pairs)
                : "v"(_mm512_set1_ps(*(const gemm_word *)word)), "v"(b));
    } else {
        __asm__("vfmadd231ps %2, %1, %0"
                : "+v"(sums)
                : "v"(_mm512_set1_ps(*(const gemm_word *)word)), "v"(b));
    }
    return sums;
}

#include "kernels/gemm_loops.h"

const gemm_kernel gemm_avx512[] = {
    {"avx512", DTYPE_FP32, ISA_AVX512, EXTENSION_NONE, 1, GEMM_LOOPS},
    {"avx512", DTYPE_FP64, ISA_AVX512, EXTENSION_NONE, 1, GEMM_LOOPS},
    {"avx512, widened to fp32", DTYPE_BF16, ISA_AVX512, EXTENSION_NONE, 1, GEMM_LOOPS},
    {"avx512, widened to fp32", DTYPE_FP16, ISA_AVX512, EXTENSION_NONE, 1, GEMM_LOOPS},
    {"avx512, widened to int16", DTYPE_INT8, ISA_AVX512, EXTENSION_NONE, 2, GEMM_LOOPS},
    {0},
};
