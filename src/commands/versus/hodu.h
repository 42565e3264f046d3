/* Contenders that speak hodu's protocol: they time themselves, on all their sizes in one run. */
#pragma once

#include "exec/supervisor.h"

/* `runs` is an object that keeps their builds and output, for the heats of the other sizes. */

/* Builds the contender if it is a crate. The reply is like one to tuning. */
json_t *hodu_prepare(const supervisor *boss, const planned_case *which, json_t *runs);

json_t *hodu_round(const supervisor *boss, const planned_case *which, json_t *runs, size_t round);
