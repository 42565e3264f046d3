/* What the parts of the driver share while a run goes on. */
#pragma once

#include "commands/versus/contender.h"
#include "runner/runner.h"
#include "runner/stopping.h"
#include "util/progress.h"

typedef struct {
    json_t *tuned;         /* the reply to tuning; NULL before that */
    char *fallback;        /* why its outside engine was given up, or NULL */
    bool open;             /* it needs more rounds in this look */
    bool in_pass;          /* it is open, or the ceiling of a case that is */
    double worker_seconds; /* what its last round added to the pass, set-up included */
} case_state;

typedef struct soaked_device soaked_device;

struct driver {
    const plan *cases;
    const driver_settings *settings;
    const supervisor *boss;
    store *saved;
    progress bar;
    run measured;
    case_state *states;
    look rule;
    size_t pass;
    size_t begun_in_pass; /* rounds */
    double start_seconds;
    child *watcher;        /* the worker that reads NVML, or NULL */
    double share_begun;    /* of the run, when the look in hand began */
    double share_of_look;  /* and what that look is of it */
    size_t first_pass;     /* of that look, in a race */
    contender *contenders; /* in a race: by case */
    json_t *outside_runs;  /* and see hodu.h */
    json_t *strikes;       /* by card, as keys: what has crashed or hung since it last answered */
    json_t *neighbours;    /* as they were at the start */
    soaked_device *soaked; /* in a soak: by case */
    child **soak_workers;
    size_t most_samples;    /* that are kept of each reading of NVML; 0 for all */
    bool abandoned;         /* its leader went away before the end */
    double sampled_seconds; /* when the last one was taken */
};

double elapsed_seconds(const driver *self);

/* Whether the run was interrupted, or has lost a rank. */
bool broken_off(const driver *self);

bool has_several_ranks(const driver *self);

/* Whether a strict budget has run out. */
bool out_of_time(const driver *self);

/* Applies an event and saves it. Takes `body`. `index` is its case, or NO_CASE. */
void emit(driver *self, const char *kind, size_t index, json_t *body);

/* Tunes a case on the CPU, and returns whether it can be measured. */
bool tune_on_cpu(driver *self, size_t index);

/* Records a reply that is not "ok", and returns whether it was. */
bool take_reply(driver *self, size_t index, json_t *reply);

/* `usual_seconds`, or longer for a case that heats its card, or 0 for the shortest. */
double round_seconds_of(const planned_case *which, double usual_seconds);

/* The task for a round of a case that has been tuned, and the recording of its reply. */
worker_task round_task(const driver *self, size_t index, double seconds);
void take_round(driver *self, size_t index, json_t *reply);

void show_progress(const driver *self, size_t index);
