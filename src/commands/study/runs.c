#include "commands/study/runs.h"

#include "checks/judge.h"
#include "commands/study/analysis.h"
#include "commands/study/stored_json.h"
#include "commands/study/view.h"
#include "model/store.h"
#include "util/progress.h"
#include "util/secrets.h"

#include <stdlib.h>

static bool make_run(const supervisor_state *supervisor, const study_run *which,
                     const gpu_list *gpus, child **monitor_worker, const char *folder,
                     error *problem)
{
    trial_outcome outcome = run_trial(supervisor, which->command, gpus, monitor_worker);
    /* truepeak's own output is redacted already, and must stay valid JSON. */
    char *redacted = *outcome.output == '{' ? NULL : redact_text(outcome.output);
    const bool ok = supervisor_interrupted(supervisor) ||
                    study_folder_add(folder, which, redacted ? redacted : outcome.output,
                                     &outcome.samples, problem);
    free(redacted);
    SCHEMA_FREE_LIST(study_sample, &outcome.samples);
    free(outcome.output);
    return ok;
}

bool carry_out_study(const supervisor_state *supervisor, const study_design *design,
                     const gpu_list *gpus, const char *folder, bool quiet, size_t *done,
                     error *problem)
{
    progress bar = progress_start(quiet);
    child *monitor_worker = NULL;
    bool ok = true;
    for (*done = 0; *done < design->runs.count && !supervisor_interrupted(supervisor); ++*done) {
        const study_run *each = &design->runs.items[*done];
        if (study_run_is_done(folder, design, each)) {
            continue;
        }
        progress_show(&bar, (double)*done / (double)design->runs.count, each->name);
        ok = make_run(supervisor, each, gpus, &monitor_worker, folder, problem);
        if (!ok || !study_run_is_done(folder, design, each)) {
            break;
        }
    }
    child_stop(&monitor_worker, 1);
    progress_end(&bar);
    return ok;
}

/* The file's ending gives its format. */
static bool write_file(const char *folder, const char *name, document shown, error *problem)
{
    return study_folder_write(folder, name, report_text(&shown, format_of_file(name)), problem);
}

static bool write_summaries(const char *folder, const run *concluded, const finished_runs *runs,
                            error *problem)
{
    static const command_view *const views[] = {&study_view, NULL};
    return store_replace(folder, concluded, problem) &&
           study_folder_finish(folder, &concluded->manifest, problem) &&
           write_file(folder, "raw_measurements.csv", struct_document(runs, NULL, measurement_rows),
                      problem) &&
           write_file(folder, "telemetry_raw.csv", struct_document(runs, NULL, sample_rows),
                      problem) &&
           write_file(folder, "telemetry_summary.csv",
                      struct_document(runs, NULL, sample_summary_rows), problem) &&
           write_file(folder, "summary.csv", run_document(concluded, views), problem) &&
           write_file(folder, "summary.md", run_document(concluded, views), problem);
}

static void list_runs(const finished_runs *runs, run_manifest *manifest)
{
    LIST(listed_run) listed = {0};
    FOR_EACH (each, runs) {
        *LIST_ADD(&listed) =
            (listed_run){each->planned->name, each->planned->line, each->log.versions};
    }
    property_encode_list(&manifest->sections, "runs", &listed_run_schema, 0, &listed);
    free(listed.items);
}

bool conclude_study(const char *from, const study_design *design, run *into, const char *to,
                    error *problem)
{
    finished_runs runs = {0};
    error fault;
    bool ok = true;
    if (study_folder_load(from, design, &runs, &fault)) {
        study_summary summary = summarise_study(design, &runs);
        property_encode(&into->sections, STUDY_SECTION, &study_summary_schema, &summary);
        SCHEMA_FREE(study_summary, &summary);
        list_runs(&runs, &into->manifest);
        ok = write_summaries(to, into, &runs, problem);
    } else {
        run_add_finding(into, FINDING_BAD_RUN, on_host(ALL_HOSTS),
                        "%s. Nothing is summarised. Fix the cause, and run the same command with "
                        "the same --out: it keeps the runs that were good.",
                        fault.message);
        /* The finding may quote a log that another program saved. */
        run_redact(into);
    }
    finished_runs_free(&runs);
    return ok;
}
