#include "util/dtype.h"

#include "util/halves.h"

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

void dtype_store(dtype type, void *elements, size_t index, double value)
{

    switch (type) {
    case DTYPE_FP64:
        ((double *)elements)[index] = value;
        break;
    case DTYPE_FP32:
    case DTYPE_TF32:
        ((float *)elements)[index] = (float)value;
        break;
    case DTYPE_BF16:
        ((uint16_t *)elements)[index] = float_to_bf16((float)value);
        break;
    case DTYPE_FP16:
        ((uint16_t *)elements)[index] = float_to_fp16((float)value);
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
            values[i] = bf16_to_float(halves[i]);
        }
        break;
    case DTYPE_FP16:
        for (size_t i = 0; i < count; i++) {
            values[i] = fp16_to_float(halves[i]);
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
