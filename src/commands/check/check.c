/* truepeak check: run a profile, and give a verdict. */
#include "cli/job.h"
#include "commands/table.h"
#include "stats/stats.h"

static bool plan_check(const options *given, plan *cases, profile_settings *defaults,
                       error *problem)
{
    bool ok = !given->profile || profile_load(given->profile, cases, defaults, problem);
    if (ok && (!given->profile || defaults->only_products)) {
        const profile_settings own = *defaults;
        ok = profile_load_built_in(given->quick ? "quick" : "default", cases, defaults, problem);
        defaults->rounds = own.rounds ? own.rounds : defaults->rounds;
        if (own.budget_seconds > 0 || own.gpu_budget_seconds > 0) {
            defaults->budget_seconds = own.budget_seconds;
            defaults->gpu_budget_seconds = own.gpu_budget_seconds;
        }
    }
    if (ok && cases->mode == PLAN_EXCHANGES && cases->count == 0) {
        ok = profile_load_built_in(given->quick ? "cluster-quick" : "cluster", cases, defaults,
                                   problem);
    }
    if (given->quick) {
        defaults->rounds = LEAST_ROUNDS_FOR_INTERVAL;
    }
    return ok;
}

exit_code command_check(const options *given)
{
    return measure_and_present(given, &(job_kind){.make_plan = plan_check, .judges_speed = true});
}
