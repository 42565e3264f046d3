/* The kernels in AVX2. Attributes choose the instructions, so that one command builds all files. */
#if defined(__x86_64__)
#define LANES 8
#define KERNEL __attribute__((target("avx2,bmi,popcnt")))
#include "compress/kernel_vectors.h"

#include <immintrin.h>

INLINED unsigned signs_of(vector values)
{
    return (unsigned)_mm256_movemask_ps((__m256)values);
}

INLINED unsigned above(vector keys, vector limit)
{
    return signs_of(keys > limit);
}

/* Packing works within halves of a register, and this puts four packed vectors back in order. */
INLINED __m256i in_order(__m256i bytes)
{
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

INLINED __m256i pack_two_above(const word *values, vector limit)
{
    return _mm256_packs_epi32((__m256i)(keys_at(values) > limit),
                              (__m256i)(keys_at(values + LANES) > limit));
}

INLINED uint64_t half_group_above(const word *values, vector limit)
{
    return (uint32_t)_mm256_movemask_epi8(in_order(_mm256_packs_epi16(
        pack_two_above(values, limit), pack_two_above(values + 2 * LANES, limit))));
}

INLINED uint64_t group_above(const word *values, vector limit)
{
    return half_group_above(values, limit) | half_group_above(values + GROUP / 2, limit) << 32;
}

INLINED void store_past_cache(word *to, vector values)
{
    _mm256_stream_si256((__m256i *)to, (__m256i)values);
}

INLINED vector larger(vector a, vector b)
{
    return (vector)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

INLINED size_t lowest_bit(uint64_t mask)
{
    return _tzcnt_u64(mask);
}

INLINED void store_codes(uint8_t *to, const vector four[4], uint8_t top)
{
    const __m256i bytes =
        _mm256_packus_epi16(_mm256_packs_epi32((__m256i)four[0], (__m256i)four[1]),
                            _mm256_packs_epi32((__m256i)four[2], (__m256i)four[3]));
    _mm256_storeu_si256((__m256i *)to,
                        _mm256_min_epu8(in_order(bytes), _mm256_set1_epi8((char)top)));
}

INLINED vector multiply_even(vector a, vector b)
{
    return (vector)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

INLINED eight_offsets places_in(unsigned byte)
{
    return (eight_offsets)_mm_cvtepu8_epi16(_mm_loadu_si64(&set_places[byte]));
}

INLINED void store_chosen(word *to, vector values, unsigned mask)
{
    const __m256i places = _mm256_cvtepu8_epi32(_mm_loadu_si64(&set_places[mask]));
    _mm256_storeu_si256((__m256i *)to, _mm256_permutevar8x32_epi32((__m256i)values, places));
}

INLINED void store_chosen_offsets(half_word *to, const half_word *from, unsigned mask)
{
    const eight_offsets byte_places = places_in(mask) * 0x0202 + 0x0100;
    _mm_storeu_si128((__m128i *)to, _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)from),
                                                     (__m128i)byte_places));
}

enum { PREFETCHES = 1 };

#include "compress/kernel_listing.h"
#include "compress/kernel_set.h"

const codec_kernels truepeak_avx2_kernels = ALL_KERNELS;
#endif
