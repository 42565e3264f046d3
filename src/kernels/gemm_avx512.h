/* The vectors of both AVX-512 kernels. The file that includes this first defines DOT_PRODUCTS. With
 * 1, a word holds two bf16 values or four int8 values. With 0, bf16 is widened to fp32, as fp16
 * always is, and a word of int8 holds two values, widened to 16 bits. */
#pragma once

#include "kernels/gemm.h"

#include <immintrin.h>

#define INLINED static inline __attribute__((always_inline))

/* At most eight rows of B are read at once, since more may not fit in one set of L1. */
enum { VECTOR_BYTES = 64, TILE_ROWS = 12, TILE_VECTORS = 2, HELD_WORDS = DOT_PRODUCTS ? 4 : 8 };

/* VNNI takes one operand as unsigned. */
enum { VNNI_B_OFFSET = 128 };

typedef __m512 vector;

INLINED size_t word_values(dtype type)
{
    if (type == DTYPE_INT8) {
        return DOT_PRODUCTS ? 4 : 2;
    }
    return type == DTYPE_BF16 && DOT_PRODUCTS ? 2 : 1;
}

INLINED bool is_dot_product(dtype type)
{
    return DOT_PRODUCTS && (type == DTYPE_BF16 || type == DTYPE_INT8);
}

INLINED vector load_a(dtype type, const char *values)
{
    if (type == DTYPE_FP32 || type == DTYPE_FP64 || is_dot_product(type)) {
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

INLINED void interleave_bf16(const char *values, size_t stride_bytes, vector words[TILE_VECTORS])
{
    const __m512i order = _mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7);
    const __m512i first = _mm512_permutexvar_epi64(order, _mm512_loadu_si512(values));
    const __m512i second =
        _mm512_permutexvar_epi64(order, _mm512_loadu_si512(values + stride_bytes));
    words[0] = (vector)_mm512_unpacklo_epi16(first, second);
    words[1] = (vector)_mm512_unpackhi_epi16(first, second);
}

INLINED __m512i load_two_rows(const char *values, size_t stride_bytes)
{
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256((const __m256i *)values)),
                              _mm256_loadu_si256((const __m256i *)(values + stride_bytes)), 1);
}

/* Each quarter of a vector gets four columns of all four rows, and transposes them. */
INLINED void interleave_int8(const char *values, size_t stride_bytes, vector words[TILE_VECTORS])
{
    const __m512i upper = load_two_rows(values, stride_bytes);
    const __m512i lower = load_two_rows(values + 2 * stride_bytes, stride_bytes);
    const __m512i order =
        _mm512_setr_epi32(0, 8, 16, 24, 1, 9, 17, 25, 2, 10, 18, 26, 3, 11, 19, 27);
    const __m512i transposed = _mm512_set4_epi32(0x0f0b0703, 0x0e0a0602, 0x0d090501, 0x0c080400);
#pragma GCC unroll 2
    for (int i = 0; i < TILE_VECTORS; i++) {
        const __m512i blocks = _mm512_permutex2var_epi32(
            upper, _mm512_add_epi32(order, _mm512_set1_epi32(4 * i)), lower);
        words[i] = (vector)_mm512_xor_si512(_mm512_shuffle_epi8(blocks, transposed),
                                            _mm512_set1_epi8((char)VNNI_B_OFFSET));
    }
}

INLINED void load_b(dtype type, const char *values, size_t stride_bytes, vector words[TILE_VECTORS])
{
    if (is_dot_product(type) && type == DTYPE_BF16) {
        interleave_bf16(values, stride_bytes, words);
    } else if (is_dot_product(type)) {
        interleave_int8(values, stride_bytes, words);
    } else if (type == DTYPE_INT8) {
        const __m256i first = load_for_unpacking(values);
        const __m256i second = load_for_unpacking(values + stride_bytes);
        words[0] = (vector)_mm512_cvtepi8_epi16(_mm256_unpacklo_epi8(first, second));
        words[1] = (vector)_mm512_cvtepi8_epi16(_mm256_unpackhi_epi8(first, second));
    } else {
        words[0] = load_a(type, values);
        words[1] = load_a(type, values + (type == DTYPE_BF16 || type == DTYPE_FP16 ? 32 : 64));
    }
}

/* In assembly, since with intrinsics GCC moves the sums between registers or spills them. */
INLINED vector multiply_add(dtype type, vector sums, const char *word, vector b)
{
    vector pairs;
    if (type == DTYPE_FP64) {
        __asm__("vfmadd231pd %2, %1, %0"
                : "+v"(sums)
                : "v"(_mm512_set1_pd(*(const gemm_wide_word *)word)), "v"(b));
    } else if (is_dot_product(type) && type == DTYPE_BF16) {
        __asm__("vdpbf16ps %1, %2, %0"
                : "+v"(sums)
                : "v"(_mm512_set1_ps(*(const gemm_word *)word)), "v"(b));
    } else if (is_dot_product(type)) {
        __asm__("vpdpbusd %1, %2, %0"
                : "+v"(sums)
                : "v"(_mm512_set1_ps(*(const gemm_word *)word)), "v"(b));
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
