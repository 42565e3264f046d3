/* The mock libraries' own reading and writing of number formats, and their matrix product. */
#pragma once

#include "backends/cuda/cublaslt_api.h"

size_t type_bytes(cudaDataType_t type);
double load(const void *matrix, cudaDataType_t type, size_t index);
void store(void *matrix, cudaDataType_t type, size_t index, double value);

/* c[j * m + i] is the sum over l of a[i * k + l] b[j * k + l]. With `single`, a small product is
 * summed in fp32, in the worst order. */
void multiply_rows(size_t m, size_t n, size_t k, const double *a, const double *b, double *c,
                   bool single);
