#include "commands/versus/hodu.h"

#include "commands/versus/matchups.h"
#include "commands/versus/process.h"
#include "model/params.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#include <stdlib.h>

static const double building_deadline_seconds = 3600;
static const double running_deadline_seconds = 120;

enum { USUAL_WARM_UPS = 5, USUAL_ITERATIONS = 20 };

/* The modes wgpu and tch imply their device. */
static char *mode_argument(const planned_case *which)
{
    const char *mode = contender_of(which)->mode;
    return text_is(mode, "dynamic-wgpu") || text_is(mode, "dynamic-tch")
               ? copy_string(mode)
               : format_string("%s-%s", mode, contender_device(which));
}

static char *features_argument(const planned_case *which)
{
    const contender *who = contender_of(which);
    const bool wgpu = text_is(who->mode, "dynamic-wgpu");
    return format_string("--features=%s%s%s%s-bench", wgpu ? "wgpu," : "",
                         which->site.gpu && !wgpu ? "cuda," : "",
                         text_is(who->mode, "static-xla") ? "xla," : "", who->bin);
}

/* NULL for a contender that is not a crate. The caller frees it. */
static char *crate_folder(const planned_case *which)
{
    const char *crates = contender_of(which)->crates;
    const char *crate = text_is(which->workload->name, "gemm") ? "matmul" : "mlp";
    return crates ? format_string("%s/%s", crates, crate) : NULL;
}

/* `action` is cargo's, and is only for a crate. */
static string_list command_for(const planned_case *which, const char *action)
{
    const contender *who = contender_of(which);
    string_list command = string_list_copy(&who->command);
    if (who->crates) {
        string_list_add(&command, action);
        string_list_add(&command, "--release");
        *LIST_ADD(&command) = features_argument(which);
        string_list_add(&command, "--bin");
        string_list_add(&command, who->bin);
    }
    return command;
}

/* Frees the command. */
static task_reply *run_command(const planned_case *which, string_list command,
                               const reply_terms *terms)
{
    child_request request = contender_request(terms->supervisor, which, &command);
    char *folder = crate_folder(which);
    request.folder = folder;
    task_reply *reply = run_child(request, terms);
    program_request_free(&request);
    free(folder);
    string_list_free(&command);
    return reply;
}

static hodu_history *history_of(hodu_cache *cache, const planned_case *which)
{
    properties params = properties_copy(&which->params);
    property_remove(&params, "size");
    char *label = case_label(case_device(which), which->workload->name, &params);
    const size_t at = name_set_add(&cache->labels, label);
    free(label);
    properties_free(&params);
    return at < cache->histories.count ? &cache->histories.items[at] : LIST_ADD(&cache->histories);
}

static task_reply *self_timed_reply(void)
{
    task_reply *reply = ok_reply();
    property_set(&reply->metrics, metric_name(METRIC_SELF_TIMED), scalar_flag(true));
    return reply;
}

static task_reply *read_build(void *context, child_outcome *outcome)
{
    (void)context;
    return outcome->ending == CHILD_EXITED && outcome->code == 0 ? self_timed_reply() : NULL;
}

static task_reply *build(const supervisor_state *supervisor, const planned_case *which,
                         const char *folder)
{
    if (!exists_in(folder, "Cargo.toml")) {
        char *reason = format_string("the checkout has no %s/Cargo.toml", basename(folder));
        task_reply *skipped = failed_reply(REPLY_SKIPPED, reason);
        free(reason);
        return skipped;
    }
    const double began_seconds = clock_seconds();
    task_reply *reply = run_command(
        which, command_for(which, "build"),
        &(reply_terms){supervisor, "cargo build", building_deadline_seconds, read_build});
    if (reply_ok(reply)) {
        property_set(&reply->metrics, "compile_seconds",
                     scalar_real(clock_seconds() - began_seconds));
    }
    return reply;
}

task_reply *hodu_prepare(hodu_cache *cache, const supervisor_state *supervisor,
                         const planned_case *which)
{
    hodu_history *history = history_of(cache, which);
    if (!history->built) {
        char *folder = crate_folder(which);
        history->built = folder ? build(supervisor, which, folder) : self_timed_reply();
        free(folder);
    }
    return reply_copy(history->built);
}

static size_t given_or(int64_t given, size_t usual)
{
    return given == AUTOMATIC ? usual : (size_t)given;
}

static void run_once(const supervisor_state *supervisor, const planned_case *which,
                     size_t iterations, hodu_output *output)
{
    string_list command = command_for(which, "run");
    if (contender_of(which)->crates) {
        string_list_add(&command, "--");
    }
    *LIST_ADD(&command) = mode_argument(which);
    *LIST_ADD(&command) =
        format_string("%zu", given_or(supervisor->settings.warmup, USUAL_WARM_UPS));
    *LIST_ADD(&command) = format_string("%zu", iterations);
    const reply_terms terms = {supervisor, "it",
                               supervisor_deadline(supervisor, running_deadline_seconds),
                               read_hodu_output, output};
    output->other_sizes = run_command(which, command, &terms);
}

task_reply *hodu_round(hodu_cache *cache, const supervisor_state *supervisor,
                       const planned_case *which, size_t round)
{
    const size_t iterations = given_or(supervisor->settings.iterations, USUAL_ITERATIONS);
    hodu_history *history = history_of(cache, which);
    while (history->runs.count <= round) {
        run_once(supervisor, which, iterations, LIST_ADD(&history->runs));
    }
    const task_reply *printed =
        hodu_output_for(&history->runs.items[round], property_text(&which->params, "size"));
    if (!reply_ok(printed)) {
        return reply_copy(printed);
    }
    task_reply *reply = timed_reply(which, iterations, printed->progress.seconds);
    reply->measured.peak_memory_bytes = printed->measured.peak_memory_bytes;
    reply->measured.reported_memory_bytes = printed->measured.reported_memory_bytes;
    return reply;
}

void hodu_cache_free(hodu_cache *cache)
{
    FOR_EACH_MUTABLE (history, &cache->histories) {
        FOR_EACH_MUTABLE (output, &history->runs) {
            hodu_output_free(output);
        }
        free(history->runs.items);
        reply_free(history->built);
    }
    free(cache->histories.items);
    name_set_free(&cache->labels);
}
