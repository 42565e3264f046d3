#include "checks/links.h"

#include "checks/findings.h"
#include "checks/floors.h"
#include "checks/siblings.h"
#include "checks/summary.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

/* Over this rate in GB/s, one TCP stream may be limited by its core and not by the port. */
static const double most_for_one_socket = 1.25;

static const char *const end_keys[] = {"from", "to"};

typedef struct {
    const result *of;
    estimate figure;
    double peer_median; /* of what it lags behind */
    bool host_lags[2];  /* at each end */
    bool speaks[2];     /* it is the best link of that end, and so the evidence */
    bool lags_alone;
    bool compared;
} standing;

bool result_is_link(const result *each)
{
    return member_is(each->description, "workload", "link");
}

static const json_t *params_of(const result *each)
{
    return json_object_get(each->description, "params");
}

/* Indices of results, by device and size. */
static json_t *group_links(const run *whole)
{
    json_t *groups = json_object();
    for (size_t i = 0; i < whole->result_count; i++) {
        const result *each = &whole->results[i];
        if (result_is_link(each) && result_measured(each) &&
            each->round_count >= LEAST_ROUNDS_FOR_INTERVAL) {
            char *key = format_string("%s %lld", result_device(each),
                                      (long long)member_integer(params_of(each), "size"));
            json_append_under(groups, key, json_integer((json_int_t)i));
            free(key);
        }
    }
    return groups;
}

static standing *at(standing *all, const json_t *indices, size_t place)
{
    return &all[json_integer_value(json_array_get(indices, place))];
}

static standing *best_of(standing *all, const json_t *indices)
{
    standing *best = at(all, indices, 0);
    for (size_t i = 1; i < json_array_size(indices); i++) {
        best = at(all, indices, i)->figure.value > best->figure.value ? at(all, indices, i) : best;
    }
    return best;
}

/* A slow host drags down every link that it is on, but only its own best link shows that it is the
 * cause. Even where most links are slow, the others' best links are not. */
static void compare_hosts(standing *all, const json_t *group, size_t end)
{
    json_t *by_host = json_object();
    for (size_t i = 0; i < json_array_size(group); i++) {
        const json_t *params = params_of(at(all, group, i)->of);
        char *key = format_string("%s %lld", member_text(params, end_keys[end]),
                                  (long long)member_integer(params, "rail"));
        json_append_under(by_host, key, json_incref(json_array_get(group, i)));
        free(key);
    }
    double *bests = allocate(json_object_size(by_host), sizeof *bests);
    size_t count = 0;
    const char *key = NULL;
    json_t *indices = NULL;
    json_object_foreach (by_host, key, indices) {
        bests[count++] = best_of(all, indices)->figure.value;
    }
    const peer_spread peers = spread_of(bests, count);
    json_object_foreach (by_host, key, indices) {
        standing *best = best_of(all, indices);
        best->speaks[end] = json_array_size(indices) > 1 && lags_spread(best->figure, peers);
        for (size_t i = 0; best->speaks[end] && i < json_array_size(indices); i++) {
            at(all, indices, i)->host_lags[end] = true;
            at(all, indices, i)->peer_median = peers.median;
        }
    }
    free(bests);
    json_decref(by_host);
}

static void compare_the_rest(standing *all, const json_t *group)
{
    double *values = allocate(json_array_size(group), sizeof *values);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(group); i++) {
        const standing *each = at(all, group, i);
        if (!each->host_lags[0] && !each->host_lags[1]) {
            values[count++] = each->figure.value;
        }
    }
    const peer_spread peers = spread_of(values, count);
    for (size_t i = 0; i < json_array_size(group); i++) {
        standing *each = at(all, group, i);
        each->compared = json_array_size(group) >= LEAST_PEERS;
        if (!each->host_lags[0] && !each->host_lags[1]) {
            each->lags_alone = lags_spread(each->figure, peers);
            each->peer_median = peers.median;
        }
    }
    free(values);
}

/* One for each result, which is zeroed unless that is a link. */
static standing *compare_links(const run *whole)
{
    standing *all = allocate(whole->result_count, sizeof *all);
    for (size_t i = 0; i < whole->result_count; i++) {
        const result *each = &whole->results[i];
        if (result_is_link(each)) {
            all[i] = (standing){each, result_estimate(each, REPORTED_CONFIDENCE)};
        }
    }
    json_t *groups = group_links(whole);
    const char *key = NULL;
    json_t *group = NULL;
    json_object_foreach (groups, key, group) {
        compare_hosts(all, group, 0);
        compare_hosts(all, group, 1);
        compare_the_rest(all, group);
    }
    json_decref(groups);
    return all;
}

static bool lags(const standing *each)
{
    return each->host_lags[0] || each->host_lags[1] || each->lags_alone;
}

static bool floor_is_advisory(const result *each)
{
    return result_flag(each, "advisory") ||
           (member_is(each->description, "floor_source", "port") &&
            member_is(each->metrics, "transport", "tcp") &&
            member_figure(each->description, "peak") > most_for_one_socket);
}

void mark_suspect_links(const run *whole, bool *suspect)
{
    standing *all = compare_links(whole);
    for (size_t i = 0; whole->judges_speed && i < whole->result_count; i++) {
        const result *each = &whole->results[i];
        if (result_is_link(each)) {
            suspect[i] = lags(&all[i]) || (floor_verdict(whole, each) == VERDICT_INCONCLUSIVE &&
                                           each->round_count >= LEAST_ROUNDS_FOR_INTERVAL &&
                                           !floor_is_advisory(each));
        }
    }
    free(all);
}

/* The rounds of the second look by themselves. Unless it had six, there is no interval. */
static estimate second_look(const result *each)
{
    const size_t first = (size_t)member_integer(each->metrics, "first_look_rounds");
    const size_t count = first > 0 && first < each->round_count ? each->round_count - first : 0;
    double *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = each->rounds[first + i].value;
    }
    const estimate found = estimate_median(values, count, REPORTED_CONFIDENCE);
    free(values);
    return found;
}

static void blame(run *whole, const standing *each)
{
    static const char *const verbs[] = {"sends", "receives"};
    const json_t *params = params_of(each->of);
    const double shortfall = 100 * (1 - each->figure.value / each->peer_median);
    char *device = json_object_get(params, "rail")
                       ? format_string("%s:%lld", result_device(each->of),
                                       (long long)member_integer(params, "rail"))
                       : format_string("%s", result_device(each->of));
    for (size_t end = 0; end < COUNT_OF(end_keys); end++) {
        if (each->speaks[end]) {
            add_host_finding(
                whole, member_text(params, end_keys[end]), device, "slow-node-link", EFFECT_FAIL,
                "%s%s%s %s at most %s GB/s, whichever its partner: %.0f%% under the other hosts' "
                "%s, and as slow when measured again. Check its cable, its switch port, and its "
                "adapter's PCIe slot.",
                member_text(params, end_keys[end]), json_object_get(params, "rail") ? "'s " : "",
                json_object_get(params, "rail") ? device : "", verbs[end],
                figure_label(each->figure.value).text, shortfall,
                figure_label(each->peer_median).text);
        }
    }
    if (each->lags_alone) {
        add_finding(
            whole, device, "slow-path", EFFECT_FAIL,
            "%s gives %s GB/s, %.0f%% under the other links' %s, and as little when measured "
            "again. Both hosts are fast with others, so check the switches and cables between the "
            "two.",
            each->of->label, figure_label(each->figure.value).text, shortfall,
            figure_label(each->peer_median).text);
    }
    free(device);
}

typedef struct {
    const char *code;
    finding_effect effect;
    const char *what;
    const char *advice;
    size_t count;
    const result *worst;
} tally;

enum { UNDER_FLOOR, UNDER_ADVISORY_FLOOR, UNDECIDED, UNCONFIRMED, ON_SOCKETS, TALLIES };

static void count_in(tally *self, const result *each)
{
    self->count++;
    self->worst =
        !self->worst || each->figure.value < self->worst->figure.value ? each : self->worst;
}

static void judge_against_port(const run *whole, result *each, tally *tallies)
{
    const verdict found = floor_verdict(whole, each);
    if (result_flag(each, "infiniband") && (member_is(each->metrics, "transport", "tcp") ||
                                            member_is(each->metrics, "network", "Socket"))) {
        each->verdict = VERDICT_FAIL;
        count_in(&tallies[ON_SOCKETS], each);
    } else if (found == VERDICT_FAIL && floor_is_advisory(each)) {
        each->warning = tallies[UNDER_ADVISORY_FLOOR].code;
        count_in(&tallies[UNDER_ADVISORY_FLOOR], each);
    } else if (found > VERDICT_PASS && !floor_is_advisory(each)) {
        each->verdict = found;
        count_in(&tallies[found == VERDICT_FAIL ? UNDER_FLOOR : UNDECIDED], each);
    } else if (found == VERDICT_PASS) {
        each->verdict = VERDICT_PASS;
    }
}

static void tell_tallies(run *whole, const tally *tallies, size_t link_count)
{
    for (const tally *each = tallies; each < tallies + TALLIES; each++) {
        if (each->count > 0) {
            char *floor = isnan(each->worst->floor)
                              ? format_string("%s", "")
                              : format_string(", against a floor of %s",
                                              figure_label(each->worst->floor).text);
            add_finding(whole, result_device(each->worst), each->code, each->effect,
                        "%zu of %zu links %s. The slowest is %s, at %s GB/s%s. %s", each->count,
                        link_count, each->what, each->worst->label,
                        figure_label(each->worst->figure.value).text, floor, each->advice);
            free(floor);
        }
    }
}

bool judge_links(run *whole)
{
    tally tallies[TALLIES] = {
        {"slow-fabric", EFFECT_FAIL, "are under their floor, and no one host is to blame",
         "Check the switches, the MTU, the adapters' PCIe slots and, between GPUs, GPUDirect "
         "RDMA."},
        {"slow-fabric", EFFECT_WARN, "are under a floor that only warns",
         "One TCP stream seldom fills a port of over 10 Gb/s; see also that the traffic takes that "
         "port."},
        {"too-close", EFFECT_NO_VERDICT, "cannot be told from their floor",
         "Run again on a quieter network, or with more --rounds; a verdict needs six."},
        {"out-of-time", EFFECT_NO_VERDICT, "lag, but the run ended before they were measured again",
         "Run again, with a larger --budget if it had one."},
        {"socket-fallback", EFFECT_FAIL,
         "ran over TCP sockets, though InfiniBand is up at both ends",
         "Install rdma-core and UCX, give a container /dev/infiniband, and look for "
         "NCCL_IB_DISABLE, UCX_TLS "
         "and OMPI_MCA_btl in the environment."},
    };
    standing *all = compare_links(whole);
    size_t link_count = 0;
    bool judged = false;
    for (size_t i = 0; i < whole->result_count; i++) {
        result *each = &whole->results[i];
        if (!result_is_link(each)) {
            continue;
        }
        each->floor = member_figure(each->description, "floor");
        if (!whole->judges_speed || !result_measured(each)) {
            continue;
        }
        link_count++;
        /* Among so many links one may lag by chance, so its whole second look must lag too. */
        const double high_again = second_look(each).high;
        if (lags(&all[i]) && high_again < LAGGING_SHARE * all[i].peer_median) {
            each->verdict = VERDICT_FAIL;
            blame(whole, &all[i]);
        } else if (lags(&all[i]) && isnan(high_again) &&
                   member_integer(each->metrics, "first_look_rounds")) {
            each->verdict = VERDICT_INCONCLUSIVE;
            count_in(&tallies[UNCONFIRMED], each);
        } else {
            judge_against_port(whole, each, tallies);
        }
        if (all[i].compared) {
            worsen(&each->verdict, VERDICT_PASS);
            json_object_set_new(each->metrics, "siblings_median", json_figure(all[i].peer_median));
            add_scope(whole->judged, "each link against the others");
        }
        if (!isnan(each->floor)) {
            add_scope(whole->judged, "each link against its floor");
        } else if (!all[i].compared) {
            add_scope(whole->measured_only, "link");
        }
        judged = judged || each->verdict != VERDICT_NONE;
    }
    tell_tallies(whole, tallies, link_count);
    free(all);
    return judged;
}
