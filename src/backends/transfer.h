/* A vendor's program as the engine of a transfer case. It is shown only the case's GPUs. */
#pragma once

#include "model/gpu.h"

/* The case's own GPU does the work: it reads from its peer, or writes to it. */
typedef enum {
    HOST_TO_DEVICE,
    DEVICE_TO_HOST,
    ON_DEVICE,
    PEER_READ,
    PEER_WRITE,
    PEER_BOTH,
} transfer_direction;

typedef struct {
    const char *program; /* a name or a path */
    const gpu_info *gpu;
    const gpu_info *peer; /* or NULL */
    int64_t size_bytes;
    double deadline_seconds;
    const char *test; /* from an earlier result; NULL to find it among the program's tests */
    transfer_direction direction;
} transfer_request;

typedef struct {
    const char *test; /* a literal, or the request's */
    double rate;      /* GB/s of payload */
} transfer_result;

/* See run_transfer_program() in backend.h. */
typedef bool transfer_program(const transfer_request *request, transfer_result *result,
                              error *problem);
