#include "checks/peer_groups.h"

#include "checks/finding_table.h"
#include "checks/summary.h"
#include "model/params.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* The sum of the rates of the part's threads. */
static estimate estimate_cpu_part(const result *each, const cpu_part *of)
{
    number_list sums = {0};
    FOR_EACH (round, &each->rounds) {
        const number_list *rates = &round->measured->thread_rates;
        double *sum = LIST_ADD(&sums);
        FOR_EACH (thread, &of->threads) {
            *sum += *thread < rates->count ? rates->items[*thread] : NAN;
        }
    }
    return take_median(sums, REPORTED_CONFIDENCE);
}

void compare_cpu_parts(evidence *known)
{
    FOR_EACH (each, &known->whole->results) {
        result_evidence *own = &known->results[result_index(known->whole, each)];
        for (size_t i = 0; result_measured(each) && i < each->description->cpu_parts.count; i++) {
            const cpu_part *listed = &each->description->cpu_parts.items[i];
            char group[24];
            snprintf(group, sizeof group, "%lld", (long long)listed->peer_group);
            peers_add(&own->cpu_parts, group, i, estimate_cpu_part(each, listed));
        }
        find_outliers(&own->cpu_parts, &measured_outliers);
        FOR_EACH (member, &own->cpu_parts) {
            own->has_siblings |= known->judges_speed && !own->contended &&
                                 !isnan(member->figure.low) && member->spread.count >= LEAST_PEERS;
        }
    }
}

void compare_gpus(evidence *known)
{
    peer_set gpus = {0};
    FOR_EACH (each, &known->whole->results) {
        if (known->judges_speed && each->description->peer_group && result_measured(each) &&
            !evidence_on(known, each)->contended) {
            peers_add(&gpus, each->description->peer_group, result_index(known->whole, each),
                      result_estimate(each, REPORTED_CONFIDENCE));
        }
    }
    find_outliers(&gpus, &measured_outliers);
    FOR_EACH (member, &gpus) {
        if (!isnan(member->figure.low)) {
            known->results[member->item].among_gpus = *member;
            known->results[member->item].has_siblings |= member->spread.count >= LEAST_PEERS;
        }
    }
    peers_free(&gpus);
}

/* A slow host drags down all of its links, so those are left out of the comparison of the rest. */
static void exempt_links_of_slow_ends(evidence *known, peer_set *links, const index_list *group)
{
    link_blame *blames = allocate(group->count, sizeof *blames);
    for (size_t i = 0; i < group->count; i++) {
        const peer *link = &links->items[group->items[i]];
        blames[i] = link_to_blame(known->parts.of_results.items[link->item], link->figure, false);
    }
    blame_link_ends(blames, group->count, BLAME_BEST_LINK_LAGS);
    for (size_t i = 0; i < group->count; i++) {
        peer *link = &links->items[group->items[i]];
        link->exempt = blamed_end(&blames[i]) != NULL;
        known->results[link->item].link =
            (link_comparison){blames[i], link->exempt, group->count >= LEAST_PEERS};
    }
    free(blames);
}

void compare_links(evidence *known)
{
    peer_set links = {0};
    FOR_EACH (each, &known->whole->results) {
        if (result_is_link(each) && result_measured(each) &&
            each->rounds.count >= LEAST_ROUNDS_FOR_INTERVAL) {
            char *group = format_string("%s %lld", each->device,
                                        (long long)property_integer(&each->params, "size"));
            peers_add(&links, group, result_index(known->whole, each),
                      result_estimate(each, REPORTED_CONFIDENCE));
            free(group);
        }
    }
    FOR_EACH (group, &links.groups) {
        exempt_links_of_slow_ends(known, &links, &group->members);
    }
    find_outliers(&links, &measured_outliers);
    FOR_EACH (link, &links) {
        if (!link->exempt) {
            known->results[link->item].link.lags = link->lags;
            known->results[link->item].link.blame.reference = link->spread.reference;
        }
    }
    peers_free(&links);
}

const char *hardware_of(const evidence *known, const result *each)
{
    const part *measured = part_of_result(known, each);
    return or_empty(measured->peer_group ? measured->peer_group : measured->host->peer_group);
}

properties params_without_ends(const result *each)
{
    properties params = properties_copy(&each->params);
    property_remove(&params, "from");
    property_remove(&params, "to");
    property_remove(&params, "rail");
    return params;
}

/* Skips latencies (too noisy), links (checked separately), and figures that understate the
 * hardware. */
static bool is_comparable_across_hosts(const result *each)
{
    return each->better != LOWER_IS_BETTER && !result_is_link(each) &&
           !text_is(each->warning, finding_types[FINDING_SLOW_BLAS].code) &&
           !metric_flag(each, METRIC_CONTENDED);
}

static bool spans_enough_hosts(const run *whole, const index_list *results)
{
    name_set hosts = {0};
    for (size_t i = 0; i < results->count && hosts.names.count < LEAST_PEERS; i++) {
        name_set_add(&hosts, whole->results.items[results->items[i]].host);
    }
    const bool enough = hosts.names.count >= LEAST_PEERS;
    name_set_free(&hosts);
    return enough;
}

void compare_hosts(evidence *known)
{
    const run *whole = known->whole;
    index_groups cases = {0};
    FOR_EACH (each, &whole->results) {
        if (each->status != STATUS_OK || isnan(each->figure.value) ||
            property_has(&each->params, "ranks")) {
            continue;
        }
        properties params = params_without_ends(each);
        char *name = case_label(hardware_of(known, each), each->workload, &params);
        char *key = format_string("%s %s", name, or_empty(metric_string(each, METRIC_LINK)));
        groups_add(&cases, key, result_index(whole, each));
        free(key);
        free(name);
        properties_free(&params);
    }
    FOR_EACH (group, &cases) {
        const bool enough = spans_enough_hosts(whole, &group->members);
        for (size_t i = 0; enough && i < group->members.count; i++) {
            const result *each = &whole->results.items[group->members.items[i]];
            peers_add(&known->fleet, group->key, group->members.items[i], each->figure)->exempt =
                !is_comparable_across_hosts(each);
        }
    }
    find_outliers(&known->fleet, &measured_outliers);
    groups_free(&cases);
}

bool lags_fleet(const evidence *known, const peer *member)
{
    return member->lags && known->whole->results.items[member->item].verdict != VERDICT_FAIL;
}
