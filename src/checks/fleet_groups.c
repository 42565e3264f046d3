/* Each case is compared at three levels: all parts together, each host's parts among themselves,
 * and the hosts by the healthy level of their parts. */
#include "checks/fleet_groups.h"

#include "checks/adapter_results.h"
#include "checks/drive_speed.h"
#include "checks/finding_table.h"
#include "checks/peer_groups.h"
#include "model/folder.h"
#include "model/params.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* A host is to blame for a part if its own level explains this much of the part's shortfall. */
static const double host_share_of_shortfall = 2.0 / 3;

typedef struct {
    peer_set parts;   /* grouped by case */
    peer_set on_host; /* the same peers in the same order, grouped by case and host */
    peer_set hosts;   /* one for each group of `on_host`, grouped by case */
    index_list cases; /* for each of `parts`, the index of its group */
} fleet_levels;

const char *hardware_of(const evidence *known, const result *each)
{
    const part *measured = part_of_result(known, each);
    if (result_on_disk(each)) {
        return or_empty(drives_of(each) ? drives_of(each)
                                        : metric_string(each, METRIC_FILE_SYSTEM));
    }
    if (result_on_port(each)) {
        return or_empty(metric_string(each, METRIC_ADAPTER));
    }
    return or_empty(measured->peer_group ? measured->peer_group : measured->host->peer_group);
}

bool is_between_gpus_of_host(const evidence *known, const result *each)
{
    const part *measured = part_of_result(known, each);
    return !result_is_link(each) && measured->kind == PART_LINK &&
           measured->ends[0]->kind == PART_GPU && measured->ends[1]->kind == PART_GPU;
}

bool is_among_own_gpus(const result *each)
{
    return property_has(&each->params, "among");
}

/* Skips latencies (too noisy), links between hosts (checked separately), and a slow BLAS. */
static bool is_comparable(const result *each)
{
    return each->status == STATUS_OK && !isnan(each->figure.value) && !each->traits.tests_answers &&
           each->better != LOWER_IS_BETTER && !result_is_link(each) &&
           (!property_has(&each->params, "ranks") || is_among_own_gpus(each)) &&
           !has_metric(each, METRIC_UNIT_UNUSED) &&
           (!result_on_disk(each) || shows_speed_of_drives(each)) &&
           (!result_on_port(each) || has_metric(each, METRIC_ADAPTER)) &&
           !text_is(each->warning, finding_types[FINDING_SLOW_BLAS].code);
}

/* A link between GPUs keeps its ends, since pairs may differ by design. Only a GPU's arithmetic and
 * memory are the same whatever the host. The caller frees the key. */
static char *case_key(const evidence *known, const result *each)
{
    const part *measured = part_of_result(known, each);
    const part *device = measured->kind == PART_LINK ? measured->parent : measured;
    const gpu_info *gpu = device->gpu;
    const bool of_gpu_alone = measured->kind == PART_GPU && each->traits.roofline != ROOFLINE_NONE;
    properties params = properties_copy(&each->params);
    property_remove(&params, "adapter");
    if (!is_between_gpus_of_host(known, each)) {
        property_remove(&params, "from");
        property_remove(&params, "to");
    }
    /* A collective's floor tells how the GPUs are wired. */
    const host_info *host = measured->host->host_facts;
    if (is_among_own_gpus(each) && host && host->gpus.count > 0) {
        property_set(&params, "gpu", scalar_text(host->gpus.items[0].name));
        property_set(&params, "floor", scalar_real(each->floor));
    }
    char *name = case_label(hardware_of(known, each), each->workload, &params);
    char *key = format_string("%s\t%s\t%g\t%s", name, or_empty(metric_string(each, METRIC_LINK)),
                              gpu ? fmax(0, gpu->compute_units) : 0,
                              of_gpu_alone ? "" : or_empty(measured->host->peer_group));
    free(name);
    properties_free(&params);
    return key;
}

/* A retest that is faster takes the place of the first figure. */
static estimate best_figure(const result *each)
{
    estimate again = {NAN, NAN, NAN};
    if (has_metric(each, METRIC_RETEST)) {
        property_decode(&each->metrics, metric_name(METRIC_RETEST), &estimate_schema, &again);
    }
    return again.value > each->figure.value ? again : each->figure;
}

/* A network's many short kernels, and a copy from pageable memory, wait on one core of the host.
 * On the CPU, a decoder waits for its slowest thread every few microseconds. */
static bool is_paced_by_one_core(const result *each)
{
    return result_on_cpu(each) ? each->traits.is_decoder
                               : property_has(&each->metrics, "operations") ||
                                     property_is(&each->params, "memory", "pageable");
}

/* Links may differ by design, and a virtual machine may have its host to itself. */
static bool has_identical_peers(const evidence *known, const result *each)
{
    const part_kind kind = part_of_result(known, each)->kind;
    if (kind == PART_DISK) {
        return !has_metric(each, METRIC_PROVISIONED);
    }
    return each->traits.topology == TOPOLOGY_SINGLE && !is_paced_by_one_core(each) &&
           (kind == PART_GPU || (kind == PART_CPU && !runs_on_virtual_cpus(known, each)));
}

static double margin_across_hosts(const result *each)
{
    if (result_on_disk(each)) {
        return margin_among_drives(each);
    }
    return is_paced_by_one_core(each) || is_among_own_gpus(each) ? NETWORK_MARGIN : USUAL_MARGIN;
}

static void add_result(fleet_levels *levels, const evidence *known, const result *each)
{
    const peer member = {
        .item = result_index(known->whole, each),
        .figure = up_to_ports_peak(each, best_figure(each), each->peak.value),
        .rounds = each->rounds.count + each->dropped_rounds,
        .margin = margin_across_hosts(each),
        .faulty = each->verdict == VERDICT_FAIL,
        .over_peak = is_over_peak(each->figure.value, each->peak.value, each->peak.source),
        .identical = has_identical_peers(known, each),
    };
    char *key = case_key(known, each);
    char *on_host = format_string("%s\t%s", key, each->host);
    *peers_add(&levels->parts, key, member.item, member.figure) = member;
    *peers_add(&levels->on_host, on_host, member.item, member.figure) = member;
    *LIST_ADD(&levels->cases) = name_set_find(&levels->parts.groups.keys, key);
    free(on_host);
    free(key);
}

/* The member that is nearest to the healthy level of its host stands for that host. */
static void add_host(fleet_levels *levels, const index_list *members)
{
    const peer *nearest = &levels->on_host.items[members->items[0]];
    FOR_EACH (index, members) {
        const peer *each = &levels->on_host.items[*index];
        nearest = fabs(peer_shortfall(each)) < fabs(peer_shortfall(nearest)) ? each : nearest;
    }
    const double scale = nearest->spread.reference / nearest->figure.value;
    const estimate level = {nearest->spread.reference, scale * nearest->figure.low,
                            scale * nearest->figure.high};
    const char *key = levels->parts.groups.items[levels->cases.items[members->items[0]]].key;
    peer *added = peers_add(&levels->hosts, key, nearest->item, level);
    *added = *nearest;
    added->figure = level;
}

/* A GPU differs from one in another host both as GPUs do and as hosts do, so among hosts of several
 * GPUs its margin is wider. Both sets have the same groups in the same order. */
static void set_margins(fleet_levels *levels, const evidence *known)
{
    for (size_t i = 0; i < levels->parts.groups.count; i++) {
        const size_t hosts = levels->hosts.groups.items[i].members.count;
        const index_list *parts = &levels->parts.groups.items[i].members;
        FOR_EACH (index, parts) {
            peer *each = &levels->parts.items[*index];
            const result *measured = &known->whole->results.items[each->item];
            each->exempt = hosts < LEAST_PEERS;
            if (hosts < SMALL_GROUP && runs_on_virtual_cpus(known, measured)) {
                each->margin = VIRTUAL_CPU_MARGIN;
            } else if (hosts < SMALL_GROUP ? parts->count >= SMALL_GROUP
                                           : parts->count >= 2 * hosts) {
                each->margin = fmax(each->margin, WIDE_MARGIN);
            }
        }
    }
}

/* Whether the members are several devices, of which none is far faster than the rest. */
static bool share_a_level(const fleet_levels *levels, const run *whole, const index_list *members)
{
    const char *first = whole->results.items[levels->on_host.items[members->items[0]].item].device;
    bool several = false;
    bool any_leads = false;
    FOR_EACH (index, members) {
        const peer *each = &levels->on_host.items[*index];
        several = several || !text_is(whole->results.items[each->item].device, first);
        any_leads = any_leads || each->leads;
    }
    return several && !any_leads;
}

static void blame_host(const fleet_levels *levels, const peer *host, const index_list *members,
                       fleet_member *found)
{
    bool lags = host->lags;
    bool trails = host->trails;
    FOR_EACH (index, members) {
        const peer *each = &levels->parts.items[*index];
        const bool explained = 1 - host->figure.value / each->spread.reference >=
                               host_share_of_shortfall * peer_shortfall(each);
        lags = lags || (explained && each->lags);
        trails = trails || (explained && each->trails);
    }
    FOR_EACH (index, members) {
        fleet_member *each = &found[levels->parts.items[*index].item];
        if (lags || (trails && !each->compared.lags)) {
            each->whole_host = true;
            each->compared.lags = lags;
            each->compared.trails = !lags;
            each->compared.suspect = lags || host->suspect;
            each->compared.spread.reference =
                fmax(each->compared.spread.reference, host->spread.reference);
        }
    }
}

fleet_member *compare_across_hosts(const evidence *known)
{
    const run *whole = known->whole;
    fleet_levels levels = {.on_host.in_each_server = true};
    FOR_EACH (each, &whole->results) {
        if (is_comparable(each)) {
            add_result(&levels, known, each);
        }
    }
    /* As in a host's own run, whose comparisons are far fewer than the fleet's. */
    find_outliers(&levels.on_host, levels.on_host.count / (known->parts.host_count + 1));
    FOR_EACH (group, &levels.on_host.groups) {
        add_host(&levels, &group->members);
    }
    set_margins(&levels, known);
    find_outliers(&levels.parts, levels.parts.count);
    find_outliers(&levels.hosts, levels.hosts.count);

    fleet_member *found = allocate(whole->results.count, sizeof *found);
    FOR_EACH (member, &levels.parts) {
        found[member->item].compared = *member;
    }
    for (size_t i = 0; i < levels.hosts.count; i++) {
        const index_list *members = &levels.on_host.groups.items[i].members;
        if (peer_is_judged(&levels.hosts.items[i]) && share_a_level(&levels, whole, members)) {
            blame_host(&levels, &levels.hosts.items[i], members, found);
        }
    }
    peers_free(&levels.parts);
    peers_free(&levels.on_host);
    peers_free(&levels.hosts);
    free(levels.cases.items);
    return found;
}
