/* Judges the links in imported results: against their siblings, and against their GPU's peak. */
#include "checks/check.h"
#include "checks/vendor_table.h"
#include "util/text.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>

/* From this size on, a collective is limited by its links, and should reach half of their rate. */
static const double large_bytes = 0x1p28;
static const double least_collective_share = 0.5;

static bool is_between_gpus(const result *of)
{
    return strncmp(property_text(&of->params, "direction"), "peer", 4) == 0;
}

static bool is_large(const result *of)
{
    return property_number(&of->params, "size") >= large_bytes;
}

static bool spans_hosts(const result *of)
{
    return strchr(of->host, ',');
}

/* NULL for a result that says little about a single link. The caller frees it. */
static char *peer_group_of(const result *of)
{
    const properties *params = &of->params;
    const char *gpu = or_empty(metric_string(of, METRIC_GPU));
    if (property_string(params, "direction") && property_is(params, "engine", "copy") &&
        !property_is(params, "direction", "d2d") &&
        !property_is(params, "direction", "peer-both")) {
        return format_string("%s %s %s", of->host, property_text(params, "test"), gpu);
    }
    if (!is_large(of) || !text_is(of->unit, "GB/s")) {
        return NULL;
    }
    char *name = result_label(of);
    char *key = format_string("%s %d %s", name, spans_hosts(of), gpu);
    free(name);
    return key;
}

typedef struct {
    const result *measured;
    const char *blamed; /* a device, or NULL where neither end of the link is to blame */
    double share;       /* of its peer group's reference */
} slow_link;

/* The slowest link for each device that is to blame. */
typedef struct {
    LIST(slow_link) links;
    name_set places;
} slowest_links;

static void keep_if_slowest(slowest_links *slowest, slow_link link)
{
    char *place = format_string("%s %s %d", link.measured->host, or_empty(link.blamed),
                                is_between_gpus(link.measured));
    const size_t index = name_set_add(&slowest->places, place);
    if (index == slowest->links.count) {
        *LIST_ADD(&slowest->links) = link;
    } else if (link.share <= slowest->links.items[index].share) {
        slowest->links.items[index] = link;
    }
    free(place);
}

static void judge_group(const evidence *known, const peer_set *peers, const index_list *members,
                        slowest_links *slowest, check_output *out)
{
    const result *results = known->whole->results.items;
    link_blame *links = allocate(members->count, sizeof *links);
    for (size_t i = 0; i < members->count; i++) {
        const peer *each = &peers->items[members->items[i]];
        links[i] =
            link_to_blame(part_of_result(known, &results[each->item]), each->figure, each->lags);
    }
    blame_link_ends(links, members->count, BLAME_ALL_LINKS_FAULTY);
    for (size_t i = 0; i < members->count; i++) {
        const peer *each = &peers->items[members->items[i]];
        const result *measured = &results[each->item];
        mark_metric(out, measured, "siblings_quartile", scalar_real(each->spread.reference));
        if (!each->lags) {
            continue;
        }
        const part *end = blamed_end(&links[i]);
        const char *blamed = !is_between_gpus(measured) ? measured->device : end ? end->name : NULL;
        if (blamed) {
            mark_verdict(out, measured, VERDICT_FAIL);
            mark_metric(out, measured, "blamed", scalar_text(blamed));
        } else {
            mark_warning(out, measured, FINDING_SLOW_LINK);
        }
        keep_if_slowest(slowest,
                        (slow_link){measured, blamed, each->figure.value / each->spread.reference});
    }
    free(links);
}

static void report_slow_link(const slow_link *link, check_output *out)
{
    const result *of = link->measured;
    const properties *params = &of->params;
    char *name = property_string(params, "test")
                     ? format_string("%s from %s to %s", property_text(params, "test"),
                                     property_text(params, "from"), property_text(params, "to"))
                     : result_label(of);
    char *figures = format_string("%s gives %s GB/s, %.0f%% under its faster siblings", name,
                                  figure_label(of->figure.value).text, 100 - 100 * link->share);
    if (of->traits.topology == TOPOLOGY_ALL_RANKS) {
        add_finding(out, FINDING_SLOW_PATH, on_host(of->host),
                    "%s is slow: %s. Look at the links of those hosts.", of->host, figures);
    } else if (link->blamed) {
        add_finding(out, FINDING_SLOW_LINK, on_host_device(of->host, link->blamed),
                    "The %s %s %s slow: %s. Look at its seating, riser and switch, and at "
                    "which NUMA node it is on.",
                    is_between_gpus(of) ? "links between other GPUs and" : "host link of",
                    link->blamed, is_between_gpus(of) ? "are" : "is", figures);
    } else {
        add_finding_as(
            out, FINDING_SLOW_LINK, SEVERITY_WARN, on_host_device(of->host, of->device),
            "Some links between GPUs are slow. At worst, %s. `%s` shows whether that is by design.",
            figures, gpu_advice.topology_command);
    }
    free(figures);
    free(name);
}

static void judge_among_siblings(const evidence *known, check_output *out)
{
    peer_set peers = {0};
    slowest_links slowest = {0};
    FOR_EACH (each, &known->whole->results) {
        char *group = peer_group_of(each);
        if (group) {
            peers_add(&peers, group, result_index(known->whole, each), each->figure);
        }
        free(group);
    }
    if (peers.count == 0) {
        return;
    }
    find_outliers(&peers, &imported_outliers);
    FOR_EACH (group, &peers.groups) {
        if (group->members.count >= LEAST_PEERS) {
            add_judged(out, "each link against its siblings");
            judge_group(known, &peers, &group->members, &slowest, out);
        }
    }
    FOR_EACH (link, &slowest.links) {
        report_slow_link(link, out);
    }
    free(slowest.links.items);
    name_set_free(&slowest.places);
    peers_free(&peers);
}

static bool is_under_expectation(const result *of)
{
    const bool on_direct_links = of->peak.source == PEAK_DATASHEET && !spans_hosts(of);
    return of->figure.value < of->floor ||
           (on_direct_links && property_is(&of->params, "op", "all-reduce") && is_large(of) &&
            of->peak.share.value < least_collective_share);
}

/* This only warns, because a log does not say which slot a GPU is in, or what else ran. */
static void judge_expectations(const evidence *known, check_output *out)
{
    index_groups by_host = {0};
    FOR_EACH (each, &known->whole->results) {
        if (is_under_expectation(each)) {
            mark_warning(out, each, FINDING_BELOW_FLOOR);
            groups_add(&by_host, each->host, result_index(known->whole, each));
        }
    }
    FOR_EACH (under, &by_host) {
        const result *first = &known->whole->results.items[under->members.items[0]];
        add_finding_as(
            out, FINDING_BELOW_FLOOR, SEVERITY_WARN, on_host(first->host),
            "%zu of the results are under what a healthy %s gives. The first has %s GB/s, "
            "which is %.0f%% of %s. `truepeak check` on that host would say why.",
            under->members.count, or_empty(metric_string(first, METRIC_GPU)),
            figure_label(first->figure.value).text, 100 * first->peak.share.value,
            or_empty(first->peak.reference));
    }
    groups_free(&by_host);
}

static void judge_links(const evidence *known, check_output *out)
{
    judge_among_siblings(known, out);
    judge_expectations(known, out);
}

const check imported_links_check = {.of_run = judge_links, .needs = NEEDS_LOGS};
