/* NCCL, and a communicator of which this process holds one or several members. */
#pragma once

#include "backends/cuda/cuda.h"
#include "backends/cuda/nccl_api.h"
#include "comm/exchange.h"

typedef struct {
    NCCL_FUNCTIONS(FUNCTION_POINTER)
} nccl;

bool nccl_open(const char *path, nccl *library, error *problem);

/* "2.28.9". The caller frees it. */
char *nccl_version(const nccl *library);

typedef struct {
    cuda_gpu *on;
    size_t number; /* in the communicator */
    ncclComm_t among;
    gpu_buffer memory; /* room for an input and an output, then for the barrier */
} nccl_member;

typedef struct {
    communicator base;
    nccl library;
    nccl_member *members;
    size_t count;
    size_t room_bytes;      /* for an input or an output */
    unsigned char *staging; /* as much, on the host */
    int log;                /* a file of NCCL's messages, or 0 */
} nccl_communicator;

/* The last two steps of backends/collectives.h. */
bool nccl_reserve(nccl_communicator *self, const exchange *what, error *problem);

/* Sets the count of `wrong` elements for each of this process's members. */
bool nccl_exchange(nccl_communicator *self, const exchange *what, exchange_timing *timing,
                   size_t *wrong, error *problem);

/* Whether NCCL returned success. */
bool nccl_ok(const nccl *library, ncclResult_t code, error *problem);
