#include "checks/fleet.h"

#include "checks/drift.h"
#include "checks/findings.h"
#include "checks/records.h"
#include "checks/siblings.h"
#include "model/params.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CITED = 3 };

/* The model of the CPU, or of the card. */
static const char *hardware_of(const json_t *each, const json_t *hosts)
{
    const json_t *host = json_object_get(hosts, member_text(each, "host"));
    const json_t *cards = json_object_get(host, "gpus");
    if (member_is(each, "workload", "link")) {
        return member_text(each, "device");
    }
    for (size_t i = 0; i < json_array_size(cards); i++) {
        if (member_is(json_array_get(cards, i), "device", member_text(each, "device"))) {
            return member_text(json_array_get(cards, i), "name");
        }
    }
    return member_text(json_object_get(host, "cpu"), "model");
}

/* Links between cards or hosts are alike whatever their ends. */
static json_t *shared_params(const json_t *each)
{
    json_t *params = json_copy(json_object_get(each, "params"));
    json_object_del(params, "from");
    json_object_del(params, "to");
    json_object_del(params, "rail");
    return params;
}

static bool has_peers(const json_t *group)
{
    json_t *hosts = json_object();
    for (size_t i = 0; i < json_array_size(group) && json_object_size(hosts) < LEAST_PEERS; i++) {
        json_object_set_new(hosts, member_text(json_array_get(group, i), "host"), json_null());
    }
    const bool enough = json_object_size(hosts) >= LEAST_PEERS;
    json_decref(hosts);
    return enough;
}

/* Arrays of results that are peers, from three hosts or more. */
static json_t *group_results(const json_t *record, const json_t *hosts)
{
    const json_t *results = json_object_get(record, "results");
    json_t *by_case = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *each = json_array_get(results, i);
        if (!member_is(each, "status", "ok") || isnan(member_figure(each, "value")) ||
            json_object_get(json_object_get(each, "params"), "ranks")) {
            continue;
        }
        json_t *params = shared_params(each);
        char *key = case_label(hardware_of(each, hosts), member_text(each, "workload"), params);
        append_string(&key, " %s", member_text(json_object_get(each, "metrics"), "link"));
        json_append_under(by_case, key, json_incref(each));
        free(key);
        json_decref(params);
    }
    json_t *groups = json_array();
    const char *key = NULL;
    json_t *group = NULL;
    json_object_foreach (by_case, key, group) {
        if (has_peers(group)) {
            json_array_append(groups, group);
        }
    }
    json_decref(by_case);
    return groups;
}

/* A time depends on the host's mood, a link has been judged among links, and a figure that was
 * taken on a busy machine says nothing of the hardware. */
static bool is_comparable(const json_t *each)
{
    return !member_is(each, "better", "lower") && !member_is(each, "workload", "link") &&
           !member_is(each, "warning", "slow-blas") &&
           json_object_get(json_object_get(each, "metrics"), "contended") != json_true();
}

static peer_spread spread_in(const json_t *group, bool only_comparable)
{
    double *values = allocate(json_array_size(group), sizeof *values);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(group); i++) {
        if (!only_comparable || is_comparable(json_array_get(group, i))) {
            values[count++] = member_figure(json_array_get(group, i), "value");
        }
    }
    const peer_spread found = spread_of(values, count);
    free(values);
    return found;
}

static bool lags(const json_t *figure, peer_spread peers)
{
    return lags_spread((estimate){member_figure(figure, "value"), member_figure(figure, "low"),
                                  member_figure(figure, "high")},
                       peers);
}

/* One that has failed already has its finding. */
static bool is_suspect(const json_t *each, peer_spread peers)
{
    return is_comparable(each) && !member_is(each, "verdict", "fail") && lags(each, peers);
}

json_t *fleet_suspects(const json_t *record)
{
    json_t *hosts = hosts_by_name(record);
    json_t *groups = group_results(record, hosts);
    json_t *suspects = json_array();
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        const peer_spread peers = spread_in(group, true);
        for (size_t j = 0; j < json_array_size(group); j++) {
            if (is_suspect(json_array_get(group, j), peers)) {
                json_array_append(suspects, json_array_get(group, j));
            }
        }
    }
    json_decref(groups);
    json_decref(hosts);
    return suspects;
}

static json_t *describe_group(const json_t *group, const json_t *hosts)
{
    const json_t *first = json_array_get(group, 0);
    const json_t *lowest = first;
    const json_t *highest = first;
    for (size_t i = 1; i < json_array_size(group); i++) {
        const json_t *each = json_array_get(group, i);
        lowest = member_figure(each, "value") < member_figure(lowest, "value") ? each : lowest;
        highest = member_figure(each, "value") > member_figure(highest, "value") ? each : highest;
    }
    const json_t *slowest = member_is(first, "better", "lower") ? highest : lowest;
    return json_pack(
        "{ss ss ss so ss sI sf sf sf ss so}", "workload", member_text(first, "workload"), "device",
        member_is(first, "device", "cpu") ? "cpu" : "gpu", "hardware", hardware_of(first, hosts),
        "params", shared_params(first), "unit", member_text(first, "unit"), "count",
        (json_int_t)json_array_size(group), "lowest", member_figure(lowest, "value"), "median",
        spread_in(group, false).median, "highest", member_figure(highest, "value"), "slowest",
        member_text(slowest, "host"), "peak",
        json_figure(member_figure(json_object_get(slowest, "peak"), "value")));
}

/* Returns whether the group could be judged. */
static bool judge_peers(const json_t *group, json_t *lagging_by_host)
{
    const peer_spread peers = spread_in(group, true);
    const double median =
        peers.count >= LEAST_PEERS ? peers.median : spread_in(group, false).median;
    bool judged = false;
    for (size_t i = 0; i < json_array_size(group); i++) {
        json_t *each = json_array_get(group, i);
        const json_t *again = json_object_get(json_object_get(each, "metrics"), "second_look");
        json_object_set_new(each, "fleet_median", json_figure(median));
        if (is_suspect(each, peers) && (!again || lags(again, peers))) {
            json_object_set_new(each, "verdict", json_string("fail"));
            json_append_under(lagging_by_host, member_text(each, "host"), json_incref(each));
        }
        judged = judged || (peers.count >= LEAST_PEERS && !isnan(member_figure(each, "low")));
    }
    return judged;
}

static void blame_node(run *findings, const char *host, const json_t *lagging)
{
    char *evidence = NULL;
    bool measured_again = true;
    for (size_t i = 0; i < json_array_size(lagging) && i < MOST_CITED; i++) {
        const json_t *each = json_array_get(lagging, i);
        const double value = member_figure(each, "value");
        const double median = member_figure(each, "fleet_median");
        char *name = case_label(member_text(each, "device"), member_text(each, "workload"),
                                json_object_get(each, "params"));
        append_string(&evidence, "%s%s gives %s %s, %.0f%% under their median of %s", i ? "; " : "",
                      name, figure_label(value).text, member_text(each, "unit"),
                      100 * (1 - value / median), figure_label(median).text);
        measured_again =
            measured_again && json_object_get(json_object_get(each, "metrics"), "second_look");
        free(name);
    }
    if (json_array_size(lagging) > MOST_CITED) {
        append_string(&evidence, "; and %zu more cases lag", json_array_size(lagging) - MOST_CITED);
    }
    add_host_finding(findings, host, member_text(json_array_get(lagging, 0), "device"), "slow-node",
                     EFFECT_FAIL,
                     "%s is slower than the nodes like it: %s. %s Compare its firmware settings, "
                     "memory modules and cooling with theirs.",
                     host, evidence,
                     measured_again ? "It was as slow when measured again."
                                    : "Run `truepeak check` there again to confirm it.");
    free(evidence);
}

void judge_fleet(json_t *record)
{
    run judged = {.findings = json_array()};
    json_t *hosts = hosts_by_name(record);
    json_t *groups = group_results(record, hosts);
    json_t *lagging_by_host = json_object();
    json_t *spreads = json_array();
    for (size_t i = 0; i < json_array_size(groups); i++) {
        json_array_append_new(spreads, describe_group(json_array_get(groups, i), hosts));
        if (judge_peers(json_array_get(groups, i), lagging_by_host)) {
            add_scope(array_member(record, "judged"), "each node against the others");
        }
    }
    const char *host = NULL;
    json_t *lagging = NULL;
    json_object_foreach (lagging_by_host, host, lagging) {
        blame_node(&judged, host, lagging);
    }
    judge_drift(&judged, hosts, json_object_get(record, "results"));
    take_findings(record, &judged);
    json_object_set_new(record, "fleet", spreads);
    json_decref(lagging_by_host);
    json_decref(groups);
    json_decref(hosts);
}
