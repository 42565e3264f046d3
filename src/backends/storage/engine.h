/* The ways to ask the kernel for reads and writes. A queue belongs to the thread that opened it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t *data;
    size_t size_bytes;
    uint64_t offset;
    size_t slot; /* under the queue's depth, and not that of another request in flight */
    int file;
    bool writes;
} io_request;

typedef struct {
    size_t slot;
    int64_t result; /* the bytes moved, or minus an errno */
} io_completion;

enum { MOST_COMPLETIONS = 32 };

typedef struct {
    const char *name;
    bool blocks; /* it makes one request at a time, so depth takes threads */
    /* The data of every request will lie within `buffers`. NULL, with errno set, where the system
     * lacks the engine or forbids it. */
    void *(*open)(size_t depth, uint8_t *buffers, size_t size_bytes);
    void (*add)(void *queue, const io_request *request);
    /* Starts what was added. An error shows in the next `reap`. */
    void (*submit)(void *queue);
    /* Optional: submits, and spins for a millisecond or two until there is a completion. */
    void (*poll)(void *queue);
    /* Submits, and waits for 1 to `most` completions. Returns their number, or minus an errno. */
    int (*reap)(void *queue, io_completion *done, size_t most);
    void (*close)(void *queue);
} io_engine;

extern const io_engine uring_engine, aio_engine, sync_engine;

/* Best first. Both end with NULL. */
extern const io_engine *const io_engines[];
extern const char *const io_engine_names[];

/* Whether a seccomp filter would kill this process for opening a queue, and not just refuse. */
bool engine_is_fatal(const io_engine *engine);
