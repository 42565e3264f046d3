#include "workloads/decoder_axes.h"

#include "backends/backend_table.h"
#include "nets/decoder_shapes.h"
#include "nets/inputs.h"
#include "workloads/decoder_case.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_BATCH = 4096, LONGEST_SEQUENCE = 1 << 20, USUAL_SEQUENCE = 512 };

static const char *const phases[] = {"prefill", "decode", NULL};
static const char *const types[] = {"fp32", "bf16", "fp16", "int8", NULL};

const axis decoder_axes[] = {
    {.name = "model",
     .kind = AXIS_CHOICE,
     .choices = decoder_model_names,
     .fallback = "auto",
     .help = "auto suits the device, or is the model in `weights`"},
    {.name = "phase",
     .kind = AXIS_CHOICE,
     .choices = phases,
     .fallback = "prefill,decode",
     .help = "prefill takes `seq` tokens at once; decode takes one more"},
    {.name = "batch",
     .kind = AXIS_COUNT,
     .most = MOST_BATCH,
     .fallback = "auto",
     .help = "sequences; auto is 1, or the input's"},
    {.name = "seq",
     .kind = AXIS_COUNT,
     .most = LONGEST_SEQUENCE,
     .fallback = "auto",
     .help = "tokens in a prompt or a context; auto is 512, or the input's"},
    {.name = "dtype",
     .kind = AXIS_CHOICE,
     .choices = types,
     .fallback = "auto",
     .help = "the type of the weights; auto is bf16 on the CPU and fp16 on a GPU"},
    {.name = "weights",
     .kind = AXIS_FILE,
     .fallback = "auto",
     .help = "a Hugging Face folder; auto is seeded"},
    {.name = "input",
     .kind = AXIS_FILE,
     .fallback = "auto",
     .help = "token ids in .npy or safetensors; auto is seeded"},
    THREADS_AXIS,
    NUMA_AXIS,
    {0},
};

/* The largest model that loads in a moment. It depends only on the device, so that like devices and
 * all types get the same one. */
static const char *suitable_model(const case_site *site)
{
    const double room_bytes = site->gpu ? fmin(site->gpu->memory_bytes / 3, 0x1p35)
                                        : fmin(0x1p26 * (double)site->threads, 0x1p32);
    const char *chosen = decoder_model_names[0];
    for (const char *const *name = decoder_model_names; *name; name++) {
        decoder_shape shape;
        error ignored;
        if (decoder_shape_for(*name, NULL, &shape, &ignored) &&
            decoder_weight_bytes(&shape, DTYPE_BF16) <= room_bytes) {
            chosen = *name;
        }
    }
    return chosen;
}

static void set_default(properties *params, const char *key, scalar value)
{
    if (!property_has(params, key)) {
        property_set(params, key, value);
    }
}

/* The last token of a decoding step's input is the one that it decodes. */
static bool take_input_sizes(properties *params, const char *path, error *problem)
{
    const size_t decoded = property_is(params, "phase", "decode");
    dimensions input;
    if (!input_file_shape(path, &input, problem)) {
        return false;
    }
    if (input.count != 2 || input.sizes[0] < 1 || input.sizes[0] > MOST_BATCH ||
        input.sizes[1] <= decoded || input.sizes[1] > LONGEST_SEQUENCE) {
        char *has = dimensions_text(&input);
        error_set(problem, ERROR_INPUT,
                  "it has the shape %s, and must be 1 to %d sequences by %zu to %d tokens", has,
                  MOST_BATCH, 1 + decoded, LONGEST_SEQUENCE);
        free(has);
        return false;
    }
    set_default(params, "batch", scalar_count((double)input.sizes[0]));
    set_default(params, "seq", scalar_count((double)(input.sizes[1] - decoded)));
    return true;
}

/* Reads the user's files as a worker will, so that a fault in them is reported as bad input. */
static bool check_weights(const properties *params, const decoder_case *own, error *problem)
{
    const char *name = property_string(params, "model");
    decoder_shape named = own->shape;
    decoder model = decoder_of(&own->shape);
    decoder_weights weights = {0};
    const bool ok =
        (!name || decoder_shape_for(name, NULL, &named, problem)) &&
        (decoder_shapes_agree(&named, &own->shape) ||
         FAIL(problem, ERROR_INPUT, "config.json does not describe %s; leave out `model`", name)) &&
        decoder_weights_open(&model, property_string(params, "weights"), own->type, 0, &weights,
                             problem);
    decoder_weights_close(&weights);
    decoder_free(&model);
    return ok || FAIL_WITHIN(problem, "the weights");
}

static bool check_input(const char *path, const decoder_case *own, error *problem)
{
    uint32_t *tokens = NULL;
    const bool ok =
        make_tokens(own->batch, own->positions, own->shape.vocabulary, path, 0, &tokens, problem);
    free(tokens);
    return ok || FAIL_WITHIN(problem, "the input");
}

static bool check_gpu(const gpu_info *gpu, dtype type, error *problem)
{
    const back_end *own = back_end_of(gpu);
    return (own->decoders ||
            FAIL(problem, ERROR_UNSUPPORTED, "decoders run on the CPU and under %s, not under %s",
                 MAIN_BACK_END->title, own->title)) &&
           gpu_computes_in(gpu, decoder_activation_type(type), problem) &&
           gpu_has_part(gpu, "GEMM", problem);
}

/* A model with a short context gets a default that it can take. */
static bool choose_seq(properties *params, const case_site *site, decoder_case *own, error *problem)
{
    if (!decoder_case_of(params, site, own, problem)) {
        return false;
    }
    const size_t longest = own->shape.most_positions - own->decodes;
    set_default(params, "seq", scalar_count(fmax(1, fmin(USUAL_SEQUENCE, (double)longest))));
    return decoder_case_of(params, site, own, problem) &&
           (own->seq <= longest ||
            FAIL(problem, ERROR_INPUT, "the model has %zu positions, so seq can be at most %zu",
                 own->shape.most_positions, longest));
}

bool complete_decoder(properties *params, const case_site *site, error *problem)
{
    if (!property_has(params, "weights")) {
        set_default(params, "model", scalar_text(suitable_model(site)));
    }
    if (property_has(params, "input") &&
        !take_input_sizes(params, property_text(params, "input"), problem)) {
        return FAIL_WITHIN(problem, "the input");
    }
    set_default(params, "batch", scalar_count(1));
    set_default(params, "dtype", scalar_text(dtype_names[site->gpu ? DTYPE_FP16 : DTYPE_BF16]));
    decoder_case own;
    return choose_seq(params, site, &own, problem) &&
           (!property_has(params, "weights") || check_weights(params, &own, problem)) &&
           (!property_has(params, "input") ||
            decoder_cost(params, site).memory_bytes > site->free_bytes ||
            check_input(property_text(params, "input"), &own, problem)) &&
           (!site->gpu || check_gpu(site->gpu, own.type, problem));
}

static void add_changed(params_list *list, properties *params, const char *key, scalar value)
{
    property_set(params, key, value);
    *LIST_ADD(list) = properties_copy(params);
}

/* Halves the batch, and then the context. */
static void add_shorter(params_list *list, const properties *params)
{
    properties each = properties_copy(params);
    property_remove(&each, "input");
    for (int64_t batch = property_integer(params, "batch") / 2; batch >= 1; batch /= 2) {
        add_changed(list, &each, "batch", scalar_integer(batch));
    }
    for (int64_t seq = property_integer(params, "seq") / 2; seq >= USUAL_SEQUENCE; seq /= 2) {
        add_changed(list, &each, "seq", scalar_integer(seq));
    }
    properties_free(&each);
}

static void add_narrower(params_list *list, const properties *params)
{
    static const dtype narrower[] = {DTYPE_BF16, DTYPE_INT8};
    properties each = properties_copy(params);
    add_shorter(list, &each);
    for (size_t i = 0; i < COUNT_OF(narrower); i++) {
        if (dtype_bytes(narrower[i]) < dtype_bytes(param_dtype(params))) {
            add_changed(list, &each, "dtype", scalar_text(dtype_names[narrower[i]]));
            add_shorter(list, &each);
        }
    }
    properties_free(&each);
}

params_list smaller_decoders(const properties *params)
{
    params_list list = {0};
    add_narrower(&list, params);
    properties each = properties_copy(params);
    property_remove(&each, "weights");
    property_remove(&each, "input");
    size_t count = 0;
    while (decoder_model_names[count] &&
           !property_is(params, "model", decoder_model_names[count])) {
        count++;
    }
    while (count-- > 0) {
        decoder_shape shape = {0};
        error ignored;
        decoder_shape_for(decoder_model_names[count], NULL, &shape, &ignored);
        if (property_number(&each, "seq") >= (double)shape.most_positions) {
            property_set(&each, "seq", scalar_count((double)shape.most_positions / 2));
        }
        add_changed(&list, &each, "model", scalar_text(decoder_model_names[count]));
        add_narrower(&list, &each);
    }
    properties_free(&each);
    return list;
}
