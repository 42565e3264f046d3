#include "model/params.h"

#include "util/alloc.h"
#include "util/json.h"
#include "util/names.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static void append_value(char **text, const char *key, const json_t *value)
{
    static const char *const units[] = {"", "KiB", "MiB", "GiB", "TiB"};
    if (json_is_integer(value)) {
        long long number = json_integer_value(value);
        size_t scale = 0;
        while (strcmp(key, "size") == 0 && number && number % 1024 == 0 &&
               scale + 1 < COUNT_OF(units)) {
            number /= 1024;
            scale++;
        }
        append_string(text, "%lld%s", number, units[scale]);
    } else if (json_is_string(value)) {
        append_string(text, "%s", json_string_value(value));
    } else {
        char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
        append_string(text, "%s", dumped ? dumped : "");
        free(dumped);
    }
}

char *params_label(const json_t *params)
{
    char *text = allocate(1, 1);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)params, key, value) {
        append_string(&text, "%s%s=", *text ? " " : "", key);
        append_value(&text, key, value);
    }
    return text;
}

char *case_label(const char *device, const char *workload, const json_t *params)
{
    const bool named = *device && strcmp(device, "cpu") != 0;
    char *axes = params_label(params);
    char *text = format_string("%s%s%s %s", named ? device : "", named ? " " : "", workload, axes);
    free(axes);
    return text;
}

/* The length of N in "NxNxN", or 0 for any other text. */
static size_t cube_side_length(const char *shape)
{
    const size_t length = shape ? strcspn(shape, "x") : 0;
    const bool cube = length > 0 && strlen(shape) == 3 * length + 2 &&
                      strncmp(shape, shape + length + 1, 2 * length + 1) == 0;
    return cube ? length : 0;
}

static bool is_usual(const json_t *params, const char *key)
{
    static const char *const usual[][2] = {{"engine", "copy"},  {"placement", "out-of-place"},
                                           {"blocking", "0"},   {"timing", "total"},
                                           {"input", "normal"}, {"impl", "fast"},
                                           {"feedback", "off"}, {"rounding", "nearest"}};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (strcmp(key, usual[i][0]) == 0) {
            return member_is(params, key, usual[i][1]);
        }
    }
    return false;
}

char *params_brief(const json_t *params)
{
    static const char *const always_named[] = {"from",     "to",       "wait", "blocking", "timing",
                                               "operands", "feedback", "link", "latency",  NULL};
    char *text = allocate(1, 1);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)params, key, value) {
        if (strcmp(key, "threads") == 0 || json_is_null(value) || is_usual(params, key)) {
            continue;
        }
        const bool named = json_is_string(value)
                               ? name_index(always_named, key) >= 0
                               : strcmp(key, "size") != 0 || json_integer_value(value) % 1024 != 0;
        const size_t side_length = cube_side_length(json_string_value(value));
        append_string(&text, "%s%s%s", *text ? " " : "", named ? key : "", named ? "=" : "");
        if (side_length) {
            append_string(&text, "%.*s^3", (int)side_length, json_string_value(value));
        } else {
            append_value(&text, key, value);
        }
    }
    return text;
}

char *level_label(const json_t *params)
{
    static const char *const levels[] = {"ratio", "bits", "threshold", "rank"};
    char *text = format_string("%s", member_text(params, "method"));
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        if (json_object_get(params, levels[i])) {
            append_string(&text, " %s=%.4g", levels[i], member_figure(params, levels[i]));
        }
    }
    return text;
}

json_t *params_of_heat(const json_t *params)
{
    json_t *shared = json_copy((json_t *)params);
    json_object_del(shared, "contender");
    json_object_del(shared, "mode");
    return shared;
}

char *params_identity(const json_t *params)
{
    json_t *telling = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)params, key, value) {
        if (!is_usual(params, key)) {
            json_object_set(telling, key, value);
        }
    }
    char *dumped = json_dumps(telling, JSON_SORT_KEYS | JSON_COMPACT);
    json_decref(telling);
    return dumped ? dumped : allocate(1, 1);
}
