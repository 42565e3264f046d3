#include "commands/versus/hodu.h"

#include "commands/versus/hodu_output.h"
#include "exec/external.h"
#include "model/params.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/json.h"

#include <stdlib.h>
#include <string.h>

static const double building_deadline_seconds = 3600;
static const double running_deadline_seconds = 120;

enum { USUAL_WARM_UPS = 5, USUAL_ITERATIONS = 20 };

static bool has_own_device(const planned_case *which)
{
    return member_is(which->params, "mode", "dynamic-wgpu") ||
           member_is(which->params, "mode", "dynamic-tch");
}

static json_t *mode_argument(const planned_case *which)
{
    const char *mode = member_text(which->params, "mode");
    return has_own_device(which) ? json_string(mode)
                                 : json_sprintf("%s-%s", mode, outsider_device(which));
}

static json_t *features_argument(const planned_case *which)
{
    const bool wgpu = member_is(which->params, "mode", "dynamic-wgpu");
    return json_sprintf("--features=%s%s%s%s-bench", wgpu ? "wgpu," : "",
                        which->site.card && !wgpu ? "cuda," : "",
                        member_is(which->params, "mode", "static-xla") ? "xla," : "",
                        member_text(which->entrant, "bin"));
}

/* NULL for a contender that is no crate. */
static char *crate_folder(const planned_case *which)
{
    const char *crates = member_string(which->entrant, "crates");
    return crates ? format_string("%s/%s", crates,
                                  which->workload == &gemm_workload ? "matmul" : "mlp")
                  : NULL;
}

static json_t *command_for(const planned_case *which, const char *action)
{
    json_t *command = json_copy(json_object_get(which->entrant, "command"));
    if (member_string(which->entrant, "crates")) {
        json_t *rest = json_pack("[ssoss]", action, "--release", features_argument(which), "--bin",
                                 member_text(which->entrant, "bin"));
        json_array_extend(command, rest);
        json_decref(rest);
    }
    return command;
}

/* Takes the command. The outcome's output is to be freed either way. */
static bool run_command(const supervisor *boss, const planned_case *which, json_t *command,
                        double deadline_seconds, child_outcome *outcome, error *problem)
{
    child_request request = outsider_request(boss, which, command);
    char *folder = crate_folder(which);
    request.folder = folder;
    request.deadline_seconds = deadline_seconds;
    const bool started = child_run(&request, outcome, problem);
    outsider_request_free(&request);
    free(folder);
    json_decref(command);
    return started;
}

/* The runs of this contender so far, after its build. They serve all sizes. */
static json_t *history_of(const planned_case *which, json_t *runs)
{
    json_t *params = json_copy(which->params);
    json_object_del(params, "size");
    char *key = case_label(case_device(which), which->workload->name, params);
    if (!json_object_get(runs, key)) {
        json_object_set_new(runs, key, json_array());
    }
    json_t *history = json_object_get(runs, key);
    free(key);
    json_decref(params);
    return history;
}

static json_t *build(const supervisor *boss, const planned_case *which, const char *folder)
{
    if (!exists_in(folder, "Cargo.toml")) {
        return json_pack("{ss so}", "status", "skipped", "reason",
                         json_sprintf("the checkout has no %s/Cargo.toml", basename(folder)));
    }
    const double began_seconds = clock_seconds();
    child_outcome outcome;
    error problem;
    json_t *reply = NULL;
    if (!run_command(boss, which, command_for(which, "build"), building_deadline_seconds, &outcome,
                     &problem)) {
        reply = failed_reply("error", problem.message);
    } else if (outcome.ending != CHILD_EXITED || outcome.code != 0) {
        reply = explain_ending(&outcome, "cargo build", building_deadline_seconds);
    } else {
        reply = json_pack("{ss s{sb sf}}", "status", "ok", "metrics", "self_timed", true,
                          "compile_seconds", clock_seconds() - began_seconds);
    }
    free(outcome.output);
    return reply;
}

json_t *hodu_prepare(const supervisor *boss, const planned_case *which, json_t *runs)
{
    json_t *history = history_of(which, runs);
    if (json_array_size(history) == 0) {
        char *folder = crate_folder(which);
        json_array_append_new(history, folder ? build(boss, which, folder)
                                              : json_pack("{ss s{sb}}", "status", "ok", "metrics",
                                                          "self_timed", true));
        free(folder);
    }
    return json_incref(json_array_get(history, 0));
}

static int64_t iterations_of(const supervisor *boss)
{
    return boss->settings.iterations == AUTOMATIC ? USUAL_ITERATIONS : boss->settings.iterations;
}

static json_t *run_once(const supervisor *boss, const planned_case *which)
{
    const int64_t warm_ups =
        boss->settings.warmup == AUTOMATIC ? USUAL_WARM_UPS : boss->settings.warmup;
    const double deadline_seconds = outsider_deadline(boss, running_deadline_seconds);
    json_t *command = command_for(which, "run");
    if (member_string(which->entrant, "crates")) {
        json_array_append_new(command, json_string("--"));
    }
    json_array_append_new(command, mode_argument(which));
    json_array_append_new(command, json_sprintf("%lld", (long long)warm_ups));
    json_array_append_new(command, json_sprintf("%lld", (long long)iterations_of(boss)));
    child_outcome outcome;
    error problem;
    json_t *sizes = run_command(boss, which, command, deadline_seconds, &outcome, &problem)
                        ? read_hodu_output(&outcome, deadline_seconds)
                        : json_pack("{so}", OTHER_SIZES, failed_reply("error", problem.message));
    free(outcome.output);
    return sizes;
}

json_t *hodu_round(const supervisor *boss, const planned_case *which, json_t *runs, size_t round)
{
    json_t *history = history_of(which, runs);
    while (json_array_size(history) <= round + 1) {
        json_array_append_new(history, run_once(boss, which));
    }
    const json_t *sizes = json_array_get(history, round + 1);
    json_t *found = json_object_get(sizes, member_text(which->params, "size"));
    json_t *reply = json_copy(found ? found : json_object_get(sizes, OTHER_SIZES));
    if (member_is(reply, "status", "ok")) {
        const double seconds = member_figure(reply, "seconds");
        json_object_del(reply, "seconds");
        json_object_update_new(
            reply, json_pack("{sf sI s[f]}", "value", which->cost.work / seconds / 1e9, "calls",
                             (json_int_t)iterations_of(boss), "samples", seconds));
    }
    return reply;
}
