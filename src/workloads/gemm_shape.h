/* A GEMM case's parameters as a shape, on any device. */
#pragma once

#include "backends/gemm.h"
#include "comm/rows.h"

/* "size" must be MxNxK. */
gemm_shape gemm_shape_of(const json_t *params);
void gemm_set_size(json_t *params, size_t m, size_t n, size_t k);

double gemm_operations(gemm_shape shape);

/* The least that any code could move: each operand once, and C in `c_type`. */
double gemm_moved_bytes(gemm_shape shape, dtype c_type);

/* How a rank that holds `shape.m` rows keeps a product whose operands are sent. */
row_layout gemm_row_layout(gemm_shape shape);
