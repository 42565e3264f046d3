#include "backends/cpu/pages.h"

#include "backends/cpu/cpu.h"
#include "util/units.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

static size_t whole_huge_pages(size_t size_bytes)
{
    return (size_bytes + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
}

/* Huge pages, where the kernel grants them, keep page walks out of the figures. */
void *cpu_allocate_pages(size_t size_bytes, error *problem)
{
    const size_t kept_bytes = whole_huge_pages(size_bytes);
    char *mapped = mmap(NULL, kept_bytes + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        error_set(problem, ERROR_UNSUPPORTED,
                  "cannot allocate %s: %s; try a smaller size, or raise ulimit -v",
                  bytes_label((double)size_bytes).text, strerror(errno));
        return NULL;
    }
    const size_t skipped = whole_huge_pages((uintptr_t)mapped) - (uintptr_t)mapped;
    if (skipped) {
        munmap(mapped, skipped);
    }
    munmap(mapped + skipped + kept_bytes, HUGE_PAGE_BYTES - skipped);
    madvise(mapped + skipped, kept_bytes, MADV_HUGEPAGE);
    return mapped + skipped;
}

void *cpu_allocate_exact_pages(size_t size_bytes, error *problem)
{
    char *memory = cpu_allocate_pages(size_bytes, problem);
    if (memory && size_bytes % HUGE_PAGE_BYTES) {
        madvise(memory + size_bytes - size_bytes % HUGE_PAGE_BYTES, HUGE_PAGE_BYTES,
                MADV_NOHUGEPAGE);
    }
    return memory;
}

void cpu_release_pages(void *memory, size_t size_bytes)
{
    if (memory) {
        munmap(memory, whole_huge_pages(size_bytes));
    }
}

bool cpu_lock_pages(void *memory, size_t size_bytes)
{
    return mlock2(memory, size_bytes, MLOCK_ONFAULT) == 0;
}

void cpu_bind_pages(void *memory, size_t size_bytes, int numa)
{
    enum { MASK_BITS = sizeof(unsigned long) * CHAR_BIT };
    const size_t node = (size_t)numa;
    unsigned long *mask = allocate(node / MASK_BITS + 1, sizeof *mask);
    mask[node / MASK_BITS] = 1UL << node % MASK_BITS;
    /* The kernel reads one bit fewer than it is told to. */
    syscall(SYS_mbind, memory, size_bytes, MPOL_BIND, mask, node + 2, 0);
    free(mask);
}

/* MADV_DONTNEED refuses pages that are locked. */
void cpu_discard_pages(void *memory, size_t size_bytes)
{
    (void)mmap(memory, size_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

/* A page's entry has "present" in bit 63, and its frame in bits 0 to 54: 0 where that is hidden. */
int64_t cpu_physical_address(const void *address)
{
    const uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t entry = 0;
    const int descriptor = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return -1;
    }
    const ssize_t got = pread(descriptor, &entry, sizeof entry,
                              (off_t)((uintptr_t)address / page_bytes * sizeof entry));
    close(descriptor);
    const uint64_t frame = entry & ((UINT64_C(1) << 55) - 1);
    return got == sizeof entry && entry >> 63 && frame > 0
               ? (int64_t)(frame * page_bytes + (uintptr_t)address % page_bytes)
               : -1;
}

int cpu_node_of_address(const void *address)
{
    int node = -1;
    return syscall(SYS_get_mempolicy, &node, NULL, 0, address, MPOL_F_NODE | MPOL_F_ADDR) == 0
               ? node
               : -1;
}

bool thread_blocks_allocate(thread_blocks *blocks, device *on, size_t block_bytes, error *problem)
{
    const size_t stride_bytes = whole_huge_pages(block_bytes);
    *blocks = (thread_blocks){on, cpu_allocate_pages(cpu_threads(on) * stride_bytes, problem),
                              stride_bytes};
    return blocks->start != NULL;
}

void thread_blocks_release(const thread_blocks *blocks)
{
    if (blocks->start) {
        cpu_release_pages(blocks->start, cpu_threads(blocks->on) * blocks->stride_bytes);
    }
}
