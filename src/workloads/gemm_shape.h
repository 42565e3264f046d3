/* A GEMM case's parameters as a shape, on any device. */
#pragma once

#include "backends/gemm.h"
#include "comm/rows.h"

/* "size" must be MxNxK. */
gemm_shape gemm_shape_of(const properties *params);
void gemm_set_size(properties *params, size_t m, size_t n, size_t k);

double gemm_operations(gemm_shape shape);

/* The fewest bytes that a product can move: each operand once, and C in `c_type`. */
double gemm_moved_bytes(gemm_shape shape, dtype c_type);

/* Where operands are sent between ranks: their layout on a rank that holds `shape.m` rows. */
row_layout gemm_row_layout(gemm_shape shape);
