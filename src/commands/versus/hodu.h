/* Contenders that speak hodu's protocol. They time themselves, on all their sizes in one run. */
#pragma once

#include "commands/versus/hodu_output.h"
#include "exec/supervisor.h"

typedef struct {
    task_reply *built;
    LIST(hodu_output) runs; /* one for each round */
} hodu_history;

/* Builds and runs, kept for the matchups of the other sizes. It starts zeroed. */
typedef struct {
    name_set labels;              /* of cases, without their size */
    LIST(hodu_history) histories; /* one for each label */
} hodu_cache;

/* These reply as a worker does to tuning and to a round. The first builds the contender if it is a
 * crate. */
task_reply *hodu_prepare(hodu_cache *cache, const supervisor_state *supervisor,
                         const planned_case *which);
task_reply *hodu_round(hodu_cache *cache, const supervisor_state *supervisor,
                       const planned_case *which, size_t round);

void hodu_cache_free(hodu_cache *cache);
