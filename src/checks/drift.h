/* Hosts that are set up unlike the rest: in their versions, or in their ports. */
#pragma once

#include "model/run.h"

/* `hosts` maps names to a manifest's entries. Adds to the findings of `judged`. */
void judge_drift(run *judged, const json_t *hosts, const json_t *results);
