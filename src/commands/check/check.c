/* truepeak check: run a profile, and give a verdict. */
#include "cli/job.h"
#include "commands/table.h"
#include "plan/folder_cases.h"
#include "stats/stats.h"

/* Six rounds of a case of storage take about this long, with their share of the retests. */
static const double storage_case_seconds = 12;

static bool has_exchanges(const plan *cases)
{
    for (size_t i = 0; i < cases->count; i++) {
        if (!cases->cases[i].workload->traits.measures_storage) {
            return true;
        }
    }
    return false;
}

/* Gives the usual cases to each --path that the profile left out. */
static bool add_other_paths(plan *cases, error *problem)
{
    const string_list *given = cases->paths;
    string_list left = paths_left_out(cases);
    cases->paths = &left;
    const bool ok =
        left.count == 0 || profile_load_built_in("storage", cases, &(profile_settings){0}, problem);
    cases->paths = given;
    string_list_free(&left);
    return ok;
}

/* A profile cannot know how many folders there are, so its budget is for the other cases. */
static void allow_time_for_storage(const plan *cases, profile_settings *defaults)
{
    double seconds = 0;
    for (const planned_case *each = cases->cases; each && each < cases->cases + cases->count;
         each++) {
        const bool is_one_of_many =
            property_has(&each->params, CLIENTS_PARAM) && !property_has(&each->params, TOTAL_PARAM);
        if (each->folder && !each->skipped && !each->rules.timed_entry && !is_one_of_many) {
            seconds += storage_case_seconds;
        }
    }
    defaults->budget_seconds += defaults->budget_seconds > 0 ? seconds : 0;
    defaults->gpu_budget_seconds += defaults->gpu_budget_seconds > 0 ? seconds : 0;
}

static bool plan_check(const options *given, plan *cases, profile_settings *defaults,
                       error *problem)
{
    cases->paths = &given->paths;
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
    if (ok && cases->mode == PLAN_EXCHANGES && !has_exchanges(cases)) {
        ok = profile_load_built_in(given->quick ? "cluster-quick" : "cluster", cases, defaults,
                                   problem);
    }
    ok = ok && add_other_paths(cases, problem);
    allow_time_for_storage(cases, defaults);
    if (given->quick) {
        defaults->rounds = LEAST_ROUNDS_FOR_INTERVAL;
    }
    return ok;
}

exit_code command_check(const options *given)
{
    return measure_and_present(given, &(job_kind){.make_plan = plan_check, .judges_speed = true});
}
