/* What the two parts of the mock cuDNN share. */
#pragma once

#include "backends/cuda/cudnn_api.h"
#include "gpu.h"

struct cudnnContext {
    CUcontext context;
    CUstream stream;
};
