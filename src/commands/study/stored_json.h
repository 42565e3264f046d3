/* The files of a study that a schema alone cannot read or write. */
#pragma once

#include "commands/study/design.h"
#include "commands/study/trial.h"

/* The content of manifest.json. */
typedef struct {
    double plan_format;
    study_design *design; /* NULL for a study of existing logs */
    const char *extra;    /* it also holds the keys of the run's manifest */
} study_manifest;

/* An item of "runs" in the manifest of a finished study. */
typedef struct {
    const char *name;
    const char *command;
    properties versions;
} listed_run;

extern const schema study_manifest_schema, listed_run_schema;

/* The manifest, with the keys of `more` that it lacks, and with the "runs" of `more` in place of
 * its own. The caller frees it. */
char *manifest_write(const study_manifest *manifest, const run_manifest *more);

/* Text that is the same for two structs just when their JSON is, unknown keys included, whatever
 * the order of the keys. The caller frees it. */
char *canonical_text(const schema *of, const void *item);

/* A run's samples as a JSON list. The caller frees it. */
char *samples_write(const study_sample_list *samples);

/* The list is empty for any other text. The caller frees it. */
study_sample_list samples_read(const char *text);

/* Reads a complete run from the start of `text`, and ignores what follows it. `loaded` starts
 * empty, and must be freed even if this fails. */
bool read_leading_run(const char *text, run *loaded, error *problem);
