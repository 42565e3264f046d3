#include "workloads/gemm_shape.h"

#include "workloads/workload.h"

#include <stdlib.h>

gemm_shape gemm_shape_of(const properties *params)
{
    gemm_shape shape = {.type = param_dtype(params)};
    char *rest = NULL;
    shape.m = strtoul(property_text(params, "size"), &rest, 10);
    shape.n = strtoul(rest + 1, &rest, 10);
    shape.k = strtoul(rest + 1, NULL, 10);
    return shape;
}

void gemm_set_size(properties *params, size_t m, size_t n, size_t k)
{
    param_format(params, "size", "%zux%zux%zu", m, n, k);
}

double gemm_operations(gemm_shape shape)
{
    return 2 * (double)shape.m * (double)shape.n * (double)shape.k;
}

double gemm_moved_bytes(gemm_shape shape, dtype c_type)
{
    const double m = (double)shape.m;
    const double n = (double)shape.n;
    return (m + n) * (double)shape.k * (double)dtype_bytes(shape.type) +
           m * n * (double)dtype_bytes(c_type);
}

row_layout gemm_row_layout(gemm_shape shape)
{
    const size_t element_bytes = dtype_bytes(shape.type);
    return (row_layout){shape.m, shape.k, shape.k * element_bytes, shape.n * element_bytes,
                        shape.n * dtype_bytes(dtype_accumulator(shape.type))};
}
