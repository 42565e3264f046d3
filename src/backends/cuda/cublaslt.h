/* Loads cuBLASLt, and describes matrix products to it. */
#pragma once

#include "backends/cuda/cublaslt_api.h"
#include "backends/gemm.h"
#include "util/units.h"

typedef struct {
    CUBLASLT_FUNCTIONS(FUNCTION_POINTER)
} cublaslt;

enum { CUBLASLT_WORKSPACE_BYTES = 32 << 20 };

typedef struct {
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t a, b, c;
    cublasLtMatmulPreference_t preference;
} cublaslt_descriptors;

/* In elements: from one column to the next, and from one matrix of a batch to the next. */
typedef struct {
    size_t leading, stride;
} cublaslt_matrix;

/* All is column-major. */
typedef struct {
    gemm_shape shape;
    cublaslt_matrix a, b, c;
    size_t batch;
    bool transposes_a;
    bool off_start;    /* the matrices do not start where their buffers do, but on any 16 bytes */
    bool in_fp32;      /* the result, whatever the operands' type */
    bool sums_in_fp32; /* even the parts of a sum that is split among blocks */
    uint64_t bias;     /* a device address, or 0 */
    bool with_gelu;    /* after the bias, in its tanh form */
} cublaslt_product;

/* One product of dense matrices, with A transposed: the layout that all tensor cores take. */
cublaslt_product cublaslt_plain_product(gemm_shape shape);

bool cublaslt_open(const char *path, cublaslt *self, error *problem);
label cublaslt_version(const cublaslt *self);

/* `*made` starts zeroed, and must be freed even if this fails. */
bool cublaslt_describe(const cublaslt *self, const cublaslt_product *wanted,
                       cublaslt_descriptors *made, error *problem);
void cublaslt_free_descriptors(const cublaslt *self, const cublaslt_descriptors *made);

/* Only this function needs a GPU. Gives up to `most` algorithms, likeliest first, and fails with
 * ERROR_UNSUPPORTED where there is none. */
enum { CUBLASLT_MOST_ALGORITHMS = 8 };
bool cublaslt_propose(const cublaslt *self, cublasLtHandle_t handle,
                      const cublaslt_descriptors *made, cublasLtMatmulAlgo_t *algorithms,
                      size_t most, size_t *count, error *problem);

/* Fails, naming the call, unless `status` is success. */
bool cublaslt_check(const cublaslt *self, const char *call, cublasStatus_t status, error *problem);
