/* A run in Prometheus's text format. docs/formats.md lists the metrics. */
#include "model/params.h"
#include "report/formats.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void add_label(char **labels, const char *name, const char *value)
{
    char *printable = text_printable(value);
    append_string(labels, "%s%s=\"", *labels ? "," : "", name);
    for (const char *rest = printable; *rest;) {
        const size_t length = strcspn(rest, "\\\"");
        append_string(labels, "%.*s%s%.1s", (int)length, rest, rest[length] ? "\\" : "",
                      rest + length);
        rest += length + (rest[length] != '\0');
    }
    append_string(labels, "\"");
    free(printable);
}

static char *labels_of(const json_t *object, const char *const *keys)
{
    char *labels = NULL;
    for (; *keys; keys++) {
        const json_t *value = json_object_get(object, *keys);
        char *text = json_is_object(value)    ? params_label(value)
                     : json_is_integer(value) ? format_string("%lld", json_integer_value(value))
                                              : format_string("%s", member_text(object, *keys));
        add_label(&labels, *keys, text);
        free(text);
    }
    return labels;
}

/* `series` has a value under each set of labels, so none can appear twice. Takes it. */
static void print_metric(const char *name, const char *help, json_t *series, FILE *stream)
{
    if (json_object_size(series) > 0) {
        fprintf(stream, "# HELP truepeak_%s %s\n# TYPE truepeak_%s gauge\n", name, help, name);
    }
    const char *labels = NULL;
    json_t *value = NULL;
    json_object_foreach (series, labels, value) {
        fprintf(stream, "truepeak_%s%s%s%s %.15g\n", name, *labels ? "{" : "", labels,
                *labels ? "}" : "", json_number_value(value));
    }
    json_decref(series);
}

static void print_single(const char *name, const char *help, double value, FILE *stream)
{
    print_metric(name, help, json_pack("{sf}", "", value), stream);
}

static void print_run(const json_t *record, FILE *stream)
{
    static const char *const verdicts[] = {"pass", "fail", "inconclusive", "none"};
    static const char *const keys[] = {"host", "device", "code", "severity", NULL};
    const char *reached =
        member_string(record, "verdict") ? member_text(record, "verdict") : "none";
    json_t *series = json_object();
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        char *labels = NULL;
        add_label(&labels, "verdict", verdicts[i]);
        json_object_set_new(series, labels, json_integer(strcmp(reached, verdicts[i]) == 0));
        free(labels);
    }
    print_metric("verdict", "1 for the verdict that the run reached.", series, stream);
    struct tm parts = {0};
    const bool dated = strptime(member_text(json_object_get(record, "manifest"), "started"),
                                "%Y-%m-%dT%H:%M:%SZ", &parts);
    print_single("complete", "Whether the run came to its end.",
                 json_object_get(record, "complete") != json_false(), stream);
    print_single("start_timestamp_seconds", "When the run began.",
                 dated ? (double)timegm(&parts) : NAN, stream);
    print_single("duration_seconds", "How long the run took.", member_figure(record, "seconds"),
                 stream);
    const json_t *findings = json_object_get(record, "findings");
    series = json_object();
    for (size_t i = 0; i < json_array_size(findings); i++) {
        char *labels = labels_of(json_array_get(findings, i), keys);
        json_object_set_new(series, labels, json_integer(member_integer(series, labels) + 1));
        free(labels);
    }
    print_metric("findings", "How many findings of a kind there are.", series, stream);
}

typedef struct {
    const char *name, *help;
    const char *within, *key; /* `within` may be NULL */
    double scale;
    const char *word; /* where it is 1 if the member is this word, and otherwise 0 */
} metric;

static double value_of(const json_t *row, const metric *which)
{
    const json_t *holder = which->within ? json_object_get(row, which->within) : row;
    if (which->word) {
        return member_is(holder, which->key, which->word);
    }
    const json_t *value = json_object_get(holder, which->key);
    return json_is_boolean(value) ? json_is_true(value)
                                  : which->scale * member_figure(holder, which->key);
}

static void print_rows(const json_t *rows, const char *const *keys, const metric *metrics,
                       FILE *stream)
{
    json_t *all_labels = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        char *labels = labels_of(json_array_get(rows, i), keys);
        json_array_append_new(all_labels, json_string(labels));
        free(labels);
    }
    for (const metric *each = metrics; each->name; each++) {
        json_t *series = json_object();
        for (size_t i = 0; i < json_array_size(rows); i++) {
            json_object_set_new(series, json_string_value(json_array_get(all_labels, i)),
                                json_real(value_of(json_array_get(rows, i), each)));
        }
        print_metric(each->name, each->help, series, stream);
    }
    json_decref(all_labels);
}

void print_prometheus(const json_t *record, FILE *stream)
{
    static const char *const of_case[] = {"host", "device", "workload", "params", "unit", NULL};
    static const char *const of_group[] = {"matrix", "variant", "size_bytes", NULL};
    static const metric of_results[] = {
        {"result_ok", "Whether the case ran and was right.", NULL, "status", .word = "ok"},
        {"result_failed", "Whether its verdict is fail.", NULL, "verdict", .word = "fail"},
        {"result_verified", "Whether its answers were checked.", NULL, "verified", 1},
        {"result_value", "The median of its rounds, in the unit of its label.", NULL, "value", 1},
        {"result_low", "The low end of its 95% interval.", NULL, "low", 1},
        {"result_high", "The high end of its 95% interval.", NULL, "high", 1},
        {"result_floor", "What it has to reach.", NULL, "floor", 1},
        {"result_peak", "What the hardware can do.", "peak", "value", 1},
        {"result_peak_ratio", "Its share of that peak.", "peak", "share", 1},
        {"result_call_seconds", "The time of one call.", NULL, "seconds", 1},
        {0}};
    static const metric of_changes[] = {
        {"change_ratio", "The change in speed from the baseline; -0.1 is a tenth slower.", NULL,
         "change", 1},
        {"change_slower", "Whether the case is slower beyond doubt.", NULL, "outcome",
         .word = "slower"},
        {0}};
    static const metric of_groups[] = {
        {"study_median_seconds", "A variant's median time.", NULL, "median_time_us", 1e-6}, {0}};
    print_run(record, stream);
    print_rows(json_object_get(record, "results"), of_case, of_results, stream);
    print_rows(json_object_get(json_object_get(record, "comparison"), "cases"), of_case, of_changes,
               stream);
    print_rows(json_object_get(json_object_get(record, "study"), "groups"), of_group, of_groups,
               stream);
}
