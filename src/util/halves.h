/* Conversions between fp32 and the 16-bit formats, rounding to nearest and ties to even. They have
 * no branches, so loops over them vectorise, and they never compute with a subnormal fp32. */
#pragma once

#include <stdint.h>

typedef union {
    float number;
    uint32_t bits;
} float_bits;

static inline uint32_t round_off_bits(uint32_t bits, unsigned dropped)
{
    return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

static inline uint16_t float_to_bf16(float value)
{
    return (uint16_t)round_off_bits((float_bits){value}.bits, 16);
}

static inline float bf16_to_float(uint16_t half)
{
    return (float_bits){.bits = (uint32_t)half << 16}.number;
}

/* What fp16 cannot hold, NaN included, becomes infinite. */
static inline uint16_t float_to_fp16(float value)
{
    const uint32_t bits = (float_bits){value}.bits;
    const float_bits size = {.bits = bits & 0x7fffffffU};
    const uint32_t normal = round_off_bits(size.bits - (112U << 23), 13);
    /* Adding a half leaves the sum's last bit worth 2^-24, as that of a subnormal fp16 is. */
    const uint32_t subnormal = (float_bits){size.number + 0.5F}.bits - (126U << 23);
    const uint32_t is_small = -(uint32_t)(size.bits < 113U << 23);
    const uint32_t is_large = -(uint32_t)(size.bits >= 143U << 23);
    return (uint16_t)((bits >> 16 & 0x8000U) | (subnormal & is_small) | (0x7c00U & is_large) |
                      (normal & ~(is_small | is_large)));
}

static inline float fp16_to_float(uint16_t half)
{
    const uint32_t size = half & 0x7fffU;
    const uint32_t normal = (size << 13) + (112U << 23);
    const uint32_t subnormal = (float_bits){(float)(int32_t)size * 0x1p-24F}.bits;
    const uint32_t is_small = -(uint32_t)(size < 0x400U);
    const uint32_t is_large = -(uint32_t)(size >= 0x7c00U);
    return (float_bits){.bits = (half & 0x8000U) << 16 | (subnormal & is_small) |
                                (normal & ~is_small) | (0x7f800000U & is_large)}
        .number;
}
