#include "util/json.h"

#include "util/alloc.h"
#include "util/file.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *json_figure(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_text(const char *text)
{
    if (!text) {
        return json_null();
    }
    char *valid = text_valid(text);
    json_t *value = json_string(valid);
    free(valid);
    return value;
}

json_t *json_figures(const double *values, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(array, json_figure(values[i]));
    }
    return array;
}

double member_figure(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    return member && json_is_number(member) ? json_number_value(member) : NAN;
}

int64_t member_integer(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    /* Some tools write a whole number back as 2.0. */
    const double real = json_real_value(member);
    return real != 0 && fabs(real) < 0x1p63 ? (int64_t)real : json_integer_value(member);
}

const char *member_string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

const char *member_text(const json_t *object, const char *key)
{
    const char *text = member_string(object, key);
    return text ? text : "";
}

bool member_is(const json_t *object, const char *key, const char *text)
{
    const char *member = member_string(object, key);
    return member && strcmp(member, text) == 0;
}

void json_append_under(json_t *lists, const char *key, json_t *item)
{
    if (!json_object_get(lists, key)) {
        json_object_set_new(lists, key, json_array());
    }
    json_array_append_new(json_object_get(lists, key), item);
}

static bool check_nesting(const char *text, size_t length, error *problem)
{
    int depth = 0;
    size_t line = 1;
    bool quoted = false;
    for (size_t i = 0; i < length; i++) {
        const char letter = text[i];
        line += letter == '\n';
        if (quoted) {
            quoted = letter != '"';
            i += letter == '\\';
            continue;
        }
        quoted = letter == '"';
        depth += (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
        if (depth > DEEPEST_NESTING) {
            return FAIL(problem, ERROR_INPUT, "line %zu: nested past %d levels", line,
                        DEEPEST_NESTING);
        }
    }
    return true;
}

bool json_parse(const char *text, size_t length, json_t **value, error *problem)
{
    if (!check_nesting(text, length, problem)) {
        return false;
    }
    json_error_t complaint;
    *value = json_loadb(text, length, 0, &complaint);
    return *value || FAIL(problem, ERROR_INPUT, "line %d: not valid JSON: %s", complaint.line,
                          complaint.text);
}

static char *dump(const json_t *value, size_t flags)
{
    /* Fifteen digits survive being read and written again, so a saved run renders the same. */
    char *text = json_dumps(value, flags | JSON_REAL_PRECISION(15) | JSON_ENSURE_ASCII);
    append_string(&text, "\n");
    return text;
}

char *json_line(const json_t *value)
{
    return dump(value, JSON_COMPACT);
}

char *json_document(const json_t *value)
{
    return dump(value, JSON_INDENT(1));
}

json_t *json_count(double value)
{
    return value > 0 && value < 0x1p63 ? json_integer(llround(value)) : json_null();
}

json_t *json_values(const json_t *object)
{
    json_t *list = json_array();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)object, key, value) {
        json_array_append(list, value);
    }
    return list;
}
