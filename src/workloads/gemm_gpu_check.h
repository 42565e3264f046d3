/* One product on a GPU, and the check that it is right. */
#pragma once

#include "backends/gemm.h"
#include "backends/gpu/patterns.h"

/* In the layout that backends/gemm.h gives for a GPU. */
typedef struct {
    gpu_array a, b, c;
} gemm_set;

typedef struct {
    gemm_shape shape;
    uint64_t seed;
    bool exact; /* the operands are small integers */
    bool sums_in_operand_type;
} gemm_terms;

/* Fails with the GPU's error, or with ERROR_WRONG, naming the column. */
bool gemm_set_check(const gemm_set *set, const gemm_terms *terms, error *problem);
