#include "stats/outliers.h"

#include <math.h>
#include <stdlib.h>

const outlier_rule measured_outliers = {
    .quantile = 0.5, .share = 0.95, .sigmas = 3.5, .needs_interval = true};
const outlier_rule imported_outliers = {.quantile = 0.75, .share = 0.85};

static const double uneven_pair_share = 0.8;

peer *peers_add(peer_set *set, const char *group, size_t item, estimate figure)
{
    groups_add(&set->groups, group, set->count);
    peer *added = LIST_ADD(set);
    *added = (peer){.item = item, .figure = figure};
    return added;
}

bool lags_spread(estimate figure, peer_spread spread, const outlier_rule *rule)
{
    return spread.count >= LEAST_PEERS && figure.value < rule->share * spread.reference &&
           spread.reference - figure.value > rule->sigmas * spread.sigma &&
           (!rule->needs_interval || figure.high < spread.reference);
}

static peer_spread spread_of(const peer_set *set, const index_group *group, double quantile)
{
    double *values = allocate(group->members.count, sizeof *values);
    peer_spread spread = {0};
    FOR_EACH (index, &group->members) {
        const peer *each = &set->items[*index];
        if (!each->exempt) {
            values[spread.count++] = each->figure.value;
            spread.best_low = fmax(spread.best_low, each->figure.low);
        }
    }
    spread.reference = percentile(values, spread.count, quantile);
    spread.sigma = robust_sigma(values, spread.count);
    free(values);
    return spread;
}

void find_outliers(peer_set *set, const outlier_rule *rule)
{
    FOR_EACH (group, &set->groups) {
        const peer_spread spread = spread_of(set, group, rule->quantile);
        FOR_EACH (index, &group->members) {
            peer *each = &set->items[*index];
            each->spread = spread;
            each->lags = !each->exempt && lags_spread(each->figure, spread, rule);
            each->behind_only_peer = !each->exempt && spread.count == 2 &&
                                     each->figure.high < uneven_pair_share * spread.best_low;
        }
    }
}

void peers_free(peer_set *set)
{
    groups_free(&set->groups);
    free(set->items);
    *set = (peer_set){0};
}
