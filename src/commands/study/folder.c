#include "commands/study/folder.h"

#include "commands/study/log.h"
#include "commands/study/plan.h"
#include "model/redaction.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/json.h"
#include "util/names.h"
#include "util/paths.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MANIFEST_FILE "manifest.json"

/* The folder of logs may be named in place of the study's. */
static char *raw_folder(const char *folder)
{
    return format_string("%s%s", folder, exists_in(folder, "raw") ? "/raw" : "");
}

static char *study_log_path(const char *folder, const json_t *of_run)
{
    char *path = raw_folder(folder);
    append_string(&path, "/%s.log", member_text(of_run, "name"));
    return path;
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

/* For `mark`, see file_read_own(). */
static bool read_json(const char *path, const char *mark, json_t **value, error *problem)
{
    char *text = NULL;
    const bool ok =
        file_read_own(path, mark, &text, problem) &&
        (json_parse(text, strlen(text), value, problem) || FAIL_WITHIN(problem, "%s", path));
    free(text);
    return ok;
}

static bool write_json(const char *path, const json_t *value, error *problem)
{
    char *text = json_document(value);
    const bool ok = file_replace(path, text, problem);
    free(text);
    return ok;
}

/* NN_FACTOR_VARIANT_rK.log, or NULL. */
static json_t *run_of_file(const char *file)
{
    const char *factor = file + strspn(file, "0123456789");
    const char *variant = factor > file && *factor == '_' ? strchr(++factor, '_') : NULL;
    const char *last = strrchr(file, '_');
    const size_t digits = last && last[1] == 'r' ? strspn(last + 2, "0123456789") : 0;
    if (!variant || last <= variant + 1 || digits == 0 || strcmp(last + 2 + digits, ".log") != 0) {
        return NULL;
    }
    return json_pack("{ss# ss# ss# sI}", "name", file, (int)(last + 2 + digits - file), "factor",
                     factor, (int)(variant - factor), "variant", variant + 1,
                     (int)(last - variant - 1), "replicate", strtoll(last + 2, NULL, 10));
}

/* A factor's reference is the built-in plan's if it is there, and otherwise its first to run. All
 * the references but I0 are one and the same command. */
static void rank_variants(const json_t *runs)
{
    static const char *const usual[] = {"w5", "n20", "z0", "local", "idle", "I0", NULL};
    json_t *ranks = json_object();
    for (int references = 1; references >= 0; references--) {
        for (size_t i = 0; i < json_array_size(runs); i++) {
            json_t *each = json_array_get(runs, i);
            const char *variant = member_text(each, "variant");
            if ((name_index(usual, variant) >= 0) != references) {
                continue;
            }
            json_object_update_missing_new(ranks, json_pack("{s{}}", member_text(each, "factor")));
            json_t *own = json_object_get(ranks, member_text(each, "factor"));
            json_object_update_missing_new(
                own, json_pack("{sI}", variant, (json_int_t)json_object_size(own)));
            json_object_set(each, "rank", json_object_get(own, variant));
            json_object_set_new(each, "command",
                                references && strcmp(variant, "I0") != 0
                                    ? json_string("the default")
                                    : json_sprintf("%s %s", member_text(each, "factor"), variant));
        }
    }
    json_decref(ranks);
}

static bool list_logs(const char *folder, json_t *runs, error *problem)
{
    char *raw = raw_folder(folder);
    struct dirent **entries = NULL;
    const int count = scandir(raw, &entries, NULL, versionsort);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const char *ending = strrchr(name, '.');
        if (ok && *name != '.' && ending && strcmp(ending, ".log") == 0) {
            ok = json_array_append_new(runs, run_of_file(name)) == 0 ||
                 FAIL(problem, ERROR_INPUT,
                      "%s/%s is not named NN_FACTOR_VARIANT_rK.log; rename it or move it", raw,
                      name);
        }
        free(entries[i]);
    }
    free((void *)entries);
    free(raw);
    rank_variants(runs);
    return ok && (json_array_size(runs) > 0 ||
                  FAIL(problem, ERROR_INPUT, "%s has no logs named raw/NN_FACTOR_VARIANT_rK.log",
                       folder));
}

/* It is NULL where there is none. */
static bool read_manifest(const char *folder, json_t **manifest, error *problem)
{
    char *path = format_string("%s/" MANIFEST_FILE, folder);
    *manifest = NULL;
    const bool ok =
        !exists_in(folder, MANIFEST_FILE) || read_json(path, "\"plan_format\"", manifest, problem);
    /* Earlier versions saved secrets. */
    redact_document(*manifest);
    free(path);
    return ok && (!(member_figure(*manifest, "plan_format") > PLAN_FORMAT) ||
                  FAIL(problem, ERROR_INPUT,
                       "%s holds a study in a later format than this truepeak reads; upgrade it",
                       folder));
}

bool study_folder_read(const char *folder, json_t **design, error *problem)
{
    json_t *manifest = NULL;
    bool ok = read_manifest(folder, &manifest, problem);
    *design = json_incref(json_object_get(manifest, "design"));
    if (ok && json_array_size(json_object_get(*design, "runs")) == 0) {
        json_decref(*design);
        *design = json_pack("{ss s[] s[]}", "subject", "existing logs", "notes", "runs");
        ok = list_logs(folder, json_object_get(*design, "runs"), problem);
    }
    json_decref(manifest);
    return ok;
}

static bool make_subfolder(const char *folder, const char *name, error *problem)
{
    char *path = format_string("%s/%s", folder, name);
    const bool ok = make_folders(path, problem);
    free(path);
    return ok;
}

bool study_folder_claim(const char *folder, const json_t *manifest, const json_t *design,
                        error *problem)
{
    json_t *found = NULL;
    if (!read_manifest(folder, &found, problem)) {
        json_decref(found);
        return false;
    }
    const bool is_same = json_equal(json_object_get(found, "design"), design);
    const bool is_taken = found || exists_in(folder, "raw") || exists_in(folder, "run.json") ||
                          exists_in(folder, "summary.csv");
    json_decref(found);
    if (is_taken) {
        return is_same ||
               FAIL(problem, ERROR_INPUT,
                    "%s holds another study or run, which is never overwritten; give --out another "
                    "folder, or the same plan and flags to resume",
                    folder);
    }
    json_t *whole = json_pack("{si sO}", "plan_format", PLAN_FORMAT, "design", design);
    char *path = format_string("%s/" MANIFEST_FILE, folder);
    json_object_update(whole, (json_t *)manifest);
    const bool ok = make_folders(folder, problem) && write_json(path, whole, problem);
    free(path);
    json_decref(whole);
    return ok;
}

bool study_folder_finish(const char *folder, const json_t *more, error *problem)
{
    json_t *manifest = NULL;
    char *path = format_string("%s/" MANIFEST_FILE, folder);
    bool ok = read_manifest(folder, &manifest, problem);
    manifest = manifest ? manifest : json_object();
    json_object_del(manifest, "runs");
    json_object_update_missing(manifest, (json_t *)more);
    ok = ok && write_json(path, manifest, problem);
    json_decref(manifest);
    free(path);
    return ok;
}

static char *samples_path(const char *folder, const json_t *of_run)
{
    return format_string("%s/telemetry/%s.json", folder, member_text(of_run, "name"));
}

bool study_folder_add(const char *folder, const json_t *of_run, const char *log,
                      const json_t *samples, error *problem)
{
    if (!make_subfolder(folder, "raw", problem) || !make_subfolder(folder, "telemetry", problem)) {
        return false;
    }
    char *sampled = samples_path(folder, of_run);
    char *path = study_log_path(folder, of_run);
    const bool ok = write_json(sampled, samples, problem) && file_replace(path, log, problem);
    free(path);
    free(sampled);
    return ok;
}

static size_t cycles_of(const json_t *of_run)
{
    return json_array_size(
        json_object_iter_value(json_object_iter(json_object_get(of_run, "cycles"))));
}

bool study_run_is_done(const char *folder, const json_t *design, json_t *of_run, error *problem)
{
    const json_t *sizes = json_object_get(design, "sizes");
    const size_t due = (size_t)member_integer(design, "cycles");
    char *path = study_log_path(folder, of_run);
    bool ok = read_study_log(path, of_run, problem);
    ok = ok && ((cycles_of(of_run) >= due &&
                 json_object_size(json_object_get(of_run, "cycles")) >= json_array_size(sizes)) ||
                FAIL(problem, ERROR_WRONG, "%s: rows are missing: it has %zu cycles of %zu sizes",
                     path, cycles_of(of_run), json_object_size(json_object_get(of_run, "cycles"))));
    problem->kind = ERROR_WRONG;
    free(path);
    return ok;
}

static bool has_rows_of(const char *folder, const json_t *of_run, const json_t *fullest,
                        error *problem)
{
    const char *size = NULL;
    json_t *list = NULL;
    json_object_foreach (json_object_get(fullest, "cycles"), size, list) {
        const size_t count =
            json_array_size(json_object_get(json_object_get(of_run, "cycles"), size));
        if (count != json_array_size(list)) {
            char *path = study_log_path(folder, of_run);
            error_set(problem, ERROR_WRONG,
                      "%s: rows are missing: size %.200s has %zu, and the fullest log has %zu",
                      path, size, count, json_array_size(list));
            free(path);
            return false;
        }
    }
    return true;
}

static size_t rows_of(const json_t *of_run)
{
    return cycles_of(of_run) * json_object_size(json_object_get(of_run, "cycles"));
}

bool study_folder_load(const char *folder, json_t *design, error *problem)
{
    const json_t *runs = json_object_get(design, "runs");
    const json_t *fullest = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(runs); i++) {
        json_t *each = json_array_get(runs, i);
        char *sampled = samples_path(folder, each);
        json_t *samples = NULL;
        error ignored;
        read_json(sampled, "\"device\"", &samples, &ignored);
        json_object_set_new(each, "samples", samples);
        ok = study_run_is_done(folder, design, each, problem);
        fullest = rows_of(each) > rows_of(fullest) ? each : fullest;
        free(sampled);
    }
    for (size_t i = 0; ok && i < json_array_size(runs); i++) {
        ok = has_rows_of(folder, json_array_get(runs, i), fullest, problem);
    }
    return ok;
}
