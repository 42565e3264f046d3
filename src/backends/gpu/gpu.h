/* A GPU as a device: one queue of work that is done in order, under any back end.
 *
 * Queueing reports no error. The device keeps its first error and drops later work, and
 * gpu_finish() returns that error. */
#pragma once

#include "backends/device.h"
#include "model/gpu.h"

#include <stdint.h>

typedef struct gpu_device gpu_device;

/* A device address under CUDA, and a memory object under OpenCL. 0 is none. */
typedef uint64_t gpu_buffer;

/* A buffer as libraries take it. */
static inline void *gpu_handle(gpu_buffer buffer)
{
    return (void *)(uintptr_t)buffer; /* NOLINT(performance-no-int-to-ptr) */
}

typedef struct {
    void *address;
    gpu_buffer buffer; /* the back end's handle, and under CUDA the address for kernels */
} pinned_memory;

typedef struct {
    gpu_buffer (*allocate)(gpu_device *self, size_t size_bytes);
    void (*release)(gpu_device *self, gpu_buffer buffer);
    pinned_memory (*allocate_pinned)(gpu_device *self, size_t size_bytes);
    void (*release_pinned)(gpu_device *self, pinned_memory memory);

    /* The host's memory must stay as it is until the queue has been waited for. */
    void (*upload)(gpu_device *self, gpu_buffer to, const void *from, size_t size_bytes);
    void (*download)(gpu_device *self, void *to, gpu_buffer from, size_t size_bytes);
    void (*copy)(gpu_device *self, gpu_buffer to, gpu_buffer from, size_t size_bytes);

    /* Both return NULL on failure. The back end keeps what they make until it closes. */
    void *(*build)(gpu_device *self, const char *source);
    void *(*find_kernel)(gpu_device *self, void *program, const char *name);
    /* `threads` is a multiple of GPU_BLOCK_THREADS. */
    void (*launch)(gpu_device *self, void *kernel, size_t threads, const uint64_t *arguments,
                   size_t count);
    void (*wait)(gpu_device *self);

    /* A marker notes the GPU's time when the queue reaches it. Markers are numbered up to
     * GPU_MARKERS. `seconds_between` waits only for the later one, and gives NAN on failure. */
    void (*queue_marker)(gpu_device *self, size_t marker);
    double (*seconds_between)(gpu_device *self, size_t from, size_t to);

    /* NULL where GPUs cannot reach each other. `reach` lets this GPU use
     * the peer's buffers. `follow` makes its later work wait for what the peer has queued. */
    bool (*reach)(gpu_device *self, gpu_device *peer, error *problem);
    void (*follow)(gpu_device *self, gpu_device *peer);
    void (*leave)(gpu_device *self, gpu_device *peer); /* undoes `reach`: a GPU has few peers */

    /* NULL where no other device can reach the GPU's memory. Returns a dma-buf descriptor for a
     * buffer of whole pages, which the caller closes; or -1, which is no failure of the GPU. */
    int (*export_buffer)(gpu_device *self, gpu_buffer buffer, size_t size_bytes);

    /* NULL where the back end cannot tell how much can still be allocated. */
    double (*free_bytes)(gpu_device *self);
} gpu_ops;

enum { GPU_BLOCK_THREADS = 256, GPU_MOST_ARGUMENTS = 14, GPU_MOST_KERNELS = 96, GPU_MARKERS = 99 };

/* A sample is long enough to hide the launch that starts it. */
#define GPU_PACE                                                                                   \
    {                                                                                              \
        .sample_seconds = 0.0105, .trial_seconds = 0.02, .warm_up_seconds = 0.01                   \
    }

typedef struct {
    const char *file;
    const char *name;
    void *program;
    void *kernel;
} gpu_kernel;

/* Each back end's own struct starts with this. */
struct gpu_device {
    device base;
    const gpu_ops *ops;
    gpu_info info;   /* the device's own copy */
    int image_cache; /* the descriptor of a cache of compiled kernels; see cuda/image_cache.h */
    bool failed;
    error failure;
    gpu_kernel kernels[GPU_MOST_KERNELS];
    size_t kernel_count;
    void *markers[GPU_MARKERS]; /* the back end's events, or NULL */
};

/* Keeps the error unless there is an earlier one. */
__attribute__((format(printf, 3, 4))) void gpu_fail(gpu_device *self, error_kind kind,
                                                    const char *format, ...);
void gpu_keep_error(gpu_device *self, const error *problem);

/* Waits for the queue, and fails with the first error that the GPU has had. */
bool gpu_finish(gpu_device *self, error *problem);

/* Threads enough to fill the GPU, as a multiple of GPU_BLOCK_THREADS. */
size_t gpu_full_threads(const gpu_device *self);

/* `threads` rounded up to whole blocks. */
size_t gpu_whole_blocks(size_t threads);

/* Finds a kernel of a file in kernels/, such as "memory.cl", which is compiled at its first use. A
 * set-up calls this for a kernel that will be timed. The names must be literals. */
void *gpu_prepare(gpu_device *self, const char *file, const char *name);

/* Queues such a kernel on at least `threads` threads. */
void gpu_launch(gpu_device *self, const char *file, const char *name, size_t threads,
                const uint64_t *arguments, size_t count);

#define GPU_LAUNCH(self, file, name, threads, ...)                                                 \
    gpu_launch(self, file, name, threads, (const uint64_t[]){__VA_ARGS__},                         \
               sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

/* Does nothing to a buffer that is 0. */
void gpu_release(gpu_device *self, gpu_buffer buffer);

/* Downloads and waits. Returns new memory, which is zeroed if the GPU has failed. */
void *gpu_fetch(gpu_device *self, gpu_buffer from, size_t size_bytes);

/* Uploads and waits. */
void gpu_send(gpu_device *self, gpu_buffer to, const void *from, size_t size_bytes);
