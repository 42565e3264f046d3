/* The stand-in for libcuda: its cards, contexts and modules. Cards are in exclusive mode. */
#include "card.h"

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
static int visible[MOST_CARDS];
static int visible_count;
static struct CUctx_st contexts[MOST_CARDS];
static CUcontext current;

CUcontext current_context(void)
{
    RULE(current && current->open, "a context is made current before it is used");
    return current;
}

static int card_of(CUdevice handle)
{
    RULE(started && handle >= 0 && handle < visible_count, "cuInit comes first; a device exists");
    return visible[handle];
}

/* A UUID is "GPU-" and the card's number in every byte. A bad entry cuts the list. */
static void read_visible(const char *list)
{
    while (*list) {
        const bool by_uuid = strncmp(list, "GPU-", 4) == 0 || strncmp(list, "MIG-", 4) == 0;
        char *end = NULL;
        const int card =
            (int)(by_uuid ? strtoul(list + 4, &end, 16) & 0xf : strtoul(list, &end, 10));
        RULE(!by_uuid || strcspn(list, ",") == 40, "a UUID is whole");
        if (end == list || card < 0 || card >= server_cards() || has_mark(card, "lost")) {
            return;
        }
        visible[visible_count++] = card;
        list += strcspn(list, ",");
        list += *list == ',';
    }
}

CUresult cuInit(unsigned flags)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    RULE(flags == 0, "cuInit takes no flags");
    if (server_setting("STAND_IN_INIT_ERROR", 0)) {
        return (CUresult)server_setting("STAND_IN_INIT_ERROR", 0);
    }
    if (!started && list) {
        read_visible(list);
    }
    for (int card = 0; !started && !list && card < server_cards(); card++) {
        visible[visible_count] = card;
        visible_count += !has_mark(card, "lost") && !has_fault(card, "absent");
    }
    started = true;
    return visible_count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = (int)server_setting("STAND_IN_DRIVER", 13000);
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

CUresult cuDeviceGet(CUdevice *card, int ordinal)
{
    card_of(ordinal);
    *card = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice card)
{
    const char *given = getenv("STAND_IN_NAME");
    card_of(card);
    snprintf(name, (size_t)capacity, "%s", given ? given : "Stand-in GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice card)
{
    memset(uuid, 0xe0 + card_of(card), sizeof *uuid);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *address, int capacity, CUdevice card)
{
    snprintf(address, (size_t)capacity, "7E57:%02X:00.0", bus_of(card_of(card)));
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice card)
{
    card_of(card);
    *bytes = (size_t)server_setting("STAND_IN_MEMORY", 768 << 10);
    return CUDA_SUCCESS;
}

static int capability(void)
{
    return (int)server_setting("STAND_IN_CAPABILITY", 90);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice card)
{
    const int values[] = {[CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 2000,
                          [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 2,
                          [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 16 << 10,
                          [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 128,
                          [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = capability() / 10,
                          [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = capability() % 10};
    card_of(card);
    *value = values[which];
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice card, CUdevice peer)
{
    *can = card_of(card) != card_of(peer) && !has_fault(card_of(card), "no-peers");
    return CUDA_SUCCESS;
}

/* Returns only once every card is open, which cards that took turns would never be. */
static void meet_the_others(void)
{
    for (int card = 0; card < server_cards(); card++) {
        while (!has_mark(card, "opened")) {
            usleep(1000);
        }
    }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice card)
{
    CUcontext own = &contexts[card_of(card)];
    RULE(!own->open, "a worker opens a card once");
    *own = (struct CUctx_st){card_of(card), take_lock(card_of(card), "context")};
    if (own->lock < 0) {
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    }
    /* A soak opens a card only to tune it and to load it. */
    if (set_mark(own->card, "opened") >=
        (has_fault(own->card, "early") ? 2 : OPENINGS_UNTIL_WARM)) {
        set_mark(own->card, "warm");
    }
    if (has_fault(own->card, "meet")) {
        meet_the_others();
    }
    own->open = true;
    *context = own;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice card)
{
    contexts[card_of(card)].open = false;
    close(contexts[card_of(card)].lock);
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
    const bool already = current->reaches[peer->card];
    current->reaches[peer->card] = true;
    return already ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_SUCCESS;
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

/* Takes the real NVRTC's machine code, and text from it or from its stand-in. */
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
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
    NEW_OBJECT(module, struct CUmod_st, current_context(), malloc(size_bytes), size_bytes);
    memcpy((*module)->image, image, size_bytes);
    return CUDA_SUCCESS;
}

/* A name that C++ has mangled is not found. */
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    char symbol[64];
    char declaration[64];
    const size_t length = (size_t)snprintf(symbol, sizeof symbol, "%c%s", 0, name) + 1;
    snprintf(declaration, sizeof declaration, " %s(", name);
    if (!memmem(module->image, module->size_bytes, symbol, length) &&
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
