/* Whether other work had the CPUs or the GPU, so that a figure understates the hardware. */
#pragma once

#include "checks/evidence.h"

/* A step of evidence_gather(). A result is contended where it or its ceiling lost time in at least
 * half of its rounds, since fewer do not move a median, or where its GPU was shared. */
void find_contention(evidence *known);

/* Whether another process had work or memory on the GPU. `gpu` and `history` may be NULL. */
bool gpu_is_shared(const evidence *known, const gpu_info *gpu, const gpu_history *history);
