/* A run as JUnit's XML: a suite for each host, and one for the run's own verdict. */
#include "model/params.h"
#include "report/formats.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

/* `element` is "failure", "error", "skipped", or NULL for a pass. Takes both texts. */
static void add_test(json_t *suites, const char *suite, const char *kind, char *name,
                     const char *element, char *message)
{
    json_append_under(suites, suite,
                      json_pack("{ss so ss* so}", "kind", kind, "name", json_text(name), "element",
                                element, "message", json_text(message)));
    free(name);
    free(message);
}

static const char *element_of(const json_t *row)
{
    if (member_is(row, "status", "error") || member_is(row, "status", "timeout")) {
        return "error";
    }
    if (member_is(row, "status", "wrong") || member_is(row, "verdict", "fail") ||
        member_is(row, "outcome", "slower")) {
        return "failure";
    }
    return member_is(row, "status", "skipped") || member_is(row, "verdict", "inconclusive") ||
                   member_is(row, "outcome", "inconclusive")
               ? "skipped"
               : NULL;
}

static char *describe_figure(const json_t *row)
{
    if (member_string(row, "reason")) {
        return format_string("%s: %s", member_text(row, "status"), member_text(row, "reason"));
    }
    if (member_string(row, "outcome")) {
        const double change = member_figure(row, "change");
        return format_string(isnan(change) ? "%s" : "%s: %+.1f%% in speed",
                             member_text(row, "outcome"), 100 * change);
    }
    char *text = format_string("%s %s", figure_label(member_figure(row, "value")).text,
                               member_text(row, "unit"));
    if (!isnan(member_figure(row, "low"))) {
        append_string(&text, " (%s to %s)", figure_label(member_figure(row, "low")).text,
                      figure_label(member_figure(row, "high")).text);
    }
    if (!isnan(member_figure(row, "floor"))) {
        append_string(&text, ", against a floor of %s",
                      figure_label(member_figure(row, "floor")).text);
    }
    return text;
}

static void add_cases(json_t *suites, const json_t *rows, const char *kind)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        add_test(suites, member_text(row, "host"), kind,
                 case_label(member_text(row, "device"), member_text(row, "workload"),
                            json_object_get(row, "params")),
                 element_of(row), describe_figure(row));
    }
}

static json_t *gather_suites(const json_t *record)
{
    const json_t *findings = json_object_get(record, "findings");
    const bool undecided = member_is(record, "verdict", "inconclusive") ||
                           json_object_get(record, "complete") == json_false();
    json_t *suites = json_object();
    /* A skip is never a pass, so no verdict is an error. */
    add_test(suites, "truepeak", "run", format_string("verdict"),
             member_is(record, "verdict", "fail") ? "failure"
             : undecided                          ? "error"
                                                  : NULL,
             format_string("%s", member_string(record, "verdict") ? member_text(record, "verdict")
                                                                  : "none"));
    add_cases(suites, json_object_get(record, "results"), "results");
    add_cases(suites, json_object_get(json_object_get(record, "comparison"), "cases"),
              "comparison");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *each = json_array_get(findings, i);
        add_test(suites, member_text(each, "host"), "findings",
                 format_string("%zu %s %s", i + 1, member_text(each, "code"),
                               member_text(each, "device")),
                 member_is(each, "severity", "fail") ? "failure" : NULL,
                 format_string("%s", member_text(each, "message")));
    }
    return suites;
}

static void print_counts(const json_t *tests, FILE *stream)
{
    static const char *const counts[][2] = {
        {"failures", "failure"}, {"errors", "error"}, {"skipped", "skipped"}};
    fprintf(stream, " tests=\"%zu\"", json_array_size(tests));
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        size_t count = 0;
        for (size_t j = 0; j < json_array_size(tests); j++) {
            count += member_is(json_array_get(tests, j), "element", counts[i][1]);
        }
        fprintf(stream, " %s=\"%zu\"", counts[i][0], count);
    }
    fputs(">\n", stream);
}

static void print_test(const char *suite, const json_t *test, FILE *stream)
{
    const char *element = member_string(test, "element");
    fputs("    <testcase classname=\"", stream);
    print_markup_text(suite, stream);
    fprintf(stream, ".%s\" name=\"", member_text(test, "kind"));
    print_markup_text(member_text(test, "name"), stream);
    fprintf(stream, element ? "\"><%s message=\"" : "\"><%s>", element ? element : "system-out");
    print_markup_text(member_text(test, "message"), stream);
    fputs(element ? "\"/></testcase>\n" : "</system-out></testcase>\n", stream);
}

void print_junit(const json_t *record, FILE *stream)
{
    json_t *suites = gather_suites(record);
    json_t *all = json_array();
    const char *suite = NULL;
    json_t *tests = NULL;
    json_object_foreach (suites, suite, tests) {
        json_array_extend(all, tests);
    }
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"truepeak\"", stream);
    print_counts(all, stream);
    json_object_foreach (suites, suite, tests) {
        fputs("  <testsuite name=\"", stream);
        print_markup_text(suite, stream);
        fputc('"', stream);
        print_counts(tests, stream);
        for (size_t i = 0; i < json_array_size(tests); i++) {
            print_test(suite, json_array_get(tests, i), stream);
        }
        fputs("  </testsuite>\n", stream);
    }
    fputs("</testsuites>\n", stream);
    json_decref(all);
    json_decref(suites);
}
