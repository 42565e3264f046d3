#include "backends/cpu/onednn.h"

#include <stdlib.h>
#include <string.h>

/* Version 2 keeps a layout in a struct, and version 3 behind a handle. */
#if DNNL_VERSION_MAJOR >= 3
typedef const_dnnl_memory_desc_t layout_view;
#define VIEW(layout) (layout)
#define make_layout dnnl_memory_desc_create_with_tag
#define free_layout dnnl_memory_desc_destroy
#else
typedef const dnnl_memory_desc_t *layout_view;
#define VIEW(layout) (&(layout))
#define make_layout dnnl_memory_desc_init_by_tag
#define free_layout(layout) (void)(layout)
#endif

#define TRY(self, call) ((self)->status = (self)->status ? (self)->status : (call))

void onednn_cap_isa(isa cap)
{
    static const dnnl_cpu_isa_t caps[] = {[ISA_C] = dnnl_cpu_isa_sse41,
                                          [ISA_SHA_NI] = dnnl_cpu_isa_sse41,
                                          [ISA_AVX2] = dnnl_cpu_isa_avx2,
                                          [ISA_AVX512] = dnnl_cpu_isa_avx512_core_bf16};
    if ((size_t)cap < COUNT_OF(caps)) {
        dnnl_set_max_cpu_isa(caps[cap]);
    }
}

static dnnl_data_type_t onednn_type(dtype type)
{
    static const dnnl_data_type_t types[] = {[DTYPE_FP32] = dnnl_f32,
                                             [DTYPE_BF16] = dnnl_bf16,
                                             [DTYPE_FP16] = dnnl_f16,
                                             [DTYPE_INT8] = dnnl_s8,
                                             [DTYPE_INT32] = dnnl_s32};
    return types[type];
}

/* Outside x86-64, "gemm:jit" is reference code too, except in fp32, where it is merely slow. */
bool onednn_is_reference_code(const char *method, dtype type)
{
#if defined(__x86_64__)
    (void)type;
#else
    if (type != DTYPE_FP32 && strncmp(method, "gemm:jit", 8) == 0) {
        return true;
    }
#endif
    return strncmp(method, "ref", 3) == 0 || strstr(method, ":ref");
}

void onednn_open(onednn *self)
{
    *self = (onednn){0};
    TRY(self, dnnl_engine_create(&self->engine, dnnl_cpu, 0));
    TRY(self, dnnl_stream_create(&self->stream, self->engine, dnnl_stream_default_flags));
}

void onednn_close(onednn *self)
{
    FOR_EACH (each, &self->primitives) {
        dnnl_primitive_destroy(*each);
    }
    FOR_EACH (each, &self->tensors) {
        dnnl_memory_destroy(*each);
    }
    free((void *)self->primitives.items);
    free((void *)self->tensors.items);
    dnnl_stream_destroy(self->stream);
    dnnl_engine_destroy(self->engine);
}

static dnnl_memory_desc_t layout_for(onednn *self, tensor_shape shape, dtype type,
                                     dnnl_format_tag_t order)
{
    const dnnl_dims_t sizes = {(dnnl_dim_t)shape.images, (dnnl_dim_t)shape.channels,
                               (dnnl_dim_t)shape.height, (dnnl_dim_t)shape.width};
    dnnl_memory_desc_t layout = {0};
    TRY(self, make_layout(&layout, order == dnnl_x ? 1 : 4, sizes, onednn_type(type), order));
    return layout;
}

static layout_view layout_of(onednn *self, const_dnnl_memory_t tensor)
{
    layout_view layout = NULL;
    TRY(self, dnnl_memory_get_memory_desc(tensor, &layout));
    return layout;
}

static dnnl_memory_t keep_tensor(onednn *self, layout_view layout, void *data)
{
    dnnl_memory_t *tensor = LIST_ADD(&self->tensors);
    TRY(self, dnnl_memory_create(tensor, layout, self->engine, data));
    return *tensor;
}

dnnl_memory_t onednn_tensor(onednn *self, tensor_shape shape, dtype type, dnnl_format_tag_t order,
                            void *data)
{
    dnnl_memory_desc_t layout = layout_for(self, shape, type, order);
    dnnl_memory_t tensor = keep_tensor(self, VIEW(layout), data);
    free_layout(layout);
    return tensor;
}

/* A tensor with no data yet, in the order that `description` chose for its weights. */
static dnnl_memory_t chosen_weights(onednn *self, dnnl_primitive_desc_t description,
                                    size_t *size_bytes)
{
    layout_view layout =
        self->status ? NULL : dnnl_primitive_desc_query_md(description, dnnl_query_weights_md, 0);
    *size_bytes = layout ? dnnl_memory_desc_get_size(layout) : 0;
    return keep_tensor(self, layout, DNNL_MEMORY_NONE);
}

/* Frees `description`. */
static onednn_step make_step(onednn *self, dnnl_primitive_desc_t description, dnnl_memory_t in,
                             dnnl_memory_t out)
{
    onednn_step step = {
        .method = "", .arguments = {{DNNL_ARG_SRC, in}, {DNNL_ARG_DST, out}}, .argument_count = 2};
    const_dnnl_primitive_desc_t kept = NULL;
    TRY(self, dnnl_primitive_create(&step.primitive, description));
    TRY(self, dnnl_primitive_get_primitive_desc(step.primitive, &kept));
    TRY(self, dnnl_primitive_desc_query(kept, dnnl_query_impl_info_str, 0, (void *)&step.method));
    *LIST_ADD(&self->primitives) = step.primitive;
    dnnl_primitive_desc_destroy(description);
    return step;
}

static dnnl_primitive_attr_t fusions_of(onednn *self, const layer *of)
{
    static const dnnl_alg_kind_t activations[] = {[ACTIVATION_RELU] = dnnl_eltwise_relu,
                                                  [ACTIVATION_GELU] = dnnl_eltwise_gelu_erf,
                                                  [ACTIVATION_GELU_TANH] = dnnl_eltwise_gelu_tanh,
                                                  [ACTIVATION_TANH] = dnnl_eltwise_tanh};
    dnnl_primitive_attr_t attributes = NULL;
    dnnl_post_ops_t fused = NULL;
    TRY(self, dnnl_primitive_attr_create(&attributes));
    TRY(self, dnnl_post_ops_create(&fused));
#if DNNL_VERSION_MAJOR >= 3
    TRY(self, of->accumulates ? dnnl_post_ops_append_sum(fused, 1, 0, dnnl_data_type_undef)
                              : dnnl_success);
    TRY(self, of->activation
                  ? dnnl_post_ops_append_eltwise(fused, activations[of->activation], 0, 0)
                  : dnnl_success);
#else
    TRY(self, of->accumulates ? dnnl_post_ops_append_sum(fused, 1) : dnnl_success);
    TRY(self, of->activation
                  ? dnnl_post_ops_append_eltwise(fused, 1, activations[of->activation], 0, 0)
                  : dnnl_success);
#endif
    TRY(self, dnnl_primitive_attr_set_post_ops(attributes, fused));
    dnnl_post_ops_destroy(fused);
    return attributes;
}

static dnnl_primitive_desc_t describe_convolution(onednn *self, const layer *of, dtype type,
                                                  layout_view in, layout_view out)
{
    const dnnl_dims_t strides = {(dnnl_dim_t)of->stride, (dnnl_dim_t)of->stride};
    const dnnl_dims_t padding = {(dnnl_dim_t)of->window / 2, (dnnl_dim_t)of->window / 2};
    dnnl_memory_desc_t weights =
        layout_for(self, (tensor_shape){of->out.channels, of->window, of->window, of->in.channels},
                   type, dnnl_format_tag_any);
    dnnl_memory_desc_t bias =
        layout_for(self, (tensor_shape){of->out.channels}, DTYPE_FP32, dnnl_x);
    dnnl_primitive_attr_t attributes = fusions_of(self, of);
    dnnl_primitive_desc_t description = NULL;
#if DNNL_VERSION_MAJOR >= 3
    TRY(self, dnnl_convolution_forward_primitive_desc_create(
                  &description, self->engine, dnnl_forward_inference, dnnl_convolution_direct, in,
                  weights, bias, out, strides, NULL, padding, padding, attributes));
#else
    dnnl_convolution_desc_t operation;
    TRY(self, dnnl_convolution_forward_desc_init(&operation, dnnl_forward_inference,
                                                 dnnl_convolution_direct, in, &weights, &bias, out,
                                                 strides, padding, padding));
    TRY(self, dnnl_primitive_desc_create(&description, &operation, attributes, self->engine, NULL));
#endif
    dnnl_primitive_attr_destroy(attributes);
    free_layout(bias);
    free_layout(weights);
    return description;
}

onednn_step onednn_product(onednn *self, gemm_shape shape, dnnl_format_tag_t b_order,
                           size_t *b_bytes)
{
    const dnnl_dim_t m = (dnnl_dim_t)shape.m;
    const dnnl_dim_t n = (dnnl_dim_t)shape.n;
    const dnnl_dim_t k = (dnnl_dim_t)shape.k;
    const dnnl_data_type_t type = onednn_type(shape.type);
    const dnnl_data_type_t sum_type = onednn_type(dtype_accumulator(shape.type));
    dnnl_memory_desc_t a = {0};
    dnnl_memory_desc_t b = {0};
    dnnl_memory_desc_t c = {0};
    TRY(self, make_layout(&a, 2, (dnnl_dims_t){m, k}, type, dnnl_ab));
    TRY(self, make_layout(&b, 2, (dnnl_dims_t){k, n}, type, b_order));
    TRY(self, make_layout(&c, 2, (dnnl_dims_t){m, n}, sum_type, dnnl_ab));
    dnnl_primitive_desc_t description = NULL;
#if DNNL_VERSION_MAJOR >= 3
    TRY(self, dnnl_matmul_primitive_desc_create(&description, self->engine, a, b, NULL, c, NULL));
#else
    dnnl_matmul_desc_t operation;
    TRY(self, dnnl_matmul_desc_init(&operation, &a, &b, NULL, &c));
    TRY(self, dnnl_primitive_desc_create(&description, &operation, NULL, self->engine, NULL));
#endif
    dnnl_memory_t tensor_a = keep_tensor(self, VIEW(a), DNNL_MEMORY_NONE);
    dnnl_memory_t tensor_b = chosen_weights(self, description, b_bytes);
    dnnl_memory_t tensor_c = keep_tensor(self, VIEW(c), DNNL_MEMORY_NONE);
    onednn_step step = make_step(self, description, tensor_a, tensor_c);
    step.arguments[step.argument_count++] = (dnnl_exec_arg_t){DNNL_ARG_WEIGHTS, tensor_b};
    free_layout(a);
    free_layout(b);
    free_layout(c);
    return step;
}

size_t onednn_channel_block(onednn *self, dtype type)
{
    static const struct {
        size_t channels;
        dnnl_format_tag_t order;
    } blocks[] = {{16, dnnl_nChw16c}, {8, dnnl_nChw8c}};
    const layer usual = {.in = {1, 28, 28, 128}, .out = {1, 28, 28, 128}, .window = 3, .stride = 1};
    dnnl_memory_desc_t any = layout_for(self, usual.in, type, dnnl_format_tag_any);
    dnnl_primitive_desc_t description =
        describe_convolution(self, &usual, type, VIEW(any), VIEW(any));
    size_t found = 0;
    for (size_t i = 0; !self->status && i < COUNT_OF(blocks); i++) {
        dnnl_memory_desc_t blocked = layout_for(self, usual.in, type, blocks[i].order);
        if (dnnl_memory_desc_equal(
                VIEW(blocked), dnnl_primitive_desc_query_md(description, dnnl_query_dst_md, 0))) {
            found = blocks[i].channels;
        }
        free_layout(blocked);
    }
    dnnl_primitive_desc_destroy(description);
    free_layout(any);
    return found;
}

onednn_step onednn_convolution(onednn *self, const layer *of, dtype type, dnnl_memory_t in,
                               dnnl_memory_t out, float *bias, dnnl_memory_t *weights,
                               size_t *weight_bytes)
{
    layout_view in_layout = layout_of(self, in);
    dnnl_primitive_desc_t description =
        describe_convolution(self, of, type, in_layout, layout_of(self, out));
    *weights = chosen_weights(self, description, weight_bytes);
    onednn_step step = make_step(self, description, in, out);
    step.arguments[step.argument_count++] = (dnnl_exec_arg_t){DNNL_ARG_WEIGHTS, *weights};
    step.arguments[step.argument_count++] =
        (dnnl_exec_arg_t){DNNL_ARG_BIAS, onednn_tensor(self, (tensor_shape){of->out.channels},
                                                       DTYPE_FP32, dnnl_x, bias)};
    return step;
}

onednn_step onednn_pooling(onednn *self, const layer *of, dnnl_memory_t in, dnnl_memory_t out)
{
    const bool whole = of->kind == LAYER_AVERAGE_POOL;
    const dnnl_alg_kind_t kind = whole ? dnnl_pooling_avg_exclude_padding : dnnl_pooling_max;
    const dnnl_dim_t side = (dnnl_dim_t)(whole ? of->in.height : of->window);
    const dnnl_dims_t window = {side, side};
    const dnnl_dims_t strides = {(dnnl_dim_t)of->stride, (dnnl_dim_t)of->stride};
    const dnnl_dims_t padding = {whole ? 0 : side / 2, whole ? 0 : side / 2};
    layout_view in_layout = layout_of(self, in);
    layout_view out_layout = layout_of(self, out);
    dnnl_primitive_desc_t description = NULL;
#if DNNL_VERSION_MAJOR >= 3
    TRY(self, dnnl_pooling_forward_primitive_desc_create(
                  &description, self->engine, dnnl_forward_inference, kind, in_layout, out_layout,
                  strides, window, (dnnl_dims_t){0}, padding, padding, NULL));
#else
    dnnl_pooling_desc_t operation;
    TRY(self, dnnl_pooling_forward_desc_init(&operation, dnnl_forward_inference, kind, in_layout,
                                             out_layout, strides, window, padding, padding));
    TRY(self, dnnl_primitive_desc_create(&description, &operation, NULL, self->engine, NULL));
#endif
    return make_step(self, description, in, out);
}

onednn_step onednn_reorder(onednn *self, dnnl_memory_t from, dnnl_memory_t to)
{
    layout_view from_layout = layout_of(self, from);
    layout_view to_layout = layout_of(self, to);
    dnnl_primitive_desc_t description = NULL;
    TRY(self, dnnl_reorder_primitive_desc_create(&description, from_layout, self->engine, to_layout,
                                                 self->engine, NULL));
    return make_step(self, description, from, to);
}

void onednn_run(onednn *self, const onednn_step *step)
{
    if (step->primitive) {
        TRY(self, dnnl_primitive_execute(step->primitive, self->stream, step->argument_count,
                                         step->arguments));
        TRY(self, dnnl_stream_wait(self->stream));
    }
}
