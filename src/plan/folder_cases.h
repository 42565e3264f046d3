/* Which folders get a case of a workload that measures storage, and on which hosts. */
#pragma once

#include "plan/plan.h"

typedef struct {
    const folder_info *folder;     /* NULL where it was not looked at */
    participant_list participants; /* in a launch: one client, or all of them for their total */
    properties params;
    char *skipped;     /* why it cannot run, or NULL */
    bool lacks_folder; /* as in case_description */
    bool is_required;
    bool takes_floor; /* the profile's floor and peak are for this case */
} folder_case;

typedef LIST(folder_case) folder_case_list;

/* For one combination of the axes. The caller frees the list, and each case's `params` and
 * `skipped`, even if this fails. */
bool list_folder_cases(plan *self, const properties *params, case_rules rules,
                       folder_case_list *cases, error *problem);

/* The paths that may be tested, and that no case has taken yet. The caller frees the list. */
string_list paths_left_out(const plan *self);

/* A folder that no host of a launch can use is bad input. */
bool check_launch_folders(const participant_list *all, error *problem);
