/* The inference workloads: an MLP block, ResNet-50 and BERT-base. */
#include "workloads/inference.h"

#include <stdlib.h>

enum { MOST_BATCH = 4096, USUAL_SEQUENCE = 128 };

static const char *const types[] = {"fp32", "bf16", "fp16", NULL};

#define BATCH_AXIS                                                                                 \
    {                                                                                              \
        .name = "batch", .kind = AXIS_COUNT, .most = MOST_BATCH, .fallback = "auto",               \
        .help = "auto is 1, or the input's"                                                        \
    }

/* clang-format off */
#define SHARED_AXES \
    {.name = "dtype", .kind = AXIS_CHOICE, .choices = types, .fallback = "fp32", \
     .help = "the type of weights and activations"}, \
    {.name = "weights", .kind = AXIS_FILE, .fallback = "auto", \
     .help = "safetensors, or a folder with model.safetensors; auto is seeded"}, \
    {.name = "input", .kind = AXIS_FILE, .fallback = "auto", \
     .help = ".npy or safetensors; auto is seeded"}, \
    THREADS_AXIS, \
    {0}
/* clang-format on */

/* Sets a size that was left to "auto". An input of another size is refused when it is read. */
static void choose_size(properties *params, const char *key, const dimensions *input,
                        size_t dimension, size_t most, size_t usual)
{
    const size_t given = input && dimension < input->count ? input->sizes[dimension] : 0;
    if (!property_has(params, key)) {
        property_set(params, key,
                     scalar_count((double)(given >= 1 && given <= most ? given : usual)));
    }
}

static size_t batch_of(const properties *params)
{
    return (size_t)property_integer(params, "batch");
}

static void complete_resnet50(properties *params, const dimensions *input)
{
    choose_size(params, "batch", input, 0, MOST_BATCH, 1);
}

static network build_resnet50(const properties *params)
{
    return resnet50_network(batch_of(params));
}

static double count_images(const properties *params)
{
    return (double)batch_of(params);
}

static void complete_bert(properties *params, const dimensions *input)
{
    choose_size(params, "batch", input, 0, MOST_BATCH, 1);
    choose_size(params, "seq", input, 1, MOST_POSITIONS, USUAL_SEQUENCE);
}

static network build_bert(const properties *params)
{
    return bert_network(batch_of(params), (size_t)property_integer(params, "seq"));
}

static double count_tokens(const properties *params)
{
    return (double)batch_of(params) * property_number(params, "seq");
}

static network build_mlp(const properties *params)
{
    char *rest = NULL;
    const size_t batch = strtoul(property_text(params, "size"), &rest, 10);
    const size_t inputs = strtoul(rest + 1, &rest, 10);
    const size_t hidden = strtoul(rest + 1, &rest, 10);
    return mlp_network(batch, inputs, hidden, strtoul(rest + 1, NULL, 10));
}

static const axis resnet50_axes[] = {BATCH_AXIS, SHARED_AXES};

static const axis bert_axes[] = {
    BATCH_AXIS,
    {.name = "seq",
     .kind = AXIS_COUNT,
     .most = MOST_POSITIONS,
     .fallback = "auto",
     .help = "tokens in a sequence; auto is 128, or the input's"},
    SHARED_AXES,
};

static const axis mlp_axes[] = {
    {.name = "size",
     .kind = AXIS_BLOCK,
     .fallback = "32x256x512x256,64x512x1024x512,128x768x2048x1024",
     .help = "batch, inputs, hidden and outputs"},
    SHARED_AXES,
};

const workload resnet50_workload = {
    .name = "resnet50",
    .summary = "inference with ResNet-50 v1.5 on images of 224 x 224",
    .unit = "images/s",
    .axes = resnet50_axes,
    .ceiling = inference_ceiling,
    .inference = &(const inference){complete_resnet50, build_resnet50, count_images},
    .times_each_call = true,
    .optional_if_large = true,
    .sharing = SHARING_POOL,
    .shared_axis = "batch",
    .forms = {&inference_form, &inference_form},
};

const workload bert_workload = {
    .name = "bert",
    .summary = "inference with BERT-base: embeddings, 12 layers and the pooler",
    .unit = "tokens/s",
    .axes = bert_axes,
    .ceiling = inference_ceiling,
    .inference = &(const inference){complete_bert, build_bert, count_tokens},
    .times_each_call = true,
    .optional_if_large = true,
    .sharing = SHARING_POOL,
    .shared_axis = "batch",
    .forms = {&inference_form, &inference_form},
};

const workload mlp_workload = {
    .name = "mlp",
    .summary = "inference with three dense layers, two GELUs and a residual",
    .unit = "GFLOP/s",
    .axes = mlp_axes,
    .ceiling = inference_ceiling,
    .inference = &(const inference){.build = build_mlp},
    .optional_if_large = true,
    .sharing = SHARING_POOL,
    .shared_axis = "size",
    .forms = {&inference_form, &inference_form},
};
