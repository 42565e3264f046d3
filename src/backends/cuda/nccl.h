/* NCCL: a communicator, of whose members this process holds one or several. */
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

/* It starts zeroed. */
typedef struct {
    nccl library;
    nccl_member *members;
    size_t count;
    size_t room_bytes;      /* for an input or an output */
    unsigned char *staging; /* as much, on the host */
    int log;                /* a file of NCCL's messages, or 0 */
} communicator;

/* Makes the name under which the members meet, as an array of numbers. This process must be one. */
bool communicator_name(communicator *self, const json_t *card, json_t **name, error *problem);

/* Opens the cards of `seats` (see plan/joint.h), and waits for all `size` members. */
bool communicator_join(communicator *self, const json_t *seats, size_t size, const json_t *name,
                       error *problem);
void communicator_close(communicator *self);

/* The network that NCCL said it uses, such as "IB" or "Socket"; or null. */
json_t *communicator_network(const communicator *self);

/* Makes room, which is a step of its own: one that failed later would leave the others waiting. */
bool communicator_reserve(communicator *self, const exchange *what, error *problem);

/* Times an exchange, and sets each of this process's members' count of `wrong` elements. */
bool communicator_exchange(communicator *self, const exchange *what, exchange_timing *timing,
                           size_t *wrong, error *problem);

/* Whether NCCL returned success. */
bool nccl_ok(const nccl *library, ncclResult_t code, error *problem);
