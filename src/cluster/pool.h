/* Runs a workload on all participants at once. Each has a fresh worker, which pauses when it is set
 * up, when it is warm and when it has been timed, so that no other work overlaps the timing. */
#pragma once

#include "cluster/rank.h"

/* For the leader. `tuned` is the reply of tune_pool(). A round's value is all the work over the
 * time until the last participant ends. Its `one_rank` is the first one's rate with the others
 * idle. */
task_reply *tune_pool(rank_state *self, const planned_case *of);
task_reply *time_pool(rank_state *self, const planned_case *of, const task_reply *tuned,
                      double seconds);

/* Every rank's handlers for that, in shares.c. */
void handle_tune_shares(rank_state *self, const rank_request *request, rank_answer *answer);
void handle_set_up_shares(rank_state *self, const rank_request *request, rank_answer *answer);
void handle_time_shares(rank_state *self, const rank_request *request, rank_answer *answer);
void handle_verify_shares(rank_state *self, const rank_request *request, rank_answer *answer);
