/* What a study's runs show. See docs/studies.md. */
#pragma once

#include "commands/study/folder.h"

/* The key of a study_summary in a run's `sections`. */
#define STUDY_SECTION "study"

typedef enum {
    EFFECT_UNKNOWN, /* a saved run has a name that this version does not know */
    EFFECT_REFERENCE,
    EFFECT_NONE,
    EFFECT_SLOWER,
    EFFECT_FASTER,
} study_effect;

/* The name of EFFECT_UNKNOWN is NULL. */
extern const char *const effect_names[];

/* One variant at one size, over all its runs. */
typedef struct {
    const char *factor;
    const char *variant;
    scalar size; /* as from size_value() */
    double samples, runs;
    double median_time_us, p95_time_us;
    double cycle_cv_percent;
    double median_bus_bandwidth;
    double median_in_place_time_us;
    double change_percent; /* of its median time, from the reference's */
    double first_cycle_us, later_cycles_us, first_cycle_penalty_percent;
    double identical_low_percent, identical_high_percent; /* where identical runs lay */
    double run_queue_wait;
    study_effect effect;
    bool exact;   /* it and its reference are steady enough for a figure to be quoted */
    bool crowded; /* its threads wait for a CPU much more than the reference's do */
} study_group;

typedef LIST(study_group) study_group_list;

typedef struct {
    const char *factor;
    const char *variant;
    properties settings; /* those in which the factor's variants differ */
    const char *why;
} study_recommendation;

typedef LIST(study_recommendation) recommendation_list;

typedef struct {
    const char *subject;
    double runs;
    string_list notes;
    study_group_list groups; /* by factor, then by variant, then by size */
    recommendation_list recommendations;
} study_summary;

extern const schema study_group_schema, study_recommendation_schema, study_summary_schema;

/* The caller frees it. */
study_summary summarise_study(const study_design *design, const finished_runs *runs);

/* The settings that the groups support: one choice for each factor. The caller frees the list. */
recommendation_list recommend(const study_group_list *groups, const study_design *design);
