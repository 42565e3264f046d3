/* A decoder's products through cuBLASLt, its attention through cuDNN, and its steps as graphs.
 *
 * A refusal of a shape is the same in every worker, so our own kernels can do that work and still
 * give the same bits in each round. Any other error of a library skips the case. */
#include "backends/cuda/compiler.h"
#include "backends/cuda/cuda.h"
#include "backends/cuda/fused_attention.h"
#include "backends/cuda/matmuls.h"

#include <stdlib.h>

typedef struct {
    bool taken;
    bool has_run;
    error refusal;
} library_answer;

typedef struct {
    layer_product shape;
    planned_product planned;
    library_answer answer;
} known_product;

typedef struct {
    gpu_attention shape;
    fused_attention planned;
    library_answer answer;
} known_attention;

typedef struct {
    layer_library base;
    gpu_device *on;
    matmul_session matmuls; /* both sessions start at their first use */
    cudnn_session cudnn;
    LIST(known_product) products;
    LIST(known_attention) attentions;
    LIST(CUgraphExec) graphs;
    bool recording;
} cuda_library;

static layer_library *open_library(gpu_device *on)
{
    cuda_library *self = allocate(1, sizeof *self);
    *self = (cuda_library){{&cuda_layer_library}, on};
    return &self->base;
}

/* If a fault of the GPU was the cause, the wait finds it, and that error is the one kept. */
static void give_up(const cuda_library *self, const error *why)
{
    if (!self->recording) {
        self->on->ops->wait(self->on);
    }
    gpu_fail(self->on, ERROR_UNSUPPORTED, "%s", why->message);
}

/* After a call. Returns false where our own kernel is to do the work. */
static bool conclude(const cuda_library *self, library_answer *answer, const char *what,
                     error *refusal)
{
    if (answer->taken) {
        answer->has_run = true;
        return true;
    }
    error_set(refusal, ERROR_UNSUPPORTED, "%s: %s", what, answer->refusal.message);
    if (!answer->has_run && answer->refusal.kind == ERROR_UNSUPPORTED) {
        return false;
    }
    give_up(self, refusal);
    /* What failed in a recording still works outside one. */
    answer->taken = answer->has_run;
    return true;
}

static bool is_same_product(const layer_product *a, const layer_product *b)
{
    return a->matrix.type == b->matrix.type && a->matrix.outputs == b->matrix.outputs &&
           a->matrix.inputs == b->matrix.inputs && a->rows == b->rows && a->to_type == b->to_type &&
           a->from.stride == b->from.stride && a->to.stride == b->to.stride &&
           a->from.start == b->from.start && a->to.start == b->to.start;
}

static known_product *find_product(cuda_library *self, const layer_product *product)
{
    FOR_EACH_MUTABLE (each, &self->products) {
        if (is_same_product(&each->shape, product)) {
            return each;
        }
    }
    const gpu_matrix *matrix = &product->matrix;
    cublaslt_product wanted = cublaslt_plain_product(
        (gemm_shape){matrix->type, matrix->outputs, product->rows, matrix->inputs});
    wanted.b.leading = product->from.stride;
    wanted.c.leading = product->to.stride;
    wanted.off_start = product->from.start > 0 || product->to.start > 0;
    wanted.in_fp32 = product->to_type == DTYPE_FP32;
    wanted.sums_in_fp32 = !wanted.in_fp32;
    known_product *added = LIST_ADD(&self->products);
    added->shape = *product;
    added->answer.taken =
        matmuls_plan_product(&self->matmuls, &wanted, &added->planned, &added->answer.refusal);
    return added;
}

/* Our own kernel is no substitute for the whole library, so without that the case is skipped. */
static bool start_matmuls(cuda_library *self)
{
    error problem;
    if (!gpu_library_path(&self->on->info, "cublaslt")) {
        gpu_fail(self->on, ERROR_UNSUPPORTED, "cuBLASLt is missing; see `truepeak info`");
    } else if (!self->on->failed && !self->matmuls.handle &&
               !matmuls_start(&self->matmuls, self->on, &problem)) {
        give_up(self, &problem);
    }
    return cuda_enter((cuda_gpu *)self->on);
}

static bool multiply(layer_library *base, const layer_product *product, error *refusal)
{
    cuda_library *self = (cuda_library *)base;
    if (!start_matmuls(self)) {
        return true;
    }
    known_product *known = find_product(self, product);
    const product_operands operands = {
        .a = product->matrix.values,
        .b = product->from.buffer + product->from.start * dtype_bytes(product->matrix.type),
        .c = product->to.buffer + product->to.start * dtype_bytes(product->to_type),
        .alpha = 1,
        .beta = product->adds ? 1 : 0};
    library_answer *answer = &known->answer;
    answer->taken =
        answer->taken &&
        cublaslt_check(&self->matmuls.library, "cublasLtMatmul",
                       matmuls_queue_product(&self->matmuls, self->on, &known->planned, operands),
                       &answer->refusal);
    return conclude(self, answer, "cuBLASLt refused a product", refusal);
}

static bool is_same_attention(const gpu_attention *a, const gpu_attention *b)
{
    return a->type == b->type && a->heads == b->heads && a->kv_heads == b->kv_heads &&
           a->head_size == b->head_size && a->sequences == b->sequences &&
           a->positions == b->positions && a->tokens == b->tokens;
}

static known_attention *find_attention(cuda_library *self, const gpu_attention *attention)
{
    FOR_EACH_MUTABLE (each, &self->attentions) {
        if (is_same_attention(&each->shape, attention)) {
            return each;
        }
    }
    const gpu_info *gpu = &self->on->info;
    known_attention *added = LIST_ADD(&self->attentions);
    added->shape = *attention;
    if (self->cudnn.handle || cudnn_start(&self->cudnn, self->on, &added->answer.refusal)) {
        /* cuDNN compiles these kernels, and ours may have come from the cache without NVRTC. */
        cuda_load_compiler(gpu_library_path(gpu, "nvrtc"), (int)gpu->capability);
        cudnn_plan_attention(&self->cudnn, self->on, attention, &added->planned);
        added->answer.taken = added->planned.plan != NULL;
        error_set(&added->answer.refusal, ERROR_UNSUPPORTED, "%s",
                  added->planned.descriptors.failure.message);
    }
    return added;
}

static bool attend(layer_library *base, const gpu_attention *attention, error *refusal)
{
    cuda_library *self = (cuda_library *)base;
    known_attention *known =
        cuda_enter((cuda_gpu *)self->on) ? find_attention(self, attention) : NULL;
    if (!known || self->on->failed) {
        return true;
    }
    library_answer *answer = &known->answer;
    answer->taken =
        answer->taken && cudnn_attend(&self->cudnn, &known->planned, attention, &answer->refusal);
    return conclude(self, answer, "cuDNN did not fuse attention", refusal);
}

/* A library that makes a call which a graph cannot hold spoils the recording, and nothing else. */
static void *record(layer_library *base, void (*queue)(void *), void *argument, error *refusal)
{
    cuda_library *self = (cuda_library *)base;
    if (!gpu_finish(self->on, refusal)) {
        return NULL;
    }
    self->recording = true;
    CUgraphExec graph = cuda_record_graph((cuda_gpu *)self->on, queue, argument);
    self->recording = false;
    if (graph) {
        *LIST_ADD(&self->graphs) = graph;
    } else {
        error_set(refusal, ERROR_UNSUPPORTED, "the step could not be recorded as a graph: %s",
                  self->on->failure.message);
        self->on->failed = false;
    }
    return graph;
}

static void replay(layer_library *base, void *graph)
{
    cuda_launch_graph((cuda_gpu *)((cuda_library *)base)->on, graph);
}

static size_t workspace_bytes(const layer_library *base)
{
    const cuda_library *self = (const cuda_library *)base;
    size_t bytes = self->matmuls.handle ? CUBLASLT_WORKSPACE_BYTES : 0;
    FOR_EACH (each, &self->attentions) {
        bytes += each->planned.workspace ? each->planned.workspace_bytes : 0;
    }
    return bytes;
}

static void close_library(layer_library *base)
{
    cuda_library *self = (cuda_library *)base;
    FOR_EACH (graph, &self->graphs) {
        cuda_free_graph((cuda_gpu *)self->on, *graph);
    }
    FOR_EACH (each, &self->attentions) {
        cudnn_free_attention(&each->planned, self->on);
    }
    FOR_EACH (each, &self->products) {
        cublaslt_free_descriptors(&self->matmuls.library, &each->planned.descriptors);
    }
    cudnn_stop(&self->cudnn, self->on);
    matmuls_stop(&self->matmuls, self->on);
    free((void *)self->graphs.items);
    free(self->attentions.items);
    free(self->products.items);
    free(self);
}

const layer_library_ops cuda_layer_library = {
    .product_method = "cublaslt",
    .attention_method = "cudnn",
    .fuses_attention = cudnn_fuses_attention,
    .open = open_library,
    .multiply = multiply,
    .attend = attend,
    .record = record,
    .replay = replay,
    .workspace_bytes = workspace_bytes,
    .close = close_library,
};
