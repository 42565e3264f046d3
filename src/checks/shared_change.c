#include "checks/shared_change.h"

#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

/* Drift between runs is about as large as the scatter within them. So steady rounds leave no room
 * for it, and a quiet device that is slower at everything still fails. */
static const double most_drift_in_scatters = 2;

/* How far the other cases went in the given direction, by their upper quartile, as a logarithm. */
static double drift_of_others(const json_t *cases, size_t own, double direction)
{
    double *moves = allocate(json_array_size(cases), sizeof *moves);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *other = json_array_get(cases, i);
        if (i != own && isfinite(member_figure(other, "low"))) {
            moves[count++] = direction * log1p(member_figure(other, "change"));
        }
    }
    const double drift = count > 0 ? percentile(moves, count, 0.75) : 0;
    free(moves);
    return drift;
}

static void doubt_on_one_device(const json_t *cases)
{
    for (size_t i = 0; i < json_array_size(cases); i++) {
        json_t *each = json_array_get(cases, i);
        const bool slower = member_is(each, "outcome", "slower");
        if (!slower && !member_is(each, "outcome", "faster")) {
            continue;
        }
        const double certain = fabs(log1p(member_figure(each, slower ? "high" : "low")));
        if (certain <= most_drift_in_scatters * log1p(member_figure(each, "scatter")) &&
            certain <= drift_of_others(cases, i, slower ? -1 : 1)) {
            json_object_update_new(each, json_pack("{ss ss}", "outcome", "inconclusive", "doubt",
                                                   "it is noisy, and other cases moved as far"));
        }
    }
}

void doubt_shared_changes(const json_t *cases)
{
    json_t *by_device = json_object();
    for (size_t i = 0; i < json_array_size(cases); i++) {
        json_t *each = json_array_get(cases, i);
        char *key = format_string("%s %s", member_text(each, "host"), member_text(each, "device"));
        json_append_under(by_device, key, json_incref(each));
        free(key);
    }
    const char *key = NULL;
    json_t *group = NULL;
    json_object_foreach (by_device, key, group) {
        doubt_on_one_device(group);
    }
    json_decref(by_device);
}
