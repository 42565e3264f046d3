/* A run's folder. Events reach journal.jsonl as they happen; at the end run.json replaces it. */
#pragma once

#include "model/run.h"

#define USUAL_RUNS_FOLDER "truepeak-runs"

/* A store that cannot be written keeps its first error and lets the run go on. */
typedef struct {
    char *folder; /* NULL where nothing is saved */
    int journal;
    bool failed;
    error failure;
} store;

store store_none(void);

/* Claims `folder`, or with NULL a new one under truepeak-runs/. Fails only where the folder holds
 * a run already. */
bool store_open(store *self, const char *folder, error *problem);

/* Chooses the folder as store_open() would, for a run that another process is to save. */
bool store_choose_folder(const char *wanted, char **folder, error *problem);

/* Writes the final record of that run over the other process's. */
bool store_replace(const char *folder, const json_t *record, error *problem);

void store_append(store *self, const json_t *event);

/* Writes run.json. If `final`, and that worked, removes the journal and forgets its errors. */
void store_save(store *self, const json_t *record, bool final);

void store_close(store *self);

/* The folder of a run that is named by its folder or its run.json. The caller frees it. */
char *store_folder_of(const char *path);

/* Whether `path` is, or will be, the record or the journal of the run in `folder` or of one of its
 * hosts; and the same for any run in a folder of runs. */
bool store_owns(const char *folder, const char *path);
bool store_owns_below(const char *parent, const char *path);

/* Opens a run's folder or its run.json. A run that ended gives `*record`. One that was cut short
 * gives NULL there, and its events in `replayed`, which the caller frees either way. With
 * `briefly`, as record_drop_series() leaves it. */
bool store_load(const char *path, bool briefly, json_t **record, run *replayed, error *problem);
