#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint64_t words __attribute__((vector_size(64), may_alias));

static inline words multiply_halves(words each)
{
    return (words)_mm512_mul_epu32((__m512i)each, (__m512i)(each >> 32));
}

static inline bool any_bit(words each)
{
    return _mm512_test_epi64_mask((__m512i)each, (__m512i)each) != 0;
}

static inline void store_words(uint64_t *to, words value)
{
    _mm512_stream_si512((__m512i *)to, (__m512i)value);
}

static inline void finish_stores(void)
{
    _mm_sfence();
}

#include "kernels/memtest_loops.h"

const memtest_kernel memtest_avx512 = {"avx512", ISA_AVX512, true, run_sweep};
