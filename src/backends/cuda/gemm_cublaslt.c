/* Matrix products through cuBLASLt. Each algorithm that it proposes is a variant. */
#include "backends/cuda/cublaslt.h"
#include "backends/cuda/cuda.h"
#include "model/metrics.h"
#include "util/alloc.h"

#include <stdlib.h>

typedef struct {
    gemm_library base;
    cuda_gpu *on;
    dtype type;
    cublaslt library;
    cublasLtHandle_t handle;
    cublaslt_descriptors descriptors;
    gpu_buffer workspace;
    cublasLtMatmulAlgo_t algorithms[CUBLASLT_MOST_ALGORITHMS];
} cublaslt_gemm;

static void close_library(gemm_library *base)
{
    cublaslt_gemm *self = (cublaslt_gemm *)base;
    gpu_release(&self->on->base, self->workspace);
    cublaslt_free_descriptors(&self->library, &self->descriptors);
    if (self->handle && cuda_enter(self->on)) {
        self->library.cublasLtDestroy(self->handle);
    }
    free(self);
}

static bool open_library(const gemm_request *request, gemm_library **opened, error *problem)
{
    cuda_gpu *on = (cuda_gpu *)request->on;
    const char *path = gpu_library_path(&on->base.info, "cublaslt");
    const cublaslt_product wanted = cublaslt_plain_product(request->shape);
    cublaslt_gemm *self = allocate(1, sizeof *self);
    *self = (cublaslt_gemm){.base = {&cublaslt_gemm_ops}, .on = on, .type = request->shape.type};
    self->workspace = on->base.ops->allocate(&on->base, CUBLASLT_WORKSPACE_BYTES);
    if (gpu_finish(&on->base, problem) &&
        (path || FAIL(problem, ERROR_UNSUPPORTED, "cuBLASLt was not found")) &&
        cublaslt_open(path, &self->library, problem) &&
        cublaslt_check(&self->library, "cublasLtCreate",
                       self->library.cublasLtCreate(&self->handle), problem) &&
        cublaslt_describe(&self->library, &wanted, &self->descriptors, problem) &&
        cublaslt_propose(&self->library, self->handle, &self->descriptors, self->algorithms,
                         CUBLASLT_MOST_ALGORITHMS, &self->base.algorithms, problem)) {
        *opened = &self->base;
        return true;
    }
    close_library(&self->base);
    return false;
}

static bool multiply(gemm_library *base, size_t algorithm, const void *a, const void *b, void *c)
{
    static const double fp64_one = 1;
    static const float fp32_one = 1;
    static const int32_t int32_one = 1;
    static const uint64_t zero = 0; /* in all three types */
    const cublaslt_gemm *self = (cublaslt_gemm *)base;
    const cublaslt_descriptors *made = &self->descriptors;
    const void *one = self->type == DTYPE_FP64 ? (const void *)&fp64_one : &fp32_one;
    one = self->type == DTYPE_INT8 ? &int32_one : one;
    if (!cuda_enter(self->on)) {
        return false;
    }
    const cublasStatus_t status = self->library.cublasLtMatmul(
        self->handle, made->product, one, a, made->a, b, made->b, &zero, c, made->c, c, made->c,
        &self->algorithms[algorithm], gpu_handle(self->workspace), CUBLASLT_WORKSPACE_BYTES,
        self->on->stream);
    /* The library may refuse an algorithm that it proposed. That fails only the variant. */
    error problem;
    if (!cublaslt_check(&self->library, "cublasLtMatmul", status, &problem) &&
        problem.kind != ERROR_UNSUPPORTED) {
        gpu_keep_error(&self->on->base, &problem);
    }
    return status == CUBLAS_STATUS_SUCCESS;
}

static void describe(const gemm_library *base, size_t algorithm, properties *metrics)
{
    const cublaslt_gemm *self = (const cublaslt_gemm *)base;
    const label version = cublaslt_version(&self->library);
    property_set(metrics, metric_name(METRIC_LIBRARY_VERSION), scalar_text(version.text));
    property_set(metrics, "algorithm_rank", scalar_integer((int64_t)algorithm + 1));
    property_set(metrics, "algorithms", scalar_integer((int64_t)base->algorithms));
    if (self->type == DTYPE_FP8) {
        property_set(metrics, "fast_accumulation", scalar_flag(false));
    }
}

const gemm_ops cublaslt_gemm_ops = {
    .open = open_library,
    .multiply = multiply,
    .describe = describe,
    .close = close_library,
    .repeatable = true,
};
