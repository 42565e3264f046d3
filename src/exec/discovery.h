/* Asking the GPU drivers what they have. Workers do it, so a broken driver harms nothing. */
#pragma once

#include "exec/supervisor.h"
#include "plan/devices.h"

/* Surveys the back ends that `wanted` marks. `cuda_folder` is --cuda-libs, or NULL. A survey that
 * crashed or hung has a "problem", and "broke". */
gpu_inventory take_inventory(const supervisor *boss, const bool wanted[BACK_ENDS],
                             const char *cuda_folder);
