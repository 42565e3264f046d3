#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint64_t words __attribute__((vector_size(32), may_alias));

static inline words multiply_halves(words each)
{
    return (words)_mm256_mul_epu32((__m256i)each, (__m256i)(each >> 32));
}

static inline bool any_bit(words each)
{
    return !_mm256_testz_si256((__m256i)each, (__m256i)each);
}

static inline void store_words(uint64_t *to, words value)
{
    _mm256_stream_si256((__m256i *)to, (__m256i)value);
}

static inline void finish_stores(void)
{
    _mm_sfence();
}

#include "kernels/memtest_loops.h"

const memtest_kernel memtest_avx2 = {"avx2", ISA_AVX2, true, run_sweep};
