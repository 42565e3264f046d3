enum { LANES = 4, PANEL_VECTORS = 4, TILE_ROWS = 6, INT8_TILE_ROWS = 6, INT8_OFFSET = 0 };

#include "kernels/decoder.h"
#include "kernels/float_vectors.h"

#include <arm_neon.h>

ALWAYS_INLINE bool has_form(operand_form form)
{
    (void)form;
    return true;
}

ALWAYS_INLINE vector load_words(operand_form form, const char *weights)
{
    const uint8_t *bytes = (const uint8_t *)weights;
    switch (form) {
    case FORM_BF16:
        return (vector)vshll_n_u16((uint16x4_t)vld1_u8(bytes), 16);
    case FORM_FP16:
        return (vector)vcvt_f32_f16((float16x4_t)vld1_u8(bytes));
    case FORM_INT8_PAIRS:
        return (vector)vmovl_s8((int8x8_t)vld1_u8(bytes));
    default:
        return (vector)vld1q_u8(bytes);
    }
}

/* In assembly, so that the rest of the file runs on every Arm CPU. */
#define BY_ELEMENT(instruction, sums, input, words)                                                \
    __asm__(".arch armv8.2-a+dotprod+bf16\n" instruction "[0]"                                     \
            : "+w"(sums)                                                                           \
            : "w"(words), "w"(*(const any_float *)(input)))

ALWAYS_INLINE vector multiply_add(operand_form form, vector sums, const char *input, vector words)
{
    if (form == FORM_INT8_PAIRS) {
        const int16x8_t each = (int16x8_t)vdupq_n_f32(*(const any_float *)input);
        return (vector)vpadalq_s16((int32x4_t)sums, vmulq_s16(each, (int16x8_t)words));
    }
    if (form == FORM_INT8_QUADS) {
        BY_ELEMENT("sdot %0.4s, %1.16b, %2.4b", sums, input, words);
    } else if (form == FORM_BF16_PAIRS) {
        BY_ELEMENT("bfdot %0.4s, %1.8h, %2.2h", sums, input, words);
    } else {
        BY_ELEMENT("fmla %0.4s, %1.4s, %2.s", sums, input, words);
    }
    return sums;
}

ALWAYS_INLINE float highest_lane(vector numbers)
{
    return vmaxvq_f32((float32x4_t)numbers);
}

ALWAYS_INLINE void store_halves(operand_form form, vector numbers, char *values)
{
    vst1_u8((uint8_t *)values, form == FORM_FP16
                                   ? (uint8x8_t)vcvt_f16_f32((float32x4_t)numbers)
                                   : (uint8x8_t)vmovn_s32((int32x4_t)nearest_bf16(numbers)));
}

#include "kernels/decoder_rows.h"

const decoder_kernel decoder_neon[] = {
    {"neon", DTYPE_FP32, FORM_FP32, ISA_NEON, EXTENSION_NONE, &functions, TILE_ROWS, multiply},
    {"neon, dot products", DTYPE_BF16, FORM_BF16_PAIRS, ISA_NEON, EXTENSION_NEON_BF16, &functions,
     TILE_ROWS, multiply},
    {"neon, widened to fp32", DTYPE_BF16, FORM_BF16, ISA_NEON, EXTENSION_NONE, &functions,
     TILE_ROWS, multiply},
    {"neon, widened to fp32", DTYPE_FP16, FORM_FP16, ISA_NEON, EXTENSION_NONE, &functions,
     TILE_ROWS, multiply},
    {"neon, dot products", DTYPE_INT8, FORM_INT8_QUADS, ISA_NEON, EXTENSION_NEON_DOT, &functions,
     INT8_TILE_ROWS, multiply},
    {"neon, widened to int16", DTYPE_INT8, FORM_INT8_PAIRS, ISA_NEON, EXTENSION_NONE, &functions,
     INT8_TILE_ROWS, multiply},
    {0},
};
