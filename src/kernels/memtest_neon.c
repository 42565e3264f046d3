#include <arm_neon.h>
#include <stdbool.h>

typedef uint64_t words __attribute__((vector_size(16), may_alias));

static inline words multiply_halves(words each)
{
    return (words)vmull_u32(vmovn_u64((uint64x2_t)each), vshrn_n_u64((uint64x2_t)each, 32));
}

static inline bool any_bit(words each)
{
    return vmaxvq_u32((uint32x4_t)each) != 0;
}

/* Arm's non-temporal store is only a hint, so the caller evicts what this writes. */
static inline void store_words(uint64_t *to, words value)
{
    vst1q_u64(to, (uint64x2_t)value);
}

static inline void finish_stores(void) {}

#include "kernels/memtest_loops.h"

const memtest_kernel memtest_neon = {"neon", ISA_NEON, false, run_sweep};
