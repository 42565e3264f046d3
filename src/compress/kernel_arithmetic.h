/* The kernels that treat every value alike. Most are plain loops, which the compiler vectorises.
 * The file that includes this first defines:
 *
 *   unsigned signs_of(vector values)           a bit for each lane that is negative
 *   vector multiply_even(vector a, vector b)   the unsigned 64-bit products of the even lanes
 *   void store_past_cache(word *to, vector values)
 *   vector larger(vector a, vector b)
 *   void store_codes(uint8_t *to, const vector four[4], uint8_t top)    each held within 0 and top
 */
#pragma once

#include "compress/kernel_vectors.h"

#include <math.h>

typedef uint64_t pair_vector __attribute__((vector_size(4 * LANES)));

/* With `to`, it also streams the words there. */
INLINED uint64_t sum_words(const word *words, size_t count, size_t first_place, word *to)
{
    uint32_t factor = (2 * (uint32_t)first_place + 1) * CHECKSUM_STEP;
    pair_vector factors;
    pair_vector sums = {0};
    for (size_t lane = 0; lane < LANES / 2; lane++) {
        factors[lane] = factor + 4 * (uint32_t)lane * CHECKSUM_STEP;
    }
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const pair_vector pairs = (pair_vector)load(words + i);
        sums += (pair_vector)multiply_even((vector)pairs, (vector)factors) +
                (pair_vector)multiply_even((vector)(pairs >> 32),
                                           (vector)(factors + 2 * CHECKSUM_STEP));
        factors += 2 * LANES * CHECKSUM_STEP;
        if (to) {
            store_past_cache(to + i, (vector)pairs);
        }
    }
    uint64_t sum = 0;
    for (factor = (uint32_t)factors[0]; i < count; i++, factor += 2 * CHECKSUM_STEP) {
        sum += (uint64_t)words[i] * factor;
    }
    for (size_t lane = 0; lane < LANES / 2; lane++) {
        sum += sums[lane];
    }
    return sum;
}

KERNEL static uint64_t checksum(const word *words, size_t count, size_t first_place)
{
    return sum_words(words, count, first_place, NULL);
}

KERNEL static uint64_t stream_lines(const word *words, size_t count, size_t first_place, word *to)
{
    return to ? sum_words(words, count, first_place, to) : 0;
}

INLINED vector larger_of_four(const word *values)
{
    return larger(larger(keys_at(values), keys_at(values + LANES)),
                  larger(keys_at(values + 2 * LANES), keys_at(values + 3 * LANES)));
}

INLINED uint32_t largest_with_rest(vector so_far, const word *rest, size_t count)
{
    int32_t largest = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        largest = so_far[lane] > largest ? so_far[lane] : largest;
    }
    for (size_t i = 0; i < count; i++) {
        const int32_t key = (int32_t)(rest[i] & KEY_MASK);
        largest = key > largest ? key : largest;
    }
    return (uint32_t)largest;
}

KERNEL static uint32_t largest_key(const word *values, size_t count)
{
    vector largest = {0};
    for (; count >= 4 * LANES; count -= 4 * LANES, values += 4 * LANES) {
        largest = larger(largest, larger_of_four(values));
    }
    return largest_with_rest(largest, values, count);
}

INLINED float add_lanes(const float_vector sums[4])
{
    const float_vector all = sums[0] + sums[1] + (sums[2] + sums[3]);
    float sum = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        sum += all[lane];
    }
    return sum;
}

KERNEL static float pack_signs(const word *values, size_t count, uint8_t *signs)
{
    float_vector sums[4] = {0};
    for (; count >= GROUP; count -= GROUP, values += GROUP, signs += GROUP / 8) {
        uint64_t mask = 0;
#pragma GCC unroll 16
        for (size_t i = 0; i < GROUP_VECTORS; i++) {
            mask |= (uint64_t)signs_of(load(values + i * LANES)) << i * LANES;
            sums[i % 4] += (float_vector)keys_at(values + i * LANES);
        }
        memcpy(signs, &mask, sizeof mask);
    }
    float sum = add_lanes(sums);
    uint64_t mask = 0;
    for (size_t i = 0; i < count; i++) {
        mask |= (uint64_t)(values[i] >> 31) << i;
        sum += float_of(values[i] & KEY_MASK);
    }
    memcpy(signs, &mask, parts_of(count, 8));
    return sum;
}

KERNEL static void unpack_signs(const uint8_t *signs, size_t count, float scale, bool add,
                                float *values)
{
    vector lane_bits;
    for (size_t lane = 0; lane < LANES; lane++) {
        lane_bits[lane] = 1 << lane;
    }
    size_t i = 0;
    for (; i + LINE_WORDS <= count; i += LINE_WORDS) {
        const uint32_t mask = (uint32_t)signs[i / 8] | (uint32_t)signs[i / 8 + 1] << 8;
        for (size_t j = 0; j < LINE_WORDS; j += LANES) {
            const vector flips = ((splat(mask >> j) & lane_bits) != 0) & INT32_MIN;
            float_vector decoded = (float_vector)(splat(bits_of(scale)) ^ flips);
            decoded = add ? (float_vector)load(values + i + j) + decoded : decoded;
            memcpy(values + i + j, &decoded, sizeof decoded);
        }
    }
    for (; i < count; i++) {
        const float decoded = signs[i / 8] >> i % 8 & 1 ? -scale : scale;
        values[i] = add ? values[i] + decoded : decoded;
    }
}

KERNEL static magnitudes sum_magnitudes(const float *values, size_t count, float gain,
                                        int32_t least)
{
    magnitudes found = {0};
    for (size_t i = 0; i < count; i++) {
        const int32_t steps = (int32_t)(fabsf(values[i]) * gain);
        found.sum += (uint32_t)(steps & -(steps >= least));
        found.count += steps >= least;
    }
    return found;
}

INLINED uint32_t make_codes_by(const float *values, size_t count, code_rule rule, bool stochastic,
                               uint8_t *codes, const word *ahead)
{
    vector largest = {0};
    uint32_t i = 0;
    for (; i + 4 * LANES <= count; i += 4 * LANES) {
        float offsets[4 * LANES];
        vector four[4];
        for (uint32_t j = 0; j < 4 * LANES; j++) {
            offsets[j] = stochastic ? rounding_offset(rule.counter + i + j) : 0.5F;
        }
        for (size_t j = 0; j < 4; j++) {
            const float_vector raised = rule.centre + (float_vector)load(offsets + j * LANES);
            four[j] = __builtin_convertvector(
                (float_vector)load(values + i + j * LANES) * rule.gain + raised, vector);
        }
        store_codes(codes + i, four, (uint8_t)(2 * rule.centre));
        largest = larger(largest, larger_of_four(ahead + i));
    }
    for (uint32_t j = i; j < count; j++) {
        codes[j] = code_of(values[j], rule, stochastic ? rounding_offset(rule.counter + j) : 0.5F);
    }
    return largest_with_rest(largest, ahead + i, count - i);
}

KERNEL static uint32_t make_codes(const float *values, size_t count, const code_rule *rule,
                                  uint8_t *codes, const word *ahead)
{
    return rule->stochastic ? make_codes_by(values, count, *rule, true, codes, ahead)
                            : make_codes_by(values, count, *rule, false, codes, ahead);
}

KERNEL static void read_codes(const uint8_t *restrict codes, size_t count, float centre,
                              float scale, bool add, float *restrict values)
{
    const float step = 1 / centre;
    for (size_t i = 0; i < count; i++) {
        const float decoded = ((float)codes[i] - centre) * step * scale;
        values[i] = add ? values[i] + decoded : decoded;
    }
}

KERNEL static uint32_t narrow(const word *restrict values, size_t count, half_word *restrict halves)
{
    int32_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        const int32_t key = (int32_t)(values[i] & KEY_MASK);
        largest = key > largest ? key : largest;
        halves[i] = narrow_to_bf16(values[i]);
    }
    return (uint32_t)largest;
}

KERNEL static void widen(const half_word *restrict halves, size_t count, float factor, bool add,
                         float *restrict values)
{
    for (size_t i = 0; i < count; i++) {
        const float decoded = factor * float_of((uint32_t)halves[i] << 16);
        values[i] = add ? values[i] + decoded : decoded;
    }
}

/* Nothing is clamped here, so that an overflow shows. The low half of a NaN is zero. */
KERNEL static void add_halves(half_word *restrict into, const half_word *restrict from,
                              size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t sum =
            bits_of(float_of((uint32_t)into[i] << 16) + float_of((uint32_t)from[i] << 16));
        into[i] = (uint16_t)((sum + 0x7fff + (sum >> 16 & 1)) >> 16);
    }
}

KERNEL static float dot(const stored_float *a, const stored_float *b, size_t count)
{
    float_vector sums[4] = {0};
    size_t i = 0;
    for (; i + 4 * LANES <= count; i += 4 * LANES) {
        for (size_t j = 0; j < 4; j++) {
            sums[j] +=
                (float_vector)load(a + i + j * LANES) * (float_vector)load(b + i + j * LANES);
        }
    }
    float sum = add_lanes(sums);
    for (; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

KERNEL static void add_scaled(const stored_float *a, float factor, const stored_float *b,
                              size_t count, stored_float *sum)
{
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const float_vector added = (float_vector)load(a + i) + factor * (float_vector)load(b + i);
        memcpy(sum + i, &added, sizeof added);
    }
    for (; i < count; i++) {
        sum[i] = a[i] + factor * b[i];
    }
}
