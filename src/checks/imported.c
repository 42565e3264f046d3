#include "checks/imported.h"

#include "checks/findings.h"
#include "checks/imported_links.h"
#include "checks/records.h"
#include "importers/nccl_rows.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"

#include <stdlib.h>

static estimate estimate_rounds(const json_t *row, const char *key)
{
    size_t count = 0;
    double *values = round_figures(row, key, &count);
    const estimate found = estimate_median(values, count, REPORTED_CONFIDENCE);
    free(values);
    return found;
}

static void add_figures(json_t *row)
{
    const estimate found = estimate_rounds(row, "value");
    json_t *peak = json_object_get(row, "peak");
    json_t *metrics = json_object_get(row, "metrics");
    const double most = member_figure(peak, "value");
    json_object_update_new(row, json_pack("{so so so so}", "value", json_figure(found.value), "low",
                                          json_figure(found.low), "high", json_figure(found.high),
                                          "seconds",
                                          json_figure(estimate_rounds(row, "seconds").value)));
    json_object_update_new(peak, json_pack("{so so so}", "share", json_figure(found.value / most),
                                           "share_low", json_figure(found.low / most), "share_high",
                                           json_figure(found.high / most)));
    json_object_set_new(metrics, "algorithm_bandwidth",
                        json_real(estimate_rounds(row, "algorithm_bandwidth").value));
    json_object_set_new(metrics, "rounds_share_a_launch", json_true());
}

static void judge_source(run *judged, const json_t *source, bool any_wrong_row)
{
    const char *host = member_text(source, "host");
    const char *test =
        member_string(source, "test") ? member_text(source, "test") : member_text(source, "tool");
    char *name = format_string("%s in %s", test, member_text(source, "file"));
    const long long rows = member_integer(source, "rows");
    if (member_string(source, "failure")) {
        add_host_finding(judged, host, "all", "crashed", EFFECT_FAIL,
                         "%s failed after %lld rows: %s. Run it again, with NCCL_DEBUG=WARN for "
                         "nccl-tests, and read the kernel's log on its hosts.",
                         name, rows, member_text(source, "failure"));
    } else if (json_is_true(json_object_get(source, "cut_off"))) {
        add_host_finding(
            judged, host, "all", "cut-off", EFFECT_FAIL,
            "%s is cut off after %lld rows. It hung or was killed, unless only part of "
            "the log was copied.",
            name, rows);
    }
    if (member_figure(source, "wrong_total") > 0 && !any_wrong_row) {
        add_host_finding(judged, host, "all", "wrong-answer", EFFECT_FAIL,
                         "%s counts %g wrong answers in its footer.", name,
                         member_figure(source, "wrong_total"));
    }
    if (member_is(source, "op", UNKNOWN_OP)) {
        add_host_finding(judged, host, "all", "op-inferred", EFFECT_WARN,
                         "%s does not name its collective, and its columns do not tell. Give --op.",
                         name);
    } else if (json_object_get(source, "inferred")) {
        add_host_finding(
            judged, host, "all", "op-inferred", EFFECT_NOTE,
            "%s does not name its collective. That it is %s was inferred from its columns "
            "and its bus factor; --op overrides that.",
            name, member_text(source, "op"));
    }
    if (json_is_true(json_object_get(source, "lacks_ranks"))) {
        add_host_finding(
            judged, host, "all", "ranks-unknown", EFFECT_NOTE,
            "%s does not say how many ranks ran, so its figures are times. With --ranks "
            "they are bus bandwidths.",
            name);
    }
    free(name);
}

/* Returns whether any is wrong. */
static bool judge_answers(run *judged, const json_t *rows)
{
    json_t *wrong_by_host = json_object();
    size_t unchecked = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (member_is(row, "status", "wrong")) {
            json_object_set_new(row, "verdict", json_string("fail"));
            json_append_under(wrong_by_host, member_text(row, "host"), json_incref(row));
        } else {
            unchecked += !json_is_true(json_object_get(row, "verified"));
        }
    }
    const char *host = NULL;
    json_t *wrong = NULL;
    json_object_foreach (wrong_by_host, host, wrong) {
        const json_t *first = json_array_get(wrong, 0);
        char *name = row_label(first);
        add_host_finding(
            judged, host, member_text(first, "device"), "wrong-answer", EFFECT_FAIL,
            "%zu of the results are wrong. The first is %s: %s. Run it on fewer GPUs to "
            "find the one that corrupts data.",
            json_array_size(wrong), name, member_text(first, "reason"));
        free(name);
    }
    if (unchecked < json_array_size(rows)) {
        add_scope(judged->judged, "the answers that the tool checked");
    }
    if (unchecked > 0) {
        add_host_finding(
            judged, ALL_HOSTS, "all", "unchecked", EFFECT_NOTE,
            "The log shows no check of the answer for %zu of the %zu results, so those "
            "are not verified.",
            unchecked, json_array_size(rows));
    }
    const bool any = json_object_size(wrong_by_host) > 0;
    json_decref(wrong_by_host);
    return any;
}

void judge_imported(json_t *record)
{
    const json_t *rows = json_object_get(record, "results");
    const json_t *sources = json_object_get(json_object_get(record, "manifest"), "sources");
    run judged = {.findings = json_array(), .judged = json_object_get(record, "judged")};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        add_figures(json_array_get(rows, i));
    }
    const bool any_wrong = judge_answers(&judged, rows);
    for (size_t i = 0; i < json_array_size(sources); i++) {
        judge_source(&judged, json_array_get(sources, i), any_wrong);
    }
    judge_imported_links(&judged, rows);
    worsen(&judged.verdict, json_array_size(judged.judged) > 0 ? VERDICT_PASS : VERDICT_NONE);
    take_findings(record, &judged);
}
