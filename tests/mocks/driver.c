/* The mock of libcuda: its GPUs, contexts and modules. GPUs are exclusive by default. */
#include "gpu.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

enum { INVALID_VALUE = 1, NOT_FOUND = 500, MOST_OBJECTS = 256, OPENINGS_UNTIL_WARM = 4 };

struct CUmod_st {
    CUcontext context;
    char *image;
    size_t size_bytes;
};

struct CUfunc_st {
    CUcontext context;
    const void *kernel;
};

static bool started;
static int visible[MOST_GPUS];
static int visible_count;
static struct CUctx_st contexts[MOST_GPUS];
static CUcontext current;

CUcontext current_context(void)
{
    RULE(current && current->open, "a context is made current before it is used");
    return current;
}

static int gpu_of(CUdevice handle)
{
    RULE(started && handle >= 0 && handle < visible_count, "cuInit comes first; a device exists");
    return visible[handle];
}

static bool is_offered(int gpu)
{
    static const char *const faults[] = {"absent", "unplugged", "forbidden", "mig-empty",
                                         "unoffered"};
    bool offered = !has_mark(gpu, "lost");
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        offered = offered && !has_fault(gpu, faults[i]);
    }
    return offered;
}

/* A UUID is "GPU-" and the GPU's number in every byte. A bad entry cuts the list. */
static void read_visible(const char *list)
{
    while (*list) {
        const bool by_uuid = strncmp(list, "GPU-", 4) == 0 || strncmp(list, "MIG-", 4) == 0;
        char *end = NULL;
        const int gpu =
            (int)(by_uuid ? strtoul(list + 4, &end, 16) & 0xf : strtoul(list, &end, 10));
        RULE(!by_uuid || strcspn(list, ",") == 40, "a UUID is whole");
        if (end == list || gpu < 0 || gpu >= server_gpus() || !is_offered(gpu)) {
            return;
        }
        visible[visible_count++] = gpu;
        list += strcspn(list, ",");
        list += *list == ',';
    }
}

CUresult cuInit(unsigned flags)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    RULE(flags == 0, "cuInit takes no flags");
    while (has_fault(0, "hangs-driver")) {
        pause();
    }
    if (server_setting("MOCK_INIT_ERROR", 0)) {
        return (CUresult)server_setting("MOCK_INIT_ERROR", 0);
    }
    for (int gpu = 0; gpu < server_gpus(); gpu++) {
        if (has_fault(gpu, "stops-driver") && has_mark(gpu, "lost")) {
            return CUDA_ERROR_UNKNOWN;
        }
    }
    if (!started && list) {
        read_visible(list);
    }
    for (int gpu = 0; !started && !list && gpu < server_gpus(); gpu++) {
        visible[visible_count] = gpu;
        visible_count += is_offered(gpu);
    }
    started = true;
    return visible_count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = (int)server_setting("MOCK_DRIVER", 13000);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult code, const char **text)
{
    *text = (int)code == 719 ? "unspecified launch failure" : NULL;
    return *text ? CUDA_SUCCESS : (CUresult)INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = visible_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *gpu, int ordinal)
{
    gpu_of(ordinal);
    *gpu = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice gpu)
{
    const char *given = getenv("MOCK_NAME");
    gpu_of(gpu);
    snprintf(name, (size_t)capacity, "%s", given ? given : "Mock GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice gpu)
{
    memset(uuid, 0xe0 + gpu_of(gpu), sizeof *uuid);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *address, int capacity, CUdevice gpu)
{
    snprintf(address, (size_t)capacity, "7E57:%02X:00.0", bus_of(gpu_of(gpu)));
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice gpu)
{
    gpu_of(gpu);
    *bytes = (size_t)server_setting("MOCK_MEMORY", 768 << 10);
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    RULE(current_context(), "memory is that of the current context");
    cuDeviceTotalMem_v2(total_bytes, 0);
    *free_bytes = (size_t)server_setting("MOCK_FREE_MEMORY", (long)*total_bytes);
    return CUDA_SUCCESS;
}

static int capability(void)
{
    return (int)server_setting("MOCK_CAPABILITY", 90);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice gpu)
{
    const int values[] = {
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 2000,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 2,
        [CU_DEVICE_ATTRIBUTE_INTEGRATED] = (int)server_setting("MOCK_INTEGRATED", 0),
        [CU_DEVICE_ATTRIBUTE_COMPUTE_MODE] = server_setting("MOCK_SHAREABLE", 0) ? 0 : 3,
        [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 4000,
        [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 1024,
        [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 16 << 10,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 128,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = capability() / 10,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = capability() % 10};
    gpu_of(gpu);
    *value = values[which];
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice gpu, CUdevice peer)
{
    *can = gpu_of(gpu) != gpu_of(peer) && !has_fault(gpu_of(gpu), "no-peers");
    return CUDA_SUCCESS;
}

/* Returns only once every GPU is open, which GPUs that took turns would never be. */
static void meet_the_others(void)
{
    for (int gpu = 0; gpu < server_gpus(); gpu++) {
        while (!has_mark(gpu, "opened")) {
            usleep(1000);
        }
    }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice gpu)
{
    CUcontext own = &contexts[gpu_of(gpu)];
    RULE(!own->open, "a worker opens a GPU once");
    *own = (struct CUctx_st){gpu_of(gpu), take_lock(gpu_of(gpu), "context")};
    if (own->lock < 0 && server_setting("MOCK_SHAREABLE", 0)) {
        own->lock = take_lock(own->gpu, "second-context");
    }
    if (own->lock < 0) {
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    }
    /* A soak opens a GPU only to tune it and to load it. */
    if (set_mark(own->gpu, "opened") >= (has_fault(own->gpu, "early") ? 2 : OPENINGS_UNTIL_WARM)) {
        set_mark(own->gpu, "warm");
    }
    if (has_fault(own->gpu, "meet")) {
        meet_the_others();
    }
    own->open = true;
    *context = own;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice gpu)
{
    contexts[gpu_of(gpu)].open = false;
    close(contexts[gpu_of(gpu)].lock);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    RULE(flags == 0 && peer != current_context(), "a peer is another context");
    const bool already = current->reaches[peer->gpu];
    int peers = 0;
    for (int gpu = 0; gpu < MOST_GPUS; gpu++) {
        peers += current->reaches[gpu];
    }
    if (!already && peers >= 8 && server_setting("MOCK_NO_NVLINK", 0)) {
        return CUDA_ERROR_TOO_MANY_PEERS;
    }
    current->reaches[peer->gpu] = true;
    return already ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_SUCCESS;
}

CUresult cuCtxDisablePeerAccess(CUcontext peer)
{
    const bool enabled = current_context()->reaches[peer->gpu];
    current->reaches[peer->gpu] = false;
    return enabled ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}

/* These last as long as the process. */
#define NEW_OBJECT(made, type, ...)                                                                \
    do {                                                                                           \
        static type objects[MOST_OBJECTS];                                                         \
        static size_t count;                                                                       \
        RULE(count < MOST_OBJECTS, "objects are not made without end");                            \
        objects[count] = (type){__VA_ARGS__};                                                      \
        *(made) = &objects[count++];                                                               \
    } while (0)

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    RULE(flags <= CU_STREAM_NON_BLOCKING, "a stream's flags are known");
    NEW_OBJECT(stream, struct CUstream_st, current_context());
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    NEW_OBJECT(event, struct CUevent_st, current_context(),
               .timed = !(flags & CU_EVENT_DISABLE_TIMING));
    return CUDA_SUCCESS;
}

/* Takes the real NVRTC's machine code, and text from it or from its mock. */
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    forbid_while_recording();
    const Elf64_Ehdr *header = image;
    const bool elf = memcmp(image, ELFMAG, SELFMAG) == 0;
    const size_t size_bytes = elf ? header->e_shoff : strlen(image) + 1;
    const char *target =
        elf ? memmem(image, size_bytes, "-arch sm_", 9) : strstr(image, ".target sm_");
    const int built_for = target ? (int)strtol(strchr(target, '_') + 1, NULL, 10) : capability();
    const bool machine_code = elf || strstr(image, "machine code");
    if (built_for > capability() || (machine_code && built_for / 10 != capability() / 10)) {
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
    /* Code for Jetson Thor runs on no other GPU. */
    if (built_for == 101 && capability() != 101) {
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
    if (!machine_code && server_setting("MOCK_OLD_PTX", 0)) {
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    }
    NEW_OBJECT(module, struct CUmod_st, current_context(), malloc(size_bytes), size_bytes);
    memcpy((*module)->image, image, size_bytes);
    return CUDA_SUCCESS;
}

/* A name that C++ has mangled is not found. */
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    char symbol[64];
    char declaration[64];
    char by_macro[64];
    const size_t length = (size_t)snprintf(symbol, sizeof symbol, "%c%s", 0, name) + 1;
    snprintf(declaration, sizeof declaration, " %s(", name);
    snprintf(by_macro, sizeof by_macro, "_KERNEL(%s,", name);
    if (!memmem(module->image, module->size_bytes, symbol, length) &&
        !memmem(module->image, module->size_bytes, by_macro, strlen(by_macro)) &&
        !memmem(module->image, module->size_bytes, declaration, strlen(declaration))) {
        return (CUresult)NOT_FOUND;
    }
    NEW_OBJECT(function, struct CUfunc_st, module->context, find_kernel(name));
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra)
{
    RULE(function->context == current_context(), "a kernel is launched in its own context");
    RULE(grid_x > 0 && block_x > 0 && block_x <= 1024 && grid_y * grid_z * block_y * block_z == 1,
         "a grid is not empty, and a block has at most 1024 threads");
    RULE(shared_bytes == 0 && !extra, "arguments come in one way");
    return enqueue_kernel(stream, function->kernel, (uint64_t)grid_x * block_x, arguments);
}

/* The real NVRTC asks a driver for this, and goes on without it. */
CUresult cuGetExportTable(const void **table, const CUuuid *which);
CUresult cuGetExportTable(const void **table, const CUuuid *which)
{
    (void)which;
    *table = NULL;
    return (CUresult)INVALID_VALUE;
}
