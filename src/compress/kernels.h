/* The inner loops of the codecs' fast forms. All sets give the same bits, except for sums of
 * floats, whose order differs. */
#pragma once

#include "truepeak/compress.h"

#include <string.h>

/* Four bytes of a tensor or a payload. It may alias any type. */
typedef uint32_t word __attribute__((may_alias));
typedef uint16_t half_word __attribute__((may_alias));
typedef float stored_float __attribute__((may_alias));

/* A float's key is its bits without the sign. Keys sort as magnitudes do, with NaNs highest. */
#define KEY_MASK UINT32_C(0x7fffffff)
#define INFINITE_KEY UINT32_C(0x7f800000)
#define CHECKSUM_STEP UINT32_C(0x9e3779b1)

/* Work is divided in segments, so that no result depends on the number of threads. */
enum { SEGMENT = 16384 };

enum { LINE_WORDS = 16 };
enum {
    KERNEL_SLACK = 64
}; /* a selecting kernel may overwrite this many entries past its results */

static inline uint32_t bits_of(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t parts_of(size_t count, size_t part)
{
    return (count + part - 1) / part;
}

static inline uint32_t scramble(uint32_t bits)
{
    bits = (bits ^ bits >> 16) * UINT32_C(0x7feb352d);
    bits = (bits ^ bits >> 15) * UINT32_C(0x846ca68b);
    return bits ^ bits >> 16;
}

/* To nearest, with ties to even. The largest floats stay finite. */
static inline uint16_t narrow_to_bf16(uint32_t bits)
{
    const uint32_t key = bits & KEY_MASK;
    const uint32_t capped = key < UINT32_C(0x7f7f0000) ? key : UINT32_C(0x7f7f0000);
    return (uint16_t)(((bits ^ key) | (capped + 0x7fff + (capped >> 16 & 1))) >> 16);
}

/* A value's code is value * gain + centre, rounded, and clamped to between 0 and twice the
 * centre. */
typedef struct {
    float gain, centre;
    uint32_t counter; /* of the first value's random number */
    bool stochastic;
} code_rule;

static inline float rounding_offset(uint32_t counter)
{
    return (float)(int32_t)(scramble(counter) >> 16) * 0x1p-16F;
}

static inline uint8_t code_of(float value, code_rule rule, float offset)
{
    const int32_t top = (int32_t)(2 * rule.centre);
    const int32_t code = (int32_t)(value * rule.gain + (rule.centre + offset));
    const int32_t least = code < 0 ? 0 : code;
    return (uint8_t)(least < top ? least : top);
}

/* Magnitudes in whole steps of 1 / gain, so that their sum is the same in any order. */
typedef struct {
    uint32_t sum, count;
} magnitudes;

/* Values with their offsets in a segment. */
typedef struct {
    word *values;
    half_word *offsets;
} entries;

static inline entries entries_from(entries all, size_t first)
{
    return (entries){all.values + first, all.offsets + first};
}

typedef struct {
    /* The sum of each word times an odd number that depends on its place in the payload. */
    uint64_t (*checksum)(const word *words, size_t count, size_t first_place);
    /* The same, while it copies whole cache lines without reading them into the cache first. */
    uint64_t (*stream_lines)(const word *words, size_t count, size_t first_place, word *to);
    uint32_t (*largest_key)(const word *values, size_t count);
    size_t (*count_from)(const word *values, size_t count, uint32_t key);
    /* Copies the keys from `low` and under `high`. */
    size_t (*take_between)(const word *values, size_t count, uint32_t low, uint32_t high,
                           word *keys);
    /* Keeps the values of a segment from `first` and before `end`, whose key is `key` or more. */
    size_t (*filter)(const word *segment, size_t first, size_t end, uint32_t key, entries kept);
    size_t (*sift)(entries from, size_t count, uint32_t key, entries kept);

    /* Returns the sum of the magnitudes. */
    float (*pack_signs)(const word *values, size_t count, uint8_t *signs);
    void (*unpack_signs)(const uint8_t *signs, size_t count, float scale, bool add, float *values);

    magnitudes (*sum_magnitudes)(const float *values, size_t count, float gain, int32_t least);
    /* Also returns the largest key among `count` values at `ahead`, which keeps the memory busy. */
    uint32_t (*make_codes)(const float *values, size_t count, const code_rule *rule, uint8_t *codes,
                           const word *ahead);
    /* Both use `codes` as scratch, with its slack. It starts at a multiple of 8 bytes. */
    void (*pack_codes)(uint8_t *codes, size_t count, unsigned bits, uint8_t *packed);
    void (*unpack_codes)(const uint8_t *packed, size_t count, unsigned bits, uint8_t *codes);
    /* Gives (code - centre) / centre * scale. */
    void (*read_codes)(const uint8_t *codes, size_t count, float centre, float scale, bool add,
                       float *values);

    /* Returns the largest key. */
    uint32_t (*narrow)(const word *values, size_t count, half_word *halves);
    void (*widen)(const half_word *halves, size_t count, float factor, bool add, float *values);
    void (*add_halves)(half_word *into, const half_word *from, size_t count);

    float (*dot)(const stored_float *a, const stored_float *b, size_t count);
    /* sum = a + factor * b. `sum` may be `a`. */
    void (*add_scaled)(const stored_float *a, float factor, const stored_float *b, size_t count,
                       stored_float *sum);
} codec_kernels;

extern const codec_kernels truepeak_base_kernels, truepeak_avx2_kernels, truepeak_avx512_kernels;

/* The best set that the CPU has, within `limit`. */
const codec_kernels *truepeak_choose_kernels(truepeak_vectors limit);
