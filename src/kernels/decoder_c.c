/* The compiler turns these vectors into SSE2 or NEON. */
enum { LANES = 4, PANEL_VECTORS = 2, TILE_ROWS = 6, INT8_TILE_ROWS = 6, INT8_OFFSET = 0 };

#include "kernels/decoder.h"
#include "kernels/float_vectors.h"
#include "util/halves.h"

typedef uint32_t lane_bits __attribute__((vector_size(4 * LANES)));
typedef uint16_t halves __attribute__((vector_size(2 * LANES), aligned(1), may_alias));
typedef int8_t byte_pairs __attribute__((vector_size(2 * LANES), aligned(1), may_alias));
typedef int16_t short_pairs __attribute__((vector_size(4 * LANES)));

ALWAYS_INLINE bool has_form(operand_form form)
{
    return form != FORM_BF16_PAIRS && form != FORM_INT8_QUADS;
}

ALWAYS_INLINE vector load_words(operand_form form, const char *weights)
{
    if (form == FORM_FP32) {
        return *at((const float *)weights);
    }
    if (form == FORM_INT8_PAIRS) {
        return (vector) __builtin_convertvector(*(const byte_pairs *)weights, short_pairs);
    }
    const halves half = *(const halves *)weights;
    vector numbers = (vector)(__builtin_convertvector(half, lane_bits) << 16);
    for (int i = 0; form == FORM_FP16 && i < LANES; i++) {
        numbers[i] = fp16_to_float(half[i]);
    }
    return numbers;
}

/* The product of two int8 values fits in 16 bits. */
ALWAYS_INLINE vector multiply_add(operand_form form, vector sums, const char *input, vector words)
{
    if (form != FORM_INT8_PAIRS) {
        return sums + *(const any_float *)input * words;
    }
    int32_t pair = 0;
    memcpy(&pair, input, sizeof pair);
    const integers products = (integers)((short_pairs)((integers){0} + pair) * (short_pairs)words);
    return (vector)((integers)sums + (products >> 16) +
                    ((integers)((lane_bits)products << 16) >> 16));
}

ALWAYS_INLINE float highest_lane(vector numbers)
{
    float highest = numbers[0];
    for (int i = 1; i < LANES; i++) {
        highest = numbers[i] > highest ? numbers[i] : highest;
    }
    return highest;
}

ALWAYS_INLINE void store_halves(operand_form form, vector numbers, char *values)
{
    for (int i = 0; i < LANES; i++) {
        ((uint16_t *)values)[i] =
            form == FORM_FP16 ? float_to_fp16(numbers[i]) : float_to_bf16(numbers[i]);
    }
}

#include "kernels/decoder_rows.h"

const decoder_kernel decoder_c[] = {
    {"c", DTYPE_FP32, FORM_FP32, ISA_C, EXTENSION_NONE, &functions, TILE_ROWS, multiply},
    {"c", DTYPE_BF16, FORM_BF16, ISA_C, EXTENSION_NONE, &functions, TILE_ROWS, multiply},
    {"c", DTYPE_FP16, FORM_FP16, ISA_C, EXTENSION_NONE, &functions, TILE_ROWS, multiply},
    {"c", DTYPE_INT8, FORM_INT8_PAIRS, ISA_C, EXTENSION_NONE, &functions, INT8_TILE_ROWS, multiply},
    {0},
};
