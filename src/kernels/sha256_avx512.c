#include <immintrin.h>
#include <stdint.h>

enum { LANES = 16 };
typedef uint32_t word __attribute__((vector_size(64)));

/* Macros, because these instructions take their last operand as an immediate. */
#define TRUTH_TABLE(x, y, z, table)                                                                \
    ((word)_mm512_ternarylogic_epi32((__m512i)(x), (__m512i)(y), (__m512i)(z), table))
#define rotate(x, bits) ((word)_mm512_ror_epi32((__m512i)(x), bits))
#define xor3(x, y, z) TRUTH_TABLE(x, y, z, 0x96)
#define choose(x, y, z) TRUTH_TABLE(x, y, z, 0xca)
#define majority(x, y, z) TRUTH_TABLE(x, y, z, 0xe8)

static inline __m512i load_quarter(const uint8_t *const *messages, size_t lane, size_t at)
{
    __m512i row = _mm512_castsi128_si512(_mm_loadu_si128((const void *)(messages[lane] + at)));
    row = _mm512_inserti32x4(row, _mm_loadu_si128((const void *)(messages[lane + 4] + at)), 1);
    row = _mm512_inserti32x4(row, _mm_loadu_si128((const void *)(messages[lane + 8] + at)), 2);
    return _mm512_inserti32x4(row, _mm_loadu_si128((const void *)(messages[lane + 12] + at)), 3);
}

/* The loads gather every fourth lane, which leaves a 4 x 4 transposition in each 128 bits. */
static inline void load_block(word *schedule, const uint8_t *const *messages, size_t offset)
{
    const __m512i big_endian =
        _mm512_broadcast_i32x4(_mm_set_epi64x(0x0c0d0e0f08090a0b, 0x0405060700010203));
#pragma GCC unroll 4
    for (size_t quarter = 0; quarter < 4; quarter++) {
        __m512i rows[4];
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            rows[i] =
                _mm512_shuffle_epi8(load_quarter(messages, i, offset + 16 * quarter), big_endian);
        }
        const __m512i low01 = _mm512_unpacklo_epi32(rows[0], rows[1]);
        const __m512i low23 = _mm512_unpacklo_epi32(rows[2], rows[3]);
        const __m512i high01 = _mm512_unpackhi_epi32(rows[0], rows[1]);
        const __m512i high23 = _mm512_unpackhi_epi32(rows[2], rows[3]);
        schedule[4 * quarter] = (word)_mm512_unpacklo_epi64(low01, low23);
        schedule[4 * quarter + 1] = (word)_mm512_unpackhi_epi64(low01, low23);
        schedule[4 * quarter + 2] = (word)_mm512_unpacklo_epi64(high01, high23);
        schedule[4 * quarter + 3] = (word)_mm512_unpackhi_epi64(high01, high23);
    }
}

#include "kernels/sha256_rounds.h"

const sha256_kernel sha256_avx512_x16 = {"avx512 x16", ISA_AVX512, LANES, compress_lanes};
