/* Asks the GPU drivers which GPUs they have. Workers do it, so a broken driver harms nothing. */
#pragma once

#include "exec/supervisor.h"
#include "plan/devices.h"

/* Runs the discovery of each back end that `wanted` marks. `library_folder` is --cuda-libs, or
 * NULL. */
gpu_inventory take_inventory(const supervisor_state *supervisor, const bool wanted[BACK_ENDS],
                             const char *library_folder);
