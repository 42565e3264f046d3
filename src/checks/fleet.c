/* Judges each host against the hosts with the same hardware, and gives the spread of each case. */
#include "checks/check.h"
#include "checks/peer_groups.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CITED = 3 };

static const result *result_of_member(const evidence *known, size_t member)
{
    return &known->whole->results.items[known->fleet.items[member].item];
}

static fleet_spread describe_group(const evidence *known, const index_list *members)
{
    const result *first = result_of_member(known, members->items[0]);
    const result *lowest = first;
    const result *highest = first;
    number_list values = {0};
    FOR_EACH (member, members) {
        const result *each = result_of_member(known, *member);
        *LIST_ADD(&values) = each->figure.value;
        lowest = each->figure.value < lowest->figure.value ? each : lowest;
        highest = each->figure.value > highest->figure.value ? each : highest;
    }
    const result *slowest = first->better == LOWER_IS_BETTER ? highest : lowest;
    return (fleet_spread){.workload = copy_string(first->workload),
                          .device = copy_string(result_on_cpu(first) ? "cpu" : "gpu"),
                          .hardware = copy_string(hardware_of(known, first)),
                          .params = params_without_ends(first),
                          .unit = copy_string(first->unit),
                          .count = members->count,
                          .lowest = lowest->figure.value,
                          .median = take_median(values, REPORTED_CONFIDENCE).value,
                          .highest = highest->figure.value,
                          .slowest = copy_string(slowest->host),
                          .peak = slowest->peak.value};
}

static bool retest_clears(const result *each, peer_spread spread)
{
    if (!has_metric(each, METRIC_RETEST)) {
        return false;
    }
    estimate again;
    property_decode(&each->metrics, metric_name(METRIC_RETEST), &estimate_schema, &again);
    return !lags_spread(again, spread, &measured_outliers);
}

/* Adds the members that fail to `slow_hosts`. */
static void judge_group(const evidence *known, const index_list *members, double median_of_all,
                        index_groups *slow_hosts, check_output *out)
{
    FOR_EACH (index, members) {
        const peer *member = &known->fleet.items[*index];
        const result *each = result_of_member(known, *index);
        const bool enough = member->spread.count >= LEAST_PEERS;
        marks_on(out, each)->fleet_median = enough ? member->spread.reference : median_of_all;
        if (lags_fleet(known, member) && !retest_clears(each, member->spread)) {
            mark_verdict(out, each, VERDICT_FAIL);
            groups_add(slow_hosts, each->host, *index);
        }
        if (enough && !isnan(each->figure.low)) {
            add_judged(out, "each node against the others");
        }
    }
}

static void report_slow_host(const evidence *known, const index_group *host, check_output *out)
{
    const index_list *members = &host->members;
    bool retested = true;
    text_stream text;
    FILE *stream = text_stream_open(&text);
    for (size_t i = 0; i < members->count && i < MOST_CITED; i++) {
        const result *each = result_of_member(known, members->items[i]);
        const double median = known->fleet.items[members->items[i]].spread.reference;
        char *name = result_label(each);
        fprintf(stream, "%s%s gives %s %s, %.0f%% under their median of %s", i ? "; " : "", name,
                figure_label(each->figure.value).text, each->unit,
                100 * (1 - each->figure.value / median), figure_label(median).text);
        retested = retested && has_metric(each, METRIC_RETEST);
        free(name);
    }
    if (members->count > MOST_CITED) {
        fprintf(stream, "; and %zu more cases are slow", members->count - MOST_CITED);
    }
    char *figures = text_stream_close(&text);
    add_finding(out, FINDING_SLOW_NODE,
                on_host_device(host->key, result_of_member(known, members->items[0])->device),
                "%s is slower than the nodes like it: %s. %s Compare its firmware settings, "
                "memory modules and cooling with theirs.",
                host->key, figures,
                retested ? "It was as slow when measured again."
                         : "Run `truepeak check` there again to confirm it.");
    free(figures);
}

static void check_fleet(const evidence *known, check_output *out)
{
    index_groups slow_hosts = {0};
    LIST_START(&out->fleet);
    FOR_EACH (group, &known->fleet.groups) {
        const fleet_spread spread = describe_group(known, &group->members);
        *LIST_ADD(&out->fleet) = spread;
        judge_group(known, &group->members, spread.median, &slow_hosts, out);
    }
    FOR_EACH (host, &slow_hosts) {
        report_slow_host(known, host, out);
    }
    groups_free(&slow_hosts);
}

const check fleet_check = {.of_run = check_fleet, .needs = NEEDS_FLEET};
