/* Inside the mock driver: a GPU's memory and its queue. The mock cuBLASLt uses them too.
 */
#pragma once

#include "backends/cuda/driver_api.h"
#include "server.h"

#include <stdint.h>

enum { HOST = -1, MOST_ARGUMENTS = 14 };

/* What the test's product entry calls the peaks, in operations and bytes a second. */
#define PEAK_ARITHMETIC 1e8
#define PEAK_MEMORY 1e9
#define PEAK_NVLINK 0.45e9

struct CUctx_st {
    int gpu;
    int lock;
    bool open;
    bool reaches[MOST_GPUS];
    CUresult failure; /* it sticks */
};

/* A block of memory. Its address on a GPU cannot be used by the host. */
typedef struct block {
    unsigned char *bytes;
    size_t size_bytes;
    int gpu; /* or HOST */
    int lock;
    /* What made its contents, so that making the same again can be skipped. */
    uint64_t stamp;
    uint64_t head; /* its first bytes then, by which a write from the host shows */
    struct block *next;
} block;

typedef struct operation {
    void (*perform)(const struct operation *self);
    const void *detail;
    uint64_t numbers[MOST_ARGUMENTS + 1];
    block *inputs[MOST_ARGUMENTS];
    block *output; /* NULL where the operation must never be skipped */
    double seconds;
    bool always; /* it reads its own output, or writes only part of it */
    double queued_at;
    bool flips;       /* the lowest bit of the output's first byte ... */
    bool only_timed;  /* ... and only between a timer's two events */
    bool replayed;    /* from a graph */
    CUevent recorded; /* at most one of these two, in place of all the above */
    CUevent awaited;
} operation;

/* Nothing in a queue happens until someone waits for it. */
struct CUstream_st {
    CUcontext context;
    operation *queue;
    size_t done, count, capacity;
    double clock;
    bool timing;
    CUgraph recording;
};

struct CUevent_st {
    CUcontext context;
    CUstream stream; /* where it was last recorded */
    bool timed;
    bool reached;
    double at;
};

CUcontext current_context(void);

/* The block at a device address, which the current context must be able to reach. */
block *block_at(CUdeviceptr address, size_t size_bytes);
void *bytes_at(CUdeviceptr address, size_t size_bytes);
CUdeviceptr device_start(const block *memory);
/* The pinned block at a host address, or NULL. */
block *pinned_block(const void *address);

/* A lasting copy, which is the same one for the same bytes. */
const void *keep_detail(const void *detail, size_t size_bytes);

CUresult enqueue(CUstream stream, operation work);
CUresult drain(CUstream stream, CUevent until);
void forbid_while_recording(void);

/* How much of its healthy speed a GPU has. */
double vigour(int gpu);

/* The time that moving bytes takes, where `by` does it. */
double moving_seconds(int by, int from, int to, double bytes);

/* Queues a kernel of src/backends/gpu/kernels, which is compiled in as C. */
const void *find_kernel(const char *name);
CUresult enqueue_kernel(CUstream stream, const void *kernel, uint64_t threads, void **arguments);
