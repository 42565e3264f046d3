#include "checks/imported_links.h"

#include "checks/findings.h"
#include "checks/records.h"
#include "checks/siblings.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>

/* A log has no interval, so the margin is three times that of `check`. It is taken from the upper
 * quartile, which still stands where half of the links are slow. */
static const double lagging_share = 0.85;
static const double healthy_quantile = 0.75;
/* From this size on, a collective is bound by its links, and should get half of their rate. */
static const double large_bytes = 0x1p28;
static const double least_collective_share = 0.5;

static const json_t *params_of(const json_t *row)
{
    return json_object_get(row, "params");
}

static bool is_between_cards(const json_t *row)
{
    return strncmp(member_text(params_of(row), "direction"), "peer", 4) == 0;
}

/* Rows with one key are alike. NULL for one that says little about a single link. */
static char *sibling_key(const json_t *row)
{
    const json_t *params = params_of(row);
    const bool is_copy =
        member_string(params, "direction") && member_is(params, "engine", "copy") &&
        !member_is(params, "direction", "d2d") && !member_is(params, "direction", "peer-both");
    if (!is_copy &&
        !(member_figure(params, "size") >= large_bytes && member_is(row, "unit", "GB/s"))) {
        return NULL;
    }
    char *what = is_copy
                     ? format_string("%s %s", member_text(row, "host"), member_text(params, "test"))
                     : row_label(row);
    append_string(&what, " %zu %s",
                  is_copy ? 0 : (size_t)(strchr(member_text(row, "host"), ',') != NULL),
                  member_text(json_object_get(row, "metrics"), "gpu"));
    return what;
}

static double upper_quartile(const json_t *siblings)
{
    double *values = allocate(json_array_size(siblings), sizeof *values);
    for (size_t i = 0; i < json_array_size(siblings); i++) {
        values[i] = member_figure(json_array_get(siblings, i), "value");
    }
    const double found = percentile(values, json_array_size(siblings), healthy_quantile);
    free(values);
    return found;
}

/* Pairs of cards differ by design, so only a card whose every link, one way, lags is to blame. */
static const char *end_to_blame(const json_t *row, const json_t *siblings, double least)
{
    static const char *const sides[] = {"from", "to"};
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        const char *end = member_text(params_of(row), sides[side]);
        bool all_lag = true;
        for (size_t i = 0; i < json_array_size(siblings); i++) {
            const json_t *other = json_array_get(siblings, i);
            all_lag = all_lag && (!member_is(params_of(other), sides[side], end) ||
                                  member_figure(other, "value") < least);
        }
        if (all_lag) {
            return end;
        }
    }
    return NULL;
}

static double share_of_siblings(const json_t *row)
{
    return member_figure(row, "value") /
           member_figure(json_object_get(row, "metrics"), "siblings_quartile");
}

/* Keeps the worst row for each place that is to blame. */
static void find_laggards(const json_t *siblings, json_t *worst)
{
    const double healthy = upper_quartile(siblings);
    for (size_t i = 0; i < json_array_size(siblings); i++) {
        json_t *row = json_array_get(siblings, i);
        json_t *metrics = json_object_get(row, "metrics");
        json_object_set_new(metrics, "siblings_quartile", json_figure(healthy));
        if (!(share_of_siblings(row) < lagging_share)) {
            continue;
        }
        const char *blamed = is_between_cards(row)
                                 ? end_to_blame(row, siblings, lagging_share * healthy)
                                 : member_text(row, "device");
        json_object_set_new(row, blamed ? "verdict" : "warning",
                            json_string(blamed ? "fail" : "slow-link"));
        json_object_set_new(metrics, "blamed", json_string(blamed));
        char *place = format_string("%s %s %d", member_text(row, "host"), blamed ? blamed : "",
                                    is_between_cards(row));
        if (!(share_of_siblings(json_object_get(worst, place)) < share_of_siblings(row))) {
            json_object_set(worst, place, row);
        }
        free(place);
    }
}

static void name_laggard(run *judged, const json_t *row)
{
    const json_t *params = params_of(row);
    const char *blamed = member_string(json_object_get(row, "metrics"), "blamed");
    const char *host = member_text(row, "host");
    char *name = member_string(params, "test")
                     ? format_string("%s from %s to %s", member_text(params, "test"),
                                     member_text(params, "from"), member_text(params, "to"))
                     : row_label(row);
    char *evidence = format_string("%s gives %s GB/s, %.0f%% under its faster siblings", name,
                                   figure_label(member_figure(row, "value")).text,
                                   100 - 100 * share_of_siblings(row));
    if (member_is(row, "workload", "collective")) {
        add_host_finding(judged, host, "all", "slow-path", EFFECT_FAIL,
                         "%s is slow: %s. Look at the links of those hosts.", host, evidence);
    } else if (blamed) {
        add_host_finding(judged, host, blamed, "slow-link", EFFECT_FAIL,
                         "The %s %s %s slow: %s. Look at its seating, riser and switch, and at "
                         "which NUMA node it is on.",
                         is_between_cards(row) ? "links between other cards and" : "host link of",
                         blamed, is_between_cards(row) ? "are" : "is", evidence);
    } else {
        add_host_finding(judged, host, member_text(row, "device"), "slow-link", EFFECT_WARN,
                         "Some links between cards are slow. At worst, %s. `nvidia-smi topo -m` "
                         "shows whether that is by design.",
                         evidence);
    }
    free(evidence);
    free(name);
}

static void judge_siblings_of(run *judged, const json_t *rows)
{
    json_t *groups = json_object();
    json_t *worst = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        char *key = sibling_key(json_array_get(rows, i));
        if (key) {
            json_append_under(groups, key, json_incref(json_array_get(rows, i)));
        }
        free(key);
    }
    const char *key = NULL;
    json_t *each = NULL;
    json_object_foreach (groups, key, each) {
        if (json_array_size(each) >= LEAST_PEERS) {
            add_scope(judged->judged, "each link against its siblings");
            find_laggards(each, worst);
        }
    }
    json_object_foreach (worst, key, each) {
        name_laggard(judged, each);
    }
    json_decref(worst);
    json_decref(groups);
}

static bool is_under_expectation(const json_t *row)
{
    const json_t *peak = json_object_get(row, "peak");
    const bool on_nvlink =
        member_is(peak, "source", "datasheet") && !strchr(member_text(row, "host"), ',');
    return member_figure(row, "value") < member_figure(row, "floor") ||
           (on_nvlink && member_is(params_of(row), "op", "all-reduce") &&
            member_figure(params_of(row), "size") >= large_bytes &&
            member_figure(peak, "share") < least_collective_share);
}

/* A log does not say which slot a card is in, or what else ran, so this only warns. */
static void judge_expectations(run *judged, const json_t *rows)
{
    json_t *by_host = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (is_under_expectation(row)) {
            json_object_set_new(row, "warning", json_string("below-floor"));
            json_append_under(by_host, member_text(row, "host"), json_incref(row));
        }
    }
    const char *host = NULL;
    json_t *under = NULL;
    json_object_foreach (by_host, host, under) {
        const json_t *first = json_array_get(under, 0);
        const json_t *peak = json_object_get(first, "peak");
        add_host_finding(
            judged, host, "all", "below-floor", EFFECT_WARN,
            "%zu of the results are under what a healthy %s gives. The first has %s GB/s, "
            "which is %.0f%% of %s. `truepeak check` on that host would say why.",
            json_array_size(under), member_text(json_object_get(first, "metrics"), "gpu"),
            figure_label(member_figure(first, "value")).text, 100 * member_figure(peak, "share"),
            member_text(peak, "reference"));
    }
    json_decref(by_host);
}

void judge_imported_links(run *judged, const json_t *rows)
{
    judge_siblings_of(judged, rows);
    judge_expectations(judged, rows);
}
