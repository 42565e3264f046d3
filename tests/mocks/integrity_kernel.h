/* What integrity.cl takes from a GPU, for kernels.c. A GPU's multiprocessors are numbered 0 and 2.
 *
 * With the fault "wrong-UNIT", multiprocessor 2 gets one bit wrong in every millionth operation of
 * that unit. With "unused-multiprocessor" it gets no work. */
#pragma once

enum { MOCK_INTEGER, MOCK_FP32, MOCK_FP64, MOCK_MATRIX, MOCK_HASH, MOCK_COPY, MOCK_ATOMIC };

static struct {
    unsigned faulty_units, number;
    uint64_t operations;
    bool has_unused;
} mock_multiprocessor;

static u32 multiprocessor(void)
{
    static const char *const faults[] = {"wrong-integer", "wrong-fp32", "wrong-fp64",
                                         "wrong-matrix",  "wrong-hash", "wrong-copy",
                                         "wrong-atomic"};
    if (THREAD == 0) {
        const int gpu = current_context()->gpu;
        mock_multiprocessor.has_unused = has_fault(gpu, "unused-multiprocessor");
        mock_multiprocessor.faulty_units = 0;
        for (unsigned unit = 0; unit <= MOCK_ATOMIC; unit++) {
            mock_multiprocessor.faulty_units |= (unsigned)has_fault(gpu, faults[unit]) << unit;
        }
    }
    mock_multiprocessor.number = mock_multiprocessor.has_unused ? 0 : THREAD / 128 % 2 * 2;
    return mock_multiprocessor.number;
}

static inline u32 wrong_bit(unsigned unit)
{
    return (mock_multiprocessor.faulty_units >> unit & 1) && mock_multiprocessor.number == 2 &&
           ++mock_multiprocessor.operations % 1000000 == 0;
}

typedef union {
    double number;
    u64 bits;
} double_bits;

#define as_double(word) ((double_bits){.bits = (word)}.number)
#define as_ulong(value) ((double_bits){.number = (value)}.bits)

static inline float mock_fma_fp32(float a, float b, float c)
{
    return as_float(as_uint(fmaf(a, b, c)) ^ wrong_bit(MOCK_FP32));
}

static inline double mock_fma_fp64(double a, double b, double c)
{
    return as_double(as_ulong(fma(a, b, c)) ^ wrong_bit(MOCK_FP64));
}

static inline u32 mock_exchange(u32 *cell, u32 value)
{
    const u32 held = *cell;
    *cell = value;
    return held;
}

/* Element (row, k) of a fragment, by NVIDIA's tables for m16n8k16 in bf16 and m16n8k32 in int8. A
 * column of b is laid out as a row of a matrix of 8 rows. */
static inline double fragment_element(bool in_bf16, const u32 *fragment, u32 rows, u32 row, u32 k)
{
    const u32 in_word = in_bf16 ? 2 : 4;
    const u32 lane = row % 8 * 4 + k / in_word % 4;
    const u32 word = fragment[lane * (rows / 4) + row / 8 + k / (4 * in_word) * (rows / 8)];
    return in_bf16 ? as_float(word >> k % 2 * 16 << 16) : (float)(int8_t)(word >> k % 4 * 8);
}

static uint4 warp_product(int in_bf16, const u32 *a, const u32 *b, u32 lane, uint4 c)
{
    u32 sums[] = {c.x, c.y, c.z, c.w};
    for (u32 i = 0; i < 4; i++) {
        double product = 0;
        for (u32 k = 0; k < (in_bf16 ? 16 : 32); k++) {
            product += fragment_element(in_bf16, a, 16, lane / 4 + i / 2 * 8, k) *
                       fragment_element(in_bf16, b, 8, lane % 4 * 2 + i % 2, k);
        }
        sums[i] = in_bf16 ? as_uint((float)(as_float(sums[i]) + product)) : sums[i] + (int)product;
        sums[i] ^= wrong_bit(MOCK_MATRIX);
    }
    return (uint4){sums[0], sums[1], sums[2], sums[3]};
}

#define HAS_WARP_BF16
#define HAS_WARP_INT8
#define BLOCK_ARRAY static
#define load_cell(cell) (*(cell) ^ wrong_bit(MOCK_COPY))
#define mul_hi(a, b) ((u64)((unsigned __int128)(a) * (b) >> 64) ^ wrong_bit(MOCK_INTEGER))
#define atomic_xchg mock_exchange
#define atomic_cmpxchg(cell, known, value)                                                         \
    (mock_exchange(cell, *(cell) == (known) ? (value) : *(cell)) ^ wrong_bit(MOCK_ATOMIC))

#pragma push_macro("fma")
#pragma push_macro("rotate_right")
#pragma push_macro("atomic_add")
#undef fma
#undef rotate_right
#undef atomic_add
#define fma(a, b, c) _Generic(a, float : mock_fma_fp32, double : mock_fma_fp64)(a, b, c)
#define rotate_right(word, bits)                                                                   \
    (((word) >> (bits) | (word) << (32 - (bits))) ^ wrong_bit(MOCK_HASH))
#define atomic_add(cell, value) mock_exchange(cell, *(cell) + (value))
#include "backends/gpu/kernels/integrity.cl"
#pragma pop_macro("atomic_add")
#pragma pop_macro("rotate_right")
#pragma pop_macro("fma")
