#include "util/dtype.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

const char *const dtype_names[] = {"fp64", "fp32", "bf16", "fp16", "int8", "tf32", "fp8", NULL};

size_t dtype_bytes(dtype type)
{
    static const size_t bytes[] = {8, 4, 2, 2, 1, 4, 1, 4};
    return bytes[type];
}

dtype dtype_accumulator(dtype type)
{
    if (type == DTYPE_INT8) {
        return DTYPE_INT32;
    }
    return type == DTYPE_FP64 ? DTYPE_FP64 : DTYPE_FP32;
}

typedef union {
    float number;
    uint32_t bits;
} float_bits;

/* Drops the low `dropped` bits, rounding to nearest and ties to even. */
static uint32_t round_off(uint32_t bits, unsigned dropped)
{
    return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

/* Scaling by 2^-112 turns fp32's exponent bias into fp16's, subnormal numbers included. */
static uint16_t to_fp16(double value)
{
    const float_bits scaled = {.number = (float)(fmin(fabs(value), 65536) * 0x1p-112)};
    return (uint16_t)((signbit(value) ? 0x8000 : 0) | round_off(scaled.bits, 13));
}

static float from_fp16(uint16_t half)
{
    const float_bits scaled = {.bits = (half & 0x8000U) << 16 | (half & 0x7fffU) << 13};
    if ((half & 0x7c00U) == 0x7c00U) {
        return (float_bits){.bits = scaled.bits | 0x7f800000U}.number;
    }
    return scaled.number * 0x1p112F;
}

void dtype_store(dtype type, void *elements, size_t index, double value)
{
    const float_bits single = {.number = (float)value};
    switch (type) {
    case DTYPE_FP64:
        ((double *)elements)[index] = value;
        break;
    case DTYPE_FP32:
    case DTYPE_TF32:
        ((float *)elements)[index] = single.number;
        break;
    case DTYPE_BF16:
        ((uint16_t *)elements)[index] = (uint16_t)round_off(single.bits, 16);
        break;
    case DTYPE_FP16:
        ((uint16_t *)elements)[index] = to_fp16(value);
        break;
    case DTYPE_INT8:
        ((int8_t *)elements)[index] = (int8_t)lrint(value);
        break;
    case DTYPE_INT32:
        ((int32_t *)elements)[index] = (int32_t)lrint(value);
        break;
    case DTYPE_FP8:
        abort();
    }
}

void dtype_load(dtype type, const void *elements, size_t count, double *values)
{
    const uint16_t *halves = elements;
    switch (type) {
    case DTYPE_FP64:
        memcpy(values, elements, count * sizeof *values);
        break;
    case DTYPE_FP32:
    case DTYPE_TF32:
        for (size_t i = 0; i < count; i++) {
            values[i] = ((const float *)elements)[i];
        }
        break;
    case DTYPE_BF16:
        for (size_t i = 0; i < count; i++) {
            values[i] = (float_bits){.bits = (uint32_t)halves[i] << 16}.number;
        }
        break;
    case DTYPE_FP16:
        for (size_t i = 0; i < count; i++) {
            values[i] = from_fp16(halves[i]);
        }
        break;
    case DTYPE_INT8:
        for (size_t i = 0; i < count; i++) {
            values[i] = ((const int8_t *)elements)[i];
        }
        break;
    case DTYPE_INT32:
        for (size_t i = 0; i < count; i++) {
            values[i] = ((const int32_t *)elements)[i];
        }
        break;
    case DTYPE_FP8:
        abort();
    }
}
