/* The plan of a study, read from YAML. See docs/studies.md. */
#pragma once

#include "util/schema.h"

enum { PLAN_FORMAT = 1, MOST_STUDY_RUNS = 10000 };

typedef enum { PLACE_LOCAL, PLACE_REMOTE } subject_place;
typedef enum { NOISE_IDLE, NOISE_SAME_CORE, NOISE_OTHER_NODE } noise_place;

extern const char *const subject_place_names[], *const noise_place_names[];

typedef struct {
    int64_t warmup, iterations, blocking;
    properties variables;
    const char *extra;
    subject_place cpu;
    noise_place noise; /* where a busy loop runs */
    bool per_iteration;
} study_settings;

extern const schema study_settings_schema;

/* The settings of `own` in which `other` differs, by their keys. The caller frees them. */
properties settings_changed(const study_settings *own, const study_settings *other);

typedef struct {
    const char *name;
    study_settings settings; /* all of them, with the plan's defaults filled in */
} study_variant;

typedef struct {
    const char *name;
    LIST(study_variant) variants; /* the first is the reference */
    int64_t replicates;
    bool latin; /* its runs are ordered as a Latin square, and not mirrored */
} study_factor;

typedef struct {
    const char *subject;
    const char *program; /* a command that runs nccl-tests, which replaces the subject; or NULL */
    index_list sizes;    /* in bytes */
    int64_t cycles;
    study_settings defaults;
    LIST(study_factor) factors;
} study_plan;

extern const schema study_plan_schema;

/* With NULL, loads the built-in plan. A user's plan takes from that whatever it leaves out. `study`
 * starts zeroed, and must be freed even if this fails. */
bool study_plan_load(const char *path, study_plan *study, error *problem);
