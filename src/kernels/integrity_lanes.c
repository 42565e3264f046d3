#include "kernels/integrity_lanes.h"

#include "kernels/integrity_hashes.h"

typedef unsigned __int128 wide;

typedef struct {
    int fraction_bits, exponent_bits;
} float_format;

static const float_format fp32 = {23, 8}, fp64 = {52, 11};

/* Every exact a * b + c is a multiple of 2^-SCALE, and is under 2^3. */
enum { SCALE = 108 };

static inline int bias_of(float_format format)
{
    return (1 << (format.exponent_bits - 1)) - 1;
}

static inline uint64_t significand_of(float_format format, uint64_t bits)
{
    const uint64_t one = UINT64_C(1) << format.fraction_bits;
    return one | (bits & (one - 1));
}

/* The power of two of the significand's lowest bit. */
static inline int power_of(float_format format, uint64_t bits)
{
    return (int)(bits >> format.fraction_bits & ((1U << format.exponent_bits) - 1)) -
           bias_of(format) - format.fraction_bits;
}

static inline wide with_sign(float_format format, uint64_t bits, wide size)
{
    const wide negative = bits >> (format.fraction_bits + format.exponent_bits) & 1;
    return (size ^ -negative) + negative;
}

static inline wide exact_value(float_format format, uint64_t bits)
{
    return with_sign(format, bits,
                     (wide)significand_of(format, bits) << (SCALE + power_of(format, bits)));
}

static inline wide exact_product(float_format format, uint64_t a, uint64_t b)
{
    const wide size = (wide)significand_of(format, a) * significand_of(format, b);
    return with_sign(format, a ^ b, size << (SCALE + power_of(format, a) + power_of(format, b)));
}

/* To the nearest, with ties to even. */
static inline uint64_t rounded(float_format format, wide exact)
{
    const wide negative = exact >> 127;
    const wide size = (exact ^ -negative) + negative;
    if (size == 0) {
        return 0;
    }
    const int zeros =
        size >> 64 ? __builtin_clzll((uint64_t)(size >> 64)) : 64 + __builtin_clzll((uint64_t)size);
    const wide normal = size << zeros;
    const uint64_t kept = (uint64_t)(normal >> (127 - format.fraction_bits));
    const wide rest = normal << (format.fraction_bits + 1);
    const uint64_t up = (rest | (kept & 1)) > (wide)1 << 127;
    /* The significand's leading bit adds one to the exponent. */
    const int exponent = 127 - zeros - SCALE + bias_of(format) - 1;
    return ((uint64_t)negative << (format.fraction_bits + format.exponent_bits)) +
           ((uint64_t)exponent << format.fraction_bits) + kept + up;
}

static inline uint64_t fused(float_format format, uint64_t a, uint64_t b, uint64_t c)
{
    return rounded(format, exact_product(format, a, b) + exact_value(format, c));
}

static inline uint64_t unfused(float_format format, uint64_t a, uint64_t b, uint64_t c)
{
    return rounded(format, exact_product(format, a, b)) +
           rounded(format, exact_value(format, b) + exact_value(format, c));
}

/* In units of 2^-7. */
static inline int64_t bf16_factor(uint32_t bits)
{
    return (int64_t)(0x80 | (bits & 0x7f)) * (1 - (int64_t)(bits >> 14 & 2));
}

uint32_t add_dot_product(bool in_bf16, const uint32_t *a, const uint32_t *b, size_t b_step,
                         size_t count, uint32_t c)
{
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t x = a[i];
        const uint32_t y = b[i * b_step];
        if (in_bf16) {
            sum += bf16_factor(x) * bf16_factor(y) + bf16_factor(x >> 16) * bf16_factor(y >> 16);
            continue;
        }
        for (int shift = 0; shift < 32; shift += 8) {
            sum += (int8_t)(x >> shift) * (int8_t)(y >> shift);
        }
    }
    return in_bf16 ? (uint32_t)rounded(fp32, ((wide)sum << (SCALE - 14)) + exact_value(fp32, c))
                   : c + (uint32_t)sum;
}

static uint32_t add_unsigned_dot(uint32_t a, uint32_t b, uint32_t c)
{
    for (int shift = 0; shift < 32; shift += 8) {
        c += (uint32_t)((uint8_t)(a >> shift) * (int8_t)(b >> shift));
    }
    return c;
}

static uint64_t multiply_by_halves(uint64_t a, uint64_t b)
{
    const uint64_t low = (a & UINT32_MAX) * (b & UINT32_MAX);
    const uint64_t first = (a >> 32) * (b & UINT32_MAX) + (low >> 32);
    const uint64_t second = (a & UINT32_MAX) * (b >> 32) + (first & UINT32_MAX);
    return ((a >> 32) * (b >> 32) + (first >> 32) + (second >> 32)) ^
           (second << 32 | (low & UINT32_MAX));
}

static uint32_t multiply_by_quarters(uint32_t a, uint32_t b)
{
    return (a & 0xffff) * (b & 0xffff) + (((a >> 16) * b + (b >> 16) * a) << 16);
}

static uint64_t divide_by_bits(uint64_t a, uint64_t b)
{
    uint64_t quotient = 0;
    for (int shift = __builtin_clzll(b); shift >= 0; shift--) {
        const uint64_t fits = a >= b << shift;
        a -= b << shift & -fits;
        quotient += quotient + fits;
    }
    return quotient + a;
}

static uint64_t rotate_by_shifts(uint64_t word, uint64_t bits)
{
    const wide moved = (wide)word << bits % 64;
    return (uint64_t)moved + (uint64_t)(moved >> 64);
}

/* Defines a lane_function from what it makes of element i. */
#define LANE_FUNCTION(name, elements, result)                                                      \
    static integrity_lane name(integrity_lane x, integrity_lane y, integrity_lane z)               \
    {                                                                                              \
        integrity_lane made;                                                                       \
        for (size_t i = 0; i < sizeof made / sizeof *made.elements; i++) {                         \
            const __typeof__(*made.elements) a = x.elements[i];                                    \
            const __typeof__(*made.elements) b = y.elements[i];                                    \
            const __typeof__(*made.elements) c __attribute__((unused)) = z.elements[i];            \
            made.elements[i] = (__typeof__(*made.elements))(result);                               \
        }                                                                                          \
        return made;                                                                               \
    }

LANE_FUNCTION(multiply, words, multiply_by_halves(a, b))
LANE_FUNCTION(divide, words, divide_by_bits(a, b))
LANE_FUNCTION(rotate, words, rotate_by_shifts(a + b, c) ^ c)
LANE_FUNCTION(multiply_32, halves, multiply_by_quarters(a, b) ^ c)
LANE_FUNCTION(fp32_fma, halves, fused(fp32, a, b, c))
LANE_FUNCTION(fp32_unfused, halves, unfused(fp32, a, b, c))
LANE_FUNCTION(fp64_fma, words, fused(fp64, a, b, c))
LANE_FUNCTION(fp64_unfused, words, unfused(fp64, a, b, c))
LANE_FUNCTION(dot_bf16, halves, add_dot_product(true, &a, &b, 1, 1, c))
LANE_FUNCTION(dot_int8, halves, add_dot_product(false, &a, &b, 1, 1, c))
LANE_FUNCTION(dot_uint8, halves, add_unsigned_dot(a, b, c))
LANE_FUNCTION(sha_logic, words, sha_logic_by_shifts(a, b, c))
LANE_FUNCTION(crc, words, crc_by_bits((uint32_t)a, b))
LANE_FUNCTION(store, words, (a + b) ^ c)
LANE_FUNCTION(atomic, words, a + (a + b) + c)
LANE_FUNCTION(atomic_32, words, (uint32_t)(a + (a + b) + c))

static integrity_lane multiply_2_by_2(bool in_bf16, integrity_lane a, integrity_lane b,
                                      integrity_lane c)
{
    for (size_t i = 0; i < 4; i++) {
        c.halves[i] =
            add_dot_product(in_bf16, &a.halves[i / 2 * 2], &b.halves[i % 2 * 2], 1, 2, c.halves[i]);
    }
    return c;
}

static integrity_lane mmla_bf16(integrity_lane a, integrity_lane b, integrity_lane c)
{
    return multiply_2_by_2(true, a, b, c);
}

static integrity_lane mmla_int8(integrity_lane a, integrity_lane b, integrity_lane c)
{
    return multiply_2_by_2(false, a, b, c);
}

lane_function *lane_function_of(integrity_operation operation)
{
    static lane_function *const functions[INTEGRITY_OPERATIONS] = {
        [OPERATION_MULTIPLY] = multiply,
        [OPERATION_DIVIDE] = divide,
        [OPERATION_ROTATE] = rotate,
        [OPERATION_MULTIPLY_32] = multiply_32,
        [OPERATION_FP32_FMA] = fp32_fma,
        [OPERATION_FP32_UNFUSED] = fp32_unfused,
        [OPERATION_FP64_FMA] = fp64_fma,
        [OPERATION_FP64_UNFUSED] = fp64_unfused,
        [OPERATION_DOT_BF16] = dot_bf16,
        [OPERATION_DOT_INT8] = dot_int8,
        [OPERATION_DOT_UINT8] = dot_uint8,
        [OPERATION_MMLA_BF16] = mmla_bf16,
        [OPERATION_MMLA_INT8] = mmla_int8,
        [OPERATION_SHA_LOGIC] = sha_logic,
        [OPERATION_SHA_2_ROUNDS] = sha_two_rounds,
        [OPERATION_SHA_4_ROUNDS] = sha_four_rounds,
        [OPERATION_CRC] = crc,
        [OPERATION_AES] = aes_round,
        [OPERATION_STORE] = store,
        [OPERATION_ATOMIC] = atomic,
        [OPERATION_ATOMIC_32] = atomic_32,
    };
    return functions[operation];
}
