/* A study's folder: manifest.json, and for each run a log in raw/ and its samples in telemetry/. */
#pragma once

#include "commands/study/design.h"
#include "commands/study/log.h"
#include "commands/study/trial.h"

/* Whether `path` is, or will be, the manifest, a log, the samples or a summary of that study. */
bool study_folder_owns(const char *folder, const char *path);

/* Reads the design from the manifest, or where there is none, from the names of the logs. `design`
 * starts zeroed, and must be freed even if this fails. */
bool study_folder_read(const char *folder, study_design *design, error *problem);

/* Writes the manifest, unless the folder holds the same study already. Fails where it holds
 * another study, or a run. */
bool study_folder_claim(const char *folder, const run_manifest *manifest,
                        const study_design *design, error *problem);

/* Replaces one of the folder's files, and frees `text`. */
bool study_folder_write(const char *folder, const char *name, char *text, error *problem);

/* Saves one run. The log is written last, so a run that has one is complete. */
bool study_folder_add(const char *folder, const study_run *which, const char *log,
                      const study_sample_list *samples, error *problem);

/* Whether the run has a log that is complete and right. */
bool study_run_is_done(const char *folder, const study_design *design, const study_run *which);

/* A run of a design, which it borrows, and what that run left in the folder. */
typedef struct {
    const study_run *planned;
    char *command_key; /* the same for runs that had the same command; NULL if that is unknown */
    study_log log;
    study_sample_list samples;
} finished_run;

typedef LIST(finished_run) finished_runs;

/* Loads every run of the design, and checks that all have the same rows. `runs` starts zeroed, and
 * must be freed even if this fails. */
bool study_folder_load(const char *folder, const study_design *design, finished_runs *runs,
                       error *problem);
void finished_runs_free(finished_runs *runs);

/* Adds to the folder's manifest the keys of `more` that it lacks, and replaces its "runs". */
bool study_folder_finish(const char *folder, const run_manifest *more, error *problem);
