/* Loads a folder from every host at once, with one client on each. The clients take the steps of a
 * pool, so all have written their files before any is timed, and none verifies until all are. */
#pragma once

#include "cluster/rank.h"
#include "exec/executor.h"

/* Gives one round to every client of each group that one of the cases is in, and to its total. */
void measure_clients(rank_state *leader, execution *shared, const index_list *cases);

/* Measures clients with the others idle, until it is known which are slow by themselves. */
void measure_clients_alone(rank_state *leader, execution *shared);
