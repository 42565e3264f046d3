/* Freivalds' check, from the left: for a random x, x C must equal (x A) B. The GPU computes the
 * sums, and the host compares them. */
#include "workloads/gemm_gpu_check.h"

#include "model/gpu.h"
#include "util/alloc.h"
#include "util/random.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Whole numbers keep the check itself exact on integers; a narrow range weighs rows alike. */
enum { LEAST_WEIGHT = 128, MOST_WEIGHT = 255, SLICES = 16 };

typedef struct {
    const gpu_array *matrix;
    dtype type;
    size_t lines, length;
    bool across; /* a line's elements are `lines` apart, and not next to each other */
    bool whole;
} weighing;

/* The type in which the GPU sums: `wide` in gemm.cl. */
static dtype wide_type(const gpu_device *on)
{
    error ignored;
    return gpu_computes_in(&on->info, DTYPE_FP64, &ignored) ? DTYPE_FP64 : DTYPE_FP32;
}

/* Returns each line times `weights`. The caller frees it. */
static double *weigh(const weighing *task, const double *weights)
{
    gpu_device *on = task->matrix->on;
    const dtype wide = wide_type(on);
    const size_t wide_bytes = dtype_bytes(wide);
    const gpu_buffer sent = on->ops->allocate(on, task->length * wide_bytes);
    const gpu_buffer partial = on->ops->allocate(on, task->lines * SLICES * wide_bytes);
    void *stored = allocate(task->length, wide_bytes);
    for (size_t i = 0; i < task->length; i++) {
        dtype_store(wide, stored, i, weights[i]);
    }
    gpu_send(on, sent, stored, task->length * wide_bytes);
    GPU_LAUNCH(on, "gemm.cl", "weigh", task->lines * SLICES, task->matrix->buffer, task->type,
               task->lines, task->length, task->across, SLICES, task->whole, sent, partial);
    char *fetched = gpu_fetch(on, partial, task->lines * SLICES * wide_bytes);
    double *sums = allocate(task->lines, sizeof *sums);
    for (size_t line = 0; line < task->lines; line++) {
        double slices[SLICES];
        dtype_load(wide, fetched + line * SLICES * wide_bytes, SLICES, slices);
        for (size_t i = 0; i < SLICES; i++) {
            sums[line] += slices[i];
        }
    }
    free(fetched);
    free(stored);
    gpu_release(on, partial);
    gpu_release(on, sent);
    return sums;
}

/* An element is about sqrt(k). Its error has two parts: that of summing k products, and that of
 * rounding the product (for tf32, the operands) to a narrow type. Each is allowed 10 to 25 times
 * its usual deviation. Tensor cores sum toward zero, which grows faster with k. */
static double tolerance(const gemm_terms *terms, dtype wide)
{
    static const double rounding[] = {
        [DTYPE_BF16] = 0x1p-8, [DTYPE_FP16] = 0x1p-10, [DTYPE_TF32] = 0x1p-9, [DTYPE_FP8] = 0x1p-7};
    const dtype type = terms->shape.type;
    if (terms->exact || type == DTYPE_INT8) {
        return 0;
    }
    double summing = type == DTYPE_FP64 ? DBL_EPSILON : FLT_EPSILON;
    summing = type == DTYPE_FP16 && terms->sums_in_operand_type ? 0x1p-11 : summing;
    const double checking = wide == DTYPE_FP64 ? DBL_EPSILON : FLT_EPSILON;
    const double m = (double)terms->shape.m;
    const double k = (double)terms->shape.k + 16;
    const double steps = rounding[type] > 0 && !terms->sums_in_operand_type ? k * sqrt(k) / 8 : k;
    return 4 * MOST_WEIGHT *
           ((summing * steps + rounding[type] * sqrt(k)) * sqrt(m) +
            4 * checking * (m + k) * sqrt(m + k));
}

static bool compare(const gemm_terms *terms, double allowed, const double *found,
                    const double *expected, error *problem)
{
    for (size_t column = 0; column < terms->shape.n; column++) {
        if (isnan(found[column])) {
            return FAIL(problem, ERROR_WRONG,
                        "column %zu of the product has an element that was never written, or is no "
                        "%snumber",
                        column, terms->exact ? "whole " : "");
        }
        if (!(fabs(found[column] - expected[column]) <= allowed)) {
            return FAIL(problem, ERROR_WRONG,
                        "column %zu of the product has the weighted sum %.12g, and should have "
                        "%.12g, give or take %.3g",
                        column, found[column], expected[column], allowed);
        }
    }
    return true;
}

bool gemm_set_check(const gemm_set *set, const gemm_terms *terms, error *problem)
{
    const gemm_shape shape = terms->shape;
    double *x = allocate(shape.m, sizeof *x);
    random_source source = {terms->seed};
    for (size_t i = 0; i < shape.m; i++) {
        const uint64_t bits = random_next(&source);
        const double weight = (double)(LEAST_WEIGHT + bits % (MOST_WEIGHT - LEAST_WEIGHT + 1));
        x[i] = bits >> 63 ? -weight : weight;
    }
    double *xa = weigh(&(weighing){&set->a, shape.type, shape.k, shape.m, .across = true}, x);
    double *xab = weigh(&(weighing){&set->b, shape.type, shape.n, shape.k}, xa);
    double *xc = weigh(
        &(weighing){&set->c, gpu_product_type(shape.type), shape.n, shape.m, .whole = terms->exact},
        x);
    const bool right = gpu_finish(set->c.on, problem) &&
                       compare(terms, tolerance(terms, wide_type(set->c.on)), xc, xab, problem);
    free(xc);
    free(xab);
    free(xa);
    free(x);
    return right;
}
