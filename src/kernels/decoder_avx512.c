/* The dot products are in assembly, so that the rest of the file runs on any CPU with AVX-512. */
enum { LANES = 16, PANEL_VECTORS = 2, TILE_ROWS = 12, INT8_TILE_ROWS = 6, INT8_OFFSET = 128 };

#include "kernels/decoder_amx.h"
#include "kernels/float_vectors.h"

#include <immintrin.h>

ALWAYS_INLINE bool has_form(operand_form form)
{
    (void)form;
    return true;
}

ALWAYS_INLINE vector load_words(operand_form form, const char *weights)
{
    const __m256i *half = (const __m256i *)weights;
    switch (form) {
    case FORM_BF16:
        return (vector)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(half)), 16);
    case FORM_FP16:
        return _mm512_cvtph_ps(_mm256_loadu_si256(half));
    case FORM_INT8_PAIRS:
        return (vector)_mm512_cvtepi8_epi16(_mm256_loadu_si256(half));
    default:
        return _mm512_loadu_ps(weights);
    }
}

/* In assembly, since with intrinsics GCC moves the sums between registers or spills them. */
ALWAYS_INLINE vector multiply_add(operand_form form, vector sums, const char *input, vector words)
{
    const __m512 each = _mm512_set1_ps(*(const any_float *)input);
    if (form == FORM_BF16_PAIRS) {
        __asm__("vdpbf16ps %1, %2, %0" : "+v"(sums) : "v"(each), "v"(words));
    } else if (form == FORM_INT8_QUADS) {
        __asm__("vpdpbusd %1, %2, %0" : "+v"(sums) : "v"(each), "v"(words));
    } else if (form == FORM_INT8_PAIRS) {
        vector pairs;
        __asm__("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0"
                : "+v"(sums), "=&v"(pairs)
                : "v"(each), "v"(words));
    } else {
        __asm__("vfmadd231ps %2, %1, %0" : "+v"(sums) : "v"(each), "v"(words));
    }
    return sums;
}

ALWAYS_INLINE float highest_lane(vector numbers)
{
    return _mm512_reduce_max_ps(numbers);
}

ALWAYS_INLINE void store_halves(operand_form form, vector numbers, char *values)
{
    __m256i halves;
    if (form == FORM_BF16_PAIRS) {
        __asm__("vcvtneps2bf16 %1, %0" : "=x"(halves) : "v"(numbers));
    } else if (form == FORM_BF16) {
        halves = _mm512_cvtepi32_epi16((__m512i)nearest_bf16(numbers));
    } else {
        halves = _mm512_cvtps_ph(numbers, _MM_FROUND_TO_NEAREST_INT);
    }
    _mm256_storeu_si256((__m256i *)values, halves);
}

#include "kernels/decoder_rows.h"

static void multiply_with_amx(operand_form form, const tile_product *product)
{
    if (product->rows <= MOST_STREAMING_ROWS) {
        multiply(form, product);
    } else {
        multiply_amx_tiles(product);
    }
}

const decoder_kernel decoder_avx512[] = {
    {"amx", DTYPE_BF16, FORM_BF16_PAIRS, ISA_AVX512, EXTENSION_AMX_BF16, &functions, AMX_TILE_ROWS,
     multiply_with_amx, 0, configure_amx_tiles},
    {"avx512", DTYPE_FP32, FORM_FP32, ISA_AVX512, EXTENSION_NONE, &functions, TILE_ROWS, multiply},
    {"avx512-bf16", DTYPE_BF16, FORM_BF16_PAIRS, ISA_AVX512, EXTENSION_AVX512_BF16, &functions,
     TILE_ROWS, multiply},
    {"avx512, widened to fp32", DTYPE_BF16, FORM_BF16, ISA_AVX512, EXTENSION_NONE, &functions,
     TILE_ROWS, multiply},
    {"avx512, widened to fp32", DTYPE_FP16, FORM_FP16, ISA_AVX512, EXTENSION_NONE, &functions,
     TILE_ROWS, multiply},
    {"avx512-vnni", DTYPE_INT8, FORM_INT8_QUADS, ISA_AVX512, EXTENSION_AVX512_VNNI, &functions,
     INT8_TILE_ROWS, multiply, INT8_OFFSET},
    {"avx512, widened to int16", DTYPE_INT8, FORM_INT8_PAIRS, ISA_AVX512, EXTENSION_NONE,
     &functions, INT8_TILE_ROWS, multiply},
    {0},
};
