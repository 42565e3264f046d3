/* The scalar circuits, which every CPU has. */
#include "kernels/integrity_loops.h"

#include <stdatomic.h>

#define IN_REGISTER "+r"

static inline uint64_t multiply(uint64_t a, uint64_t b)
{
    const unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static inline uint64_t rotate_left(uint64_t word, uint64_t bits)
{
    return word << bits % 64 | word >> -bits % 64;
}

/* Some cores have adders apart from their multiply-adders. */
static inline uint64_t unfused_fp32(uint64_t a, uint64_t b, uint64_t c)
{
    typedef float pair __attribute__((vector_size(8)));
    typedef uint32_t bits __attribute__((vector_size(8)));
    return (uint64_t)((bits)((pair)a * (pair)b) + (bits)((pair)b + (pair)c));
}

static inline uint64_t unfused_fp64(uint64_t a, uint64_t b, uint64_t c)
{
    typedef union {
        uint64_t bits;
        double number;
    } word;
    const double y = (word){b}.number;
    return (word){.number = (word){a}.number * y}.bits +
           (word){.number = y + (word){c}.number}.bits;
}

static inline uint32_t rotate_right(uint32_t word, int bits)
{
    return word >> bits | word << (32 - bits);
}

static inline uint64_t sha_logic(uint64_t a, uint64_t b, uint64_t c)
{
    const uint32_t x = (uint32_t)(a + b);
    const uint32_t y = (uint32_t)((a >> 32) + (b >> 32));
    const uint32_t low = (rotate_right(x, 2) ^ rotate_right(x, 13) ^ rotate_right(x, 22)) +
                         (uint32_t)((a & b) ^ (a & c) ^ (b & c));
    const uint32_t high = (rotate_right(y, 6) ^ rotate_right(y, 11) ^ rotate_right(y, 25)) +
                          (uint32_t)(((a & b) ^ (~a & c)) >> 32);
    return (uint64_t)high << 32 | low;
}

static inline uint64_t modify(_Atomic uint64_t *cell, uint64_t a, uint64_t b, uint64_t c)
{
    atomic_store_explicit(cell, a, memory_order_relaxed);
    const uint64_t first = atomic_fetch_add(cell, b);
    uint64_t second = a + b;
    atomic_compare_exchange_strong(cell, &second, c);
    return first + second + atomic_exchange(cell, 0);
}

INTEGRITY_KERNEL(run_multiply, uint64_t, multiply(a, b))
INTEGRITY_KERNEL(run_divide, uint64_t, a / b + a % b)
INTEGRITY_KERNEL(run_rotate, uint64_t, rotate_left(a + b, c) ^ c)
INTEGRITY_KERNEL(run_fp32, uint64_t, unfused_fp32(a, b, c))
INTEGRITY_KERNEL(run_fp64, uint64_t, unfused_fp64(a, b, c))
INTEGRITY_KERNEL(run_sha_logic, uint64_t, sha_logic(a, b, c))
INTEGRITY_KERNEL(run_atomic, uint64_t, modify(&scratch->cell, a, b, c))
INTEGRITY_COPY(copy_words, uint64_t)
INTEGRITY_COPY_KERNEL(run_copy, uint64_t, copy_words)

const integrity_kernel integrity_c[] = {
    {"scalar", run_multiply, OPERATION_MULTIPLY, ISA_C, EXTENSION_NONE, 10000},
    {"scalar", run_divide, OPERATION_DIVIDE, ISA_C, EXTENSION_NONE, 120000},
    {"scalar", run_rotate, OPERATION_ROTATE, ISA_C, EXTENSION_NONE, 10000},
    {"scalar", run_fp32, OPERATION_FP32_UNFUSED, ISA_C, EXTENSION_NONE, 16000},
    {"scalar", run_fp64, OPERATION_FP64_UNFUSED, ISA_C, EXTENSION_NONE, 16000},
    {"scalar", run_sha_logic, OPERATION_SHA_LOGIC, ISA_C, EXTENSION_NONE, 60000},
    {"scalar", run_copy, OPERATION_COPY, ISA_C, EXTENSION_NONE, 150000},
    {"scalar", run_atomic, OPERATION_ATOMIC, ISA_C, EXTENSION_NONE, 400000},
    {0},
};
