/* The number formats that workloads compute in. */
#pragma once

#include <stddef.h>

typedef enum {
    DTYPE_FP64,
    DTYPE_FP32,
    DTYPE_BF16,
    DTYPE_FP16,
    DTYPE_INT8,
    DTYPE_TF32, /* stored as fp32 */
    DTYPE_FP8,  /* E4M3, which only a GPU's kernels read and write */
    DTYPE_INT32,
} dtype;

/* The names of the types that operands can have, in the enum's order, NULL-terminated. */
extern const char *const dtype_names[];

size_t dtype_bytes(dtype type);

/* The type in which products of `type` are summed and stored. */
dtype dtype_accumulator(dtype type);

/* The type in which frameworks store a product on a GPU. */
static inline dtype gpu_product_type(dtype operands)
{
    if (operands == DTYPE_INT8) {
        return DTYPE_INT32;
    }
    return operands == DTYPE_FP8 ? DTYPE_BF16 : operands;
}

/* Stores `value` as element `index`, rounded to nearest. An integer must be within the type's
 * range. */
void dtype_store(dtype type, void *elements, size_t index, double value);

/* Reads `count` elements, exactly. */
void dtype_load(dtype type, const void *elements, size_t count, double *values);
