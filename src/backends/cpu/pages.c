#include "backends/cpu/pages.h"

#include "backends/cpu/cpu.h"
#include "util/units.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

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

void cpu_release_pages(void *memory, size_t size_bytes)
{
    if (memory) {
        munmap(memory, whole_huge_pages(size_bytes));
    }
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
