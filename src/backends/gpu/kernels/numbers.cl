/* The narrow number formats, as bits, so that any GPU can read and write them. It is put before
 * each of the other files, after the dialect. */

/* As dtype in util/dtype.h. */
enum { FP64, FP32, BF16, FP16, INT8, TF32, FP8, INT32 };

FUNCTION float not_a_number(void)
{
    return as_float(0x7fc00000U);
}

/* Rounds toward zero. The value must be within the format's range. */
FUNCTION u32 to_small_float(float value, int exponent_bits, int fraction_bits)
{
    const u32 bits = as_uint(value);
    const int exponent = (int)(bits >> 23 & 0xff) - 127 + (1 << (exponent_bits - 1)) - 1;
    const u32 fraction = (bits & 0x7fffff) >> (23 - fraction_bits);
    const u32 sign = bits >> 31 << (exponent_bits + fraction_bits);
    if (exponent > 0) {
        return sign | (u32)exponent << fraction_bits | fraction;
    }
    return exponent < -fraction_bits ? sign
                                     : sign | (fraction | 1U << fraction_bits) >> (1 - exponent);
}

/* The highest exponent reads as not a number: no operand has it, and no right product. */
FUNCTION float from_small_float(u32 bits, int exponent_bits, int fraction_bits)
{
    const int bias = (1 << (exponent_bits - 1)) - 1;
    const int exponent = (int)(bits >> fraction_bits) & (2 * bias + 1);
    const u32 fraction = bits & ((1U << fraction_bits) - 1);
    const u32 significand = exponent ? fraction | 1U << fraction_bits : fraction;
    const int power = (exponent ? exponent : 1) - bias - fraction_bits;
    const float size = (float)significand * as_float((u32)(power + 127) << 23);
    if (exponent == 2 * bias + 1) {
        return not_a_number();
    }
    return bits >> (exponent_bits + fraction_bits) ? -size : size;
}
