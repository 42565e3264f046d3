#include "backends/cuda/matmuls.h"

#include "backends/cuda/cuda.h"
#include "model/gpu.h"
#include "util/alloc.h"

#include <math.h>

enum { SCORES, CONTEXT };

/* Attention is a product for each head of each sequence. One call does all that lie a stride apart,
 * so a loop is left over the heads or over the sequences, whichever are fewer. */
typedef struct {
    size_t count;
    size_t in_stride, scores_stride, out_stride; /* in elements */
} attention_axis;

/* Tensor cores need each row to be aligned to 16 bytes. */
static size_t scores_row(const layer *of)
{
    return (of->sequence + 7) / 8 * 8;
}

static size_t scores_rows(const layer *of)
{
    return shape_elements(of->out) / HEAD_CHANNELS;
}

size_t attention_scores_bytes(const layer *of, dtype type)
{
    return scores_rows(of) * scores_row(of) * dtype_bytes(type);
}

static attention_axis axis_of(const layer *of, bool looped)
{
    const size_t width = of->out.channels;
    const size_t one_head = of->sequence * scores_row(of);
    const attention_axis heads = {width / HEAD_CHANNELS, HEAD_CHANNELS, one_head, HEAD_CHANNELS};
    const attention_axis sequences = {of->out.height / of->sequence, 3 * of->sequence * width,
                                      heads.count * one_head, of->sequence * width};
    return (sequences.count <= heads.count) == looped ? sequences : heads;
}

bool matmuls_start(matmul_session *self, gpu_device *on, error *problem)
{
    self->workspace = on->ops->allocate(on, CUBLASLT_WORKSPACE_BYTES);
    return gpu_finish(on, problem) &&
           cublaslt_open(gpu_library_path(&on->info, "cublaslt"), &self->library, problem) &&
           cublaslt_check(&self->library, "cublasLtCreate",
                          self->library.cublasLtCreate(&self->handle), problem);
}

void matmuls_stop(const matmul_session *self, gpu_device *on)
{
    gpu_release(on, self->workspace);
    if (self->handle && cuda_enter((cuda_gpu *)on)) {
        self->library.cublasLtDestroy(self->handle);
    }
}

bool matmuls_plan_product(const matmul_session *self, const cublaslt_product *wanted,
                          planned_product *made, error *problem)
{
    size_t count = 0;
    cublaslt_free_descriptors(&self->library, &made->descriptors);
    made->descriptors = (cublaslt_descriptors){0};
    return cublaslt_describe(&self->library, wanted, &made->descriptors, problem) &&
           cublaslt_propose(&self->library, self->handle, &made->descriptors, &made->algorithm, 1,
                            &count, problem);
}

static bool plan_dense(const matmul_session *self, const gpu_layer *placed, matmul_layer *made,
                       error *problem)
{
    const layer *of = placed->of;
    cublaslt_product wanted = cublaslt_plain_product(
        (gemm_shape){placed->type, of->out.channels, shape_rows(of->out), of->in.channels});
    /* The library's GELU has only the accuracy of a narrow type. */
    made->fuses_activation = of->activation == ACTIVATION_GELU_TANH && placed->type != DTYPE_FP32;
    made->fuses_bias = true;
    wanted.bias = placed->bias;
    wanted.with_gelu = made->fuses_activation;
    if (matmuls_plan_product(self, &wanted, made->products, problem)) {
        return true;
    }
    made->fuses_bias = made->fuses_activation = wanted.with_gelu = false;
    wanted.bias = 0;
    return problem->kind == ERROR_UNSUPPORTED &&
           matmuls_plan_product(self, &wanted, made->products, problem);
}

static bool plan_attention(const matmul_session *self, const gpu_layer *placed, matmul_layer *made,
                           error *problem)
{
    const layer *of = placed->of;
    const attention_axis batched = axis_of(of, false);
    const cublaslt_matrix in = {3 * of->out.channels, batched.in_stride};
    const cublaslt_matrix scores = {scores_row(of), batched.scores_stride};
    const cublaslt_matrix out = {of->out.channels, batched.out_stride};
    return matmuls_plan_product(
               self,
               &(cublaslt_product){{placed->type, of->sequence, of->sequence, HEAD_CHANNELS},
                                   in,
                                   in,
                                   scores,
                                   batched.count,
                                   .transposes_a = true,
                                   .off_start = true},
               &made->products[SCORES], problem) &&
           matmuls_plan_product(
               self,
               &(cublaslt_product){{placed->type, HEAD_CHANNELS, of->sequence, of->sequence},
                                   in,
                                   scores,
                                   out,
                                   batched.count,
                                   .off_start = true},
               &made->products[CONTEXT], problem);
}

void matmuls_plan(const matmul_session *self, const gpu_layer *placed, matmul_layer *made)
{
    error problem;
    if (cuda_enter((cuda_gpu *)placed->on) &&
        !(placed->of->kind == LAYER_DENSE ? plan_dense : plan_attention)(self, placed, made,
                                                                         &problem)) {
        error_add_context(&problem, "%s", placed->of->name);
        gpu_keep_error(placed->on, &problem);
    }
}

cublasStatus_t matmuls_queue_product(const matmul_session *self, gpu_device *on,
                                     const planned_product *product, product_operands operands)
{
    const cublaslt_descriptors *made = &product->descriptors;
    return self->library.cublasLtMatmul(
        self->handle, made->product, &operands.alpha, gpu_handle(operands.a), made->a,
        gpu_handle(operands.b), made->b, &operands.beta, gpu_handle(operands.c), made->c,
        gpu_handle(operands.c), made->c, &product->algorithm, gpu_handle(self->workspace),
        CUBLASLT_WORKSPACE_BYTES, ((cuda_gpu *)on)->stream);
}

static void multiply(const matmul_session *self, const gpu_layer *placed,
                     const planned_product *product, float alpha, gpu_buffer a, gpu_buffer b,
                     gpu_buffer c)
{
    const product_operands operands = {a, b, c, alpha, placed->of->accumulates ? 1 : 0};
    error problem;
    if (cuda_enter((cuda_gpu *)placed->on) &&
        !cublaslt_check(&self->library, placed->of->name,
                        matmuls_queue_product(self, placed->on, product, operands), &problem)) {
        gpu_keep_error(placed->on, &problem);
    }
}

static void attend(const matmul_session *self, const gpu_layer *placed, const matmul_layer *made)
{
    const attention_axis looped = axis_of(placed->of, true);
    const size_t bytes = dtype_bytes(placed->type);
    const size_t width_bytes = placed->of->out.channels * bytes;
    for (size_t i = 0; i < looped.count; i++) {
        const gpu_buffer queries = placed->in + i * looped.in_stride * bytes;
        multiply(self, placed, &made->products[SCORES], 1 / sqrtf(HEAD_CHANNELS),
                 queries + width_bytes, queries, self->scores + i * looped.scores_stride * bytes);
    }
    gpu_softmax(placed, self->scores, scores_rows(placed->of), scores_row(placed->of));
    for (size_t i = 0; i < looped.count; i++) {
        multiply(self, placed, &made->products[CONTEXT], 1,
                 placed->in + i * looped.in_stride * bytes + 2 * width_bytes,
                 self->scores + i * looped.scores_stride * bytes,
                 placed->out + i * looped.out_stride * bytes);
    }
}

void matmuls_run(const matmul_session *self, const gpu_layer *placed, const matmul_layer *made)
{
    if (placed->of->kind == LAYER_ATTENTION) {
        attend(self, placed, made);
        return;
    }
    multiply(self, placed, made->products, 1, placed->weights, placed->in, placed->out);
    if (!made->fuses_bias || (placed->of->activation && !made->fuses_activation)) {
        gpu_finish_layer(placed, !made->fuses_bias);
    }
}

void matmuls_free_layer(const matmul_session *self, const matmul_layer *made)
{
    for (size_t i = 0; i < COUNT_OF(made->products); i++) {
        cublaslt_free_descriptors(&self->library, &made->products[i].descriptors);
    }
}
