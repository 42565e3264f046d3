#include <immintrin.h>
#include <stdint.h>

enum { LANES = 8 };
typedef uint32_t word __attribute__((vector_size(32)));

/* The loads pair lane i with lane i + 4, which leaves a 4 x 4 transposition in each half. */
static inline void load_block(word *schedule, const uint8_t *const *messages, size_t offset)
{
    const __m256i big_endian =
        _mm256_broadcastsi128_si256(_mm_set_epi64x(0x0c0d0e0f08090a0b, 0x0405060700010203));
#pragma GCC unroll 4
    for (size_t quarter = 0; quarter < 4; quarter++) {
        const size_t at = offset + 16 * quarter;
        __m256i rows[4];
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            const __m256i pair =
                _mm256_set_m128i(_mm_loadu_si128((const void *)(messages[i + 4] + at)),
                                 _mm_loadu_si128((const void *)(messages[i] + at)));
            rows[i] = _mm256_shuffle_epi8(pair, big_endian);
        }
        const __m256i low01 = _mm256_unpacklo_epi32(rows[0], rows[1]);
        const __m256i low23 = _mm256_unpacklo_epi32(rows[2], rows[3]);
        const __m256i high01 = _mm256_unpackhi_epi32(rows[0], rows[1]);
        const __m256i high23 = _mm256_unpackhi_epi32(rows[2], rows[3]);
        schedule[4 * quarter] = (word)_mm256_unpacklo_epi64(low01, low23);
        schedule[4 * quarter + 1] = (word)_mm256_unpackhi_epi64(low01, low23);
        schedule[4 * quarter + 2] = (word)_mm256_unpacklo_epi64(high01, high23);
        schedule[4 * quarter + 3] = (word)_mm256_unpackhi_epi64(high01, high23);
    }
}

#include "kernels/sha256_logic.h"
#include "kernels/sha256_rounds.h"

const sha256_kernel sha256_avx2_x8 = {"avx2 x8", ISA_AVX2, LANES, compress_lanes};
