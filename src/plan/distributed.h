/* Joint cases, which ranks or GPUs perform together: exchanges, and workloads that are pooled.
 *
 * A seat is one that takes part: {"rank", "host", "member": its number among the seats of its kind,
 * "place": the same on its host, "port": its host's best, and "card" on a GPU}. */
#pragma once

#include "plan/plan.h"

/* The cases that one combination of axes makes on the seats of one kind, each as {"seats",
 * "params"}. Links come in rounds of pairs that share no host. */
json_t *list_joint_cases(const workload *work, const json_t *params, const json_t *seats,
                         uint64_t seed);

/* For a pooled case: chooses what was left to "auto", and sets the case's params and cost. */
bool complete_pooled(const plan *self, planned_case *added, json_t *params, error *problem);

/* The parameters with which one seat would do all of a pooled case. */
json_t *whole_params(const planned_case *of);

/* The parameters of the share of a pooled case that falls to one of its seats. */
json_t *share_params(const planned_case *whole, size_t seat);

/* Adds what the judge needs to the description of a joint case. */
void describe_joint(const planned_case *each, json_t *description);
