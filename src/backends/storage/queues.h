/* A queue of requests for each of several threads, with the buffers that they read and write. */
#pragma once

#include "backends/device.h"
#include "backends/storage/engine.h"
#include "backends/storage/fault.h"

#include <stdatomic.h>

/* A slot's requests take its buffers in turn, so one is checked while the next is in flight. */
enum { SLOT_BUFFERS = 2 };

/* A request, which may take several calls. */
typedef struct {
    uint8_t *data;
    uint64_t position; /* in its file_set */
    size_t size_bytes;
    size_t done_bytes;
    size_t stalls;     /* calls in a row that moved nothing */
    bool is_unchecked; /* it was read, and waits for check_last_blocks() */
} queue_slot;

typedef struct queue_set queue_set;

typedef struct {
    queue_set *set;
    size_t number;
    size_t depth;
    void *handle; /* the engine's */
    uint8_t *buffers;
    queue_slot *slots;
    size_t *free_slots;
    int open_error;
    storage_fault fault; /* its own, until the threads have ended */
} io_queue;

/* It starts zeroed, and must not move while it is open. */
struct queue_set {
    device *on;
    const io_engine *engine;
    size_t block_bytes;
    size_t depth; /* of all the queues together */
    io_queue *queues;
    size_t count;
    uint8_t *buffers;
    atomic_bool failed; /* every thread is to stop */
};

/* Opens the first engine that works, or `only` that one. An engine that blocks gets a thread for
 * each request in flight, up to MOST_CREATORS; the others share the depth among the device's
 * threads. Call queue_set_close() either way. */
bool queue_set_open(queue_set *self, device *on, const io_engine *only, size_t block_bytes,
                    size_t depth, storage_fault *fault);
void queue_set_close(queue_set *self);

/* Fills the buffers with zeros. */
void queue_set_clear(queue_set *self);

/* Returns false once it has filled the queue's fault. */
typedef bool queue_task(io_queue *queue, void *context);

/* Runs `task` on every queue at once, and waits. It gives the fault of the first that failed. */
bool queue_set_run(queue_set *self, queue_task *task, void *context, storage_fault *fault);
