/* Reads NVIDIA's management library. A reading that it does not give stays unknown. */
#pragma once

#include "backends/cuda/entry_points.h"
#include "backends/cuda/nvml_api.h"

typedef struct {
    NVML_FUNCTIONS(FUNCTION_POINTER)
} nvml;

bool nvml_open(const char *path, nvml *self, error *problem);

/* Adds every GPU that NVML knows to `managed`. */
void nvml_list(const nvml *self, gpu_discovery *found);

/* Adds the facts that do not change to one of `all`: its serial number, limits and links. False
 * where NVML does not know the GPU. */
bool nvml_describe(const nvml *self, const gpu_list *all, gpu_info *gpu);
