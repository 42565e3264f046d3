#include "model/params.h"

#include "util/names.h"
#include "util/schema.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

static void print_value(FILE *stream, const property *param)
{
    static const char *const units[] = {"", "KiB", "MiB", "GiB", "TiB"};
    if (param->value.kind == SCALAR_INTEGER) {
        long long number = param->value.integer;
        size_t scale = 0;
        const bool is_bytes = text_is(param->name, "size") || text_is(param->name, "block");
        while (is_bytes && number && number % 1024 == 0 && scale + 1 < COUNT_OF(units)) {
            number /= 1024;
            scale++;
        }
        fprintf(stream, "%lld%s", number, units[scale]);
    } else if (param->value.kind == SCALAR_TEXT) {
        fputs(param->value.text, stream);
    } else {
        char *written = scalar_write(param->value);
        fputs(written, stream);
        free(written);
    }
}

static void print_params(FILE *stream, const properties *params)
{
    FOR_EACH (each, params) {
        fprintf(stream, "%s%s=", each == params->items ? "" : " ", each->name);
        print_value(stream, each);
    }
}

char *params_label(const properties *params)
{
    text_stream label;
    print_params(text_stream_open(&label), params);
    return text_stream_close(&label);
}

char *case_label(const char *device, const char *workload, const properties *params)
{
    text_stream label;
    FILE *stream = text_stream_open(&label);
    if (*or_empty(device) && !text_is(device, "cpu") && !property_is(params, "adapter", device)) {
        fprintf(stream, "%s ", device);
    }
    fprintf(stream, "%s%s", or_empty(workload), params->count > 0 ? " " : "");
    print_params(stream, params);
    return text_stream_close(&label);
}

/* The length of N in "NxNxN", or 0 for any other text. */
static size_t cube_side_length(const char *shape)
{
    const size_t length = shape ? strcspn(shape, "x") : 0;
    const bool cube = length > 0 && strlen(shape) == 3 * length + 2 &&
                      strncmp(shape, shape + length + 1, 2 * length + 1) == 0;
    return cube ? length : 0;
}

static bool is_usual(const properties *params, const char *key)
{
    static const char *const usual[][2] = {{"engine", "copy"},  {"placement", "out-of-place"},
                                           {"blocking", "0"},   {"timing", "total"},
                                           {"input", "normal"}, {"impl", "fast"},
                                           {"feedback", "off"}, {"rounding", "nearest"}};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (strcmp(key, usual[i][0]) == 0) {
            return property_is(params, key, usual[i][1]);
        }
    }
    return false;
}

char *params_brief(const properties *params)
{
    static const char *const always_named[] = {"from",    "to",       "wait",     "blocking",
                                               "timing",  "operands", "feedback", "link",
                                               "latency", "via",      NULL};
    text_stream brief;
    FILE *stream = text_stream_open(&brief);
    FOR_EACH (each, params) {
        if (text_is(each->name, "threads") || text_is(each->name, "adapter") ||
            each->value.kind == SCALAR_NULL || is_usual(params, each->name)) {
            continue;
        }
        const char *text = scalar_string(each->value);
        const bool named =
            text ? name_index(always_named, each->name) >= 0
                 : !text_is(each->name, "size") ||
                       (each->value.kind == SCALAR_INTEGER && each->value.integer % 1024 != 0);
        const size_t side_length = cube_side_length(text);
        fprintf(stream, "%s%s%s", ftell(stream) > 0 ? " " : "", named ? each->name : "",
                named ? "=" : "");
        if (side_length) {
            fprintf(stream, "%.*s^3", (int)side_length, text);
        } else {
            print_value(stream, each);
        }
    }
    return text_stream_close(&brief);
}

char *level_label(const properties *params)
{
    static const char *const levels[] = {"ratio", "bits", "threshold", "rank"};
    text_stream label;
    FILE *stream = text_stream_open(&label);
    fputs(property_text(params, "method"), stream);
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        if (property_has(params, levels[i])) {
            fprintf(stream, " %s=%.4g", levels[i], property_number(params, levels[i]));
        }
    }
    return text_stream_close(&label);
}

properties params_of_matchup(const properties *params)
{
    properties shared = properties_copy(params);
    property_remove(&shared, "contender");
    property_remove(&shared, "mode");
    return shared;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const property *)left)->name, ((const property *)right)->name);
}

char *params_identity(const properties *params)
{
    properties sorted = properties_copy(params);
    text_stream identity;
    FILE *stream = text_stream_open(&identity);
    if (sorted.count > 0) {
        qsort(sorted.items, sorted.count, sizeof *sorted.items, by_name);
    }
    FOR_EACH (each, &sorted) {
        if (!is_usual(params, each->name)) {
            char *value = scalar_write(each->value);
            fprintf(stream, "%s=%s,", each->name, value);
            free(value);
        }
    }
    properties_free(&sorted);
    return text_stream_close(&identity);
}
