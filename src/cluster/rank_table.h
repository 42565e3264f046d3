/* Finds who is in the launch, and divides each host's cores and GPUs among its ranks. */
#pragma once

#include "cluster/rank.h"

/* A number that rotates the ranks' shares of the cores, so that repeated runs use different ones.
 */
#define FIRST_SHARE_VARIABLE "TRUEPEAK_FIRST_SHARE"

/* For the leader: moves each rank to its cores, and fills `table`. Afterwards the leader's machine
 * has no more threads or memory than every rank has. */
bool gather_ranks(rank_state *self, error *problem);
void rank_table_free(rank_table *table);

/* Every rank's handlers for that. */
void handle_handshake(rank_state *self, const rank_request *request, rank_answer *answer);
void handle_take_cores(rank_state *self, const rank_request *request, rank_answer *answer);
