/* A library's matrix product, C = A B, on matrices that are in a device's memory.
 *
 * On the CPU all three are row-major, and C is in dtype_accumulator() of the operands' type. On a
 * GPU, A is row-major and B and C are column-major, C is in gpu_product_type(), and a matrix is
 * gpu_handle() of its buffer. */
#pragma once

#include "backends/device.h"
#include "util/dtype.h"
#include "util/isa.h"

typedef struct {
    dtype type;
    size_t m, n, k; /* A is m x k, and B is k x n */
} gemm_shape;

typedef struct {
    device *on;
    gemm_shape shape;
    const char *library; /* a name or a path */
    isa cap;
    double l2_bytes; /* of one CPU thread; 0 where that is unknown */
} gemm_request;

typedef struct gemm_library gemm_library;

typedef struct {
    /* Fails with ERROR_UNSUPPORTED where the library is missing or lacks the type. */
    bool (*open)(const gemm_request *request, gemm_library **opened, error *problem);
    bool (*multiply)(gemm_library *self, size_t algorithm, const void *a, const void *b, void *c);
    /* Adds the library's version, and the algorithm's name, to a result's metrics. */
    void (*describe)(const gemm_library *self, size_t algorithm, properties *metrics);
    void (*close)(gemm_library *self);
    bool repeatable; /* the same product twice gives the same bits */
    bool sums_in_operand_type;
} gemm_ops;

/* Each library's own struct starts with this. */
struct gemm_library {
    const gemm_ops *ops;
    size_t algorithms;
};

/* The CPU's libraries. A GPU's is in its back end's row. */
extern const gemm_ops onednn_gemm_ops, builtin_gemm_ops, cblas_gemm_ops;

/* Where this CPU has AMX for `type` and oneDNN cannot make full use of it, adds the reason to a
 * result's metrics as METRIC_UNIT_UNUSED. */
void onednn_note_unused_unit(dtype type, isa cap, properties *metrics);

/* The CPU libraries known by name, NULL-terminated. "system" is what libblas.so.3 leads to. */
extern const char *const cpu_gemm_libraries[];
