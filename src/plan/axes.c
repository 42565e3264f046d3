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

/* These two always succeed. The second takes over `text`. */
static bool append(scalar_list *values, scalar value)
{
    *LIST_ADD(values) = scalar_copy(value);
    return true;
}

static bool append_new_text(scalar_list *values, char *text)
{
    *LIST_ADD(values) = scalar_text(text);
    return true;
}

void axis_values_free(axis_values *values)
{
    for (size_t i = 0; i < MOST_AXES; i++) {
        scalar_list_free(&values->lists[i]);
    }
}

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
    if (strcasecmp(text, "logical") == 0) {
        *threads = (int64_t)machine->slot_count;
        return true;
    }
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
static bool read_numa(const char *text, const cpu_machine *machine, scalar_list *values,
                      error *problem)
{
    size_t count = 0;
    if (strcasecmp(text, "each") == 0) {
        for (size_t first = 0; first < machine->slot_count; first += count) {
            const int numa = machine->node_slots[first].numa;
            cpu_node_slots(machine, numa, &count);
            append(values, count == machine->slot_count ? (scalar){0} : scalar_integer(numa));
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
           append(values, scalar_integer(numa));
}

static bool read_number(const axis *which, const char *text, const cpu_machine *machine,
                        int64_t *number, error *problem)
{
    switch (which->kind) {
    case AXIS_BYTES:
    case AXIS_PORTION:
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

static void append_number(const axis *which, int64_t number, scalar_list *values)
{
    if (which->kind == AXIS_SHAPE) {
        append_new_text(values,
                        format_string("%" PRId64 "x%" PRId64 "x%" PRId64, number, number, number));
    } else if (which->kind == AXIS_TENSOR) {
        append_new_text(values, format_string("%" PRId64, number));
    } else {
        append(values, scalar_integer(number));
    }
}

static bool read_range(const axis *which, char *text, const cpu_machine *machine,
                       scalar_list *values, error *problem)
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
        return FAIL(problem, ERROR_INPUT, "a range must go from low to high; try %.60s..%.60s",
                    last, text);
    }
    for (int64_t number = from; number < 2 * to; number *= 2) {
        append_number(which, number < to ? number : to, values);
    }
    return true;
}

static bool read_shape(const axis *which, char *text, scalar_list *values, error *problem)
{
    const size_t wanted = which->kind == AXIS_BLOCK ? 4 : 3;
    text_stream shape;
    FILE *stream = text_stream_open(&shape);
    size_t count = 0;
    bool ok = true;
    for (; ok && text; count++) {
        int64_t side = 0;
        ok = read_number(which, text_trim(strsep(&text, "xX")), NULL, &side, problem);
        fprintf(stream, "%s%" PRId64, count ? "x" : "", side);
    }
    if (which->kind == AXIS_TENSOR) {
        ok = ok && (count <= MOST_DIMENSIONS ||
                    FAIL(problem, ERROR_INPUT, "a shape has at most %d sides", MOST_DIMENSIONS));
    } else {
        ok = ok && (count == wanted || FAIL(problem, ERROR_INPUT, "a shape is %s",
                                            wanted == 3 ? "N or MxNxK" : "BxIxHxO"));
    }
    append_new_text(values, text_stream_close(&shape));
    return ok;
}

static bool read_real(const axis *which, const char *text, scalar_list *values, error *problem)
{
    double number = 0;
    return parse_share(text, &number, problem) &&
           (number > 0 || FAIL(problem, ERROR_INPUT, "it must be over 0")) &&
           (which->most == 0 || number <= (double)which->most ||
            FAIL(problem, ERROR_INPUT, "the most is %" PRId64 "; for a share, write 0.1 or 10%%",
                 which->most)) &&
           append(values, scalar_real(number));
}

static bool read_percentage(const char *text, scalar_list *values, error *problem)
{
    double share = 0;
    return parse_share(text, &share, problem) &&
           ((share > 0 && share <= 1) ||
            FAIL(problem, ERROR_INPUT, "a share of the free memory is over 0%% and up to 100%%")) &&
           append_new_text(values, format_string("%g%%", 100 * share));
}

static bool read_switch(const char *text, scalar_list *values, error *problem)
{
    static const char *const words[] = {"off", "on", "false", "true", "no", "yes", "0", "1", NULL};
    const int index = name_index(words, text);
    return (index >= 0 || FAIL(problem, ERROR_INPUT, "it is on or off")) &&
           append(values, scalar_text(words[index % 2]));
}

static bool read_link(const axis *which, const char *text, scalar_list *values, error *problem)
{
    double number = 0;
    if (which->kind == AXIS_RATE) {
        return parse_link_rate(text, &number, problem) &&
               append(values, scalar_text(link_rate_label(number).text));
    }
    return parse_latency(text, &number, problem) &&
           append_new_text(values, format_string("%gus", 1e6 * number));
}

static bool append_path(scalar_list *values, const char *prefix, const char *text, error *problem)
{
    char *valid = text_valid(text);
    const bool is_utf8 = strcmp(valid, text) == 0;
    free(valid);
    return (is_utf8 && append_new_text(values, format_string("%s%s", prefix, text))) ||
           FAIL(problem, ERROR_INPUT, "the path is not UTF-8; link the file under another name");
}

/* Whether the host has it is known only later. */
static bool read_adapter(const char *text, scalar_list *values, error *problem)
{
    enum { LONGEST_NAME = 68 };
    size_t length = 0;
    while (text[length] > ' ' && text[length] <= '~') {
        length++;
    }
    return (!text[length] && length <= LONGEST_NAME &&
            append(values, scalar_text(strcasecmp(text, "all") == 0 ? "all" : text))) ||
           FAIL(problem, ERROR_INPUT,
                "give a name such as mlx5_0; `truepeak info` lists the ports");
}

static bool read_library_file(const char *text, scalar_list *values, error *problem)
{
    const bool exists = access(text, R_OK) == 0;
    const bool bare = !strchr(text, '/');
    if (!exists && !bare) {
        return FAIL(problem, ERROR_INPUT, "cannot read that file: %s", strerror(errno));
    }
    /* The loader searches its own folders for a bare name, and never the current one. */
    return append_path(values, exists && bare ? "./" : "", text, problem);
}

static bool axis_takes_path(const axis *which)
{
    return which->kind == AXIS_FILE || which->kind == AXIS_LIBRARY || which->kind == AXIS_PROGRAM;
}

bool axis_names_file(const axis *which, const char *text)
{
    if (which->kind != AXIS_FILE && which->kind != AXIS_FOLDER) {
        return axis_takes_path(which) && strchr(text, '/');
    }
    return strcasecmp(text, "auto") != 0 &&
           !(which->choices && name_index(which->choices, text) >= 0);
}

void axis_list_paths(const axis *which, const scalar_list *values, size_t first, string_list *paths)
{
    for (size_t i = first; paths && axis_takes_path(which) && i < values->count; i++) {
        const char *text = scalar_string(values->items[i]);
        if (text && axis_names_file(which, text)) {
            string_list_add(paths, text);
        }
    }
}

static bool read_item(const axis *which, char *text, const cpu_machine *machine,
                      scalar_list *values, error *problem)
{
    if (!*text) {
        return FAIL(problem, ERROR_INPUT, "a value is missing");
    }
    if (strcasecmp(text, "auto") == 0 && strcmp(which->fallback, "auto") == 0) {
        return append(values, (scalar){0});
    }
    if (which->kind == AXIS_LIBRARY && (strchr(text, '/') || strstr(text, ".so"))) {
        return read_library_file(text, values, problem);
    }
    if (axis_names_file(which, text)) {
        return (!which->check_file || which->check_file(text, problem)) &&
               append_path(values, "", text, problem);
    }
    if (which->kind == AXIS_REAL) {
        return read_real(which, text, values, problem);
    }
    if (which->kind == AXIS_SWITCH) {
        return read_switch(text, values, problem);
    }
    if (which->kind == AXIS_RATE || which->kind == AXIS_LATENCY) {
        return read_link(which, text, values, problem);
    }
    if (which->kind == AXIS_ADAPTER) {
        return read_adapter(text, values, problem);
    }
    if (which->kind == AXIS_PORTION && strchr(text, '%')) {
        return read_percentage(text, values, problem);
    }
    if (which->kind == AXIS_NUMA) {
        return read_numa(text, machine, values, problem);
    }
    if (which->kind == AXIS_SHAPE && strcasecmp(text, "best") == 0) {
        return append(values, scalar_text("best"));
    }
    if (which->choices) {
        int index = 0;
        return find_name(which->name, which->choices, text, &index, problem) &&
               append(values, scalar_text(which->choices[index]));
    }
    const bool is_shape = which->kind == AXIS_SHAPE || which->kind == AXIS_TENSOR;
    if (which->kind == AXIS_BLOCK || (is_shape && strpbrk(text, "xX"))) {
        return read_shape(which, text, values, problem);
    }
    return read_range(which, text, machine, values, problem);
}

bool axis_read(const axis *which, const char *text, const cpu_machine *machine, scalar_list *values,
               error *problem)
{
    const bool one_path = axis_takes_path(which) && access(text, F_OK) == 0;
    char *copy = copy_string(text);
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
        [AXIS_BYTES] = "bytes",         [AXIS_SHAPE] = "N, MxNxK, best",
        [AXIS_PROGRAM] = "a path",      [AXIS_FILE] = "a path",
        [AXIS_BLOCK] = "BxIxHxO",       [AXIS_TENSOR] = "N, AxB, ...",
        [AXIS_REAL] = "a number",       [AXIS_SWITCH] = "on, off",
        [AXIS_RATE] = "a rate",         [AXIS_LATENCY] = "a time",
        [AXIS_LIBRARY] = "a path",      [AXIS_THREADS] = "a count, all, performance, logical",
        [AXIS_FOLDER] = "a folder",     [AXIS_NUMA] = "a number, each",
        [AXIS_ADAPTER] = "a name, all", [AXIS_PORTION] = "bytes, a share such as 80%"};
    if (which->kind == AXIS_COUNT) {
        return format_string("1 to %" PRId64, which->most);
    }
    string_list words = {0};
    for (size_t i = 0; which->choices && which->choices[i]; i++) {
        string_list_add(&words, which->choices[i]);
    }
    if (by_kind[which->kind]) {
        string_list_add(&words, by_kind[which->kind]);
    }
    char *text = string_list_join(&words, ", ");
    string_list_free(&words);
    return text;
}
