/* Runs the cases that several ranks or GPUs perform together: pools, exchanges and links. Links go
 * last, and those that share no host run at once. */
#pragma once

#include "cluster/rank.h"
#include "exec/executor.h"

/* `leader` may be NULL for a plan with no distributed case. */
executor distributed_executor(rank_state *leader);

/* Whether the launch is whole, and has time left. */
bool may_go_on(const execution *shared);
