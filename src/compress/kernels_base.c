/* The kernels in the vectors that every CPU of the architecture has, and the choice of a set. */
#define LANES 4
#define KERNEL
#include "compress/kernel_vectors.h"

#if defined(__x86_64__)
#include <emmintrin.h>

INLINED unsigned signs_of(vector values)
{
    return (unsigned)_mm_movemask_ps((__m128)values);
}

INLINED vector multiply_even(vector a, vector b)
{
    return (vector)_mm_mul_epu32((__m128i)a, (__m128i)b);
}

INLINED eight_offsets places_in(unsigned byte)
{
    return (eight_offsets)_mm_unpacklo_epi8(_mm_loadu_si64(&set_places[byte]), _mm_setzero_si128());
}

INLINED void store_codes(uint8_t *to, const vector four[4], uint8_t top)
{
    const __m128i bytes = _mm_packus_epi16(_mm_packs_epi32((__m128i)four[0], (__m128i)four[1]),
                                           _mm_packs_epi32((__m128i)four[2], (__m128i)four[3]));
    _mm_storeu_si128((__m128i *)to, _mm_min_epu8(bytes, _mm_set1_epi8((char)top)));
}

const codec_kernels *truepeak_choose_kernels(truepeak_vectors limit)
{
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi");
    if (limit == TRUEPEAK_BASE_VECTORS || !avx2) {
        return &truepeak_base_kernels;
    }
    const bool avx512 = __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512vbmi2") &&
                        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq");
    return avx512 && limit == TRUEPEAK_ANY_VECTORS ? &truepeak_avx512_kernels
                                                   : &truepeak_avx2_kernels;
}
#else
#include <arm_neon.h>

INLINED unsigned signs_of(vector values)
{
    return vaddvq_u32((uint32x4_t)((values < 0) & (vector){1, 2, 4, 8}));
}

INLINED vector multiply_even(vector a, vector b)
{
    return (vector)vmull_u32(vmovn_u64((uint64x2_t)a), vmovn_u64((uint64x2_t)b));
}

INLINED eight_offsets places_in(unsigned byte)
{
    return (eight_offsets)vmovl_u8(vcreate_u8(set_places[byte]));
}

INLINED uint8x8_t narrow_two(vector low, vector high)
{
    return vqmovn_u16(vcombine_u16(vqmovun_s32(low), vqmovun_s32(high)));
}

INLINED void store_codes(uint8_t *to, const vector four[4], uint8_t top)
{
    const uint8x16_t bytes =
        vcombine_u8(narrow_two(four[0], four[1]), narrow_two(four[2], four[3]));
    vst1q_u8(to, vminq_u8(bytes, vdupq_n_u8(top)));
}

const codec_kernels *truepeak_choose_kernels(truepeak_vectors limit)
{
    (void)limit;
    return &truepeak_base_kernels;
}
#endif

INLINED unsigned above(vector keys, vector limit)
{
    return signs_of(keys > limit);
}

INLINED uint64_t group_above(const word *values, vector limit)
{
    uint64_t mask = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < GROUP; i += LANES) {
        mask |= (uint64_t)above(keys_at(values + i), limit) << i;
    }
    return mask;
}

INLINED void store_past_cache(word *to, vector values)
{
    memcpy(to, &values, sizeof values);
}

INLINED vector larger(vector a, vector b)
{
    return (a & (a > b)) | (b & ~(a > b));
}

INLINED size_t lowest_bit(uint64_t mask)
{
    return (size_t)__builtin_ctzll(mask | UINT64_C(1) << 63);
}

INLINED void store_chosen(word *to, vector values, unsigned mask)
{
    for (size_t lane = 0; lane < LANES; lane++) {
        *to = (uint32_t)values[lane];
        to += mask >> lane & 1;
    }
}

INLINED void store_chosen_offsets(half_word *to, const half_word *from, unsigned mask)
{
    for (size_t lane = 0; lane < LANES; lane++) {
        *to = from[lane];
        to += mask >> lane & 1;
    }
}

enum { PREFETCHES = 0 };

#include "compress/kernel_listing.h"
#include "compress/kernel_set.h"

const codec_kernels truepeak_base_kernels = ALL_KERNELS;
