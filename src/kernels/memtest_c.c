/* Plain C, the list of kernels, and eviction from the caches. */
#include "kernels/memtest.h"

typedef uint64_t words __attribute__((vector_size(16), may_alias));

static inline words multiply_halves(words each)
{
    return (each & UINT32_MAX) * (each >> 32);
}

static inline bool any_bit(words each)
{
    return (each[0] | each[1]) != 0;
}

static inline void store_words(uint64_t *to, words value)
{
    *(words *)to = value;
}

static inline void finish_stores(void) {}

#include "kernels/memtest_loops.h"

const memtest_kernel memtest_c = {"c", ISA_C, false, run_sweep};

const memtest_kernel *const memtest_kernels[] = {
#if defined(__x86_64__)
    &memtest_avx512,
    &memtest_avx2,
#else
    &memtest_neon,
#endif
    &memtest_c,
    NULL,
};

void memtest_evict(const void *start, size_t size_bytes)
{
    const uintptr_t end = (uintptr_t)start + size_bytes;
    for (uintptr_t line = (uintptr_t)start / MEMTEST_LINE_BYTES * MEMTEST_LINE_BYTES; line < end;
         line += MEMTEST_LINE_BYTES) {
#if defined(__x86_64__)
        __asm__ volatile("clflush (%0)" : : "r"(line) : "memory");
#else
        __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
#endif
    }
#if defined(__x86_64__)
    __asm__ volatile("mfence" ::: "memory");
#else
    __asm__ volatile("dsb sy" ::: "memory");
#endif
}
