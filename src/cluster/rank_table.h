/* Who is in the launch, and how the ranks of each host divide its cores and GPUs. */
#pragma once

#include "cluster/rank.h"

/* For the leader. Moves each rank to its cores, and makes the roster:
 *   "cpu", "gpu"  seats, as in plan/joint.h
 *   "hosts"       as in a manifest
 *   "nodes"       for each host: its first "rank", the "cpus" of all its ranks, and "unseen_gpus"
 *   "untested"    devices that a rank was asked for and cannot use
 *   "cluster"     the manifest's summary of it all
 * The leader's machine is left with no more threads or memory than every rank has. */
bool muster(rank_state *self, error *problem);

/* Every rank's part in that. */
json_t *greet(rank_state *self, const json_t *order);
json_t *settle(rank_state *self, const json_t *order);
