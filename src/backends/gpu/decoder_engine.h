/* A decoder on a GPU: our kernels, and the back end's library for products, attention and graphs.
 */
#pragma once

#include "backends/decoder_engine.h"
#include "model/gpu.h"

extern const decoder_engine_ops gpu_decoder_ops;

/* All that the engine allocates beside the weights and the cache. Of `request`, it reads only the
 * model and the three sizes. */
double gpu_decoder_scratch_bytes(const gpu_info *gpu, const decoder_request *request, dtype type);
