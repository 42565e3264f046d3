/* Memory and copies of the mock driver. */
#include "gpu.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define DEVICE_BIT (1ULL << 62)

/* Pinned memory up to this size holds a few results, and is no transfer's. */
enum { LARGEST_SCRATCH_BYTES = 4096 };

static block *blocks;

static block *create(size_t size_bytes, int gpu)
{
    static uint64_t created;
    forbid_while_recording();
    block *made = malloc(sizeof *made);
    RULE(made && size_bytes > 0, "an allocation is not empty");
    *made = (block){malloc(size_bytes), size_bytes, gpu, -1, ++created, .next = blocks};
    memset(made->bytes, 0xa5, size_bytes < 1 << 20 ? size_bytes : 1 << 20);
    return blocks = made;
}

static void destroy(block *doomed)
{
    forbid_while_recording();
    block **link = &blocks;
    while (*link != doomed) {
        link = &(*link)->next;
    }
    *link = doomed->next;
    if (doomed->lock >= 0) {
        close(doomed->lock);
    }
    free(doomed->bytes);
    free(doomed);
}

static block *find(uintptr_t address)
{
    block *found = blocks;
    while (found && address - (uintptr_t)found->bytes >= found->size_bytes) {
        found = found->next;
    }
    return found;
}

CUdeviceptr device_start(const block *memory)
{
    return (uintptr_t)memory->bytes ^ DEVICE_BIT;
}

static block *any_block_at(CUdeviceptr address, size_t size_bytes)
{
    block *found = find(address ^ DEVICE_BIT);
    RULE(found && address - device_start(found) + size_bytes <= found->size_bytes,
         "a device address lies within an allocation");
    return found;
}

block *block_at(CUdeviceptr address, size_t size_bytes)
{
    block *found = any_block_at(address, size_bytes);
    RULE(found->gpu == HOST || found->gpu == current_context()->gpu ||
             current_context()->reaches[found->gpu],
         "a kernel uses another GPU's memory only with peer access");
    return found;
}

void *bytes_at(CUdeviceptr address, size_t size_bytes)
{
    const block *found = block_at(address, size_bytes);
    return found->bytes + (address - device_start(found));
}

block *pinned_block(const void *address)
{
    return find((uintptr_t)address);
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
    if (has_fault(current_context()->gpu, "full")) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *address = (uintptr_t)create(bytes, current_context()->gpu)->bytes ^ DEVICE_BIT;
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    destroy(block_at(address, 0));
    return CUDA_SUCCESS;
}

/* The mock libibverbs needs only the address, so any descriptor will do. */
CUresult cuMemGetHandleForAddressRange(void *handle, CUdeviceptr address, size_t bytes,
                                       CUmemRangeHandleType type, unsigned long long flags)
{
    RULE(type == CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD && flags == 0 &&
             bytes % (size_t)getpagesize() == 0,
         "a dma-buf has whole pages");
    if (has_fault(block_at(address, bytes)->gpu, "no-dma-buf")) {
        return CUDA_ERROR_UNKNOWN;
    }
    *(int *)handle = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return CUDA_SUCCESS;
}

/* The GPUs of this server share one way to the host's memory. */
CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags)
{
    RULE(current_context() && (flags & CU_MEMHOSTALLOC_DEVICEMAP), "pinned memory is mapped");
    block *made = create(bytes, HOST);
    if (bytes > LARGEST_SCRATCH_BYTES) {
        made->lock = take_lock(0, "host-link");
        RULE(made->lock >= 0, "transfers that share a link take turns");
    }
    *address = made->bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *mapped, void *address, unsigned flags)
{
    RULE(flags == 0 && pinned_block(address), "only pinned memory has a device address");
    *mapped = (uintptr_t)address ^ DEVICE_BIT;
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *address)
{
    RULE(pinned_block(address), "only pinned memory is freed as such");
    destroy(pinned_block(address));
    return CUDA_SUCCESS;
}

static void copy_bytes(const operation *self)
{
    void *ends[2];
    memcpy((void *)ends, self->numbers, sizeof ends);
    memcpy(ends[0], ends[1], self->numbers[2]);
}

/* An end that is NULL is pageable memory, whose contents no stamp describes. */
static CUresult enqueue_copy(CUstream stream, block *to, void *to_bytes, block *from,
                             const void *from_bytes, size_t bytes)
{
    static uint64_t unstamped;
    const int by = current_context()->gpu;
    const int from_gpu = from ? from->gpu : HOST;
    const int to_gpu = to ? to->gpu : HOST;
    return enqueue(
        stream,
        (operation){
            copy_bytes,
            .numbers = {(uintptr_t)to_bytes, (uintptr_t)from_bytes, bytes, from ? 0 : ++unstamped},
            .inputs = {from}, .output = to,
            .seconds = moving_seconds(by, from_gpu, to_gpu, (double)bytes) * (from && to ? 1 : 50),
            .flips = has_fault(by, "flip-copy"), .only_timed = true});
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    block *target = block_at(to, bytes);
    return enqueue_copy(stream, target, bytes_at(to, bytes), pinned_block(from), from, bytes);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    block *source = block_at(from, bytes);
    return enqueue_copy(stream, pinned_block(to), to, source, bytes_at(from, bytes), bytes);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    block *target = any_block_at(to, bytes);
    block *source = any_block_at(from, bytes);
    return enqueue_copy(stream, target, target->bytes, source, source->bytes, bytes);
}
