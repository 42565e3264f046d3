#include "backends/cuda/convolution.h"

#include "backends/cuda/cuda.h"

#define CALL(name, ...) cudnn_check(self, #name, self->name(__VA_ARGS__), problem)

size_t padded_channels(const layer *of, dtype type)
{
    const size_t unit = of->kind == LAYER_CONVOLUTION ? 16 / dtype_bytes(type) : 1;
    return (of->in.channels + unit - 1) / unit * unit;
}

static bool describe_tensor(const cudnn *self, cudnnTensorDescriptor_t *tensor,
                            cudnnDataType_t type, tensor_shape shape, error *problem)
{
    return CALL(cudnnCreateTensorDescriptor, tensor) &&
           CALL(cudnnSetTensor4dDescriptor, *tensor, CUDNN_TENSOR_NHWC, type, (int)shape.images,
                (int)shape.channels, (int)shape.height, (int)shape.width);
}

bool cudnn_describe(const cudnn *self, const layer *of, dtype type, cudnn_layer *made,
                    error *problem)
{
    const int window = (int)of->window;
    const int stride = (int)of->stride;
    tensor_shape in = of->in;
    in.channels = padded_channels(of, type);
    if (shape_elements(in) > INT32_MAX || shape_elements(of->out) > INT32_MAX) {
        return FAIL(problem, ERROR_UNSUPPORTED,
                    "cuDNN takes tensors of up to 2^31 elements; try a smaller batch");
    }
    /* The math type is explicit, since by default cuDNN computes fp32 in tf32. */
    return describe_tensor(self, &made->in, cudnn_type(type), in, problem) &&
           describe_tensor(self, &made->out, cudnn_type(type), of->out, problem) &&
           describe_tensor(self, &made->bias, cudnn_type(type),
                           (tensor_shape){1, 1, 1, of->out.channels}, problem) &&
           CALL(cudnnCreateFilterDescriptor, &made->filter) &&
           CALL(cudnnSetFilter4dDescriptor, made->filter, cudnn_type(type), CUDNN_TENSOR_NHWC,
                (int)of->out.channels, (int)in.channels, window, window) &&
           CALL(cudnnCreateConvolutionDescriptor, &made->convolution) &&
           CALL(cudnnSetConvolution2dDescriptor, made->convolution, window / 2, window / 2, stride,
                stride, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT) &&
           CALL(cudnnSetConvolutionMathType, made->convolution,
                type == DTYPE_FP32 ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH) &&
           CALL(cudnnCreateActivationDescriptor, &made->activation) &&
           CALL(cudnnSetActivationDescriptor, made->activation,
                of->activation ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY,
                CUDNN_NOT_PROPAGATE_NAN, 0);
}

void cudnn_free_layer(const cudnn *self, const cudnn_layer *made)
{
    const cudnnTensorDescriptor_t tensors[] = {made->in, made->out, made->bias, NULL};
    for (const cudnnTensorDescriptor_t *tensor = tensors; *tensor; tensor++) {
        self->cudnnDestroyTensorDescriptor(*tensor);
    }
    if (made->filter) {
        self->cudnnDestroyFilterDescriptor(made->filter);
    }
    if (made->convolution) {
        self->cudnnDestroyConvolutionDescriptor(made->convolution);
    }
    if (made->activation) {
        self->cudnnDestroyActivationDescriptor(made->activation);
    }
}

static cudnnStatus_t convolve(const cudnn_session *self, const gpu_layer *placed,
                              const cudnn_layer *made)
{
    static const float one = 1;
    const float beta = placed->of->accumulates ? 1 : 0;
    const void *in = gpu_handle(placed->in);
    const void *weights = gpu_handle(placed->weights);
    void *out = gpu_handle(placed->out);
    if (!made->fused) {
        return self->library.cudnnConvolutionForward(self->handle, &one, made->in, in, made->filter,
                                                     weights, made->convolution, made->algorithm,
                                                     gpu_handle(self->workspace),
                                                     self->workspace_bytes, &beta, made->out, out);
    }
    return self->library.cudnnConvolutionBiasActivationForward(
        self->handle, &one, made->in, in, made->filter, weights, made->convolution, made->algorithm,
        gpu_handle(self->workspace), self->workspace_bytes, &beta, made->out, out, made->bias,
        gpu_handle(placed->bias), made->activation, made->out, out);
}

static cudnnStatus_t try_way(cudnn_session *self, const gpu_layer *placed, const cudnn_layer *made)
{
    size_t bytes = 0;
    const cudnnStatus_t status = self->library.cudnnGetConvolutionForwardWorkspaceSize(
        self->handle, made->in, made->filter, made->convolution, made->out, made->algorithm,
        &bytes);
    if (status == CUDNN_STATUS_SUCCESS && bytes > self->workspace_bytes) {
        gpu_release(placed->on, self->workspace);
        self->workspace = placed->on->ops->allocate(placed->on, bytes);
        self->workspace_bytes = bytes;
    }
    return status || placed->on->failed ? status : convolve(self, placed, made);
}

/* The algorithms are tried in a fixed order and are not timed, so that every worker gets the same
 * bits. */
void cudnn_plan(cudnn_session *self, const gpu_layer *placed, cudnn_layer *made)
{
    enum { FUSED, APART, PLAINEST, WAYS };
    cudnnStatus_t status = CUDNN_STATUS_NOT_SUPPORTED;
    error problem;
    if (!cuda_enter((cuda_gpu *)placed->on)) {
        return;
    }
    const bool described = cudnn_describe(&self->library, placed->of, placed->type, made, &problem);
    for (int way = FUSED; described && way < WAYS && cudnn_refuses(status); way++) {
        made->fused = way == FUSED;
        made->algorithm = way == PLAINEST ? CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM
                                          : CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
        status = try_way(self, placed, made);
    }
    if (!described || !cudnn_check(&self->library, placed->of->name, status, &problem)) {
        gpu_keep_error(placed->on, &problem);
    }
}

void cudnn_run(const cudnn_session *self, const gpu_layer *placed, const cudnn_layer *made)
{
    error problem;
    if (cuda_enter((cuda_gpu *)placed->on) &&
        !cudnn_check(&self->library, placed->of->name, convolve(self, placed, made), &problem)) {
        gpu_keep_error(placed->on, &problem);
    }
    if (!made->fused) {
        gpu_finish_layer(placed, true);
    }
}
