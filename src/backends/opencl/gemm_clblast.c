/* Matrix products through CLBlast, which uses no matrix cores. */
#include "backends/gemm.h"
#include "backends/opencl/opencl.h"
#include "util/alloc.h"

#include <stdlib.h>

static const char *const file = "libclblast.so.1";

enum { COLUMN_MAJOR = 102, NO_TRANSPOSE = 111, TRANSPOSE = 112, HALF_ONE = 0x3c00 };

/* The three products differ only in the type of alpha and beta. */
#define GEMM_PARAMETERS(factor)                                                                    \
    int, int, int, size_t, size_t, size_t, factor, cl_mem, size_t, size_t, cl_mem, size_t, size_t, \
        factor, cl_mem, size_t, size_t, cl_command_queue *, cl_event *, cl_mem

typedef struct {
    int (*scratch_size)(int, int, int, size_t, size_t, size_t, size_t, size_t, size_t, size_t,
                        size_t, size_t, cl_command_queue *, size_t *);
    union {
        int (*fp64)(GEMM_PARAMETERS(double));
        int (*fp32)(GEMM_PARAMETERS(float));
        int (*fp16)(GEMM_PARAMETERS(cl_half));
    } gemm;
} clblast;

typedef struct {
    gemm_library base;
    opencl_gpu *on;
    gemm_shape shape;
    clblast library;
    gpu_buffer scratch;
} clblast_gemm;

char *clblast_path(void)
{
    return library_path(file);
}

static void close_library(gemm_library *base)
{
    clblast_gemm *self = (clblast_gemm *)base;
    gpu_release(&self->on->base, self->scratch);
    free(self);
}

static bool open_library(const gemm_request *request, gemm_library **opened, error *problem)
{
    static const char *const names[][3] = {
        [DTYPE_FP64] = {"CLBlastDGemmTempBufferSize", "CLBlastDgemmWithTempBuffer"},
        [DTYPE_FP32] = {"CLBlastSGemmTempBufferSize", "CLBlastSgemmWithTempBuffer"},
        [DTYPE_FP16] = {"CLBlastHGemmTempBufferSize", "CLBlastHgemmWithTempBuffer"}};
    const gemm_shape shape = request->shape;
    opencl_gpu *on = (opencl_gpu *)request->on;
    clblast library;
    size_t scratch_bytes = 0;
    if (!library_open(file, names[shape.type], ALL_REQUIRED, &library, problem)) {
        return FAIL_WITHIN(problem, "install libclblast1");
    }
    const int status =
        library.scratch_size(COLUMN_MAJOR, TRANSPOSE, NO_TRANSPOSE, shape.m, shape.n, shape.k, 0,
                             shape.k, 0, shape.k, 0, shape.m, &on->queue, &scratch_bytes);
    if (status != 0) {
        return FAIL(problem, ERROR_UNSUPPORTED, "CLBlast refuses this product (status %d)", status);
    }
    clblast_gemm *self = allocate(1, sizeof *self);
    *self = (clblast_gemm){{&clblast_gemm_ops, .algorithms = 1},
                           on,
                           shape,
                           library,
                           scratch_bytes ? on->base.ops->allocate(&on->base, scratch_bytes) : 0};
    *opened = &self->base;
    return true;
}

#define GEMM_ARGUMENTS(one)                                                                        \
    COLUMN_MAJOR, TRANSPOSE, NO_TRANSPOSE, shape.m, shape.n, shape.k, one, (cl_mem)a, 0, shape.k,  \
        (cl_mem)b, 0, shape.k, 0, c, 0, shape.m, &self->on->queue, NULL, gpu_handle(self->scratch)

static bool multiply(gemm_library *base, size_t algorithm, const void *a, const void *b, void *c)
{
    (void)algorithm;
    const clblast_gemm *self = (clblast_gemm *)base;
    const gemm_shape shape = self->shape;
    int status = 0;
    if (self->on->base.failed) {
        return false;
    }
    if (shape.type == DTYPE_FP64) {
        status = self->library.gemm.fp64(GEMM_ARGUMENTS(1));
    } else if (shape.type == DTYPE_FP32) {
        status = self->library.gemm.fp32(GEMM_ARGUMENTS(1));
    } else {
        status = self->library.gemm.fp16(GEMM_ARGUMENTS(HALF_ONE));
    }
    if (status != 0) {
        gpu_fail(&self->on->base, ERROR_SYSTEM, "CLBlast failed with status %d", status);
    }
    return status == 0;
}

static void describe(const gemm_library *base, size_t algorithm, properties *metrics)
{
    (void)base;
    (void)algorithm;
    property_set(metrics, "matrix_cores", scalar_flag(false));
}

const gemm_ops clblast_gemm_ops = {
    .open = open_library,
    .multiply = multiply,
    .describe = describe,
    .close = close_library,
    .repeatable = true,
    .sums_in_operand_type = true,
};
