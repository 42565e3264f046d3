#include "workloads/codec_axes.h"

#include "model/params.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/names.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

const char *const codec_method_names[] = {"none",      "bf16",     "topk", "randomk",
                                          "threshold", "quantize", "sign", "ternary",
                                          "powersgd",  "adaptive", NULL};
const char *const codec_rounding_names[] = {"nearest", "stochastic", NULL};

enum { ADAPTIVE = TRUEPEAK_POWERSGD + 1 };

static void drop_unused(json_t *params)
{
    static const struct {
        const char *axis;
        unsigned methods;
    } uses[] = {
        {"ratio", 1 << TRUEPEAK_TOPK | 1 << TRUEPEAK_RANDOMK},
        {"bits", 1 << TRUEPEAK_QUANTIZE},
        {"threshold", 1 << TRUEPEAK_THRESHOLD},
        {"rank", 1 << TRUEPEAK_POWERSGD},
        {"rounding", 1 << TRUEPEAK_QUANTIZE | 1 << TRUEPEAK_TERNARY},
        {"feedback", ~(1U << TRUEPEAK_NONE | 1U << ADAPTIVE)},
        {"link", 1 << ADAPTIVE},
        {"latency", 1 << ADAPTIVE},
        {"workers", 1 << ADAPTIVE},
        {"max_error", 1 << ADAPTIVE},
    };
    const unsigned method = 1U << param_choice(params, "method", codec_method_names);
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        if (!(uses[i].methods & method)) {
            json_object_del(params, uses[i].axis);
        }
    }
}

static double count_values(const char *shape)
{
    double count = 1;
    for (char *rest = NULL; *shape; shape = rest + (*rest == 'x')) {
        count *= (double)strtoull(shape, &rest, 10);
    }
    return count;
}

static bool take_shape_from_file(json_t *params, error *problem)
{
    dimensions shape;
    if (!gradient_file_shape(member_text(params, "input"), &shape, problem)) {
        return false;
    }
    if (json_object_get(params, "shape")) {
        return count_values(member_text(params, "shape")) <= (double)dimensions_product(&shape) ||
               FAIL(problem, ERROR_INPUT, "the file has only %zu values; leave out the shape",
                    dimensions_product(&shape));
    }
    char *text = NULL;
    for (size_t i = 0; i < shape.count; i++) {
        append_string(&text, "%s%zu", i ? "x" : "", shape.sizes[i]);
    }
    json_object_set_new(params, "shape", json_string(text));
    free(text);
    return true;
}

bool complete_codec(json_t *params, const char *usual_shape, error *problem)
{
    drop_unused(params);
    if (name_index(gradient_kinds, member_text(params, "input")) < 0 &&
        !take_shape_from_file(params, problem)) {
        return false;
    }
    if (!json_object_get(params, "shape")) {
        json_object_set_new(params, "shape", json_string(usual_shape));
    }
    const truepeak_settings settings = codec_settings(params, ISA_UNCAPPED, 0);
    const char *fault = truepeak_settings_fault(&settings, codec_count(params));
    return !fault || FAIL(problem, ERROR_INPUT, "%s", fault);
}

bool is_adaptive(const json_t *params)
{
    return member_is(params, "method", "adaptive");
}

size_t codec_count(const json_t *params)
{
    return (size_t)fmin(0x1p53, count_values(member_text(params, "shape")));
}

static double figure_or(const json_t *params, const char *key, double usual)
{
    return json_object_get(params, key) ? member_figure(params, key) : usual;
}

truepeak_settings codec_settings(const json_t *params, isa cap, uint64_t seed)
{
    const int method = param_choice(params, "method", codec_method_names);
    truepeak_settings settings = truepeak_default_settings((truepeak_method)(method % ADAPTIVE));
    const size_t rows = strtoull(member_text(params, "shape"), NULL, 10);
    const size_t count = codec_count(params);
    settings.form = member_is(params, "impl", "reference") ? TRUEPEAK_REFERENCE : TRUEPEAK_FAST;
    settings.vectors = cap < ISA_AVX2    ? TRUEPEAK_BASE_VECTORS
                       : cap == ISA_AVX2 ? TRUEPEAK_AVX2_VECTORS
                                         : TRUEPEAK_ANY_VECTORS;
    settings.threads = (uint32_t)figure_or(params, "threads", 1);
    settings.ratio = figure_or(params, "ratio", settings.ratio);
    const double threshold = figure_or(params, "threshold", settings.threshold);
    settings.threshold = threshold <= FLT_MAX ? (float)threshold : INFINITY;
    settings.bits = (uint32_t)figure_or(params, "bits", settings.bits);
    settings.rank = (uint32_t)figure_or(params, "rank", settings.rank);
    settings.columns = rows > 1 && rows < count ? (uint32_t)(count / rows) : 0;
    settings.stochastic = member_is(params, "rounding", "stochastic");
    settings.feedback = json_object_get(params, "feedback") ? member_is(params, "feedback", "on")
                                                            : settings.method > TRUEPEAK_BF16;
    settings.workers = (uint32_t)figure_or(params, "workers", figure_or(params, "ranks", 1));
    settings.seed = seed;
    return settings;
}

json_t *level_params(const truepeak_settings *settings)
{
    json_t *params = json_pack("{ss sf si sf si}", "method", codec_method_names[settings->method],
                               "ratio", settings->ratio, "bits", (int)settings->bits, "threshold",
                               settings->threshold, "rank", (int)settings->rank);
    drop_unused(params);
    return params;
}

json_t *level_name(const truepeak_settings *settings)
{
    json_t *params = level_params(settings);
    char *text = level_label(params);
    json_t *name = json_string(text);
    free(text);
    json_decref(params);
    return name;
}

/* In tensors: the input, the output, two residuals and their check, and what a payload can take. */
case_cost codec_cost(const json_t *params, size_t workers)
{
    const truepeak_settings settings = codec_settings(params, ISA_UNCAPPED, 0);
    const double bytes = (double)codec_count(params) * sizeof(float);
    const double payloads[] = {[TRUEPEAK_NONE] = 1,
                               [TRUEPEAK_BF16] = 0.5,
                               [TRUEPEAK_TOPK] = 1.5 * settings.ratio,
                               [TRUEPEAK_RANDOMK] = settings.ratio,
                               [TRUEPEAK_THRESHOLD] = 1.5,
                               [TRUEPEAK_QUANTIZE] = 0.26,
                               [TRUEPEAK_SIGN] = 0.04,
                               [TRUEPEAK_TERNARY] = 0.07,
                               [TRUEPEAK_POWERSGD] = 0.1};
    const double residuals = settings.feedback || is_adaptive(params) ? 3 : 0;
    return (case_cost){.work = bytes,
                       .memory_bytes = bytes * (2 + residuals +
                                                (double)(2 + workers) * payloads[settings.method])};
}

void describe_payload(size_t count, double payload_bytes, json_t *metrics)
{
    const double input_bytes = (double)count * sizeof(float);
    json_object_update_new(metrics,
                           json_pack("{so so sf sI sf}", "input_bytes", json_count(input_bytes),
                                     "payload_bytes", json_count(payload_bytes),
                                     "compression_ratio", input_bytes / payload_bytes,
                                     "saved_bytes", (json_int_t)(input_bytes - payload_bytes),
                                     "memory_saved", 1 - payload_bytes / input_bytes));
}

bool codec_ok(truepeak_status status, error *problem)
{
    const error_kind kind = status == TRUEPEAK_NO_MEMORY || status == TRUEPEAK_NOT_FINITE
                                ? ERROR_UNSUPPORTED
                                : ERROR_WRONG;
    return status == TRUEPEAK_OK || FAIL(problem, kind, "%s", truepeak_status_text(status));
}
