/* A GPU as a device, through NVIDIA's driver API. */
#include "backends/cuda/cuda.h"

#include "backends/cuda/compiler.h"
#include "backends/cuda/image_cache.h"
#include "model/gpu.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Other processes have filled or taken the GPU, or the compiler does not suit it or its driver. The
 * case is then skipped, and not failed. */
static bool is_no_fault(CUresult code)
{
    switch (code) {
    case CUDA_ERROR_OUT_OF_MEMORY:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_TOO_MANY_PEERS:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
        return true;
    default:
        return false;
    }
}

static bool succeeded(cuda_gpu *self, const char *call, CUresult code)
{
    if (code != CUDA_SUCCESS) {
        char *meaning = cuda_explain(&self->driver, code);
        gpu_fail(&self->base, is_no_fault(code) ? ERROR_UNSUPPORTED : ERROR_SYSTEM, "%s on %s: %s",
                 call, self->base.info.device, meaning);
        free(meaning);
    }
    return code == CUDA_SUCCESS;
}

/* Both macros are false, and call nothing, once the GPU has failed. */
#define TRY(self, name, ...)                                                                       \
    (!(self)->base.failed && succeeded(self, #name, (self)->driver.name(__VA_ARGS__)))
#define CALL(self, name, ...) (cuda_enter(self) && TRY(self, name, __VA_ARGS__))

/* Every call sets the context, since one thread may use two GPUs in turn. */
bool cuda_enter(cuda_gpu *self)
{
    return TRY(self, cuCtxSetCurrent, self->context);
}

static gpu_buffer allocate_buffer(gpu_device *base, size_t size_bytes)
{
    CUdeviceptr address = 0;
    return CALL((cuda_gpu *)base, cuMemAlloc_v2, &address, size_bytes) ? address : 0;
}

static double free_bytes(gpu_device *base)
{
    size_t available = 0;
    size_t total = 0;
    return CALL((cuda_gpu *)base, cuMemGetInfo_v2, &available, &total) ? (double)available : 0;
}

static void wait_for_queue(gpu_device *base)
{
    cuda_gpu *self = (cuda_gpu *)base;
    (void)CALL(self, cuStreamSynchronize, self->stream);
}

static void release_buffer(gpu_device *base, gpu_buffer buffer)
{
    wait_for_queue(base);
    (void)CALL((cuda_gpu *)base, cuMemFree_v2, buffer);
}

/* The closed kernel module has no dma-buf, and GeForce GPUs have none either. */
static int export_buffer(gpu_device *base, gpu_buffer buffer, size_t size_bytes)
{
    cuda_gpu *self = (cuda_gpu *)base;
    int descriptor = -1;
    return cuda_enter(self) && self->driver.cuMemGetHandleForAddressRange(
                                   &descriptor, buffer, size_bytes,
                                   CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0) == CUDA_SUCCESS
               ? descriptor
               : -1;
}

static pinned_memory allocate_pinned(gpu_device *base, size_t size_bytes)
{
    cuda_gpu *self = (cuda_gpu *)base;
    void *address = NULL;
    CUdeviceptr mapped = 0;
    (void)(CALL(self, cuMemHostAlloc, &address, size_bytes,
                CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP) &&
           CALL(self, cuMemHostGetDevicePointer_v2, &mapped, address, 0));
    return (pinned_memory){address, mapped};
}

static void release_pinned(gpu_device *base, pinned_memory memory)
{
    wait_for_queue(base);
    (void)CALL((cuda_gpu *)base, cuMemFreeHost, memory.address);
}

static void upload(gpu_device *base, gpu_buffer to, const void *from, size_t size_bytes)
{
    cuda_gpu *self = (cuda_gpu *)base;
    (void)CALL(self, cuMemcpyHtoDAsync_v2, to, from, size_bytes, self->stream);
}

static void download(gpu_device *base, void *to, gpu_buffer from, size_t size_bytes)
{
    cuda_gpu *self = (cuda_gpu *)base;
    (void)CALL(self, cuMemcpyDtoHAsync_v2, to, from, size_bytes, self->stream);
}

static void copy(gpu_device *base, gpu_buffer to, gpu_buffer from, size_t size_bytes)
{
    cuda_gpu *self = (cuda_gpu *)base;
    (void)CALL(self, cuMemcpyAsync, to, from, size_bytes, self->stream);
}

static void *build(gpu_device *base, const char *source)
{
    const int capability = (int)base->info.capability;
    char *key = format_string("%d %s", capability, source);
    char *image = image_cache_find(base->image_cache, key);
    size_t image_bytes = 0;
    CUmodule module = NULL;
    error problem;
    if (!image) {
        if (cuda_compile(gpu_library_path(&base->info, "nvrtc"), source, capability, &image,
                         &image_bytes, &problem)) {
            image_cache_add(base->image_cache, key, image, image_bytes);
        } else {
            gpu_keep_error(base, &problem);
        }
    }
    (void)CALL((cuda_gpu *)base, cuModuleLoadData, &module, image);
    free(image);
    free(key);
    return base->failed ? NULL : module;
}

static void *find_kernel(gpu_device *base, void *program, const char *name)
{
    CUfunction function = NULL;
    return CALL((cuda_gpu *)base, cuModuleGetFunction, &function, program, name) ? function : NULL;
}

static void launch(gpu_device *base, void *kernel, size_t threads, const uint64_t *arguments,
                   size_t count)
{
    cuda_gpu *self = (cuda_gpu *)base;
    void *addresses[GPU_MOST_ARGUMENTS] = {0};
    for (size_t i = 0; i < count; i++) {
        addresses[i] = (void *)&arguments[i];
    }
    (void)CALL(self, cuLaunchKernel, kernel, (unsigned)(threads / GPU_BLOCK_THREADS), 1, 1,
               GPU_BLOCK_THREADS, 1, 1, 0, self->stream, addresses, NULL);
}

/* Enables peer access. Without it, a copy between GPUs silently goes through the host. */
static bool reach(gpu_device *base, gpu_device *peer_base, error *problem)
{
    cuda_gpu *self = (cuda_gpu *)base;
    const cuda_gpu *peer = (cuda_gpu *)peer_base;
    int can = 0;
    if (CALL(self, cuDeviceCanAccessPeer, &can, self->handle, peer->handle) && can) {
        const CUresult code = self->driver.cuCtxEnablePeerAccess(peer->context, 0);
        if (code != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) {
            succeeded(self, "cuCtxEnablePeerAccess", code);
        }
    }
    return gpu_finish(base, problem) &&
           (can || FAIL(problem, ERROR_UNSUPPORTED,
                        "the driver gives these GPUs no direct access to each other"));
}

static void leave(gpu_device *base, gpu_device *peer_base)
{
    cuda_gpu *self = (cuda_gpu *)base;
    if (cuda_enter(self)) {
        const CUresult code = self->driver.cuCtxDisablePeerAccess(((cuda_gpu *)peer_base)->context);
        if (code != CUDA_ERROR_PEER_ACCESS_NOT_ENABLED) {
            succeeded(self, "cuCtxDisablePeerAccess", code);
        }
    }
}

static void follow(gpu_device *base, gpu_device *peer_base)
{
    cuda_gpu *self = (cuda_gpu *)base;
    cuda_gpu *peer = (cuda_gpu *)peer_base;
    if (CALL(peer, cuEventRecord, peer->mark, peer->stream)) {
        (void)CALL(self, cuStreamWaitEvent, self->stream, peer->mark, 0);
    } else {
        gpu_keep_error(base, &peer_base->failure);
    }
}

CUgraphExec cuda_record_graph(cuda_gpu *self, void (*queue)(void *), void *argument)
{
    CUgraph graph = NULL;
    CUgraphExec ready = NULL;
    if (CALL(self, cuStreamBeginCapture_v2, self->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)) {
        queue(argument);
        if (succeeded(self, "cuStreamEndCapture",
                      self->driver.cuStreamEndCapture(self->stream, &graph))) {
            (void)CALL(self, cuGraphInstantiateWithFlags, &ready, graph, 0);
            self->driver.cuGraphDestroy(graph);
        }
    }
    return ready;
}

void cuda_launch_graph(cuda_gpu *self, CUgraphExec graph)
{
    (void)CALL(self, cuGraphLaunch, graph, self->stream);
}

void cuda_free_graph(cuda_gpu *self, CUgraphExec graph)
{
    wait_for_queue(&self->base);
    (void)(graph && CALL(self, cuGraphExecDestroy, graph));
}

static void start_timer(device *base)
{
    cuda_gpu *self = (cuda_gpu *)base;
    (void)CALL(self, cuEventRecord, self->start, self->stream);
}

static double stop_timer(device *base)
{
    cuda_gpu *self = (cuda_gpu *)base;
    float milliseconds = 0;
    return CALL(self, cuEventRecord, self->end, self->stream) &&
                   TRY(self, cuEventSynchronize, self->end) &&
                   TRY(self, cuEventElapsedTime, &milliseconds, self->start, self->end)
               ? 1e-3 * milliseconds
               : INFINITY;
}

/* The host sleeps while it waits for a marker, which leaves its core to other work. */
static void queue_marker(gpu_device *base, size_t marker)
{
    cuda_gpu *self = (cuda_gpu *)base;
    CUevent event = base->markers[marker];
    if (event || CALL(self, cuEventCreate, &event, CU_EVENT_BLOCKING_SYNC)) {
        base->markers[marker] = event;
        (void)CALL(self, cuEventRecord, event, self->stream);
    }
}

static double seconds_between(gpu_device *base, size_t from, size_t to)
{
    cuda_gpu *self = (cuda_gpu *)base;
    float milliseconds = 0;
    return CALL(self, cuEventSynchronize, base->markers[to]) &&
                   TRY(self, cuEventElapsedTime, &milliseconds, base->markers[from],
                       base->markers[to])
               ? 1e-3 * milliseconds
               : NAN;
}

/* Releasing the context frees all that was made in it. */
static void close_device(device *base)
{
    cuda_gpu *self = (cuda_gpu *)base;
    if (self->context) {
        self->driver.cuCtxSetCurrent(NULL);
        self->driver.cuDevicePrimaryCtxRelease_v2(self->handle);
    }
    SCHEMA_FREE(gpu_info, &self->base.info);
    free(self);
}

/* Finds the GPU by its UUID, since its number changes when another is lost or hidden. */
static bool find_device(cuda_gpu *self)
{
    int count = 0;
    (void)TRY(self, cuDeviceGetCount, &count);
    for (int i = 0; i < count && TRY(self, cuDeviceGet, &self->handle, i); i++) {
        char uuid[UUID_TEXT_BYTES];
        cuda_read_uuid(&self->driver, self->handle, uuid);
        if (*uuid && strstr(self->base.info.uuid, uuid)) {
            return true;
        }
    }
    gpu_fail(&self->base, ERROR_SYSTEM, "the driver no longer shows %s", self->base.info.device);
    return false;
}

static const gpu_ops cuda_gpu_ops = {
    .allocate = allocate_buffer,
    .release = release_buffer,
    .allocate_pinned = allocate_pinned,
    .release_pinned = release_pinned,
    .upload = upload,
    .download = download,
    .copy = copy,
    .build = build,
    .find_kernel = find_kernel,
    .launch = launch,
    .wait = wait_for_queue,
    .reach = reach,
    .follow = follow,
    .leave = leave,
    .export_buffer = export_buffer,
    .free_bytes = free_bytes,
    .queue_marker = queue_marker,
    .seconds_between = seconds_between,
};

static const device_ops cuda_device_ops = {
    .kind = DEVICE_GPU,
    .pace = GPU_PACE,
    .close = close_device,
    .start_timer = start_timer,
    .stop_timer = stop_timer,
};

bool cuda_open(const gpu_info *gpu, gpu_device **opened, error *problem)
{
    cuda_gpu *self = allocate(1, sizeof *self);
    self->base = (gpu_device){{&cuda_device_ops}, &cuda_gpu_ops, SCHEMA_COPY(gpu_info, gpu)};
    if (!cuda_driver_open(gpu_library_path(gpu, "cuda"), &self->driver, problem)) {
        close_device(&self->base.base);
        return false;
    }
    if (!(find_device(self) && TRY(self, cuDevicePrimaryCtxRetain, &self->context, self->handle) &&
          CALL(self, cuStreamCreate, &self->stream, CU_STREAM_NON_BLOCKING) &&
          CALL(self, cuEventCreate, &self->start, CU_EVENT_DEFAULT) &&
          CALL(self, cuEventCreate, &self->end, CU_EVENT_DEFAULT) &&
          CALL(self, cuEventCreate, &self->mark, CU_EVENT_DISABLE_TIMING))) {
        *problem = self->base.failure;
        close_device(&self->base.base);
        return false;
    }
    *opened = &self->base;
    return true;
}
