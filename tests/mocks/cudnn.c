/* The mock of cuDNN. As the real one may, it refuses to fuse in bf16. */
#include "cudnn_context.h"
#include "numbers.h"

#define BAD_PARAM ((cudnnStatus_t)2000)
#define NOT_SUPPORTED_DATA_TYPE ((cudnnStatus_t)3003)

struct cudnnTensorStruct {
    cudaDataType_t type;
    size_t images, channels, height, width;
};

struct cudnnFilterStruct {
    struct cudnnTensorStruct shape;
};

struct cudnnConvolutionStruct {
    size_t padding, stride;
    cudnnMathType_t math;
};

struct cudnnActivationStruct {
    bool relu;
};

#define CREATE(made) (*(made) = calloc(1, sizeof **(made)), CUDNN_STATUS_SUCCESS)

static cudnnStatus_t destroy(void *object)
{
    RULE(object, "only what was created is destroyed");
    free(object);
    return CUDNN_STATUS_SUCCESS;
}

size_t cudnnGetVersion(void)
{
    return (size_t)server_setting("MOCK_CUDNN", 90000);
}

size_t cudnnGetCudartVersion(void)
{
    return (size_t)server_setting("MOCK_CUDNN_FOR", 12000);
}

const char *cudnnGetErrorString(cudnnStatus_t status)
{
    return status == BAD_PARAM ? "CUDNN_STATUS_BAD_PARAM" : "CUDNN_STATUS_NOT_SUPPORTED";
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle)
{
    const cudnnStatus_t status = CREATE(handle);
    (*handle)->context = current_context();
    return status;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle)
{
    return destroy(handle);
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t *tensor)
{
    return CREATE(tensor);
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensor)
{
    return destroy(tensor);
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensor, cudnnTensorFormat_t format,
                                         cudnnDataType_t type, int images, int channels, int height,
                                         int width)
{
    static const cudaDataType_t types[] = {[CUDNN_DATA_FLOAT] = CUDA_R_32F,
                                           [CUDNN_DATA_HALF] = CUDA_R_16F,
                                           [CUDNN_DATA_BFLOAT16] = CUDA_R_16BF};
    RULE(format == CUDNN_TENSOR_NHWC && (size_t)channels * type_bytes(types[type]) % 16 == 0,
         "channels come last, in multiples of 16 bytes");
    *tensor = (struct cudnnTensorStruct){types[type], (size_t)images, (size_t)channels,
                                         (size_t)height, (size_t)width};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t *filter)
{
    return CREATE(filter);
}

cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filter)
{
    return destroy(filter);
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int outputs, int inputs,
                                         int height, int width)
{
    return cudnnSetTensor4dDescriptor(&filter->shape, format, type, outputs, inputs, height, width);
}

cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t *convolution)
{
    return CREATE(convolution);
}

cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t convolution)
{
    return destroy(convolution);
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convolution, int pad_y,
                                              int pad_x, int stride_y, int stride_x, int dilation_y,
                                              int dilation_x, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute)
{
    RULE(mode == CUDNN_CROSS_CORRELATION && compute == CUDNN_DATA_FLOAT,
         "filters are not flipped; sums are fp32");
    RULE(pad_y == pad_x && stride_y == stride_x && dilation_y == 1 && dilation_x == 1,
         "it is square");
    *convolution = (struct cudnnConvolutionStruct){(size_t)pad_y, (size_t)stride_y};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convolution,
                                          cudnnMathType_t math)
{
    convolution->math = math;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateActivationDescriptor(cudnnActivationDescriptor_t *function)
{
    return CREATE(function);
}

cudnnStatus_t cudnnDestroyActivationDescriptor(cudnnActivationDescriptor_t function)
{
    return destroy(function);
}

cudnnStatus_t cudnnSetActivationDescriptor(cudnnActivationDescriptor_t function,
                                           cudnnActivationMode_t mode, cudnnNanPropagation_t nans,
                                           double limit)
{
    function->relu = mode == CUDNN_ACTIVATION_RELU;
    return nans == CUDNN_NOT_PROPAGATE_NAN && limit == 0 ? CUDNN_STATUS_SUCCESS : BAD_PARAM;
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t in, cudnnFilterDescriptor_t filter,
    cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t out,
    cudnnConvolutionFwdAlgo_t algorithm, size_t *bytes)
{
    RULE(handle->context == current_context(), "a handle stays in its context");
    RULE(convolution->math == (in->type == CUDA_R_32F ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH),
         "fp32 is not left to become tf32");
    const size_t side =
        (in->height + 2 * convolution->padding - filter->shape.height) / convolution->stride + 1;
    *bytes = algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM ? 16 * out->channels : 0;
    return in->channels == filter->shape.channels && out->channels == filter->shape.images &&
                   out->height == side
               ? CUDNN_STATUS_SUCCESS
               : BAD_PARAM;
}

typedef struct {
    struct cudnnTensorStruct in, filter, out;
    struct cudnnConvolutionStruct how;
    const void *x, *w, *bias;
    void *y;
    bool adds, relu;
} job;

static void convolve(const operation *self)
{
    const job *task = self->detail;
    const cudaDataType_t type = task->in.type;
    const size_t side = task->out.height;
    const size_t window = task->filter.height;
    const size_t channels = task->in.channels;
    const size_t m = task->out.channels;
    const size_t n = task->out.images * side * side;
    const size_t k = window * window * channels;
    double *weights = calloc((m + n) * k + m * n, sizeof *weights);
    double *patches = weights + m * k;
    double *sums = patches + n * k;
    for (size_t i = 0; i < m * k; i++) {
        weights[i] = load(task->w, type, i);
    }
    for (size_t i = 0; i < n * window * window; i++) {
        const size_t place = i / (window * window);
        const size_t y =
            place / side % side * task->how.stride + i / window % window - task->how.padding;
        const size_t x = place % side * task->how.stride + i % window - task->how.padding;
        const size_t start =
            ((place / (side * side) * task->in.height + y) * task->in.width + x) * channels;
        for (size_t channel = 0; y < task->in.height && x < task->in.width && channel < channels;
             channel++) {
            patches[i * channels + channel] = load(task->x, type, start + channel);
        }
    }
    multiply_rows(m, n, k, weights, patches, sums, false);
    for (size_t i = 0; i < m * n; i++) {
        const double value = sums[i] + (task->adds ? load(task->y, type, i) : 0) +
                             (task->bias ? load(task->bias, type, i % m) : 0);
        store(task->y, type, i, task->relu && value < 0 ? 0 : value);
    }
    free(weights);
}

static void *bytes_of(const void *address, const struct cudnnTensorStruct *shape)
{
    return bytes_at((uintptr_t)address, shape->images * shape->channels * shape->height *
                                            shape->width * type_bytes(shape->type));
}

cudnnStatus_t cudnnConvolutionBiasActivationForward(
    cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t x_layout, const void *x,
    cudnnFilterDescriptor_t w_layout, const void *w, cudnnConvolutionDescriptor_t convolution,
    cudnnConvolutionFwdAlgo_t algorithm, void *workspace, size_t workspace_bytes, const void *beta,
    cudnnTensorDescriptor_t z_layout, const void *z, cudnnTensorDescriptor_t bias_layout,
    const void *bias, cudnnActivationDescriptor_t function, cudnnTensorDescriptor_t y_layout,
    void *y)
{
    size_t needed_bytes = 0;
    if (cudnnGetConvolutionForwardWorkspaceSize(handle, x_layout, w_layout, convolution, y_layout,
                                                algorithm, &needed_bytes)) {
        return BAD_PARAM;
    }
    RULE(*(const float *)alpha == 1 && z == y && z_layout == y_layout && x != y,
         "factors are floats; only z may be y");
    RULE(workspace_bytes >= needed_bytes && block_at((uintptr_t)workspace, workspace_bytes),
         "the workspace is asked for, and given");
    RULE(!bias || function->relu || algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
         "the identity takes one algorithm");
    if (bias && x_layout->type == CUDA_R_16BF) {
        return NOT_SUPPORTED_DATA_TYPE;
    }
    const job task = {*x_layout,
                      w_layout->shape,
                      *y_layout,
                      *convolution,
                      bytes_of(x, x_layout),
                      bytes_of(w, &w_layout->shape),
                      bias ? bytes_of(bias, bias_layout) : NULL,
                      bytes_of(y, y_layout),
                      *(const float *)beta == 1,
                      bias && function->relu};
    const size_t products = y_layout->images * y_layout->height * y_layout->width *
                            y_layout->channels * x_layout->channels * w_layout->shape.height *
                            w_layout->shape.width;
    enqueue(handle->stream,
            (operation){convolve, keep_detail(&task, sizeof task),
                        .output = block_at((uintptr_t)y, 0),
                        .seconds = 2.0 * (double)products / (0.5 * PEAK_ARITHMETIC), .always = true,
                        .flips = has_fault(handle->context->gpu, "flip-hot"), .only_timed = true});
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                      cudnnTensorDescriptor_t x_layout, const void *x,
                                      cudnnFilterDescriptor_t w_layout, const void *w,
                                      cudnnConvolutionDescriptor_t convolution,
                                      cudnnConvolutionFwdAlgo_t algorithm, void *workspace,
                                      size_t workspace_bytes, const void *beta,
                                      cudnnTensorDescriptor_t y_layout, void *y)
{
    return cudnnConvolutionBiasActivationForward(handle, alpha, x_layout, x, w_layout, w,
                                                 convolution, algorithm, workspace, workspace_bytes,
                                                 beta, y_layout, y, NULL, NULL, NULL, y_layout, y);
}
