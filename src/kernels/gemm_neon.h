/* The vectors of both NEON kernels. The file that includes this first defines BF16_VALUES: 1 widens
 * bf16 to fp32, as fp16 always is, and 2 keeps pairs for the dot product. */
#pragma once

#include "kernels/gemm.h"

#include <arm_neon.h>

#define INLINED static inline __attribute__((always_inline))

enum { VECTOR_BYTES = 16, TILE_ROWS = 6, TILE_VECTORS = 4, HELD_WORDS = 6 };

typedef float32x4_t vector;

INLINED size_t word_values(dtype type)
{
    if (type == DTYPE_BF16) {
        return BF16_VALUES;
    }
    return type == DTYPE_INT8 ? 4 : 1;
}

INLINED bool is_widened(dtype type)
{
    return type == DTYPE_FP16 || (type == DTYPE_BF16 && BF16_VALUES == 1);
}

INLINED uint8x16_t load_bytes(const char *values)
{
    return vld1q_u8((const uint8_t *)values);
}

INLINED vector load_a(dtype type, const char *values)
{
    if (!is_widened(type)) {
        return (vector)load_bytes(values);
    }
    const uint16x4_t narrow = (uint16x4_t)vld1_u8((const uint8_t *)values);
    return type == DTYPE_BF16 ? (vector)vshll_n_u16(narrow, 16) : vcvt_f32_f16((float16x4_t)narrow);
}

INLINED void zip_halves(uint8x16_t first, uint8x16_t second, vector words[2])
{
    words[0] = (vector)vzip1q_u16((uint16x8_t)first, (uint16x8_t)second);
    words[1] = (vector)vzip2q_u16((uint16x8_t)first, (uint16x8_t)second);
}

INLINED void load_b(dtype type, const char *values, size_t stride_bytes, vector words[TILE_VECTORS])
{
    if (word_values(type) == 4) {
        const uint8x16x2_t upper = vzipq_u8(load_bytes(values), load_bytes(values + stride_bytes));
        const uint8x16x2_t lower =
            vzipq_u8(load_bytes(values + 2 * stride_bytes), load_bytes(values + 3 * stride_bytes));
        zip_halves(upper.val[0], lower.val[0], words);
        zip_halves(upper.val[1], lower.val[1], words + 2);
    } else if (word_values(type) == 2) {
        zip_halves(load_bytes(values), load_bytes(values + stride_bytes), words);
        zip_halves(load_bytes(values + 16), load_bytes(values + stride_bytes + 16), words + 2);
    } else {
#pragma GCC unroll 4
        for (size_t i = 0; i < TILE_VECTORS; i++) {
            words[i] = load_a(type, values + i * (is_widened(type) ? 8 : 16));
        }
    }
}

/* In assembly, so that the rest of the file runs on every Arm CPU. */
#define BY_ELEMENT(instruction, sums, a, b)                                                        \
    __asm__(".arch armv8.2-a+dotprod+bf16\n" instruction "[0]" : "+w"(sums) : "w"(b), "w"(a))

INLINED vector multiply_add(dtype type, vector sums, const char *word, vector b)
{
    if (type == DTYPE_FP64) {
        BY_ELEMENT("fmla %0.2d, %1.2d, %2.d", sums, *(const gemm_wide_word *)word, b);
    } else if (word_values(type) == 4) {
        BY_ELEMENT("sdot %0.4s, %1.16b, %2.4b", sums, *(const gemm_word *)word, b);
    } else if (word_values(type) == 2) {
        BY_ELEMENT("bfdot %0.4s, %1.8h, %2.2h", sums, *(const gemm_word *)word, b);
    } else {
        BY_ELEMENT("fmla %0.4s, %1.4s, %2.s", sums, *(const gemm_word *)word, b);
    }
    return sums;
}

#include "kernels/gemm_loops.h"
