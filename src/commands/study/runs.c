#include "commands/study/runs.h"

#include "commands/study/analysis.h"
#include "commands/study/folder.h"
#include "commands/study/log.h"
#include "commands/study/series.h"
#include "commands/study/trial.h"
#include "commands/study/view.h"
#include "model/redaction.h"
#include "model/store.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/json.h"
#include "util/progress.h"
#include "util/secrets.h"

#include <stdlib.h>

static bool make_run(const supervisor *boss, const json_t *of_run, const json_t *cards,
                     child **watcher, const char *folder, error *problem)
{
    trial_outcome outcome = run_trial(boss, json_object_get(of_run, "command"), cards, watcher);
    if (outcome.failure) {
        append_string(&outcome.output, "\n" FAILED_RUN_MARK "%s\n",
                      member_text(outcome.failure, "reason"));
    }
    /* Our own record is redacted already, and must stay valid JSON. */
    char *redacted = *outcome.output == '{' ? NULL : redact_text(outcome.output);
    const bool ok = supervisor_interrupted(boss) ||
                    study_folder_add(folder, of_run, redacted ? redacted : outcome.output,
                                     outcome.samples, problem);
    free(redacted);
    json_decref(outcome.samples);
    json_decref(outcome.failure);
    free(outcome.output);
    return ok;
}

bool carry_out_study(const supervisor *boss, json_t *design, const json_t *cards,
                     const char *folder, bool quiet, size_t *done, error *problem)
{
    const json_t *runs = json_object_get(design, "runs");
    const progress bar = progress_start(quiet);
    const double began_seconds = clock_seconds();
    child *watcher = NULL;
    bool ok = true;
    for (*done = 0; *done < json_array_size(runs) && !supervisor_interrupted(boss); ++*done) {
        json_t *each = json_array_get(runs, *done);
        error unfinished;
        if (study_run_is_done(folder, design, each, &unfinished)) {
            continue;
        }
        progress_show(&bar, (double)*done / (double)json_array_size(runs),
                      clock_seconds() - began_seconds, member_text(each, "name"));
        ok = make_run(boss, each, cards, &watcher, folder, problem);
        if (!ok || !study_run_is_done(folder, design, each, &unfinished)) {
            break;
        }
    }
    child_dismiss(&watcher, 1);
    progress_end(&bar);
    return ok;
}

/* Takes the document. */
static bool write_file(const char *folder, const char *name, json_t *document, view *layout,
                       output_format format, error *problem)
{
    char *path = format_string("%s/%s", folder, name);
    char *text = report_text(document, layout, format);
    const bool ok = file_replace(path, text, problem);
    free(text);
    free(path);
    json_decref(document);
    return ok;
}

static json_t *list_commands(const json_t *design)
{
    const json_t *runs = json_object_get(design, "runs");
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *each = json_array_get(runs, i);
        json_array_append_new(list, json_pack("{ss ss? sO?}", "name", member_text(each, "name"),
                                              "command", member_string(each, "line"), "versions",
                                              json_object_get(each, "versions")));
    }
    return list;
}

bool conclude_study(const char *from, json_t *design, json_t *record, const char *to,
                    error *problem)
{
    error fault;
    if (!study_folder_load(from, design, &fault)) {
        fail_study(record, &fault);
        /* The finding may quote a log that another program saved. */
        redact_document(record);
        return true;
    }
    judge_study(record, design);
    json_object_set_new(json_object_get(record, "manifest"), "runs", list_commands(design));
    return store_replace(to, record, problem) &&
           study_folder_finish(to, json_object_get(record, "manifest"), problem) &&
           write_file(to, "raw_measurements.csv", list_measurements(design), measurement_rows,
                      FORMAT_CSV, problem) &&
           write_file(to, "telemetry_raw.csv", list_samples(design), sample_rows, FORMAT_CSV,
                      problem) &&
           write_file(to, "telemetry_summary.csv", summarise_samples(design), sample_summary_rows,
                      FORMAT_CSV, problem) &&
           write_file(to, "summary.csv", json_incref(record), study_rows, FORMAT_CSV, problem) &&
           write_file(to, "summary.md", json_incref(record), run_view, FORMAT_MARKDOWN, problem);
}
