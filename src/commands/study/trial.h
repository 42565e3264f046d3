/* One run of a study: a fresh process, perhaps beside a busy loop, sampled ten times a second. */
#pragma once

#include "commands/study/subject.h"
#include "exec/supervisor.h"

/* A reading of the CPU or of one GPU. */
typedef struct {
    gpu_sample reading; /* the CPU has three of its signals; the time is since the run began */
    double steal, run_queue_wait;
    const char *device;
    const char *extra;
} study_sample;

typedef LIST(study_sample) study_sample_list;
extern const schema study_sample_schema;

/* The caller frees each member. */
typedef struct {
    char *output; /* it ends with FAILED_RUN_MARK and the reason if the process failed */
    study_sample_list samples;
} trial_outcome;

/* `gpus` are those to sample, through the worker `*monitor_worker`. */
trial_outcome run_trial(const supervisor_state *supervisor, const study_command *command,
                        const gpu_list *gpus, child **monitor_worker);
