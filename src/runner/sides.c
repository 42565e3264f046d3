#include "runner/sides.h"

#include "checks/imported.h"
#include "importers/import.h"
#include "runner/runner.h"
#include "util/alloc.h"
#include "util/file.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Where the file is a log with a fault, the importer's error replaces `problem`. */
static json_t *import_log(const char *path, error *problem)
{
    importer logs;
    error fault;
    const bool ok =
        importer_open(&logs, (import_hints){0}, &fault) && import_file(&logs, path, &fault);
    json_t *record = ok ? imported_record(&logs, json_object()) : NULL;
    if (ok) {
        judge_imported(record);
    } else if (logs.saw_log) {
        *problem = fault;
    }
    importer_close(&logs);
    return record;
}

static bool load_one(const char *path, json_t *records, error *problem)
{
    json_t *record = NULL;
    if (!load_record(path, false, &record, problem)) {
        record = import_log(path, problem);
    }
    return json_array_append_new(records, record) == 0;
}

/* A run that was killed has only its journal. */
static bool holds_run(const char *folder)
{
    return exists_in(folder, "run.json") || exists_in(folder, "journal.jsonl");
}

static bool load_path(const char *path, json_t *records, error *problem)
{
    struct dirent **entries = NULL;
    const int count = holds_run(path) ? 0 : scandir(path, &entries, NULL, versionsort);
    const size_t before = json_array_size(records);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        char *inside = format_string("%s/%s", path, entries[i]->d_name);
        ok = ok && (*entries[i]->d_name == '.' || !holds_run(inside) ||
                    load_one(inside, records, problem));
        free(inside);
        free(entries[i]);
    }
    free((void *)entries);
    return ok && (json_array_size(records) > before || load_one(path, records, problem));
}

bool load_side(const char *name, json_t *records, error *problem)
{
    if (access(name, F_OK) == 0) {
        return load_path(name, records, problem);
    }
    char *copy = format_string("%s", name);
    bool ok = true;
    for (char *rest = copy; ok && rest;) {
        ok = load_path(strsep(&rest, ","), records, problem);
    }
    free(copy);
    return ok;
}
