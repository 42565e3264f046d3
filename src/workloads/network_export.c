#include "workloads/inference.h"

#include "util/alloc.h"

#include <stdlib.h>

static exported_layer describe_layer(const layer *of)
{
    static const char *const kinds[] = {"convolution", "dense", "max_pool",  "average_pool",
                                        "embedding",   "norm",  "attention", "rows"};
    static const char *const activations[] = {NULL, "relu", "gelu", "gelu_tanh", "tanh"};
    return (exported_layer){.name = copy_string(of->name),
                            .kind = copy_string(kinds[of->kind]),
                            .from = of->from,
                            .to = of->to,
                            .channels = of->out.channels,
                            .window = of->window,
                            .stride = of->stride,
                            .sequence = of->sequence,
                            .activation = copy_string(activations[of->activation]),
                            .output = copy_string(of->output_name),
                            .head_channels = HEAD_CHANNELS,
                            .vocabulary = VOCABULARY,
                            .epsilon = (double)NORM_EPSILON,
                            .accumulates = of->accumulates};
}

static dimensions weight_shape(const layer *of)
{
    if (of->kind == LAYER_CONVOLUTION) {
        return (dimensions){4, {weight_rows(of), of->window, of->window, of->in.channels}};
    }
    return of->kind == LAYER_NORM ? (dimensions){1, {weight_columns(of)}}
                                  : (dimensions){2, {weight_rows(of), weight_columns(of)}};
}

static void add_tensor(tensor_export *into, const layer *of, const char *part, dimensions shape,
                       const float *values, size_t count)
{
    char *name = format_string("%s.%s", of->name, part);
    tensor_export_begin(into, name, shape);
    tensor_export_put(into, DTYPE_FP32, values, count);
    free(name);
}

static bool add_weights(const weight_source *weights, const layer *of, tensor_export *into,
                        error *problem)
{
    const size_t count = weight_rows(of) * weight_columns(of);
    float *values = allocate(count, sizeof *values);
    bool ok = weights_read(weights, of, 0, weight_rows(of), values, problem);
    add_tensor(into, of, "weight", weight_shape(of), values, count);
    if (ok && of->stored != STORED_UNBIASED) {
        ok = weights_read_bias(weights, of, values, problem);
        add_tensor(into, of, "bias", (dimensions){1, {bias_count(of)}}, values, bias_count(of));
    }
    free(values);
    return ok;
}

bool export_network(const network *model, const weight_source *weights, float *const *slots,
                    tensor_export *into, error *problem)
{
    const tensor_shape in = model->layers[0].in;
    tensor_export_begin(into, "input",
                        model->layers[0].kind == LAYER_CONVOLUTION
                            ? (dimensions){4, {in.images, in.height, in.width, in.channels}}
                            : (dimensions){2, {shape_rows(in), in.channels}});
    tensor_export_put(into, DTYPE_FP32, slots[INPUT_SLOT], shape_elements(in));
    const layer *end = model->layers + model->count;
    size_t answer_count = 0;
    for (const layer *each = model->layers; each < end; each++) {
        *LIST_ADD(&into->index.layers) = describe_layer(each);
        answer_count += each->output_name ? shape_elements(each->out) : 0;
        if (weight_rows(each) > 0 && !add_weights(weights, each, into, problem)) {
            return false;
        }
    }
    tensor_export_begin(into, ANSWER_TENSOR, (dimensions){1, {answer_count}});
    for (const layer *each = model->layers; each < end; each++) {
        tensor_export_put(into, DTYPE_FP32, slots[each->to],
                          each->output_name ? shape_elements(each->out) : 0);
    }
    return true;
}
