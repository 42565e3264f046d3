/* A run for people: the machine, a row a result, the findings, and last the verdict. */
#include "commands/advise/view.h"
#include "commands/study/view.h"
#include "commands/versus/view.h"
#include "report/case_cell.h"
#include "report/cluster_view.h"
#include "report/codec_view.h"
#include "report/comparison_view.h"
#include "report/figure_cells.h"
#include "report/gpu_view.h"
#include "report/network_view.h"
#include "report/report.h"
#include "report/verdicts.h"
#include "util/alloc.h"
#include "util/hostlist.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool add_sources(const json_t *sources, page *out)
{
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *each = json_array_get(sources, i);
        char *text = format_string("%s", member_text(each, "tool"));
        static const char *const keys[] = {"version", "test", "gpu"};
        for (size_t j = 0; j < COUNT_OF(keys); j++) {
            append_string(&text, member_string(each, keys[j]) ? j ? ", %s" : " %s" : "%s",
                          member_text(each, keys[j]));
        }
        page_block(out, BLOCK_ITEM);
        page_cell(out, TONE_STRONG, "%s", basename(member_text(each, "file")));
        page_cell(out, TONE_PLAIN, "%s, %lld rows", text, (long long)member_integer(each, "rows"));
        free(text);
    }
    return json_array_size(sources) > 0;
}

static bool add_compared(const json_t *compared, page *out)
{
    if (compared) {
        page_block(out, BLOCK_TEXT);
        page_cell(out, TONE_STRONG, "%s against %s", member_text(compared, "after"),
                  member_text(compared, "before"));
    }
    return compared != NULL;
}

static void add_heading(const json_t *record, page *out)
{
    const json_t *hosts = hosts_of(record);
    const json_t *host = json_array_get(hosts, 0);
    const json_t *cpu = json_object_get(host, "cpu");
    const json_t *manifest = json_object_get(record, "manifest");
    if (add_compared(json_object_get(manifest, "compared"), out) ||
        add_sources(json_object_get(manifest, "sources"), out) ||
        add_cluster_heading(record, out)) {
        return;
    }
    if (json_array_size(hosts) == 0) {
        return;
    }
    if (json_array_size(hosts) != 1) {
        page_block(out, BLOCK_TEXT);
        page_cell(out, TONE_STRONG, "%zu runs", json_array_size(hosts));
        return;
    }
    char *text = format_string("%s: %s", member_text(host, "name"),
                               member_string(cpu, "model") ? member_text(cpu, "model")
                                                           : member_text(host, "architecture"));
    if (member_integer(cpu, "cores") > 0) {
        append_string(&text, ", %lld cores (threads=%lld), %s",
                      (long long)member_integer(cpu, "cores"),
                      (long long)member_integer(cpu, "threads"),
                      bytes_label(member_figure(host, "memory_bytes")).text);
    }
    page_block(out, BLOCK_TEXT);
    page_cell(out, TONE_STRONG, "%s, %s", text,
              member_text(json_object_get(record, "manifest"), "started"));
    free(text);
}

static void add_figures(const json_t *result, page *out)
{
    const double value = member_figure(result, "value");
    const double peak = member_figure(json_object_get(result, "peak"), "value");
    const double share = member_figure(json_object_get(result, "peak"), "share");
    page_cell(out, TONE_PLAIN, "%s", figure_label(value).text);
    page_cell(out, TONE_PLAIN, "%s", member_text(result, "unit"));
    add_interval(member_figure(result, "low"), member_figure(result, "high"), out);
    if (isnan(peak)) {
        page_cell(out, TONE_PLAIN, "unknown");
        page_cell(out, TONE_PLAIN, "%s", "");
    } else {
        page_cell(out, TONE_PLAIN, "%s", figure_label(peak).text);
        page_cell(out, TONE_PLAIN, "%.0f%%", 100 * (isnan(share) ? value / peak : share));
    }
}

static void add_results(const json_t *record, page *out)
{
    enum { FIGURE_COLUMNS = 5 };
    static const column columns[] = {{"Case", false},    {"Value", true}, {"Unit", false},
                                     {"Interval", true}, {"Peak", true},  {"Share", true},
                                     {"Verdict", false}};
    json_t *results = json_array();
    json_t *matrices = gather_matrices(json_object_get(record, "results"), results);
    if (json_array_size(results) > 0) {
        page_table(out, columns, COUNT_OF(columns));
    }
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        add_case(record, result, out);

        if (isnan(member_figure(result, "value"))) {
            for (size_t j = 0; j < FIGURE_COLUMNS; j++) {
                page_cell(out, TONE_PLAIN, "%s", "");
            }
        } else {
            add_figures(result, out);
        }
        page_cell(out, tone_of(verdict_word(result)), "%s", verdict_word(result));
    }
    add_matrices(matrices, json_array_size(hosts_of(record)) > 1, out);
    json_decref(matrices);
    json_decref(results);
}

static void add_soak(const json_t *record, page *out)
{
    static const column columns[] = {{"Soaked", false},
                                     {"Memory", true},
                                     {"Products checked", true},
                                     {"Worst against usual", true}};
    const json_t *results = json_object_get(record, "results");
    for (size_t i = 0, shown = 0; i < json_array_size(results); i++) {
        const json_t *metrics = json_object_get(json_array_get(results, i), "metrics");
        if (!json_object_get(metrics, "checked_calls")) {
            continue;
        }
        if (shown++ == 0) {
            page_table(out, columns, COUNT_OF(columns));
        }
        add_case(record, json_array_get(results, i), out);
        page_cell(out, TONE_PLAIN, "%s", bytes_label(member_figure(metrics, "filled_bytes")).text);
        page_cell(out, TONE_PLAIN, "%lld", (long long)member_integer(metrics, "checked_calls"));
        add_percentage(member_figure(metrics, "lowest_sustained_share"), out);
    }
}

static void add_legend(const json_t *record, page *out)
{
    const json_t *results = json_object_get(record, "results");
    bool any_value = false;
    bool measured_peak = false;
    bool given_peak = false;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *peak = json_object_get(json_array_get(results, i), "peak");
        any_value = any_value || !isnan(member_figure(json_array_get(results, i), "value"));
        measured_peak = measured_peak || (member_is(peak, "source", "measured") &&
                                          !member_string(peak, "reference"));
        given_peak = given_peak || member_is(peak, "source", "profile");
    }
    if (any_value) {
        page_block(out, BLOCK_TEXT);
        page_cell(out, TONE_PLAIN,
                  "A value is the median of %s. Its 95%% interval needs six of them, "
                  "and cannot see drift slower than the run.%s%s",
                  json_object_get(json_object_get(record, "manifest"), "sources")
                      ? "the log's cycles"
                      : "verified rounds",
                  measured_peak ? " On the CPU, the peak of a product or a network is the rate of "
                                  "`peak` in the same passes."
                                : "",
                  given_peak ? " The profile gave the peak for cases that set one." : "");
    }
}

static void add_beside(const json_t *beside, page *out)
{
    static const column columns[] = {
        {"Work", false}, {"Measured", true}, {"Quoted", true}, {"Unit", false}, {"Ratio", true}};
    const json_t *rows = json_object_get(beside, "rows");
    page_block(out, BLOCK_TEXT);
    page_cell(out, TONE_STRONG, "Beside %s (quoted figures with no primary source: for scale only)",
              member_text(beside, "title"));
    page_table(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const bool measured = !isnan(member_figure(row, "ratio"));
        const bool range = member_figure(row, "quoted_high") > member_figure(row, "quoted_low");
        page_cell(out, TONE_PLAIN, "%s", member_text(row, "work"));
        page_cell(out, TONE_PLAIN, "%s",
                  measured ? figure_label(member_figure(row, "value")).text : "not measured");
        if (range) {
            page_cell(out, TONE_PLAIN, "%g to %g", member_figure(row, "quoted_low"),
                      member_figure(row, "quoted_high"));
        } else {
            page_cell(out, TONE_PLAIN, "%g", member_figure(row, "quoted"));
        }
        page_cell(out, TONE_PLAIN, "%s", member_text(row, "unit"));
        page_cell(out, TONE_PLAIN, "%s",
                  measured ? figure_label(member_figure(row, "ratio")).text : "");
    }
    if (!isnan(member_figure(beside, "geometric_mean"))) {
        page_block(out, BLOCK_TEXT);
        page_cell(out, TONE_PLAIN, "Geometric mean of the ratios: %s",
                  figure_label(member_figure(beside, "geometric_mean")).text);
    }
}

/* `alike` are findings that differ only in their hosts. */
static void add_finding(const json_t *record, const json_t *alike, page *out)
{
    enum { MOST_LISTED = 4 };
    const json_t *first = json_array_get(alike, 0);
    json_t *hosts = json_object();
    for (size_t i = 0; i < json_array_size(alike); i++) {
        json_object_set_new(hosts, member_text(json_array_get(alike, i), "host"), json_null());
    }
    json_object_del(hosts, "all");
    char *list = hostlist_write(hosts, MOST_LISTED);
    const bool with_host =
        *list &&
        (json_array_size(hosts_of(record)) > 1 || member_is(first, "code", "host-missing")) &&
        strncmp(member_text(first, "message"), list, strlen(list)) != 0;
    page_block(out, BLOCK_ITEM);
    page_cell(out, tone_of(member_text(first, "severity")), "%s", member_text(first, "severity"));
    page_cell(out, TONE_PLAIN, "%s%s%s [%s]", with_host ? list : "", with_host ? ": " : "",
              member_text(first, "message"), member_text(first, "code"));
    free(list);
    json_decref(hosts);
}

/* The gravest first, since HTML folds a long list. */
static void add_findings(const json_t *record, page *out)
{
    const json_t *findings = json_object_get(record, "findings");
    json_t *by_message = json_object();
    for (int gravity = 2; gravity >= 0; gravity--) {
        for (size_t i = 0; i < json_array_size(findings); i++) {
            json_t *each = json_array_get(findings, i);
            if (2 * member_is(each, "severity", "fail") + member_is(each, "severity", "warn") ==
                gravity) {
                json_append_under(by_message, member_text(each, "message"), json_incref(each));
            }
        }
    }
    if (json_array_size(findings) > 0) {
        page_block(out, BLOCK_TEXT);
        page_cell(out, TONE_STRONG, "Findings");
    }
    const char *message = NULL;
    json_t *alike = NULL;
    json_object_foreach (by_message, message, alike) {
        add_finding(record, alike, out);
    }
    json_decref(by_message);
}

static void add_scope(const json_t *phrases, const char *lead, page *out)
{
    char *text = NULL;
    for (size_t i = 0; i < json_array_size(phrases); i++) {
        const char *phrase = json_string_value(json_array_get(phrases, i));
        append_item(&text, ", ", phrase ? phrase : "");
    }
    if (text) {
        page_block(out, BLOCK_ITEM);
        page_cell(out, TONE_PLAIN, "%s", lead);
        page_cell(out, TONE_PLAIN, "%s", text);
    }
    free(text);
}

static void add_verdict(const json_t *record, page *out)
{
    const char *word = member_string(record, "verdict");
    page_block(out, BLOCK_TEXT);
    page_cell(out, word ? tone_of(word) : TONE_STRONG, "Verdict: %s%s",
              word ? word : "none on speed; `truepeak check` gives one",
              json_object_get(record, "complete") == json_false() ? " (incomplete run)" : "");
    add_scope(json_object_get(record, "judged"), "judged", out);
    add_scope(json_object_get(record, "measured_only"), "only measured", out);
}

static bool has_verdict(const json_t *document)
{
    return !json_object_get(document, "study") &&
           !json_is_object(json_object_get(document, "advice"));
}

void run_lead(const json_t *document, page *out)
{
    add_heading(document, out);
    if (has_verdict(document)) {
        add_verdict(document, out);
        add_excluded(document, out);
    }
    add_findings(document, out);
}

void run_body(const json_t *document, page *out)
{
    if (json_object_get(document, "study")) {
        add_study(document, out);
        return;
    }
    if (json_is_object(json_object_get(document, "advice"))) {
        add_advice_view(document, out);
        return;
    }
    add_cards(hosts_of(document), out);
    json_t *listed = json_copy((json_t *)document);
    json_object_set_new(listed, "results", results_to_list(document));
    add_fleet(document, out);
    add_results(listed, out);
    add_networks(listed, out);
    add_soak(listed, out);
    json_decref(listed);
    add_scaling(document, out);
    add_collectives(document, out);
    add_codecs(document, out);
    add_race(document, out);
    add_legend(document, out);
    add_peak_sources(json_object_get(document, "results"), out);
    if (json_object_get(document, "beside")) {
        add_beside(json_object_get(document, "beside"), out);
    }
    add_comparison(document, out);
}

void run_view(const json_t *document, page *out)
{
    add_heading(document, out);
    run_body(document, out);
    add_findings(document, out);
    if (has_verdict(document)) {
        add_verdict(document, out);
        add_excluded(document, out);
    }
}
