#include "backends/cuda/cublaslt.h"

#include <stdio.h>

static const struct {
    cudaDataType_t stored;
    cublasComputeType_t compute;
    cudaDataType_t scale;
} types[] = {
    [DTYPE_FP64] = {CUDA_R_64F, CUBLAS_COMPUTE_64F, CUDA_R_64F},
    [DTYPE_FP32] = {CUDA_R_32F, CUBLAS_COMPUTE_32F, CUDA_R_32F},
    [DTYPE_BF16] = {CUDA_R_16BF, CUBLAS_COMPUTE_32F, CUDA_R_32F},
    [DTYPE_FP16] = {CUDA_R_16F, CUBLAS_COMPUTE_32F, CUDA_R_32F},
    [DTYPE_INT8] = {CUDA_R_8I, CUBLAS_COMPUTE_32I, CUDA_R_32I},
    [DTYPE_TF32] = {CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F},
    [DTYPE_FP8] = {CUDA_R_8F_E4M3, CUBLAS_COMPUTE_32F, CUDA_R_32F},
    [DTYPE_INT32] = {CUDA_R_32I},
};

bool cublaslt_open(const char *path, cublaslt *self, error *problem)
{
    static const char *const names[] = {CUBLASLT_FUNCTIONS(FUNCTION_NAME) NULL};
    return library_open(path, names, ALL_REQUIRED, self, problem);
}

label cublaslt_version(const cublaslt *self)
{
    const unsigned version = (unsigned)self->cublasLtGetVersion();
    label text;
    snprintf(text.text, sizeof text.text, "%u.%u.%u", version / 10000, version / 100 % 100,
             version % 100);
    return text;
}

bool cublaslt_check(const cublaslt *self, const char *call, cublasStatus_t status, error *problem)
{
    return status == CUBLAS_STATUS_SUCCESS ||
           FAIL(problem, status == CUBLAS_STATUS_NOT_SUPPORTED ? ERROR_UNSUPPORTED : ERROR_SYSTEM,
                "%s: %s (status %d)", call, self->cublasLtGetStatusString(status), (int)status);
}

#define CALL(name, ...) cublaslt_check(self, #name, self->name(__VA_ARGS__), problem)

cublaslt_product cublaslt_plain_product(gemm_shape shape)
{
    return (cublaslt_product){shape,     {shape.k},  {shape.k},
                              {shape.m}, .batch = 1, .transposes_a = true};
}

/* Each attribute must come in exactly its own size. */
#define SET(function, object, attribute, type, value)                                              \
    CALL(function, object, attribute, &(type){(type)(value)}, sizeof(type))

static bool describe_matrix(const cublaslt *self, cublasLtMatrixLayout_t *layout, dtype type,
                            size_t rows, size_t columns, cublaslt_matrix place, size_t batch,
                            error *problem)
{
    return CALL(cublasLtMatrixLayoutCreate, layout, types[type].stored, rows, columns,
                (int64_t)place.leading) &&
           (batch == 1 ||
            (SET(cublasLtMatrixLayoutSetAttribute, *layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                 int32_t, batch) &&
             SET(cublasLtMatrixLayoutSetAttribute, *layout,
                 CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t, place.stride)));
}

static bool describe_operation(const cublaslt *self, const cublaslt_product *wanted,
                               cublasLtMatmulDesc_t *product, error *problem)
{
    const dtype type = wanted->shape.type;
    return CALL(cublasLtMatmulDescCreate, product, types[type].compute, types[type].scale) &&
           SET(cublasLtMatmulDescSetAttribute, *product, CUBLASLT_MATMUL_DESC_TRANSA, int32_t,
               wanted->transposes_a ? CUBLAS_OP_T : CUBLAS_OP_N) &&
           SET(cublasLtMatmulDescSetAttribute, *product, CUBLASLT_MATMUL_DESC_TRANSB, int32_t,
               CUBLAS_OP_N) &&
           SET(cublasLtMatmulDescSetAttribute, *product, CUBLASLT_MATMUL_DESC_FAST_ACCUM, int8_t,
               0) &&
           (!wanted->bias ||
            (SET(cublasLtMatmulDescSetAttribute, *product, CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t,
                 wanted->with_gelu ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_BIAS) &&
             SET(cublasLtMatmulDescSetAttribute, *product, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                 uint64_t, wanted->bias)));
}

bool cublaslt_describe(const cublaslt *self, const cublaslt_product *wanted,
                       cublaslt_descriptors *made, error *problem)
{
    const gemm_shape shape = wanted->shape;
    const bool across = wanted->transposes_a;
    bool ok =
        describe_operation(self, wanted, &made->product, problem) &&
        describe_matrix(self, &made->a, shape.type, across ? shape.k : shape.m,
                        across ? shape.m : shape.k, wanted->a, wanted->batch, problem) &&
        describe_matrix(self, &made->b, shape.type, shape.k, shape.n, wanted->b, wanted->batch,
                        problem) &&
        describe_matrix(self, &made->c, wanted->in_fp32 ? DTYPE_FP32 : gpu_product_type(shape.type),
                        shape.m, shape.n, wanted->c, wanted->batch, problem) &&
        CALL(cublasLtMatmulPreferenceCreate, &made->preference) &&
        SET(cublasLtMatmulPreferenceSetAttribute, made->preference,
            CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t, CUBLASLT_WORKSPACE_BYTES) &&
        (!wanted->sums_in_fp32 || SET(cublasLtMatmulPreferenceSetAttribute, made->preference,
                                      CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t,
                                      CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
    for (cublasLtMatmulPreferenceAttributes_t which = CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
         ok && wanted->off_start && which <= CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES; which++) {
        ok = SET(cublasLtMatmulPreferenceSetAttribute, made->preference, which, uint32_t, 16);
    }
    return ok;
}

bool cublaslt_propose(const cublaslt *self, cublasLtHandle_t handle,
                      const cublaslt_descriptors *made, cublasLtMatmulAlgo_t *algorithms,
                      size_t most, size_t *count, error *problem)
{
    cublasLtMatmulHeuristicResult_t results[CUBLASLT_MOST_ALGORITHMS] = {0};
    int found = 0;
    const cublasStatus_t status =
        self->cublasLtMatmulAlgoGetHeuristic(handle, made->product, made->a, made->b, made->c,
                                             made->c, made->preference, (int)most, results, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED &&
        !cublaslt_check(self, "cublasLtMatmulAlgoGetHeuristic", status, problem)) {
        return false;
    }
    *count = 0;
    for (int i = 0; status == CUBLAS_STATUS_SUCCESS && i < found; i++) {
        if (results[i].state == CUBLAS_STATUS_SUCCESS) {
            algorithms[(*count)++] = results[i].algo;
        }
    }
    return *count > 0 || FAIL(problem, ERROR_UNSUPPORTED,
                              "cuBLASLt %s has no algorithm for this type and shape on this GPU; "
                              "the narrow types need sides that are multiples of 16",
                              cublaslt_version(self).text);
}

void cublaslt_free_descriptors(const cublaslt *self, const cublaslt_descriptors *made)
{
    const cublasLtMatrixLayout_t layouts[] = {made->a, made->b, made->c, NULL};
    for (const cublasLtMatrixLayout_t *layout = layouts; *layout; layout++) {
        self->cublasLtMatrixLayoutDestroy(*layout);
    }
    if (made->preference) {
        self->cublasLtMatmulPreferenceDestroy(made->preference);
    }
    if (made->product) {
        self->cublasLtMatmulDescDestroy(made->product);
    }
}
