#include "nets/weight_types.h"

#include "util/alloc.h"
#include "util/halves.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_INT8 = 127, LARGEST_FP16 = 65504 };

matrix_rows matrix_rows_allocate(dtype type, size_t count)
{
    return (matrix_rows){allocate(count, dtype_bytes(type)),
                         type == DTYPE_INT8 ? allocate(count / SCALE_GROUP, sizeof(uint16_t))
                                            : NULL};
}

void matrix_rows_free(matrix_rows *rows)
{
    free(rows->values);
    free(rows->scales);
    *rows = (matrix_rows){0};
}

matrix_rows matrix_rows_from(dtype type, matrix_rows rows, size_t first)
{
    return (matrix_rows){(char *)rows.values + first * dtype_bytes(type),
                         type == DTYPE_INT8 ? rows.scales + first / SCALE_GROUP : NULL};
}

/* Returns the scale. Halves round away from zero, as in Q8_0. */
static uint16_t quantise_group(const float *restrict numbers, int8_t *restrict values)
{
    int32_t largest_bits = 0;
#pragma omp simd reduction(max : largest_bits)
    for (size_t i = 0; i < SCALE_GROUP; i++) {
        const int32_t bits = (int32_t)((float_bits){numbers[i]}.bits & 0x7fffffffU);
        largest_bits = bits > largest_bits ? bits : largest_bits;
    }
    const float scale = (float_bits){.bits = (uint32_t)largest_bits}.number / LARGEST_INT8;
    const float inverse = scale >= FLT_MIN ? 1 / scale : 0;
#pragma omp simd
    for (size_t i = 0; i < SCALE_GROUP; i++) {
        const float scaled = numbers[i] * inverse;
        values[i] = (int8_t)((int32_t)(2 * scaled) - (int32_t)scaled);
    }
    return float_to_fp16(scale);
}

static void narrow_to_bf16(const float *numbers, size_t count, uint16_t *halves)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        halves[i] = float_to_bf16(numbers[i]);
    }
}

void narrow_numbers(dtype type, const float *numbers, size_t count, matrix_rows into)
{
    uint16_t *halves = into.values;
    if (type == DTYPE_INT8) {
        for (size_t i = 0; i < count; i += SCALE_GROUP) {
            into.scales[i / SCALE_GROUP] = quantise_group(numbers + i, (int8_t *)into.values + i);
        }
    } else if (type == DTYPE_BF16) {
        narrow_to_bf16(numbers, count, halves);
    } else if (type == DTYPE_FP16) {
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            halves[i] = float_to_fp16(numbers[i]);
        }
    } else {
        memcpy(into.values, numbers, count * sizeof *numbers);
    }
}

static void widen_bf16(const uint16_t *halves, size_t count, float *numbers)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        numbers[i] = bf16_to_float(halves[i]);
    }
}

void widen_numbers(dtype type, matrix_rows from, size_t count, float *numbers)
{
    const uint16_t *halves = from.values;
    if (type == DTYPE_INT8) {
        for (size_t start = 0; start < count; start += SCALE_GROUP) {
            const float scale = fp16_to_float(from.scales[start / SCALE_GROUP]);
            const int8_t *values = (const int8_t *)from.values + start;
#pragma omp simd
            for (size_t i = 0; i < SCALE_GROUP; i++) {
                numbers[start + i] = scale * (float)values[i];
            }
        }
    } else if (type == DTYPE_BF16) {
        widen_bf16(halves, count, numbers);
    } else if (type == DTYPE_FP16) {
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            numbers[i] = fp16_to_float(halves[i]);
        }
    } else {
        memcpy(numbers, from.values, count * sizeof *numbers);
    }
}

size_t find_beyond(const float *numbers, size_t count, float largest)
{
    unsigned any = 0;
#pragma omp simd reduction(| : any)
    for (size_t i = 0; i < count; i++) {
        any |= !(fabsf(numbers[i]) <= largest);
    }
    size_t index = any ? 0 : count;
    while (index < count && fabsf(numbers[index]) <= largest) {
        index++;
    }
    return index;
}

float largest_in_type(dtype type)
{
    switch (type) {
    case DTYPE_INT8:
        return (float)LARGEST_INT8 * LARGEST_FP16;
    case DTYPE_FP16:
        return LARGEST_FP16;
    case DTYPE_BF16:
        return 0x1.fep127F;
    default:
        return FLT_MAX;
    }
}
