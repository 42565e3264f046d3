/* The kernels in AVX-512 with VBMI2, which can compress bytes. A CPU without it takes AVX2. */
#if defined(__x86_64__)
#define LANES 16
#define KERNEL __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi2,bmi,popcnt")))
#include "compress/kernel_vectors.h"

#include <immintrin.h>

INLINED unsigned signs_of(vector values)
{
    return _mm512_movepi32_mask((__m512i)values);
}

INLINED unsigned above(vector keys, vector limit)
{
    return _mm512_cmpgt_epi32_mask((__m512i)keys, (__m512i)limit);
}

INLINED vector multiply_even(vector a, vector b)
{
    return (vector)_mm512_mul_epu32((__m512i)a, (__m512i)b);
}

INLINED uint64_t group_above(const word *values, vector limit)
{
    __mmask16 masks[4];
    for (size_t i = 0; i < 4; i++) {
        masks[i] = _mm512_cmpgt_epi32_mask((__m512i)keys_at(values + i * LANES), (__m512i)limit);
    }
    return _mm512_kunpackd(_mm512_kunpackw(masks[3], masks[2]),
                           _mm512_kunpackw(masks[1], masks[0]));
}

INLINED void store_past_cache(word *to, vector values)
{
    _mm512_stream_si512((__m512i *)to, (__m512i)values);
}

INLINED vector larger(vector a, vector b)
{
    return (vector)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

INLINED void store_codes(uint8_t *to, const vector four[4], uint8_t top)
{
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    const __m512i bytes =
        _mm512_packus_epi16(_mm512_packs_epi32((__m512i)four[0], (__m512i)four[1]),
                            _mm512_packs_epi32((__m512i)four[2], (__m512i)four[3]));
    _mm512_storeu_si512(
        to, _mm512_min_epu8(_mm512_permutexvar_epi32(order, bytes), _mm512_set1_epi8((char)top)));
}

/* Compressing straight into memory is microcoded on Zen 4, and takes ten times as long. */
INLINED void store_chosen(word *to, vector values, unsigned mask)
{
    _mm512_storeu_si512(
        to, _mm512_mask_compress_epi32((__m512i)values, (__mmask16)mask, (__m512i)values));
}

INLINED void store_chosen_offsets(half_word *to, const half_word *from, unsigned mask)
{
    const __m256i all = _mm256_loadu_si256((const __m256i *)from);
    _mm256_storeu_si256((__m256i *)to, _mm256_mask_compress_epi16(all, (__mmask16)mask, all));
}

enum { CROWDS_GET_VALUES = 1 };

/* The group's values at sixteen places in it. */
INLINED __m512i values_at(const word *group, __m128i places)
{
    const __m512i wide = _mm512_cvtepu8_epi32(places);
    const __m512i early =
        _mm512_permutex2var_epi32((__m512i)load(group), wide, (__m512i)load(group + LANES));
    const __m512i late = _mm512_permutex2var_epi32((__m512i)load(group + 2 * LANES), wide,
                                                   (__m512i)load(group + 3 * LANES));
    return _mm512_mask_blend_epi32(_mm_test_epi8_mask(places, _mm_set1_epi8(32)), early, late);
}

INLINED void list_group(const word *segment, size_t first, uint64_t mask, bool crowded, entries to)
{
    const __m512i all_places = _mm512_setr_epi64(
        0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x1716151413121110, 0x1f1e1d1c1b1a1918,
        0x2726252423222120, 0x2f2e2d2c2b2a2928, 0x3736353433323130, 0x3f3e3d3c3b3a3938);
    __m512i places = _mm512_mask_compress_epi8(all_places, mask, all_places);
    for (int left = __builtin_popcountll(mask);; left -= LANES) {
        const __m128i sixteen = _mm512_castsi512_si128(places);
        _mm256_storeu_si256(
            (__m256i *)to.offsets,
            _mm256_add_epi16(_mm256_cvtepu8_epi16(sixteen), _mm256_set1_epi16((short)first)));
        if (crowded) {
            _mm512_storeu_si512(to.values, values_at(segment + first, sixteen));
        }
        if (__builtin_expect(left <= LANES, 1)) {
            return;
        }
        places = _mm512_alignr_epi32(places, places, 4);
        to = entries_from(to, LANES);
    }
}

/* No prefetching: on Zen 4 it slows a read from memory by a third. */
enum { PREFETCHES = 0 };

#include "compress/kernel_set.h"

const codec_kernels truepeak_avx512_kernels = ALL_KERNELS;
#endif
