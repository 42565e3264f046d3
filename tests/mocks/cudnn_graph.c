/* The mock of cuDNN's graph API. A plan performs the graph's operations one by one, whatever they
 * are. As in the real one, an engine exists only in 16 bits, and from sm_80 on. */
#include "cudnn_context.h"
#include "numbers.h"

#include <math.h>
#include <string.h>

enum { MOST_ATTRIBUTES = 8, MOST_VALUES = 32, MOST_TENSORS = 32, WORKSPACE_BYTES = 4096 };

/* The first engine fails to finalise, and the second stores the scores. */
enum { REFUSING_ENGINE, UNFUSED_ENGINE, FUSED_ENGINE, ENGINES };

typedef struct descriptor descriptor;

typedef union {
    int64_t number;
    void *address;
    const descriptor *other;
} value;

typedef struct {
    cudnnBackendAttributeName_t name;
    int64_t count;
    value values[MOST_VALUES];
} attribute;

struct descriptor {
    cudnnBackendDescriptorType_t type;
    bool final;
    size_t count;
    attribute attributes[MOST_ATTRIBUTES];
    const descriptor *graph; /* of an engine */
    int64_t engine;
};

static cudnnBackendAttributeType_t type_for(cudnnBackendAttributeName_t name)
{
    switch (name) {
    case CUDNN_ATTR_POINTWISE_MODE:
        return CUDNN_TYPE_POINTWISE_MODE;
    case CUDNN_ATTR_REDUCTION_OPERATOR:
        return CUDNN_TYPE_REDUCTION_OPERATOR_TYPE;
    case CUDNN_ATTR_ENGINEHEUR_MODE:
        return CUDNN_TYPE_HEUR_MODE;
    case CUDNN_ATTR_POINTWISE_MATH_PREC:
    case CUDNN_ATTR_TENSOR_DATA_TYPE:
    case CUDNN_ATTR_MATMUL_COMP_TYPE:
    case CUDNN_ATTR_REDUCTION_COMP_TYPE:
        return CUDNN_TYPE_DATA_TYPE;
    case CUDNN_ATTR_EXECUTION_PLAN_HANDLE:
    case CUDNN_ATTR_OPERATIONGRAPH_HANDLE:
        return CUDNN_TYPE_HANDLE;
    case CUDNN_ATTR_TENSOR_IS_VIRTUAL:
    case CUDNN_ATTR_TENSOR_IS_BY_VALUE:
        return CUDNN_TYPE_BOOLEAN;
    case CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS:
    case CUDNN_ATTR_VARIANT_PACK_WORKSPACE:
        return CUDNN_TYPE_VOID_PTR;
    case CUDNN_ATTR_POINTWISE_AXIS:
    case CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE:
    case CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT:
    case CUDNN_ATTR_TENSOR_DIMENSIONS:
    case CUDNN_ATTR_TENSOR_STRIDES:
    case CUDNN_ATTR_TENSOR_UNIQUE_ID:
    case CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS:
        return CUDNN_TYPE_INT64;
    default:
        return CUDNN_TYPE_BACKEND_DESCRIPTOR;
    }
}

static value read_value(cudnnBackendAttributeType_t type, const void *values, int64_t index)
{
    switch (type) {
    case CUDNN_TYPE_BOOLEAN:
        return (value){((const bool *)values)[index]};
    case CUDNN_TYPE_INT64:
        return (value){((const int64_t *)values)[index]};
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR:
        return (value){.address = ((void *const *)values)[index]};
    default:
        return (value){((const int *)values)[index]};
    }
}

/* One that is not set has a count of 0, and zeros. */
static const attribute *attribute_of(const descriptor *self, cudnnBackendAttributeName_t name)
{
    static const attribute unset;
    for (size_t i = 0; i < self->count; i++) {
        if (self->attributes[i].name == name) {
            return &self->attributes[i];
        }
    }
    return &unset;
}

#define VALUES(self, name) attribute_of(self, CUDNN_ATTR_##name)->values
#define NUMBER(self, name) VALUES(self, name)->number
#define OTHER(self, name) VALUES(self, name)->other

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t *made)
{
    descriptor *self = calloc(1, sizeof *self);
    self->type = type;
    *made = self;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t doomed)
{
    RULE(doomed, "only what was created is destroyed");
    free(doomed);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t target,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void *values)
{
    descriptor *self = target;
    RULE(!self->final && type == type_for(name), "an attribute is set first, and in its own type");
    RULE(count > 0 && count <= MOST_VALUES && self->count < MOST_ATTRIBUTES, "the mock has room");
    attribute *added = &self->attributes[self->count++];
    *added = (attribute){name, count};
    for (int64_t i = 0; i < count; i++) {
        added->values[i] = read_value(type, values, i);
        RULE(type != CUDNN_TYPE_BACKEND_DESCRIPTOR || added->values[i].other->final,
             "a descriptor is finalised before another takes it");
    }
    return CUDNN_STATUS_SUCCESS;
}

static const descriptor *first_operand(const descriptor *graph)
{
    return OTHER(OTHER(graph, OPERATIONGRAPH_OPS), OPERATION_MATMUL_ADESC);
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t target)
{
    descriptor *self = target;
    if (self->type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
        RULE(VALUES(self, OPERATIONGRAPH_HANDLE)->address, "before 9.8, a graph needs a handle");
        RULE(server_setting("MOCK_CAPABILITY", 90) >= 80, "fused attention needs sm_80");
        RULE(NUMBER(first_operand(self), TENSOR_DATA_TYPE) != CUDNN_DATA_FLOAT,
             "fused attention is in 16 bits");
    }
    if (self->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
        const struct cudnnContext *handle = VALUES(self, EXECUTION_PLAN_HANDLE)->address;
        RULE(handle && handle->context == current_context(), "a handle stays in its context");
        RULE(!handle->stream->recording, "nothing is compiled while a graph is being recorded");
        if (OTHER(self, EXECUTION_PLAN_ENGINE_CONFIG)->engine == REFUSING_ENGINE) {
            return CUDNN_STATUS_NOT_SUPPORTED;
        }
    }
    self->final = true;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t source,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t most,
                                       int64_t *count, void *values)
{
    const descriptor *self = source;
    RULE(self->final && type == type_for(name), "an attribute is read last, and in its own type");
    if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
        const bool fused = OTHER(self, EXECUTION_PLAN_ENGINE_CONFIG)->engine == FUSED_ENGINE;
        *(int64_t *)values = fused ? WORKSPACE_BYTES : 1 << 30;
        *count = 1;
        return CUDNN_STATUS_SUCCESS;
    }
    *count = has_fault(current_context()->gpu, "no-attention") ? 0 : ENGINES;
    for (int64_t i = 0; i < most && i < *count; i++) {
        descriptor *engine = ((descriptor **)values)[i];
        RULE(engine && engine->type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
             "the caller creates the descriptors that heuristics fill");
        *engine = (descriptor){engine->type, true, .engine = i,
                               .graph = OTHER(self, ENGINEHEUR_OPERATION_GRAPH)};
    }
    return CUDNN_STATUS_SUCCESS;
}

/* A tensor's elements, densely. */
typedef struct {
    int64_t sizes[4];
    double *elements;
} tensor;

/* The arrays are by the tensors' unique ids. */
typedef struct {
    const descriptor *graph;
    void *addresses[8];
    float scalars[8];
} job;

static int64_t count_of(const tensor *self)
{
    return self->sizes[0] * self->sizes[1] * self->sizes[2] * self->sizes[3];
}

static void place_of(const tensor *self, int64_t index, int64_t place[4])
{
    for (int axis = 3; axis >= 0; index /= self->sizes[axis--]) {
        place[axis] = index % self->sizes[axis];
    }
}

/* A dimension that is smaller than that of `whole` is shared: by all, or by groups of heads. */
static double *element_at(const tensor *self, const tensor *whole, const int64_t place[4])
{
    int64_t index = 0;
    for (int axis = 0; axis < 4; axis++) {
        index = index * self->sizes[axis] + place[axis] * self->sizes[axis] / whole->sizes[axis];
    }
    return &self->elements[index];
}

static size_t stored_index(const descriptor *of, const tensor *self, int64_t index)
{
    int64_t place[4];
    int64_t stored = 0;
    place_of(self, index, place);
    for (int axis = 0; axis < 4; axis++) {
        stored += place[axis] * VALUES(of, TENSOR_STRIDES)[axis].number;
    }
    return (size_t)stored;
}

static tensor shape_of(const descriptor *of)
{
    const value *sizes = VALUES(of, TENSOR_DIMENSIONS);
    return (tensor){{sizes[0].number, sizes[1].number, sizes[2].number, sizes[3].number}};
}

static cudaDataType_t stored_type(const descriptor *of)
{
    const int64_t type = NUMBER(of, TENSOR_DATA_TYPE);
    if (type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16) {
        return type == CUDNN_DATA_HALF ? CUDA_R_16F : CUDA_R_16BF;
    }
    return CUDA_R_32F;
}

/* Loads an input at its first use. */
static tensor *tensor_of(const job *task, tensor *known, const descriptor *of, bool is_result)
{
    const int64_t id = of ? NUMBER(of, TENSOR_UNIQUE_ID) : 0;
    RULE(id < MOST_TENSORS, "the mock has room");
    tensor *self = &known[id];
    RULE(!is_result || !self->elements, "a tensor is written once, and has its own id");
    if (of && !self->elements) {
        RULE(is_result || !NUMBER(of, TENSOR_IS_VIRTUAL), "a virtual tensor is written first");
        tensor made = shape_of(of);
        made.elements = calloc((size_t)count_of(&made), sizeof *made.elements);
        memcpy(self, &made, sizeof made);
        for (int64_t i = 0; !is_result && i < count_of(self); i++) {
            self->elements[i] =
                NUMBER(of, TENSOR_IS_BY_VALUE)
                    ? task->scalars[id]
                    : load(task->addresses[id], stored_type(of), stored_index(of, self, i));
        }
    }
    return of ? self : NULL;
}

static void multiply(tensor *c, const tensor *a, const tensor *b)
{
    const int64_t depth = a->sizes[3];
    RULE(depth == b->sizes[2] && a->sizes[2] == c->sizes[2] && b->sizes[3] == c->sizes[3] &&
             a->sizes[1] % b->sizes[1] == 0,
         "the sizes of a product agree");
    for (int64_t i = 0; i < count_of(c); i++) {
        int64_t at[4];
        place_of(c, i, at);
        const int64_t head = at[0] * b->sizes[1] + at[1] * b->sizes[1] / c->sizes[1];
        for (int64_t j = 0; j < depth; j++) {
            c->elements[i] += a->elements[i / c->sizes[3] * depth + j] *
                              b->elements[(head * depth + j) * b->sizes[3] + at[3]];
        }
    }
}

static double apply(int64_t mode, const double x[3], double index)
{
    switch ((cudnnPointwiseMode_t)mode) {
    case CUDNN_POINTWISE_ADD:
        return x[0] + x[1];
    case CUDNN_POINTWISE_MUL:
        return x[0] * x[1];
    case CUDNN_POINTWISE_DIV:
        return x[0] / x[1];
    case CUDNN_POINTWISE_SUB:
        return x[0] - x[1];
    case CUDNN_POINTWISE_EXP:
        return exp(x[0]);
    case CUDNN_POINTWISE_LOG:
        return log(x[0]);
    case CUDNN_POINTWISE_CMP_GE:
        return x[0] >= x[1];
    case CUDNN_POINTWISE_BINARY_SELECT:
        return x[2] != 0 ? x[0] : x[1];
    default:
        return index;
    }
}

static void apply_pointwise(tensor *y, tensor *const operands[3], const descriptor *how)
{
    const int64_t mode = NUMBER(how, POINTWISE_MODE);
    const int64_t axis = NUMBER(how, POINTWISE_AXIS);
    for (int64_t i = 0; i < count_of(y); i++) {
        int64_t at[4];
        double x[3] = {0};
        place_of(y, i, at);
        for (int j = 0; j < 3 && operands[j]; j++) {
            x[j] = *element_at(operands[j], y, at);
        }
        y->elements[i] = apply(mode, x, (double)at[axis]);
    }
}

static void reduce_rows(tensor *y, const tensor *x, bool to_highest)
{
    const int64_t length = x->sizes[3];
    RULE(y->sizes[3] == 1 && count_of(y) * length == count_of(x), "each row is reduced");
    for (int64_t i = 0; i < count_of(x); i++) {
        double *result = &y->elements[i / length];
        const double joined = to_highest ? fmax(*result, x->elements[i]) : *result + x->elements[i];
        *result = i % length == 0 ? x->elements[i] : joined;
    }
}

/* Returns the descriptor of the result. */
static const descriptor *perform(const job *task, tensor *known, const descriptor *work)
{
#define INPUT(name) tensor_of(task, known, OTHER(work, name), false)
#define RESULT(name) tensor_of(task, known, OTHER(work, name), true)
    if (work->type == CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR) {
        multiply(RESULT(OPERATION_MATMUL_CDESC), INPUT(OPERATION_MATMUL_ADESC),
                 INPUT(OPERATION_MATMUL_BDESC));
        return OTHER(work, OPERATION_MATMUL_CDESC);
    }
    if (work->type == CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR) {
        reduce_rows(RESULT(OPERATION_REDUCTION_YDESC), INPUT(OPERATION_REDUCTION_XDESC),
                    NUMBER(OTHER(work, OPERATION_REDUCTION_DESC), REDUCTION_OPERATOR) ==
                        CUDNN_REDUCE_TENSOR_MAX);
        return OTHER(work, OPERATION_REDUCTION_YDESC);
    }
    tensor *const operands[] = {INPUT(OPERATION_POINTWISE_XDESC), INPUT(OPERATION_POINTWISE_BDESC),
                                INPUT(OPERATION_POINTWISE_TDESC)};
    apply_pointwise(RESULT(OPERATION_POINTWISE_YDESC), operands,
                    OTHER(work, OPERATION_POINTWISE_PW_DESCRIPTOR));
    return OTHER(work, OPERATION_POINTWISE_YDESC);
}

/* A result in 16 bits is rounded, even if it is virtual. */
static void run_graph(const operation *self)
{
    const job *task = self->detail;
    const attribute *all = attribute_of(task->graph, CUDNN_ATTR_OPERATIONGRAPH_OPS);
    tensor known[MOST_TENSORS] = {0};
    for (int64_t i = 0; i < all->count; i++) {
        const descriptor *of = perform(task, known, all->values[i].other);
        const int64_t id = NUMBER(of, TENSOR_UNIQUE_ID);
        const cudaDataType_t type = stored_type(of);
        for (int64_t j = 0; type != CUDA_R_32F && j < count_of(&known[id]); j++) {
            uint16_t rounded = 0;
            store(&rounded, type, 0, known[id].elements[j]);
            known[id].elements[j] = load(&rounded, type, 0);
            if (!NUMBER(of, TENSOR_IS_VIRTUAL)) {
                ((uint16_t *)task->addresses[id])[stored_index(of, &known[id], j)] = rounded;
            }
        }
    }
    for (size_t i = 0; i < MOST_TENSORS; i++) {
        free(known[i].elements);
    }
}

/* Returns the block of a tensor that is in the GPU's memory. */
static block *bind(job *task, const descriptor *of, const descriptor *operands)
{
    const attribute *ids = attribute_of(operands, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    const int64_t id = NUMBER(of, TENSOR_UNIQUE_ID);
    int64_t given = 0;
    while (given < ids->count && ids->values[given].number != id) {
        given++;
    }
    RULE(given < ids->count && id < 8, "each tensor that is not virtual has an address");
    const void *address = VALUES(operands, VARIANT_PACK_DATA_POINTERS)[given].address;
    if (NUMBER(of, TENSOR_IS_BY_VALUE)) {
        task->scalars[id] = *(const float *)address;
        return NULL;
    }
    const tensor shape = shape_of(of);
    for (int axis = 0; axis < 4; axis++) {
        const int64_t stride = VALUES(of, TENSOR_STRIDES)[axis].number;
        RULE(stride == 1 || stride % 8 == 0, "strides are multiples of 16 bytes");
    }
    RULE((uintptr_t)address % (uintptr_t)NUMBER(of, TENSOR_BYTE_ALIGNMENT) == 0,
         "a tensor is as well aligned as it says");
    task->addresses[id] =
        bytes_at((uintptr_t)address, 2 * (stored_index(of, &shape, count_of(&shape) - 1) + 1));
    return block_at((uintptr_t)address, 0);
}

static bool is_stored_tensor(const attribute *link)
{
    return type_for(link->name) == CUDNN_TYPE_BACKEND_DESCRIPTOR &&
           link->values->other->type == CUDNN_BACKEND_TENSOR_DESCRIPTOR &&
           !NUMBER(link->values->other, TENSOR_IS_VIRTUAL);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t operands)
{
    const int gpu = current_context()->gpu;
    const descriptor *engine = OTHER(plan, EXECUTION_PLAN_ENGINE_CONFIG);
    const attribute *all = attribute_of(engine->graph, CUDNN_ATTR_OPERATIONGRAPH_OPS);
    RULE(handle->context == current_context(), "a handle stays in its context");
    RULE(((descriptor *)plan)->final && ((descriptor *)operands)->final, "both are finalised");
    RULE(engine->engine == FUSED_ENGINE, "attention takes no memory for its scores");
    block_at((uintptr_t)VALUES(operands, VARIANT_PACK_WORKSPACE)->address, WORKSPACE_BYTES);
    if (has_fault(gpu, "attention-refused")) {
        return CUDNN_STATUS_NOT_SUPPORTED;
    }
    if (has_fault(gpu, "dies-in-attention")) {
        current_context()->failure = (CUresult)214; /* an uncorrectable ECC error */
    }
    if (has_fault(gpu, "attention-fails") || has_fault(gpu, "dies-in-attention")) {
        return (cudnnStatus_t)5000;
    }
    job task = {engine->graph};
    operation work = {run_graph, .flips = has_fault(gpu, "flip-attention"), .only_timed = true};
    /* The last tensor is the output. */
    size_t bound = 0;
    for (const value *each = all->values; each < all->values + all->count; each++) {
        for (size_t i = 0; i < each->other->count; i++) {
            const attribute *link = &each->other->attributes[i];
            if (is_stored_tensor(link)) {
                work.inputs[bound++] = work.output;
                work.output = bind(&task, link->values->other, operands);
            }
        }
    }
    const tensor queries = shape_of(first_operand(engine->graph));
    const double operations = 2.0 * (double)(count_of(&queries) * (queries.sizes[2] + 1));
    work.detail = keep_detail(&task, sizeof task);
    work.seconds = operations / (0.6 * PEAK_ARITHMETIC * vigour(gpu));
    enqueue(handle->stream, work);
    return CUDNN_STATUS_SUCCESS;
}
