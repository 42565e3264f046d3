#include "checks/siblings.h"

#include "checks/contention.h"
#include "checks/findings.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    int64_t group;
    estimate figure;
    size_t peers; /* in its group, itself included */
    double peer_median;
    double best_peer_low;
    bool lags;
} part;

peer_spread spread_of(const double *values, size_t count)
{
    return (peer_spread){count, percentile(values, count, 0.5), robust_sigma(values, count)};
}

bool lags_spread(estimate own, peer_spread peers)
{
    return peers.count >= LEAST_PEERS && own.value < LAGGING_SHARE * peers.median &&
           own.high < peers.median && peers.median - own.value > 3.5 * peers.sigma;
}

bool lags_peers(estimate own, const double *peer_values, size_t count)
{
    return lags_spread(own, spread_of(peer_values, count));
}

static estimate estimate_part(const result *each, const json_t *lanes)
{
    double *values = allocate(each->round_count, sizeof *values);
    for (size_t i = 0; i < each->round_count; i++) {
        const json_t *rates = json_object_get(each->rounds[i].event, "lanes");
        for (size_t j = 0; j < json_array_size(lanes); j++) {
            const json_t *rate =
                json_array_get(rates, (size_t)json_integer_value(json_array_get(lanes, j)));
            values[i] += rate && json_is_number(rate) ? json_number_value(rate) : NAN;
        }
    }
    const estimate found = estimate_median(values, each->round_count, REPORTED_CONFIDENCE);
    free(values);
    return found;
}

static part *compare_parts(const result *each, size_t *count)
{
    const json_t *listed = json_object_get(each->description, "parts");
    *count = result_measured(each) ? json_array_size(listed) : 0;
    part *parts = allocate(*count, sizeof *parts);
    double *peer_values = allocate(*count, sizeof *peer_values);
    for (size_t i = 0; i < *count; i++) {
        const json_t *entry = json_array_get(listed, i);
        parts[i] = (part){.name = member_text(entry, "name"),
                          .group = member_integer(entry, "group"),
                          .figure = estimate_part(each, json_object_get(entry, "lanes"))};
    }
    for (part *own = parts; own < parts + *count; own++) {
        for (const part *peer = parts; peer < parts + *count; peer++) {
            if (peer->group == own->group) {
                peer_values[own->peers++] = peer->figure.value;
                own->best_peer_low = fmax(own->best_peer_low, peer->figure.low);
            }
        }
        own->peer_median = percentile(peer_values, own->peers, 0.5);
        own->lags = lags_peers(own->figure, peer_values, own->peers);
    }
    free(peer_values);
    return parts;
}

bool has_suspect_part(const result *each)
{
    size_t count = 0;
    part *parts = compare_parts(each, &count);
    bool suspect = false;
    for (size_t i = 0; i < count; i++) {
        suspect = suspect || parts[i].lags;
    }
    free(parts);
    return suspect;
}

static void judge_part(run *whole, result *each, const part *own, bool is_core)
{
    const char *unit = member_text(each->description, "unit");
    const char *advice = is_core
                             ? "Look at that core's clock, temperature and interrupts, and on a "
                               "virtual machine ask what shares it."
                             : "Look for a missing, failed or slower memory module on that node.";
    if (own->lags) {
        each->verdict = VERDICT_FAIL;
        add_finding(whole, "cpu", is_core ? "slow-core" : "slow-numa-node", EFFECT_FAIL,
                    "%s gives %s %s in %s, %.0f%% under the median of its %zu siblings (%s). %s",
                    own->name, figure_label(own->figure.value).text, unit, each->label,
                    100 * (1 - own->figure.value / own->peer_median), own->peers - 1,
                    figure_label(own->peer_median).text, advice);
    } else if (own->peers == 2 && own->figure.high < UNEVEN_SHARE * own->best_peer_low) {
        add_finding(whole, "cpu", "uneven-pair", EFFECT_WARN,
                    "%s gives %s %s in %s, and its one sibling %s. Two cannot outvote each other, "
                    "so this fails nothing. %s",
                    own->name, figure_label(own->figure.value).text, unit, each->label,
                    figure_label(2 * own->peer_median - own->figure.value).text, advice);
    }
}

bool judge_siblings(run *whole, result *each)
{
    const bool is_core = member_is(each->description, "part_kind", "core");
    const bool may_judge = whole->judges_speed && !is_contended(whole, each);
    size_t count = 0;
    part *parts = compare_parts(each, &count);
    json_t *listed = json_array();
    bool judged = false;
    for (const part *own = parts; own < parts + count; own++) {
        json_array_append_new(listed, json_pack("{ss so so so}", "name", own->name, "value",
                                                json_figure(own->figure.value), "low",
                                                json_figure(own->figure.low), "high",
                                                json_figure(own->figure.high)));
        if (may_judge && !isnan(own->figure.low)) {
            judge_part(whole, each, own, is_core);
            judged = judged || own->peers >= LEAST_PEERS;
        }
    }
    if (count > 0) {
        json_object_set(each->metrics, is_core ? "cores" : "numa_nodes", listed);
    }
    if (judged) {
        worsen(&each->verdict, VERDICT_PASS);
        add_scope(whole->judged, is_core ? "each core against its siblings"
                                         : "each NUMA node against its siblings");
    } else if (count > 0 && may_judge && !isnan(each->figure.low)) {
        add_scope(whole->measured_only, is_core ? "each core (too few alike to compare)"
                                                : "each NUMA node (too few alike to compare)");
    }
    json_decref(listed);
    free(parts);
    return judged;
}
