#include "commands/study/folder.h"

#include "commands/study/design.h"
#include "commands/study/stored_json.h"
#include "model/run_json.h"
#include "util/file.h"
#include "util/paths.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MANIFEST_FILE "manifest.json"

/* The user may name the folder of logs in place of the study's folder. */
static char *raw_folder(const char *folder)
{
    return format_string("%s%s", folder, exists_in(folder, "raw") ? "/raw" : "");
}

static char *log_path(const char *folder, const study_run *which)
{
    char *raw = raw_folder(folder);
    char *path = format_string("%s/%s.log", raw, or_empty(which->name));
    free(raw);
    return path;
}

static char *samples_path(const char *folder, const study_run *which)
{
    return format_string("%s/telemetry/%s.json", folder, or_empty(which->name));
}

bool study_folder_owns(const char *folder, const char *path)
{
    static const char *const files[] = {MANIFEST_FILE,       "raw/*.log",
                                        "telemetry/*.json",  "raw_measurements.csv",
                                        "telemetry_raw.csv", "telemetry_summary.csv",
                                        "summary.csv",       "summary.md"};
    char *raw = raw_folder(folder);
    bool found = access(path, F_OK) == 0 && path_matches(path, raw, "*.log");
    for (size_t i = 0; !found && i < COUNT_OF(files); i++) {
        found = path_matches(path, folder, files[i]);
    }
    free(raw);
    return found;
}

/* The manifest is blank where the folder has none. It must be freed even if this fails. */
static bool read_manifest(const char *folder, study_manifest *manifest, error *problem)
{
    char *path = format_string("%s/" MANIFEST_FILE, folder);
    char *text = NULL;
    *manifest = SCHEMA_BLANK(study_manifest);
    const bool ok = !exists_in(folder, MANIFEST_FILE) ||
                    (file_read_own(path, "\"plan_format\"", &text, problem) &&
                     (SCHEMA_READ(study_manifest, text, manifest, problem) ||
                      FAIL_WITHIN(problem, "%s", path)));
    /* Earlier versions saved secrets. */
    redact_struct(&study_manifest_schema, manifest);
    free(text);
    free(path);
    return ok && (!(manifest->plan_format > PLAN_FORMAT) ||
                  FAIL(problem, ERROR_INPUT,
                       "%s holds a study in a later format than this truepeak reads; upgrade it",
                       folder));
}

bool study_folder_write(const char *folder, const char *name, char *text, error *problem)
{
    char *path = format_string("%s/%s", folder, name);
    const bool ok = file_replace(path, text, problem);
    free(path);
    free(text);
    return ok;
}

bool study_folder_read(const char *folder, study_design *design, error *problem)
{
    study_manifest manifest;
    bool ok = read_manifest(folder, &manifest, problem);
    if (ok && manifest.design && manifest.design->runs.count > 0) {
        *design = SCHEMA_COPY(study_design, manifest.design);
    } else if (ok) {
        char *raw = raw_folder(folder);
        ok = design_from_logs(raw, design, problem) &&
             (design->runs.count > 0 ||
              FAIL(problem, ERROR_INPUT, "%s has no logs named raw/NN_FACTOR_VARIANT_rK.log",
                   folder));
        free(raw);
    }
    SCHEMA_FREE(study_manifest, &manifest);
    return ok;
}

static bool is_same_design(const study_design *left, const study_design *right)
{
    char *left_text = canonical_text(&study_design_schema, left);
    char *right_text = canonical_text(&study_design_schema, right);
    const bool same = strcmp(left_text, right_text) == 0;
    free(right_text);
    free(left_text);
    return same;
}

bool study_folder_claim(const char *folder, const run_manifest *manifest,
                        const study_design *design, error *problem)
{
    study_manifest found;
    bool ok = read_manifest(folder, &found, problem);
    if (ok && (exists_in(folder, MANIFEST_FILE) || exists_in(folder, "raw") ||
               exists_in(folder, "run.json") || exists_in(folder, "summary.csv"))) {
        ok = (found.design && is_same_design(found.design, design)) ||
             FAIL(problem, ERROR_INPUT,
                  "%s holds another study or run, which is never overwritten; give --out another "
                  "folder, or the same plan and flags to resume",
                  folder);
    } else if (ok) {
        found.plan_format = PLAN_FORMAT;
        found.design = SCHEMA_CLONE(study_design, design);
        ok = make_folders(folder, problem) &&
             study_folder_write(folder, MANIFEST_FILE, manifest_write(&found, manifest), problem);
    }
    SCHEMA_FREE(study_manifest, &found);
    return ok;
}

bool study_folder_finish(const char *folder, const run_manifest *more, error *problem)
{
    study_manifest found;
    const bool ok =
        read_manifest(folder, &found, problem) &&
        study_folder_write(folder, MANIFEST_FILE, manifest_write(&found, more), problem);
    SCHEMA_FREE(study_manifest, &found);
    return ok;
}

static bool make_subfolder(const char *folder, const char *name, error *problem)
{
    char *path = format_string("%s/%s", folder, name);
    const bool ok = make_folders(path, problem);
    free(path);
    return ok;
}

bool study_folder_add(const char *folder, const study_run *which, const char *log,
                      const study_sample_list *samples, error *problem)
{
    if (!make_subfolder(folder, "raw", problem) || !make_subfolder(folder, "telemetry", problem)) {
        return false;
    }
    char *sampled = samples_path(folder, which);
    char *text = samples_write(samples);
    char *path = log_path(folder, which);
    const bool ok = file_replace(sampled, text, problem) && file_replace(path, log, problem);
    free(path);
    free(text);
    free(sampled);
    return ok;
}

static size_t cycles_in(const study_log *log)
{
    return log->cycles.count > 0 ? log->cycles.items[0].count : 0;
}

static bool load_log(const char *folder, const study_design *design, const study_run *which,
                     study_log *log, error *problem)
{
    char *path = log_path(folder, which);
    const bool ok =
        read_study_log(path, log, problem) &&
        ((cycles_in(log) >= (size_t)design->cycles && log->cycles.count >= design->sizes.count) ||
         FAIL(problem, ERROR_WRONG, "%s: rows are missing: it has %zu cycles of %zu sizes", path,
              cycles_in(log), log->cycles.count));
    free(path);
    return ok;
}

bool study_run_is_done(const char *folder, const study_design *design, const study_run *which)
{
    study_log log = {0};
    error ignored;
    const bool done = load_log(folder, design, which, &log, &ignored);
    study_log_free(&log);
    return done;
}

/* Samples that cannot be read are left out. */
static study_sample_list load_samples(const char *folder, const study_run *which)
{
    char *path = samples_path(folder, which);
    char *text = NULL;
    error ignored;
    const study_sample_list samples = file_read_own(path, "\"device\"", &text, &ignored)
                                          ? samples_read(text)
                                          : (study_sample_list){0};
    free(text);
    free(path);
    return samples;
}

static bool has_rows_of(const char *folder, const finished_run *each, const study_log *fullest,
                        error *problem)
{
    for (size_t i = 0; i < fullest->cycles.count; i++) {
        const char *size = fullest->sizes.names.items[i];
        const size_t count = cycles_at(&each->log, size)->count;
        if (count != fullest->cycles.items[i].count) {
            char *path = log_path(folder, each->planned);
            error_set(problem, ERROR_WRONG,
                      "%s: rows are missing: size %.200s has %zu, and the fullest log has %zu",
                      path, size, count, fullest->cycles.items[i].count);
            free(path);
            return false;
        }
    }
    return true;
}

static size_t rows_in(const study_log *log)
{
    return cycles_in(log) * log->cycles.count;
}

bool study_folder_load(const char *folder, const study_design *design, finished_runs *runs,
                       error *problem)
{
    size_t fullest = 0;
    FOR_EACH (planned, &design->runs) {
        finished_run *loaded = LIST_ADD(runs);
        loaded->planned = planned;
        loaded->command_key = planned->command
                                  ? canonical_text(&study_command_schema, planned->command)
                                  : copy_string(planned->assumed_command);
        loaded->samples = load_samples(folder, planned);
        if (!load_log(folder, design, planned, &loaded->log, problem)) {
            return false;
        }
        if (rows_in(&loaded->log) > rows_in(&runs->items[fullest].log)) {
            fullest = runs->count - 1;
        }
    }
    FOR_EACH (each, runs) {
        if (!has_rows_of(folder, each, &runs->items[fullest].log, problem)) {
            return false;
        }
    }
    return true;
}

void finished_runs_free(finished_runs *runs)
{
    FOR_EACH_MUTABLE (each, runs) {
        free(each->command_key);
        study_log_free(&each->log);
        SCHEMA_FREE_LIST(study_sample, &each->samples);
    }
    free(runs->items);
}
