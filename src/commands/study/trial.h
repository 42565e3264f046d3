/* One run of a study: a fresh process, perhaps beside a busy loop, sampled ten times a second. */
#pragma once

#include "exec/supervisor.h"

typedef struct {
    char *output;    /* the caller frees it */
    json_t *failure; /* a reply, where the process did not end well; else NULL */
    json_t *samples; /* each with its "device", and "at" in seconds since the start */
} trial_outcome;

/* `command` is from study_command(). `cards` are those to watch, and may be NULL. */
trial_outcome run_trial(const supervisor *boss, const json_t *command, const json_t *cards,
                        child **watcher);
