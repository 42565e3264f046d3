/* What a study measures, on which CPUs, and the command that measures it for one variant. */
#pragma once

#include "commands/study/plan.h"
#include "plan/plan.h"

typedef struct {
    const cpu_machine *machine;
    const gpu_list *gpus;    /* the CUDA GPUs that may be used */
    const char *devices;     /* --device, or NULL */
    const char *cuda_folder; /* or NULL */
    int64_t ranks;           /* or 0 */

    /* Set by study_subject_choose(). */
    string_list words;  /* the command, without a variant's settings */
    string_list inputs; /* the paths that it may read */
    char *title;
    size_t cpu_count; /* that a run is confined to */
    size_t local_slot, remote_slot;
    bool is_external, is_collective, on_gpu, uses_ranks;
} study_subject;

/* The subject must be freed even if this fails. */
bool study_subject_choose(study_subject *self, const study_plan *study, error *problem);
void study_subject_free(study_subject *self);

/* Why the setting with that key makes no difference to this subject, or NULL. */
const char *why_setting_is_idle(const study_subject *self, const char *setting);

/* On a machine with one NUMA node, a note on the core that is used in place of another node.
 * Otherwise NULL. The caller frees it. */
char *describe_substitute_node(const study_subject *self);

typedef struct {
    string_list words;
    index_list cpus;
    properties variables;
    size_t noise_cpu; /* where a busy loop runs, or NO_INDEX */
    const char *extra;
} study_command;

extern const schema study_command_schema;

/* The caller frees it. */
study_command command_of_variant(const study_subject *self, const study_plan *study,
                                 const study_settings *settings);
