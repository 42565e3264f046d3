/* What the workloads of the codec library share: their axes, and the settings that those mean. */
#pragma once

#include "truepeak/compress.h"
#include "workloads/gradients.h"
#include "workloads/workload.h"

/* In the order of truepeak_method, and then "adaptive". */
extern const char *const codec_method_names[];
extern const char *const codec_rounding_names[];

#define DEFAULT_MAX_ERROR "0.05"

/* clang-format off */
#define CODEC_AXES(usual_shape)                                                                    \
    {.name = "method", .kind = AXIS_CHOICE, .choices = codec_method_names, .fallback = "topk",     \
     .help = "adaptive picks the codec and level that make the exchange shortest"},                \
    {.name = "ratio", .kind = AXIS_REAL, .most = 1, .fallback = "0.01",                            \
     .help = "topk, randomk: the share of values kept"},                                           \
    {.name = "bits", .kind = AXIS_COUNT, .most = 8, .fallback = "8", .help = "quantize"},          \
    {.name = "threshold", .kind = AXIS_REAL, .fallback = "0.01",                                   \
     .help = "threshold: the least magnitude kept; seeded input has a deviation of 1"},            \
    {.name = "rank", .kind = AXIS_COUNT, .most = TRUEPEAK_MOST_RANK, .fallback = "4",              \
     .help = "powersgd; the first side of the shape gives the rows"},                              \
    {.name = "rounding", .kind = AXIS_CHOICE, .choices = codec_rounding_names,                     \
     .fallback = "nearest", .help = "quantize, ternary"},                                          \
    {.name = "shape", .kind = AXIS_TENSOR, .fallback = "auto",                                     \
     .help = "auto is " usual_shape ", or the file's; a file may have more values"},               \
    {.name = "input", .kind = AXIS_FILE, .choices = gradient_kinds, .fallback = "normal",          \
     .help = "or gradients in a .npy or safetensors file", .check_file = gradient_file_check}
/* clang-format on */

#define MAX_ERROR_AXIS                                                                             \
    {                                                                                              \
        .name = "max_error", .kind = AXIS_REAL, .fallback = DEFAULT_MAX_ERROR,                     \
        .help = "adaptive: the most error that may accumulate over 1,000 steps"                    \
    }

/* Drops the axes that the method does not use, and settles the shape. */
bool complete_codec(json_t *params, const char *usual_shape, error *problem);

bool is_adaptive(const json_t *params);
size_t codec_count(const json_t *params);

/* For "adaptive", those that its options have in common. Where the parameters do not say, there is
 * feedback unless the method is dense, as in training. */
truepeak_settings codec_settings(const json_t *params, isa cap, uint64_t seed);

/* The method and its level, as parameters; and those as "topk ratio=0.01". */
json_t *level_params(const truepeak_settings *settings);
json_t *level_name(const truepeak_settings *settings);

/* Memory, with room for the payloads of that many workers. */
case_cost codec_cost(const json_t *params, size_t workers);

/* Adds what follows from a payload's size. */
void describe_payload(size_t count, double payload_bytes, json_t *metrics);

/* Whether it is TRUEPEAK_OK. */
bool codec_ok(truepeak_status status, error *problem);
