/* A study's folder: manifest.json, and for each run a log in raw/ and its samples in telemetry/. */
#pragma once

#include "util/error.h"

#include <jansson.h>

/* Whether `path` is, or will be, the manifest, a log, the samples or a summary of that study. */
bool study_folder_owns(const char *folder, const char *path);

/* Sets `*design`, as from design_study(), from the manifest, or where there is none from the names
 * of the logs. */
bool study_folder_read(const char *folder, json_t **design, error *problem);

/* Writes the manifest, unless the folder holds the same study already. Fails where it holds
 * another, or a run. */
bool study_folder_claim(const char *folder, const json_t *manifest, const json_t *design,
                        error *problem);

/* The log comes last, so that a run which has one is whole. */
bool study_folder_add(const char *folder, const json_t *of_run, const char *log,
                      const json_t *samples, error *problem);

/* Reads each run's "cycles" and "samples" into the design, and checks that all have the same rows.
 */
bool study_folder_load(const char *folder, json_t *design, error *problem);

/* Whether the run has a log that is whole and right. */
bool study_run_is_done(const char *folder, const json_t *design, json_t *of_run, error *problem);

/* Adds to the folder's manifest the keys of `more` that it lacks, and its "runs". */
bool study_folder_finish(const char *folder, const json_t *more, error *problem);
