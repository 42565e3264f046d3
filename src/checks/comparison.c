#include "checks/comparison.h"

#include "checks/differences.h"
#include "checks/findings.h"
#include "checks/records.h"
#include "checks/shared_change.h"
#include "model/params.h"
#include "stats/change.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each case gets 99%, or more where that keeps all of them together at 95%. */
static const double case_doubt = 0.01;
static const double whole_doubt = 0.05;

static char *identity_of(const json_t *row)
{
    const char *named = member_text(row, "device");
    char *params = params_identity(json_object_get(row, "params"));
    char *identity = format_string("%.*s %s %s %s", (int)strcspn(named, ":"), named,
                                   member_text(row, "workload"), params, member_text(row, "unit"));
    free(params);
    return identity;
}

/* The rows of the runs that were not skipped, by identity; with `apart`, by host and device too. */
static json_t *group_rows(const json_t *records, bool apart)
{
    json_t *groups = json_object();
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *rows = json_object_get(json_array_get(records, i), "results");
        for (size_t j = 0; j < json_array_size(rows); j++) {
            json_t *row = json_array_get(rows, j);
            char *key = identity_of(row);
            if (apart) {
                append_string(&key, " %s %s", member_text(row, "host"), member_text(row, "device"));
            }
            if (!member_is(row, "status", "skipped")) {
                json_append_under(groups, key, json_incref(row));
            }
            free(key);
        }
    }
    return groups;
}

/* Those with the row's own value for `key`, or all if there are none. Takes `rows`. */
static json_t *prefer_same(json_t *rows, const json_t *row, const char *key)
{
    json_t *same = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (member_is(json_array_get(rows, i), key, member_text(row, key))) {
            json_array_append(same, json_array_get(rows, i));
        }
    }
    const bool any = json_array_size(same) > 0;
    json_decref(any ? rows : same);
    return any ? same : rows;
}

/* Speeds, so that more is better whatever the unit. */
typedef struct {
    double *speeds;
    size_t count;
    double slowest_run, fastest_run;
    bool contended, broken;
} side;

static double speed_of(const json_t *row, double value)
{
    return member_is(row, "better", "lower") ? 1 / value : value;
}

static side gather_side(const json_t *rows, size_t first_round)
{
    side found = {.slowest_run = NAN, .fastest_run = NAN};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const bool ok = member_is(row, "status", "ok");
        size_t count = 0;
        double *values = round_figures(row, "value", &count);
        for (size_t j = first_round; ok && j < count; j++) {
            if (values[j] > 1e-100 && values[j] < 1e100) {
                found.speeds = grow(found.speeds, found.count, sizeof(double));
                found.speeds[found.count++] = speed_of(row, values[j]);
            }
        }
        found.slowest_run = fmin(found.slowest_run, speed_of(row, member_figure(row, "value")));
        found.fastest_run = fmax(found.fastest_run, speed_of(row, member_figure(row, "value")));
        found.contended =
            found.contended || json_object_get(json_object_get(row, "metrics"), "contended");
        found.broken = found.broken || !ok;
        free(values);
    }
    return found;
}

static double scatter_of(const side *one)
{
    return percentile(one->speeds, one->count, 0.75) / percentile(one->speeds, one->count, 0.25) -
           1;
}

/* Noise mostly slows, so a machine that still has its good rounds is not slower for certain. */
static bool keeps_up_at_best(const side *slow, const side *fast, double least_change)
{
    return percentile(slow->speeds, slow->count, 1) >=
           percentile(fast->speeds, fast->count, 0.75) * (1 - least_change / 2);
}

/* Why an interval cannot be taken at its word, or NULL. */
static const char *doubt_about(const side *before, const side *after, estimate change,
                               const char *word, double least_change)
{
    const bool slower = strcmp(word, "slower") == 0;
    const bool faster = strcmp(word, "faster") == 0;
    if (after->broken || (before->broken && before->count == 0)) {
        return after->broken ? "it failed afterwards" : "it failed before";
    }
    if (isnan(change.low)) {
        return before->count == 0 && after->count == 0 ? "its figures are 0" : "too few rounds";
    }
    if ((slower && after->contended) || (faster && before->contended)) {
        return "other work ran beside it";
    }
    if ((slower && keeps_up_at_best(after, before, least_change)) ||
        (faster && keeps_up_at_best(before, after, least_change))) {
        return "the slower side's best round keeps up";
    }
    return (slower && after->fastest_run >= before->slowest_run) ||
                   (faster && after->slowest_run <= before->fastest_run)
               ? "the runs of one side differ as much"
               : NULL;
}

static json_t *describe_case(const json_t *row)
{
    return json_pack("{ss ss ss sO ss ss}", "workload", member_text(row, "workload"), "host",
                     member_text(row, "host"), "device", member_text(row, "device"), "params",
                     json_object_get(row, "params"), "unit", member_text(row, "unit"), "better",
                     member_text(row, "better"));
}

static void add_second_look(json_t *compared, const side *before, const json_t *after_rows)
{
    const json_t *metrics = json_object_get(json_array_get(after_rows, 0), "metrics");
    if (json_object_get(metrics, "first_look_rounds")) {
        const side again =
            gather_side(after_rows, (size_t)member_integer(metrics, "first_look_rounds"));
        const estimate change = estimate_change(before->speeds, before->count, again.speeds,
                                                again.count, REPORTED_CONFIDENCE);
        json_object_set_new(compared, "second_look_high", json_figure(change.high - 1));
        free(again.speeds);
    }
}

static json_t *compare_case(const json_t *before_rows, const json_t *after_rows,
                            double least_change, double confidence)
{
    const json_t *row = json_array_get(after_rows, 0);
    const side before = gather_side(before_rows, 0);
    const side after = gather_side(after_rows, 0);
    const estimate change =
        estimate_change(before.speeds, before.count, after.speeds, after.count, confidence);
    const char *word = name_difference(change, least_change);
    const char *doubt = doubt_about(&before, &after, change, word, least_change);
    json_t *compared = describe_case(row);
    json_object_update_new(
        compared,
        json_pack("{so so sI sI so so so ss ss?}", "before",
                  json_figure(speed_of(row, percentile(before.speeds, before.count, 0.5))), "after",
                  json_figure(speed_of(row, percentile(after.speeds, after.count, 0.5))),
                  "before_rounds", (json_int_t)before.count, "after_rounds",
                  (json_int_t)after.count, "change", json_figure(change.value - 1), "low",
                  json_figure(change.low - 1), "high", json_figure(change.high - 1), "outcome",
                  doubt ? "inconclusive" : word, "doubt", doubt));
    json_object_set_new(compared, "keeps_up_at_best",
                        json_boolean(keeps_up_at_best(&after, &before, least_change)));
    json_object_set_new(compared, "scatter",
                        json_figure(fmax(scatter_of(&before), scatter_of(&after))));
    add_second_look(compared, &before, after_rows);
    free(before.speeds);
    free(after.speeds);
    return compared;
}

json_t *compare_runs(baseline against, const json_t *after)
{
    json_t *earlier = group_rows(against.before, false);
    json_t *later = group_rows(after, true);
    json_t *unmatched = json_copy(earlier);
    const double confidence =
        1 - fmin(case_doubt, whole_doubt / fmax(1, (double)json_object_size(later)));
    json_t *comparison = json_pack(
        "{sf sf s[] s[] s[] so}", "min_change", against.least_change, "confidence", confidence,
        "cases", "only_before", "only_after", "differences",
        manifest_differences(json_array_get(against.before, 0), json_array_get(after, 0)));
    const char *key = NULL;
    json_t *rows = NULL;
    json_object_foreach (later, key, rows) {
        const json_t *row = json_array_get(rows, 0);
        char *identity = identity_of(row);
        json_t *matches =
            prefer_same(prefer_same(json_incref(json_object_get(earlier, identity)), row, "host"),
                        row, "device");
        json_append_under(comparison, matches ? "cases" : "only_after",
                          matches ? compare_case(matches, rows, against.least_change, confidence)
                                  : describe_case(row));
        json_object_del(unmatched, identity);
        json_decref(matches);
        free(identity);
    }
    json_object_foreach (unmatched, key, rows) {
        json_append_under(comparison, "only_before", describe_case(json_array_get(rows, 0)));
    }
    doubt_shared_changes(json_object_get(comparison, "cases"));
    json_decref(unmatched);
    json_decref(later);
    json_decref(earlier);
    return comparison;
}

/* Though perhaps not beyond doubt. */
static bool seems_slower(const json_t *compared, double least_change)
{
    return member_figure(compared, "change") < -least_change && member_figure(compared, "high") < 0;
}

bool may_prove_slower(const json_t *compared, double least_change)
{
    return seems_slower(compared, least_change) ||
           (member_figure(compared, "change") < -least_change &&
            isfinite(member_figure(compared, "high")) &&
            json_object_get(compared, "keeps_up_at_best") == json_false());
}

static void judge_case(run *judged, json_t *compared, double least_change, bool needs_second_look)
{
    if (needs_second_look && member_is(compared, "outcome", "slower") &&
        !(member_figure(compared, "second_look_high") < -least_change)) {
        json_object_update_new(compared, json_pack("{ss ss}", "outcome", "inconclusive", "doubt",
                                                   "a second look did not confirm it"));
    }
    const bool slower = member_is(compared, "outcome", "slower");
    char *name = row_label(compared);
    if (slower || seems_slower(compared, least_change)) {
        add_host_finding(
            judged, member_text(compared, "host"), member_text(compared, "device"),
            slower ? "slower" : "maybe-slower", slower ? EFFECT_FAIL : EFFECT_NO_VERDICT,
            "%s %s %.1f%% slower than before (%.1f to %.1f%%). %s", name, slower ? "is" : "seems",
            -100 * member_figure(compared, "change"), -100 * member_figure(compared, "high"),
            -100 * member_figure(compared, "low"),
            slower ? "Look at what differs between the two manifests."
                   : "That is not beyond doubt; measure again, with more --rounds.");
    }
    free(name);
}

/* A pass must not read as proof that nothing changed. */
static void note_wide_intervals(run *judged, const json_t *cases, double least_change)
{
    size_t count = 0;
    double lowest = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *each = json_array_get(cases, i);
        if (member_is(each, "outcome", "inconclusive") && !seems_slower(each, least_change) &&
            member_figure(each, "low") < -least_change) {
            lowest = fmin(lowest, member_figure(each, "low"));
            count++;
        }
    }
    if (count > 0) {
        add_host_finding(judged, ALL_HOSTS, "all", "wide-interval", EFFECT_NOTE,
                         "In %zu of the %zu cases the rounds vary enough to hide a slowdown, of up "
                         "to %.0f%%. More --rounds would narrow that.",
                         count, json_array_size(cases), -100 * lowest);
    }
}

void judge_comparison(json_t *record, json_t *comparison, bool needs_second_look)
{
    const json_t *cases = json_object_get(comparison, "cases");
    run judged = {.findings = json_array(), .verdict = VERDICT_PASS};
    const json_t *first_unjudged = NULL;
    size_t unjudged = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        json_t *each = json_array_get(cases, i);
        judge_case(&judged, each, member_figure(comparison, "min_change"), needs_second_look);
        if (member_string(each, "doubt") && !member_is(each, "doubt", "its figures are 0") &&
            (isnan(member_figure(each, "low")) ||
             member_is(each, "doubt", "it failed afterwards"))) {
            first_unjudged = unjudged++ == 0 ? each : first_unjudged;
        }
    }
    note_wide_intervals(&judged, cases, member_figure(comparison, "min_change"));
    if (json_array_size(cases) == 0) {
        add_host_finding(&judged, ALL_HOSTS, "all", "not-compared", EFFECT_NO_VERDICT,
                         "The two sides have no case in common. Use one profile for both, with the "
                         "same threads.");
    } else if (first_unjudged) {
        char *name = row_label(first_unjudged);
        add_host_finding(
            &judged, ALL_HOSTS, "all", "not-compared", EFFECT_NO_VERDICT,
            "%zu of the %zu cases have no verdict, which takes six good rounds on each side. "
            "The first is %s: %s.",
            unjudged, json_array_size(cases), name, member_text(first_unjudged, "doubt"));
        free(name);
    }
    if (json_array_size(cases) > unjudged) {
        add_scope(array_member(record, "judged"), "speed against the baseline");
    }
    json_object_set_new(record, "comparison", comparison);
    take_findings(record, &judged);
}

void judge_against_baseline(json_t *record, baseline against)
{
    json_t *after = json_pack("[O]", record);
    judge_comparison(record, compare_runs(against, after), true);
    json_decref(after);
}
