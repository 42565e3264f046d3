#include "runner/stopping.h"

#include "checks/contention.h"
#include "checks/cpu_speed.h"
#include "checks/floors.h"
#include "checks/gpu_speed.h"
#include "checks/siblings.h"
#include "checks/summary.h"
#include "stats/stats.h"
#include "util/json.h"

static bool has_all_its_rounds(const result *each)
{
    return (double)each->round_count >= member_figure(each->description, "most_rounds");
}

const char *reason_to_stop(const result *each, const look *rule, double next_end_seconds)
{
    if (each->status != STATUS_OK) {
        return "failure";
    }
    if (each->round_count >= rule->rounds || has_all_its_rounds(each)) {
        return "rounds";
    }
    const estimate found = result_estimate(each, REPORTED_CONFIDENCE);
    if (rule->until_precise && (found.high - found.low) / 2 < 0.01 * found.value) {
        return "precision";
    }
    return next_end_seconds > rule->end_seconds && each->round_count >= rule->assured_rounds
               ? "budget"
               : NULL;
}

bool deserves_second_look(const run *whole, const result *each)
{
    if (!whole->judges_speed || each->round_count < LEAST_ROUNDS_FOR_INTERVAL ||
        is_contended_from_within(whole, each)) {
        return false;
    }
    return (floor_verdict(whole, each) == VERDICT_INCONCLUSIVE && !result_flag(each, "advisory")) ||
           clock_verdict(each) == VERDICT_INCONCLUSIVE || has_suspect_part(each) ||
           lags_its_group(whole, each) || is_contended(whole, each);
}
