/* The mock of cuBLASLt. It computes what the descriptors say, and nothing else. */
#include "gpu.h"
#include "numbers.h"

#include <math.h>
#include <string.h>

enum { INVALID_VALUE = 7, LEAST_WORKSPACE_BYTES = 4 << 20, ALL_REDUCTIONS = 7 };

/* The third is the fastest, if it has its workspace. The last two are proposed and do not work. */
static const double efficiencies[] = {0.6, 0.7, 0.8, 1.5, 1.5};
enum { REFUSED = 3, BAD_STATE = 4, ALGORITHMS = 5 };

struct cublasLtContext {
    CUcontext context;
};

struct cublasLtMatmulDesc {
    cublasComputeType_t compute;
    cudaDataType_t scale;
    int32_t transpose_a, transpose_b;
    uint32_t epilogue, unused;
    uint64_t bias;
};

struct cublasLtMatrixLayout {
    cudaDataType_t type;
    int32_t batch;
    uint64_t rows, columns, leading;
    int64_t stride;
};

struct cublasLtMatmulPreference {
    uint64_t workspace_bytes;
    uint32_t alignment_bytes, reductions;
};

#define CREATE(made, type, ...)                                                                    \
    (*(made) = malloc(sizeof(type)), **(made) = (type){__VA_ARGS__}, CUBLAS_STATUS_SUCCESS)

#define SET(field) set(&(field), sizeof(field), value, bytes)

static cublasStatus_t set(void *field, size_t field_bytes, const void *value, size_t bytes)
{
    if (bytes != field_bytes) {
        return (cublasStatus_t)INVALID_VALUE;
    }
    memcpy(field, value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t destroy(void *object)
{
    RULE(object, "only what was created is destroyed");
    free(object);
    return CUBLAS_STATUS_SUCCESS;
}

size_t cublasLtGetVersion(void)
{
    return 130000;
}

const char *cublasLtGetStatusString(cublasStatus_t status)
{
    return status == CUBLAS_STATUS_NOT_SUPPORTED ? "not supported" : "an invalid value";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle)
{
    if (has_fault(current_context()->gpu, "no-handle")) {
        return (cublasStatus_t)3; /* an allocation failed */
    }
    return CREATE(handle, struct cublasLtContext, current_context());
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle)
{
    return destroy(handle);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *product, cublasComputeType_t compute,
                                        cudaDataType_t scale)
{
    return CREATE(product, struct cublasLtMatmulDesc, compute, scale);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t product)
{
    return destroy(product);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t product,
                                              cublasLtMatmulDescAttributes_t which,
                                              const void *value, size_t bytes)
{
    int8_t fast_accumulation = 0;
    switch (which) {
    case CUBLASLT_MATMUL_DESC_TRANSA:
        return SET(product->transpose_a);
    case CUBLASLT_MATMUL_DESC_TRANSB:
        return SET(product->transpose_b);
    case CUBLASLT_MATMUL_DESC_EPILOGUE:
        return SET(product->epilogue);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER:
        return SET(product->bias);
    default:
        return SET(fast_accumulation);
    }
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType_t type,
                                          uint64_t rows, uint64_t columns, int64_t leading)
{
    RULE((uint64_t)leading >= rows, "a column-major matrix leads with its rows");
    return CREATE(layout, struct cublasLtMatrixLayout, type, 1, rows, columns, (uint64_t)leading);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t which,
                                                const void *value, size_t bytes)
{
    return which == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? SET(layout->batch) : SET(layout->stride);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout)
{
    return destroy(layout);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference)
{
    return CREATE(preference, struct cublasLtMatmulPreference, 0, 256, ALL_REDUCTIONS);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference)
{
    return destroy(preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t which,
                                                    const void *value, size_t bytes)
{
    if (which == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) {
        return SET(preference->reductions);
    }
    return which == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES ? SET(preference->workspace_bytes)
                                                             : SET(preference->alignment_bytes);
}

static bool is_supported(cublasLtMatmulDesc_t product, cublasLtMatrixLayout_t a,
                         cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c)
{
    static const struct {
        cudaDataType_t operands, product, scale;
        cublasComputeType_t compute;
        int capability;
        unsigned multiple;
    } pairings[] = {
        {CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, 0, 1},
        {CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, 0, 1},
        {CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, 80, 1},
        {CUDA_R_16F, CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F, 70, 1},
        {CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F, 80, 1},
        {CUDA_R_16F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, 70, 1},
        {CUDA_R_16BF, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, 80, 1},
        {CUDA_R_8F_E4M3, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F, 89, 16},
        {CUDA_R_8I, CUDA_R_32I, CUDA_R_32I, CUBLAS_COMPUTE_32I, 75, 4},
    };
    const bool across = product->transpose_a == CUBLAS_OP_T;
    RULE(product->transpose_b == CUBLAS_OP_N && (across || type_bytes(a->type) > 1),
         "a type of one byte takes only TN");
    RULE((across ? a->rows : a->columns) == b->rows && c->rows == (across ? a->columns : a->rows) &&
             c->columns == b->columns && a->batch == c->batch && b->batch == c->batch,
         "layouts describe the stored matrices, and agree");
    RULE(!product->epilogue == !product->bias, "the bias is set before the heuristic is asked");
    if ((product->epilogue && has_fault(current_context()->gpu, "no-epilogue")) ||
        has_fault(current_context()->gpu, "no-algorithm")) {
        return false;
    }
    for (size_t i = 0; i < sizeof pairings / sizeof pairings[0]; i++) {
        if (pairings[i].operands == a->type && a->type == b->type &&
            pairings[i].product == c->type && pairings[i].scale == product->scale &&
            pairings[i].compute == product->compute) {
            RULE(server_setting("MOCK_CAPABILITY", 90) >= pairings[i].capability,
                 "a GPU is not asked to emulate a type");
            return (a->rows | c->rows) % pairings[i].multiple == 0;
        }
    }
    return false;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t *results, int *found)
{
    RULE(handle->context == current_context() && c->type == d->type,
         "a handle stays in its context");
    *found = preference->workspace_bytes < LEAST_WORKSPACE_BYTES ? 1 : ALGORITHMS;
    *found = *found < wanted ? *found : wanted;
    for (int i = 0; i < *found; i++) {
        results[i] = (cublasLtMatmulHeuristicResult_t){
            {{(uint64_t)i, preference->alignment_bytes}},
            .state = i == BAD_STATE ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_SUCCESS};
    }
    return is_supported(product, a, b, c) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

typedef struct {
    struct cublasLtMatmulDesc how;
    struct cublasLtMatrixLayout a, b, c;
    const void *a_bytes, *b_bytes, *bias;
    void *c_bytes;
    double alpha, beta;
    size_t as_tf32;
    size_t sets_low_bit;
} job;

/* Makes each of `count` lines of `length` lie in one piece. */
static void unpack(const job *task, const void *bytes, const struct cublasLtMatrixLayout *layout,
                   size_t batch, bool lines_are_columns, double *lines)
{
    for (size_t column = 0; column < layout->columns; column++) {
        for (size_t row = 0; row < layout->rows; row++) {
            const size_t index = batch * (size_t)layout->stride + column * layout->leading + row;
            const uint32_t cut = task->as_tf32 ? ((const uint32_t *)bytes)[index] & ~0x1fffU : 0;
            lines[lines_are_columns ? column * layout->rows + row
                                    : row * layout->columns + column] =
                task->as_tf32 ? load(&cut, CUDA_R_32F, 0) : load(bytes, layout->type, index);
        }
    }
}

static void multiply(const operation *self)
{
    const job *task = self->detail;
    const size_t m = task->c.rows;
    const size_t n = task->c.columns;
    const size_t k = task->b.rows;
    double *a = calloc((m + n) * k + m * n, sizeof *a);
    double *b = a + m * k;
    double *c = b + n * k;
    for (size_t batch = 0; batch < (size_t)task->c.batch; batch++) {
        unpack(task, task->a_bytes, &task->a, batch, task->how.transpose_a == CUBLAS_OP_T, a);
        unpack(task, task->b_bytes, &task->b, batch, true, b);
        multiply_rows(m, n, k, a, b, c, task->how.scale == CUDA_R_32F);
        for (size_t i = 0; i < m * n; i++) {
            const size_t index = batch * (size_t)task->c.stride + i / m * task->c.leading + i % m;
            double x =
                task->alpha * c[i] +
                (task->beta != 0 ? task->beta * load(task->c_bytes, task->c.type, index) : 0);
            x += task->bias ? load(task->bias, task->c.type, i % m) : 0;
            if (task->how.epilogue == CUBLASLT_EPILOGUE_GELU_BIAS) {
                x = 0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * x * x * x)));
            }
            store(task->c_bytes, task->c.type, index, x);
            if (task->sets_low_bit && i % 7 == 0 && x != rint(x)) {
                ((uint16_t *)task->c_bytes)[index] |= 1;
            }
        }
    }
    free(a);
}

static void *bytes_of(const void *address, cublasLtMatrixLayout_t layout,
                      const cublasLtMatmulAlgo_t *algorithm)
{
    const size_t span = (size_t)((layout->batch - 1) * layout->stride) +
                        (layout->columns - 1) * layout->leading + layout->rows;
    RULE(((uintptr_t)address - device_start(block_at((uintptr_t)address, 0))) %
                 algorithm->data[1] ==
             0,
         "a matrix is as well aligned as the heuristic was told");
    return bytes_at((uintptr_t)address, span * type_bytes(layout->type));
}

/* One product in fp16 is wrong, well after the first ones of a soak. */
static bool flips_late(int gpu, cudaDataType_t type)
{
    static int products;
    return has_fault(gpu, "flip-late") && type == CUDA_R_16F && has_mark(gpu, "warm") &&
           ++products == 40;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream)
{
    const int gpu = current_context()->gpu;
    RULE(handle->context == current_context() && c == d && c_layout == d_layout,
         "in place, in context");
    RULE(algorithm->data[0] != BAD_STATE, "each heuristic's state is checked");
    block_at((uintptr_t)workspace, workspace_bytes);
    if (((CUstream)stream)->recording && has_fault(gpu, "refuses-recording")) {
        return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    if (algorithm->data[0] == REFUSED) {
        return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    const uint64_t m = d_layout->rows;
    const uint64_t n = d_layout->columns;
    const uint64_t k = b_layout->rows;
    const job task = {*product,
                      *a_layout,
                      *b_layout,
                      *d_layout,
                      bytes_of(a, a_layout, algorithm),
                      bytes_of(b, b_layout, algorithm),
                      product->bias ? bytes_at(product->bias, m * type_bytes(d_layout->type))
                                    : NULL,
                      bytes_of(d, d_layout, algorithm),
                      load(alpha, product->scale, 0),
                      load(beta, product->scale, 0),
                      product->compute == CUBLAS_COMPUTE_32F_FAST_TF32 ||
                          (has_fault(gpu, "tf32") && a_layout->type == CUDA_R_32F),
                      has_fault(gpu, "low-bit") && d_layout->type == CUDA_R_16BF};
    /* Long products hide their stores better, which gives a search something to find. */
    const double efficiency = efficiencies[algorithm->data[0]] * (k > 3 * m && m == n ? 1.1 : 1);
    enqueue(stream, (operation){multiply, keep_detail(&task, sizeof task),
                                .inputs = {block_at((uintptr_t)a, 0), block_at((uintptr_t)b, 0)},
                                .output = block_at((uintptr_t)d, 0),
                                .seconds = 2.0 * (double)(m * n * k) * (double)d_layout->batch /
                                           (PEAK_ARITHMETIC * efficiency * vigour(gpu)),
                                .always = task.beta != 0 || d_layout->batch > 1 ||
                                          (uintptr_t)d != device_start(block_at((uintptr_t)d, 0)),
                                .flips = has_fault(gpu, "flip") || has_fault(gpu, "flip-hot") ||
                                         flips_late(gpu, a_layout->type),
                                .only_timed = has_fault(gpu, "flip-hot")});
    return CUBLAS_STATUS_SUCCESS;
}
