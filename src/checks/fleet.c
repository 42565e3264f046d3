/* Gives the spread of each case over the hosts that ran it on like hardware. */
#include "checks/check.h"
#include "checks/fleet_groups.h"
#include "checks/slow_hosts.h"
#include "model/folder.h"
#include "model/params.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* Fewer hosts are shown side by side, and need no summary. */
enum { LEAST_HOSTS_FOR_A_SPREAD = 3 };

/* The caller frees them. */
static properties params_without_ends(const result *each)
{
    properties params = properties_copy(&each->params);
    property_remove(&params, "from");
    property_remove(&params, "to");
    property_remove(&params, "rail");
    property_remove(&params, "adapter");
    return params;
}

static index_groups group_by_case(const evidence *known)
{
    index_groups cases = {0};
    FOR_EACH (each, &known->whole->results) {
        if (each->status != STATUS_OK || isnan(each->figure.value) ||
            property_has(&each->params, "ranks")) {
            continue;
        }
        properties params = params_without_ends(each);
        char *name = case_label(hardware_of(known, each), each->workload, &params);
        char *key = format_string("%s %s", name, or_empty(metric_string(each, METRIC_LINK)));
        groups_add(&cases, key, result_index(known->whole, each));
        free(key);
        free(name);
        properties_free(&params);
    }
    return cases;
}

static bool spans_enough_hosts(const run *whole, const index_list *results)
{
    name_set hosts = {0};
    for (size_t i = 0; i < results->count && hosts.names.count < LEAST_HOSTS_FOR_A_SPREAD; i++) {
        name_set_add(&hosts, whole->results.items[results->items[i]].host);
    }
    const bool enough = hosts.names.count >= LEAST_HOSTS_FOR_A_SPREAD;
    name_set_free(&hosts);
    return enough;
}

static fleet_spread describe_group(const evidence *known, const index_list *members)
{
    const result *first = &known->whole->results.items[members->items[0]];
    const result *lowest = first;
    const result *highest = first;
    number_list values = {0};
    FOR_EACH (member, members) {
        const result *each = &known->whole->results.items[*member];
        *LIST_ADD(&values) = each->figure.value;
        lowest = each->figure.value < lowest->figure.value ? each : lowest;
        highest = each->figure.value > highest->figure.value ? each : highest;
    }
    const result *slowest = first->better == LOWER_IS_BETTER ? highest : lowest;
    return (fleet_spread){.workload = copy_string(first->workload),
                          .device = copy_string(result_on_cpu(first)    ? "cpu"
                                                : result_on_port(first) ? "port"
                                                : result_on_disk(first) ? "disk"
                                                                        : "gpu"),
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

static void check_fleet(const evidence *known, check_output *out)
{
    fleet_member *members = compare_across_hosts(known);
    index_groups cases = group_by_case(known);
    LIST_START(&out->fleet);
    FOR_EACH (group, &cases) {
        if (!spans_enough_hosts(known->whole, &group->members)) {
            continue;
        }
        const fleet_spread spread = describe_group(known, &group->members);
        *LIST_ADD(&out->fleet) = spread;
        FOR_EACH (index, &group->members) {
            const peer_spread *compared = &members[*index].compared.spread;
            marks_on(out, &known->whole->results.items[*index])->fleet_median =
                compared->count >= LEAST_PEERS ? compared->reference : spread.median;
        }
    }
    report_slow_hosts(known, members, out);
    groups_free(&cases);
    free(members);
}

const check fleet_check = {.of_run = check_fleet, .needs = NEEDS_FLEET};
