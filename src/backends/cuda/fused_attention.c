/* cuDNN finds attention by matching a pattern of small operations. The pattern here, with its types
 * and its order, is the one that NVIDIA's own front end gives to cuDNN 9. */
#include "backends/cuda/fused_attention.h"

#include "backends/gpu/patterns.h"

#include <float.h>
#include <math.h>

/* A tensor's number is its unique id. Those from SCORES on are never stored. */
typedef enum {
    NO_TENSOR,
    QUERIES,
    KEYS,
    VALUES,
    OUTPUT,
    SCALE,
    MASKED_SCORE,
    SCORES,
    SCALED,
    ROW,
    COLUMN,
    SEEN,
    MASKED,
    LOWERED,
    POWERS,
    WEIGHTS,
    /* These have one element for each query. */
    HIGHEST,
    TOTAL,
    LOG_TOTAL,
    STATISTICS,
    TENSORS,
} tensor_id;

typedef enum { PRODUCT, POINTWISE, REDUCTION } operation_kind;

typedef struct {
    operation_kind kind;
    int mode;
    tensor_id result, operands[3];
    int64_t axis; /* of an index */
} operation;

static const operation operations[] = {
    {PRODUCT, 0, SCORES, {QUERIES, KEYS}},
    {POINTWISE, CUDNN_POINTWISE_MUL, SCALED, {SCORES, SCALE}},
    {POINTWISE, CUDNN_POINTWISE_GEN_INDEX, ROW, {SCALED}, 2},
    {POINTWISE, CUDNN_POINTWISE_GEN_INDEX, COLUMN, {SCALED}, 3},
    {POINTWISE, CUDNN_POINTWISE_CMP_GE, SEEN, {ROW, COLUMN}},
    {POINTWISE, CUDNN_POINTWISE_BINARY_SELECT, MASKED, {SCALED, MASKED_SCORE, SEEN}},
    {REDUCTION, CUDNN_REDUCE_TENSOR_MAX, HIGHEST, {MASKED}},
    {POINTWISE, CUDNN_POINTWISE_SUB, LOWERED, {MASKED, HIGHEST}},
    {POINTWISE, CUDNN_POINTWISE_EXP, POWERS, {LOWERED}},
    {REDUCTION, CUDNN_REDUCE_TENSOR_ADD, TOTAL, {POWERS}},
    {POINTWISE, CUDNN_POINTWISE_LOG, LOG_TOTAL, {TOTAL}},
    {POINTWISE, CUDNN_POINTWISE_ADD, STATISTICS, {HIGHEST, LOG_TOTAL}},
    {POINTWISE, CUDNN_POINTWISE_DIV, WEIGHTS, {POWERS, TOTAL}},
    {PRODUCT, 0, OUTPUT, {WEIGHTS, VALUES}},
};

/* The dimensions are sequences, heads, rows and columns. */
typedef struct {
    int64_t sizes[4], strides[4];
} tensor_layout;

static tensor_layout layout_of(tensor_id id, const gpu_attention *shape)
{
    const int64_t sequences = (int64_t)shape->sequences;
    const int64_t heads = (int64_t)shape->heads;
    const int64_t kv_heads = (int64_t)shape->kv_heads;
    const int64_t tokens = (int64_t)shape->tokens;
    const int64_t size = (int64_t)shape->head_size;
    const int64_t cached = (int64_t)shape->positions * kv_heads * size;
    const int64_t columns = id >= HIGHEST ? 1 : tokens;
    switch (id) {
    case QUERIES:
    case OUTPUT:
        return (tensor_layout){{sequences, heads, tokens, size},
                               {tokens * heads * size, size, heads * size, 1}};
    case KEYS:
        return (tensor_layout){{sequences, kv_heads, size, tokens},
                               {cached, size, 1, kv_heads * size}};
    case VALUES:
        return (tensor_layout){{sequences, kv_heads, tokens, size},
                               {cached, size, kv_heads * size, 1}};
    case SCALE:
    case MASKED_SCORE:
        return (tensor_layout){{1, 1, 1, 1}, {1, 1, 1, 1}};
    default:
        return (tensor_layout){{sequences, heads, tokens, columns},
                               {heads * tokens * columns, tokens * columns, columns, 1}};
    }
}

static cudnnDataType_t type_of(tensor_id id, dtype type)
{
    if (id == ROW || id == COLUMN) {
        return CUDNN_DATA_INT32;
    }
    if (id == SEEN) {
        return CUDNN_DATA_BOOLEAN;
    }
    return id <= OUTPUT || id == WEIGHTS ? cudnn_type(type) : CUDNN_DATA_FLOAT;
}

static cudnnBackendDescriptor_t make_tensor(cudnn_descriptors *into, tensor_id id,
                                            const gpu_attention *shape)
{
    const tensor_layout layout = layout_of(id, shape);
    const cudnnDataType_t type = type_of(id, shape->type);
    const int64_t unique_id = id;
    const int64_t alignment_bytes = 16;
    const bool yes = true;
    return CUDNN_MAKE(into, CUDNN_BACKEND_TENSOR_DESCRIPTOR,
                      {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type},
                      {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 4, layout.sizes},
                      {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, 4, layout.strides},
                      {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &unique_id},
                      {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, 1, &alignment_bytes},
                      {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, id >= SCORES, &yes},
                      {CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN,
                       id == SCALE || id == MASKED_SCORE, &yes});
}

static cudnnBackendDescriptor_t make_product(cudnn_descriptors *into, const operation *of,
                                             const cudnnBackendDescriptor_t *tensors)
{
    const cudnnDataType_t compute = CUDNN_DATA_FLOAT;
    cudnnBackendDescriptor_t how =
        CUDNN_MAKE(into, CUDNN_BACKEND_MATMUL_DESCRIPTOR,
                   {CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &compute});
    return CUDNN_MAKE(into, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
                      cudnn_link(CUDNN_ATTR_OPERATION_MATMUL_ADESC, &tensors[of->operands[0]]),
                      cudnn_link(CUDNN_ATTR_OPERATION_MATMUL_BDESC, &tensors[of->operands[1]]),
                      cudnn_link(CUDNN_ATTR_OPERATION_MATMUL_CDESC, &tensors[of->result]),
                      cudnn_link(CUDNN_ATTR_OPERATION_MATMUL_DESC, &how));
}

static cudnnBackendDescriptor_t make_pointwise(cudnn_descriptors *into, const operation *of,
                                               const cudnnBackendDescriptor_t *tensors)
{
    const cudnnPointwiseMode_t mode = (cudnnPointwiseMode_t)of->mode;
    const cudnnDataType_t compute = of->result == SEEN ? CUDNN_DATA_BOOLEAN : CUDNN_DATA_FLOAT;
    cudnnBackendDescriptor_t how =
        CUDNN_MAKE(into, CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
                   {CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1, &mode},
                   {CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, 1, &compute},
                   {CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, of->axis > 0, &of->axis});
    return CUDNN_MAKE(into, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
                      cudnn_link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, &how),
                      cudnn_link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, &tensors[of->operands[0]]),
                      cudnn_link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, &tensors[of->result]),
                      cudnn_link(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, &tensors[of->operands[1]]),
                      cudnn_link(CUDNN_ATTR_OPERATION_POINTWISE_TDESC, &tensors[of->operands[2]]));
}

static cudnnBackendDescriptor_t make_reduction(cudnn_descriptors *into, const operation *of,
                                               const cudnnBackendDescriptor_t *tensors)
{
    const cudnnReduceTensorOp_t mode = (cudnnReduceTensorOp_t)of->mode;
    const cudnnDataType_t compute = CUDNN_DATA_FLOAT;
    cudnnBackendDescriptor_t how =
        CUDNN_MAKE(into, CUDNN_BACKEND_REDUCTION_DESCRIPTOR,
                   {CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &compute},
                   {CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, 1, &mode});
    return CUDNN_MAKE(into, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR,
                      cudnn_link(CUDNN_ATTR_OPERATION_REDUCTION_DESC, &how),
                      cudnn_link(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, &tensors[of->operands[0]]),
                      cudnn_link(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, &tensors[of->result]));
}

cudnnBackendDescriptor_t cudnn_attention_graph(cudnn_descriptors *into, cudnnHandle_t handle,
                                               const gpu_attention *shape)
{
    static __typeof__(make_product) *const makers[] = {
        [PRODUCT] = make_product, [POINTWISE] = make_pointwise, [REDUCTION] = make_reduction};
    cudnnBackendDescriptor_t tensors[TENSORS] = {0};
    cudnnBackendDescriptor_t made[COUNT_OF(operations)];
    for (tensor_id id = QUERIES; id < TENSORS; id++) {
        tensors[id] = make_tensor(into, id, shape);
    }
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        made[i] = makers[operations[i].kind](into, &operations[i], tensors);
    }
    return CUDNN_MAKE(
        into, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
        {CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, COUNT_OF(made), made},
        {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle != NULL, &handle});
}

bool cudnn_fuses_attention(const gpu_info *gpu, dtype type)
{
    return gpu->capability >= 80 && type != DTYPE_FP32;
}

/* What cuDNN may take, and then get wrong. NVIDIA's front end refuses the same versions. */
static bool is_safe(size_t version, const gpu_info *gpu, const gpu_attention *shape, error *problem)
{
    const size_t elements = shape->sequences * shape->head_size *
                            (shape->tokens * shape->heads > shape->positions * shape->kv_heads
                                 ? shape->tokens * shape->heads
                                 : shape->positions * shape->kv_heads);
    if (version == 91000 || version == 91001) {
        return FAIL(problem, ERROR_UNSUPPORTED, "versions 9.10.0 and 9.10.1 have known bugs");
    }
    if (version < 91000 && shape->head_size > 128 && gpu->capability != 90) {
        return FAIL(problem, ERROR_UNSUPPORTED, "heads over 128 need version 9.10 on this GPU");
    }
    return elements <= INT32_MAX ||
           FAIL(problem, ERROR_UNSUPPORTED, "a tensor has more than 2^31 elements");
}

void cudnn_plan_attention(const cudnn_session *session, gpu_device *on, const gpu_attention *shape,
                          fused_attention *made)
{
    /* An engine that stored the scores would need more, and would not be fused. */
    const size_t most_bytes =
        (16 << 20) + shape->sequences * shape->tokens * shape->heads * 4 * sizeof(float);
    const cudnn_target target = {
        .of_plan = {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &session->handle}};
    cudnn_descriptors *into = &made->descriptors;
    into->library = &session->library;
    into->failed = !is_safe(session->library.cudnnGetVersion(), &on->info, shape, &into->failure);
    made->plan = cudnn_plan_graph(into, cudnn_attention_graph(into, session->handle, shape),
                                  &target, most_bytes, &made->workspace_bytes);
    if (made->plan) {
        made->workspace = on->ops->allocate(on, made->workspace_bytes + GPU_ITEM_BYTES);
    }
}

void cudnn_free_attention(const fused_attention *made, gpu_device *on)
{
    gpu_release(on, made->workspace);
    cudnn_free_descriptors(&made->descriptors);
}

bool cudnn_attend(const cudnn_session *session, const fused_attention *made,
                  const gpu_attention *attention, error *problem)
{
    static const int64_t ids[] = {QUERIES, KEYS, VALUES, OUTPUT, SCALE, MASKED_SCORE};
    const cudnn *library = &session->library;
    const size_t skipped_bytes = attention->first_sequence * attention->positions *
                                 attention->kv_heads * attention->head_size *
                                 dtype_bytes(attention->type);
    const float scale = 1 / sqrtf((float)attention->head_size);
    const float masked_score = library->cudnnGetVersion() < 91000 ? -FLT_MAX : -INFINITY;
    const void *const addresses[] = {gpu_handle(attention->queries),
                                     gpu_handle(attention->keys + skipped_bytes),
                                     gpu_handle(attention->values + skipped_bytes),
                                     gpu_handle(attention->to),
                                     &scale,
                                     &masked_score};
    const void *workspace = gpu_handle(made->workspace);
    cudnn_descriptors own = {library};
    cudnnBackendDescriptor_t operands = CUDNN_MAKE(
        &own, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
        {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &workspace},
        {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, COUNT_OF(ids), addresses},
        {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, COUNT_OF(ids), ids});
    if (!operands) {
        *problem = own.failure;
    }
    const bool queued =
        operands &&
        cudnn_check(library, "cudnnBackendExecute",
                    library->cudnnBackendExecute(session->handle, made->plan, operands), problem);
    cudnn_free_descriptors(&own);
    return queued;
}
