enum { LANES = 8, PANEL_VECTORS = 2, TILE_ROWS = 6, INT8_TILE_ROWS = 6, INT8_OFFSET = 128 };

#include "kernels/decoder.h"
#include "kernels/float_vectors.h"

#include <immintrin.h>

ALWAYS_INLINE bool has_form(operand_form form)
{
    return form != FORM_BF16_PAIRS;
}

ALWAYS_INLINE vector load_words(operand_form form, const char *weights)
{
    const __m128i *half = (const __m128i *)weights;
    switch (form) {
    case FORM_BF16:
        return (vector)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(half)), 16);
    case FORM_FP16:
        return _mm256_cvtph_ps(_mm_loadu_si128(half));
    case FORM_INT8_PAIRS:
        return (vector)_mm256_cvtepi8_epi16(_mm_loadu_si128(half));
    default:
        return (vector)_mm256_loadu_si256((const __m256i *)weights);
    }
}

/* In assembly, since with intrinsics GCC moves the sums between registers or spills them. */
ALWAYS_INLINE vector multiply_add(operand_form form, vector sums, const char *input, vector words)
{
    const __m256 each = _mm256_set1_ps(*(const any_float *)input);
    if (form == FORM_INT8_QUADS) {
        __asm__("%{vex%} vpdpbusd %1, %2, %0" : "+x"(sums) : "x"(each), "x"(words));
    } else if (form == FORM_INT8_PAIRS) {
        vector pairs;
        __asm__("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0"
                : "+x"(sums), "=&x"(pairs)
                : "x"(each), "x"(words));
    } else {
        __asm__("vfmadd231ps %2, %1, %0" : "+x"(sums) : "x"(each), "x"(words));
    }
    return sums;
}

ALWAYS_INLINE float highest_lane(vector numbers)
{
    __m128 highest = _mm_max_ps(_mm256_castps256_ps128(numbers), _mm256_extractf128_ps(numbers, 1));
    highest = _mm_max_ps(highest, _mm_movehl_ps(highest, highest));
    return _mm_cvtss_f32(_mm_max_ss(highest, _mm_movehdup_ps(highest)));
}

ALWAYS_INLINE void store_halves(operand_form form, vector numbers, char *values)
{
    const __m256i bf16 = (__m256i)nearest_bf16(numbers);
    _mm_storeu_si128((__m128i *)values, form == FORM_FP16
                                            ? _mm256_cvtps_ph(numbers, _MM_FROUND_TO_NEAREST_INT)
                                            : _mm_packus_epi32(_mm256_castsi256_si128(bf16),
                                                               _mm256_extracti128_si256(bf16, 1)));
}

#include "kernels/decoder_rows.h"

/* Every CPU with AVX-VNNI has F16C, which int8's scales need. */
const decoder_kernel decoder_avx2[] = {
    {"avx2", DTYPE_FP32, FORM_FP32, ISA_AVX2, EXTENSION_NONE, &functions, TILE_ROWS, multiply},
    {"avx2, widened to fp32", DTYPE_BF16, FORM_BF16, ISA_AVX2, EXTENSION_NONE, &functions,
     TILE_ROWS, multiply},
    {"avx2, widened to fp32", DTYPE_FP16, FORM_FP16, ISA_AVX2, EXTENSION_F16C, &functions,
     TILE_ROWS, multiply},
    {"avx-vnni", DTYPE_INT8, FORM_INT8_QUADS, ISA_AVX2, EXTENSION_AVX_VNNI, &functions,
     INT8_TILE_ROWS, multiply, INT8_OFFSET},
    {"avx2, widened to int16", DTYPE_INT8, FORM_INT8_PAIRS, ISA_AVX2, EXTENSION_F16C, &functions,
     INT8_TILE_ROWS, multiply},
    {0},
};
