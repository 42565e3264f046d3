/* Distributed cases, which several participants perform together: exchanges, and workloads that are
 * pooled. plan.h defines `participant`. */
#pragma once

#include "plan/plan.h"

typedef struct {
    participant_list participants; /* borrowed, from the plan or from its participant table */
    properties params;
} distributed_case;

typedef LIST(distributed_case) distributed_case_list;

/* The cases that one combination of axes makes on participants of one kind. Links are listed in
 * batches of pairs that share no host. The caller frees each case's `params`, and `items`. */
distributed_case_list list_distributed_cases(plan *self, const workload *work,
                                             const properties *params, const participant_list *all);

/* For a pooled case: chooses what was left to "auto", and sets the case's params and cost. */
bool complete_pooled(const plan *self, planned_case *added, properties *params, error *problem);

/* The parameters with which one participant does all of a pooled case. The caller frees them. */
properties whole_params(const planned_case *of);

/* The same for the share of the case's participant number `index`. */
properties share_params(const planned_case *whole, size_t index);

/* Adds what judging needs to the description of a distributed case. */
void describe_distributed(const planned_case *each, case_description *description);
