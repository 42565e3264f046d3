/* bf16 and fp16 are widened to fp32. A word of int8 holds two values, widened to 16 bits. */
#include "kernels/gemm.h"

#include <immintrin.h>

#define INLINED static inline __attribute__((always_inline))

enum { VECTOR_BYTES = 32, TILE_ROWS = 6, TILE_VECTORS = 2, HELD_WORDS = 6 };

typedef __m256 vector;

INLINED size_t word_values(dtype type)
{
    return type == DTYPE_INT8 ? 2 : 1;
}

INLINED vector load_a(dtype type, const char *values)
{
    if (type == DTYPE_FP32 || type == DTYPE_FP64) {
        return (vector)_mm256_loadu_si256((const __m256i *)values);
    }
    const __m128i narrow = _mm_loadu_si128((const __m128i *)values);
    if (type == DTYPE_BF16) {
        /* One shuffle within the halves, where widening and shifting would take two steps. */
        const __m256i places = _mm256_setr_epi16(-1, 0x100, -1, 0x302, -1, 0x504, -1, 0x706, -1,
                                                 0x908, -1, 0xb0a, -1, 0xd0c, -1, 0xf0e);
        return (vector)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(narrow), places);
    }
    return type == DTYPE_FP16 ? _mm256_cvtph_ps(narrow) : (vector)_mm256_cvtepi8_epi16(narrow);
}

INLINED void load_b(dtype type, const char *values, size_t stride_bytes, vector words[TILE_VECTORS])
{
    if (type == DTYPE_INT8) {
        const __m128i first = _mm_loadu_si128((const __m128i *)values);
        const __m128i second = _mm_loadu_si128((const __m128i *)(values + stride_bytes));
        words[0] = (vector)_mm256_cvtepi8_epi16(_mm_unpacklo_epi8(first, second));
        words[1] = (vector)_mm256_cvtepi8_epi16(_mm_unpackhi_epi8(first, second));
    } else {
        words[0] = load_a(type, values);
        words[1] = load_a(type, values + (type == DTYPE_BF16 || type == DTYPE_FP16 ? 16 : 32));
    }
}

/* In assembly, since with intrinsics GCC moves the sums between registers or spills them. */
INLINED vector multiply_add(dtype type, vector sums, const char *word, vector b)
{
    vector pairs;
    if (type == DTYPE_FP64) {
        __asm__("vfmadd231pd %2, %1, %0"
                : "+x"(sums)
                : "x"(_mm256_set1_pd(*(const gemm_wide_word *)word)), "x"(b));
    } else if (type == DTYPE_INT8) {
        __asm__("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0"
                : "+x"(sums), "=&x"(pairs)
                : "x"(_mm256_set1_ps(*(const gemm_word *)word)), "x"(b));
    } else {
        __asm__("vfmadd231ps %2, %1, %0"
                : "+x"(sums)
                : "x"(_mm256_set1_ps(*(const gemm_word *)word)), "x"(b));
    }
    return sums;
}

#include "kernels/gemm_loops.h"

const gemm_kernel gemm_avx2[] = {
    {"avx2", DTYPE_FP32, ISA_AVX2, EXTENSION_NONE, 0, 1, GEMM_LOOPS},
    {"avx2", DTYPE_FP64, ISA_AVX2, EXTENSION_NONE, 0, 1, GEMM_LOOPS},
    {"avx2, widened to fp32", DTYPE_BF16, ISA_AVX2, EXTENSION_NONE, 0, 1, GEMM_LOOPS},
    {"avx2, widened to fp32", DTYPE_FP16, ISA_AVX2, EXTENSION_F16C, 0, 1, GEMM_LOOPS},
    {"avx2, widened to int16", DTYPE_INT8, ISA_AVX2, EXTENSION_NONE, 0, 2, GEMM_LOOPS},
    {0},
};
