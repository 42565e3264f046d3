#include "checks/shared_change.h"

#include "stats/stats.h"
#include "util/groups.h"

#include <math.h>
#include <stdlib.h>

/* Drift explains a change of up to this many times the scatter of the rounds. A device with steady
 * rounds therefore still fails when it is slower at everything. */
static const double most_drift_in_scatters = 2;

/* The upper quartile of the other cases' changes in the given direction, as a logarithm. */
static double drift_of_others(const compared_case *cases, const index_list *on_device, size_t own,
                              double direction)
{
    number_list moves = {0};
    FOR_EACH (other, on_device) {
        if (*other != own && isfinite(cases[*other].low)) {
            *LIST_ADD(&moves) = direction * log1p(cases[*other].change);
        }
    }
    const double drift = moves.count > 0 ? percentile(moves.items, moves.count, 0.75) : 0;
    free(moves.items);
    return drift;
}

static void doubt_on_one_device(compared_case *cases, const index_list *on_device)
{
    FOR_EACH (index, on_device) {
        compared_case *each = &cases[*index];
        const bool slower = each->outcome == OUTCOME_SLOWER;
        if (!slower && each->outcome != OUTCOME_FASTER) {
            continue;
        }
        const double certain = fabs(log1p(slower ? each->high : each->low));
        if (certain <= most_drift_in_scatters * log1p(each->scatter) &&
            certain <= drift_of_others(cases, on_device, *index, slower ? -1 : 1)) {
            each->outcome = OUTCOME_INCONCLUSIVE;
            replace_string(&each->doubt, "it is noisy, and other cases changed by as much");
        }
    }
}

void doubt_shared_changes(compared_case_list *cases)
{
    index_groups by_device = {0};
    for (size_t i = 0; i < cases->count; i++) {
        char *key = format_string("%s %s", cases->items[i].host, cases->items[i].device);
        groups_add(&by_device, key, i);
        free(key);
    }
    FOR_EACH (group, &by_device) {
        doubt_on_one_device(cases->items, &group->members);
    }
    groups_free(&by_device);
}
