/* What a study measures, where, and the command that does so for one variant. */
#pragma once

#include "plan/plan.h"

/* For our own ranks: the share of the cores that rank 0 takes, in place of the first. */
#define FIRST_SHARE_VARIABLE "TRUEPEAK_FIRST_SHARE"

typedef struct {
    const cpu_machine *machine;
    const json_t *cards;     /* the CUDA cards that may be used */
    const char *devices;     /* --device, or NULL */
    const char *cuda_folder; /* or NULL */
    int64_t ranks;           /* or 0 */
    /* Set by study_subject_choose(). */
    json_t *words;  /* the command, without a variant's settings */
    json_t *inputs; /* the paths that it may read */
    char *title;
    size_t cpu_count; /* that a run is confined to */
    size_t local_slot, remote_slot;
    bool is_outside, is_collective, on_gpu, uses_ranks;
} study_subject;

/* The subject must be freed even if this fails. */
bool study_subject_choose(study_subject *self, const json_t *study, error *problem);
void study_subject_free(study_subject *self);

/* Why a setting makes no difference to this subject, or NULL. */
const char *why_setting_is_idle(const study_subject *self, const char *setting);

/* What stands in for another NUMA node, where there is none; else NULL. The caller frees it. */
char *describe_stand_in_node(const study_subject *self);

/* {"words", "cpus", "env", "noise_cpu"}. Two variants that give the same are identical runs. */
json_t *study_command(const study_subject *self, const json_t *study, const json_t *settings);
