#include "plan/axes.h"

#include "util/alloc.h"
#include "util/names.h"
#include "util/tensor_file.h"
#include "util/text.h"
#include "util/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MOST_AXES = 15 };

bool find_axis(const workload *of, const char *name, const axis **found, error *problem)
{
    const char *names[MOST_AXES + 1] = {0};
    for (size_t i = 0; i < MOST_AXES && of->axes[i].name; i++) {
        names[i] = of->axes[i].name;
    }
    int index = 0;
    if (!find_name("axis", names, name, &index, problem)) {
        return FAIL_WITHIN(problem, "%s", of->name);
    }
    *found = &of->axes[index];
    return true;
}

static bool read_threads(const char *text, const cpu_machine *machine, int64_t *threads,
                         error *problem)
{
    static const char *const words[] = {"all", "auto", "performance", NULL};
    if (name_index(words, text) >= 0) {
        *threads = (int64_t)(strcasecmp(text, "performance") == 0 ? machine->performance_threads
                                                                  : machine->default_threads);
        return true;
    }
    return parse_count(text, 1, LARGEST_COUNT, threads, problem) &&
           ((size_t)*threads <= machine->slot_count ||
            FAIL(problem, ERROR_INPUT, "%.60s is too many: this process may use %zu CPUs", text,
                 machine->slot_count));
}

/* On a machine of one node, "each" is the whole machine. */
static bool read_numa(const char *text, const cpu_machine *machine, json_t *values, error *problem)
{
    size_t count = 0;
    if (strcasecmp(text, "each") == 0) {
        for (size_t first = 0; first < machine->slot_count; first += count) {
            const int numa = machine->node_slots[first].numa;
            cpu_node_slots(machine, numa, &count);
            json_array_append_new(values,
                                  count == machine->slot_count ? json_null() : json_integer(numa));
        }
        return true;
    }
    int64_t numa = 0;
    if (!parse_count(text, 0, INT32_MAX, &numa, problem)) {
        return false;
    }
    cpu_node_slots(machine, (int)numa, &count);
    return (count > 0 ||
            FAIL(problem, ERROR_INPUT,
                 "this process may use no CPU of NUMA node %" PRId64 "; try numa=each", numa)) &&
           json_array_append_new(values, json_integer(numa)) == 0;
}

static bool read_number(const axis *which, const char *text, const cpu_machine *machine,
                        int64_t *number, error *problem)
{
    switch (which->kind) {
    case AXIS_BYTES:
        return parse_bytes(text, number, problem);
    case AXIS_THREADS:
        return read_threads(text, machine, number, problem);
    case AXIS_TENSOR:
        return parse_count(text, 1, UINT32_MAX, number, problem);
    default:
        return parse_count(text, 1, which->kind == AXIS_COUNT ? which->most : INT32_MAX, number,
                           problem);
    }
}

static json_t *shape_value(int64_t m, int64_t n, int64_t k)
{
    return json_sprintf("%" PRId64 "x%" PRId64 "x%" PRId64, m, n, k);
}

static bool read_range(const axis *which, char *text, const cpu_machine *machine, json_t *values,
                       error *problem)
{
    char *dots = strstr(text, "..");
    const char *last = dots ? text_trim(dots + 2) : text;
    if (dots) {
        *dots = '\0';
    }
    int64_t from = 0;
    int64_t to = 0;
    if (!read_number(which, text_trim(text), machine, &from, problem) ||
        !read_number(which, last, machine, &to, problem)) {
        return false;
    }
    if (from > to) {
        return FAIL(problem, ERROR_INPUT, "a range goes upward; try %.60s..%.60s", last, text);
    }
    for (int64_t number = from; number < 2 * to; number *= 2) {
        const int64_t value = number < to ? number : to;
        json_array_append_new(values, which->kind == AXIS_SHAPE ? shape_value(value, value, value)
                                      : which->kind == AXIS_TENSOR ? json_sprintf("%" PRId64, value)
                                                                   : json_integer(value));
    }
    return true;
}

static bool read_shape(const axis *which, char *text, json_t *values, error *problem)
{
    const size_t wanted = which->kind == AXIS_BLOCK ? 4 : 3;
    char *shape = NULL;
    size_t count = 0;
    bool ok = true;
    for (; ok && text; count++) {
        int64_t side = 0;
        ok = read_number(which, text_trim(strsep(&text, "xX")), NULL, &side, problem);
        append_string(&shape, "%s%" PRId64, count ? "x" : "", side);
    }
    if (which->kind == AXIS_TENSOR) {
        ok = ok && (count <= MOST_DIMENSIONS ||
                    FAIL(problem, ERROR_INPUT, "a shape has at most %d sides", MOST_DIMENSIONS));
    } else {
        ok = ok && (count == wanted || FAIL(problem, ERROR_INPUT, "a shape is %s",
                                            wanted == 3 ? "N or MxNxK" : "BxIxHxO"));
    }
    json_array_append_new(values, json_string(shape));
    free(shape);
    return ok;
}

static bool read_real(const axis *which, const char *text, json_t *values, error *problem)
{
    double number = 0;
    return parse_share(text, &number, problem) &&
           (number > 0 || FAIL(problem, ERROR_INPUT, "it must be over 0")) &&
           (which->most == 0 || number <= (double)which->most ||
            FAIL(problem, ERROR_INPUT, "the most is %" PRId64 "; for a share, write 0.1 or 10%%",
                 which->most)) &&
           json_array_append_new(values, json_real(number)) == 0;
}

static bool read_switch(const char *text, json_t *values, error *problem)
{
    static const char *const words[] = {"off", "on", "false", "true", "no", "yes", "0", "1", NULL};
    const int index = name_index(words, text);
    return (index >= 0 || FAIL(problem, ERROR_INPUT, "it is on or off")) &&
           json_array_append_new(values, json_string(words[index % 2])) == 0;
}

static bool read_link(const axis *which, const char *text, json_t *values, error *problem)
{
    double number = 0;
    if (which->kind == AXIS_RATE) {
        return parse_link_rate(text, &number, problem) &&
               json_array_append_new(values, json_string(link_rate_label(number).text)) == 0;
    }
    return parse_latency(text, &number, problem) &&
           json_array_append_new(values, json_sprintf("%gus", 1e6 * number)) == 0;
}

static bool append_path(json_t *values, const char *prefix, const char *text, error *problem)
{
    return json_array_append_new(values, json_sprintf("%s%s", prefix, text)) == 0 ||
           FAIL(problem, ERROR_INPUT, "the path is not UTF-8; link the file under another name");
}

static bool read_library_file(const char *text, json_t *values, error *problem)
{
    const bool exists = access(text, R_OK) == 0;
    const bool bare = !strchr(text, '/');
    if (!exists && !bare) {
        return FAIL(problem, ERROR_INPUT, "cannot read that file: %s", strerror(errno));
    }
    /* The loader searches its own folders for a bare name, and never the current one. */
    return append_path(values, exists && bare ? "./" : "", text, problem);
}

bool axis_names_file(const axis *which, const char *text)
{
    if (which->kind != AXIS_FILE) {
        return axis_takes_path(which) && strchr(text, '/');
    }
    return strcasecmp(text, "auto") != 0 &&
           !(which->choices && name_index(which->choices, text) >= 0);
}

void axis_list_paths(const axis *which, const json_t *values, size_t first, json_t *paths)
{
    for (size_t i = first; paths && i < json_array_size(values); i++) {
        json_t *value = json_array_get(values, i);
        if (json_is_string(value) && axis_names_file(which, json_string_value(value))) {
            json_array_append(paths, value);
        }
    }
}

static bool read_item(const axis *which, char *text, const cpu_machine *machine, json_t *values,
                      error *problem)
{
    if (!*text) {
        return FAIL(problem, ERROR_INPUT, "a value is missing");
    }
    if (strcasecmp(text, "auto") == 0 && strcmp(which->fallback, "auto") == 0) {
        json_array_append_new(values, json_null());
        return true;
    }
    if (which->kind == AXIS_LIBRARY && (strchr(text, '/') || strstr(text, ".so"))) {
        return read_library_file(text, values, problem);
    }
    if (axis_names_file(which, text)) {
        return (!which->check_file || which->check_file(text, problem)) &&
               append_path(values, "", text, problem);
    }
    if (which->kind == AXIS_REAL || which->kind == AXIS_SWITCH) {
        return which->kind == AXIS_REAL ? read_real(which, text, values, problem)
                                        : read_switch(text, values, problem);
    }
    if (which->kind == AXIS_RATE || which->kind == AXIS_LATENCY) {
        return read_link(which, text, values, problem);
    }
    if (which->kind == AXIS_NUMA) {
        return read_numa(text, machine, values, problem);
    }
    if (which->kind == AXIS_SHAPE && strcasecmp(text, "best") == 0) {
        return json_array_append_new(values, json_string("best")) == 0;
    }
    if (which->choices) {
        int index = 0;
        return find_name(which->name, which->choices, text, &index, problem) &&
               json_array_append_new(values, json_string(which->choices[index])) == 0;
    }
    const bool is_shape = which->kind == AXIS_SHAPE || which->kind == AXIS_TENSOR;
    if (which->kind == AXIS_BLOCK || (is_shape && strpbrk(text, "xX"))) {
        return read_shape(which, text, values, problem);
    }
    return read_range(which, text, machine, values, problem);
}

bool axis_read(const axis *which, const char *text, const cpu_machine *machine, json_t *values,
               error *problem)
{
    const bool one_path = axis_takes_path(which) && access(text, F_OK) == 0;
    char *copy = format_string("%s", text);
    bool ok = true;
    for (char *rest = copy; ok && rest;) {
        ok = read_item(which, text_trim(strsep(&rest, one_path ? "" : ",")), machine, values,
                       problem);
    }
    free(copy);
    return ok || FAIL_WITHIN(problem, "%s=%.200s", which->name, text);
}

char *axis_values_help(const axis *which)
{
    static const char *const by_kind[] = {
        [AXIS_BYTES] = "bytes",        [AXIS_SHAPE] = "N, MxNxK, best",
        [AXIS_PROGRAM] = "a path",     [AXIS_FILE] = "a path",
        [AXIS_BLOCK] = "BxIxHxO",      [AXIS_TENSOR] = "N, AxB, ...",
        [AXIS_REAL] = "a number",      [AXIS_SWITCH] = "on, off",
        [AXIS_RATE] = "a rate",        [AXIS_LATENCY] = "a time",
        [AXIS_LIBRARY] = "a path",     [AXIS_THREADS] = "a count, all, performance",
        [AXIS_NUMA] = "a number, each"};
    if (which->kind == AXIS_COUNT) {
        return format_string("1 to %" PRId64, which->most);
    }
    char *text = NULL;
    for (size_t i = 0; which->choices && which->choices[i]; i++) {
        append_item(&text, ", ", which->choices[i]);
    }
    if (by_kind[which->kind]) {
        append_item(&text, ", ", by_kind[which->kind]);
    }
    return text;
}
