/* SHA-256 on x86's SHA instructions, for a file that is compiled with or without AVX. */
#pragma once

#include "kernels/sha256.h"

#include <immintrin.h>

enum { CHAINS_IN_REGISTERS = 2 };

typedef __m128i quad;

/* The instructions take the eight words in this order, highest lane first. */
typedef struct {
    quad abef, cdgh;
} chain;

static inline chain chain_load(const sha256_state *state)
{
    const quad abcd = _mm_shuffle_epi32(_mm_loadu_si128((const void *)state->words), 0x1b);
    const quad efgh = _mm_shuffle_epi32(_mm_loadu_si128((const void *)(state->words + 4)), 0x1b);
    return (chain){_mm_unpackhi_epi64(efgh, abcd), _mm_unpacklo_epi64(efgh, abcd)};
}

static inline void chain_store(sha256_state *state, chain c)
{
    const quad abcd = _mm_unpackhi_epi64(c.cdgh, c.abef);
    const quad efgh = _mm_unpacklo_epi64(c.cdgh, c.abef);
    _mm_storeu_si128((void *)state->words, _mm_shuffle_epi32(abcd, 0x1b));
    _mm_storeu_si128((void *)(state->words + 4), _mm_shuffle_epi32(efgh, 0x1b));
}

static inline chain chain_add(chain a, chain b)
{
    return (chain){_mm_add_epi32(a.abef, b.abef), _mm_add_epi32(a.cdgh, b.cdgh)};
}

static inline quad quad_load(const uint8_t *bytes)
{
    const quad big_endian = _mm_set_epi64x(0x0c0d0e0f08090a0b, 0x0405060700010203);
    return _mm_shuffle_epi8(_mm_loadu_si128((const void *)bytes), big_endian);
}

static inline quad next_quad(quad oldest, quad older, quad newer, quad newest)
{
    const quad seven_back = _mm_alignr_epi8(newest, newer, 4);
    return _mm_sha256msg2_epu32(_mm_add_epi32(_mm_sha256msg1_epu32(oldest, older), seven_back),
                                newest);
}

static inline chain four_rounds(chain c, quad schedule, const uint32_t *constants)
{
    const quad sum = _mm_add_epi32(schedule, _mm_load_si128((const void *)constants));
    c.cdgh = _mm_sha256rnds2_epu32(c.cdgh, c.abef, sum);
    c.abef = _mm_sha256rnds2_epu32(c.abef, c.cdgh, _mm_shuffle_epi32(sum, 0x0e));
    return c;
}

#include "kernels/sha256_interleave.h"
