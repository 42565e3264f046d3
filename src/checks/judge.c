#include "checks/judge.h"

#include "checks/contention.h"
#include "checks/cpu_speed.h"
#include "checks/findings.h"
#include "checks/floors.h"
#include "checks/gpu_speed.h"
#include "checks/health.h"
#include "checks/inventory.h"
#include "checks/launch.h"
#include "checks/links.h"
#include "checks/siblings.h"
#include "checks/statuses.h"
#include "checks/summary.h"
#include "commands/soak/checks.h"
#include "commands/versus/checks.h"
#include "util/alloc.h"
#include "util/json.h"

#include <stdlib.h>
#include <string.h>

static void note_scope(run *whole, const result *each, bool by_siblings)
{
    if (!result_measured(each) || result_flag(each, "helper")) {
        return;
    }
    const json_t *params = json_object_get(each->description, "params");
    const bool on_gpu = strcmp(result_device(each), "cpu") != 0;
    const char *type =
        member_string(params, json_object_get(params, "direction") ? "direction" : "dtype");
    type = on_gpu && !type ? member_string(params, "op") : type;
    const bool advisory = result_flag(each, "advisory");
    char *name =
        format_string("%s%s%s%s", on_gpu ? "GPU " : "", member_text(each->description, "workload"),
                      type ? " " : "", type ? type : "");
    if (floor_verdict(whole, each) != VERDICT_NONE) {
        const char *library = member_string(params, "library");
        append_string(&name, "%s%s against its floor%s", library ? " library=" : "",
                      library ? library : "", advisory ? " (to warn only)" : "");
        add_scope(whole->judged, name);
    } else if (!by_siblings && !run_is_soak(whole)) {
        add_scope(whole->measured_only, name);
    }
    free(name);
}

/* Marks the cases that the run never came to, and returns how many of those were asked for. */
static size_t skip_unreached(run *whole)
{
    size_t count = 0;
    for (size_t i = 0; i < whole->result_count; i++) {
        result *each = &whole->results[i];
        if (each->status == STATUS_OK && each->round_count == 0) {
            each->status = STATUS_SKIPPED;
            each->reason =
                format_string(whole->complete ? "the budget ran out before its first round"
                                              : "the run ended before its first round");
            count += !result_flag(each, "helper");
        }
    }
    return count;
}

static void judge_ending(run *whole, size_t unreached, bool any_floor)
{
    if (!whole->complete) {
        add_finding(
            whole, "cpu", "incomplete", EFFECT_NO_VERDICT,
            "The run was stopped early. The figures come from the rounds that had finished.");
    } else if (unreached > 0) {
        add_finding(whole, "cpu", "out-of-time", EFFECT_NO_VERDICT,
                    "The budget ran out before %zu of the cases had a round. Raise --budget, or "
                    "measure fewer cases.",
                    unreached);
    } else if (whole->judges_speed && !any_floor && whole->verdict < VERDICT_INCONCLUSIVE) {
        add_finding(whole, "cpu", "nothing-judged", EFFECT_NO_VERDICT,
                    "No case that ran has a floor, so nothing says that this machine is fast "
                    "enough. Add a gemm case or a floor to the profile, or name the GPU's product "
                    "with --as.");
    }
}

void judge_run(run *whole)
{
    whole->findings = json_array();
    whole->judged = json_array();
    whole->measured_only = json_array();
    whole->verdict = whole->judges_speed ? VERDICT_PASS : VERDICT_NONE;
    judge_statuses(whole);
    const size_t unreached = skip_unreached(whole);
    /* In a launch, each node's own run answers for its floors. A baseline serves as one, and so
     * does the start of a soak. */
    bool any_floor = json_object_get(whole->census, "nodes_tested") == json_true() ||
                     json_object_get(whole->manifest, "baseline") || run_is_soak(whole);
    for (size_t i = 0; i < whole->result_count; i++) {
        result *each = &whole->results[i];
        summarise(whole, each);
        if (result_is_link(each)) {
            continue;
        }
        any_floor = judge_floor(whole, each) || any_floor;
        note_scope(whole, each,
                   !run_is_race(whole) &&
                       (judge_siblings(whole, each) || judge_group(whole, each)));
    }
    any_floor = judge_cpu_speed(whole) || any_floor;
    any_floor = judge_links(whole) || any_floor;
    judge_soak(whole);
    judge_launch(whole);
    explain_slow_cards(whole);
    judge_health(whole);
    judge_contention(whole);
    judge_census(whole);
    judge_ending(whole, unreached, any_floor);
    judge_race(whole);
}
