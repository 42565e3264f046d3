/* The design of a study: its runs, in their order. */
#pragma once

#include "commands/study/subject.h"

/* Text that a damaged design lacks is NULL. */
typedef struct {
    const char *name;
    const char *factor;
    const char *variant;
    int64_t replicate;
    int64_t rank; /* of its variant within the factor; 0 for the reference */

    /* These three are NULL for a run that is known only from the name of its log. */
    study_settings *settings;
    study_command *command;
    const char *line; /* the command as text, without secrets; only in a design that is shown */

    /* For such a run: the same text for those that are taken to have had the same command. */
    const char *assumed_command;
    const char *extra;
} study_run;

typedef struct {
    const char *subject;
    int64_t cycles;
    string_list notes;
    LIST(study_run) runs;
    index_list sizes; /* unknown unless the subject is an external program */
    const char *extra;
} study_design;

extern const schema study_run_schema, study_design_schema;

/* `design` starts zeroed, and must be freed even if this fails. */
bool design_study(const study_subject *of, const study_plan *study, study_design *design,
                  error *problem);

/* The copy of a design that is saved and printed: it has each run's `line`, and no secret. */
study_design design_to_show(const study_design *design);

/* For a folder with no manifest: adds a run for each NN_FACTOR_VARIANT_rK.log in it. Fails on a log
 * with another name. */
bool design_from_logs(const char *folder, study_design *design, error *problem);
