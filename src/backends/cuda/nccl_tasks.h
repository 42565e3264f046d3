/* In a worker: the steps of an exchange between GPUs. The worker stays, since a communicator takes
 * seconds to make. Its replies are those of truepeak-mpi. */
#pragma once

#include "backends/cuda/nccl.h"

/* The request's "step" is "name", "join", "reserve" or "exchange". */
bool perform_nccl_task(communicator *through, const json_t *request, json_t *reply, error *problem);
