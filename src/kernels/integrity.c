#include "kernels/integrity.h"

#include "util/random.h"

const char *const integrity_unit_names[] = {"integer", "fp32",   "fp64", "matrix", "hash",
                                            "copy",    "atomic", "all",  NULL};

enum {
    WORDS = A_ROWS * B_ROWS * ROW_WORDS,
    TILE_SUMS = A_ROWS * A_ROWS / TILE_ROWS * 2 * ROW_WORDS,
    WARP_SUMS = A_ROWS * 2 * ROW_WORDS * (B_ROWS * ROW_WORDS / WARP_LANES),
};

const operation_traits integrity_operations[] = {
    [OPERATION_MULTIPLY] = {"multiply", UNIT_INTEGER, OPERANDS_BITS, WORDS},
    [OPERATION_DIVIDE] = {"divide", UNIT_INTEGER, OPERANDS_DIVISORS, WORDS},
    [OPERATION_ROTATE] = {"add and rotate", UNIT_INTEGER, OPERANDS_BITS, WORDS},
    [OPERATION_MULTIPLY_32] = {"32-bit multiply", UNIT_INTEGER, OPERANDS_BITS, 2 * WORDS},
    [OPERATION_FP32_FMA] = {"FMA", UNIT_FP32, OPERANDS_FP32, 2 * WORDS},
    [OPERATION_FP32_UNFUSED] = {"multiply and add", UNIT_FP32, OPERANDS_FP32, 4 * WORDS},
    [OPERATION_FP64_FMA] = {"FMA", UNIT_FP64, OPERANDS_FP64, WORDS},
    [OPERATION_FP64_UNFUSED] = {"multiply and add", UNIT_FP64, OPERANDS_FP64, 2 * WORDS},
    [OPERATION_DOT_BF16] = {"bf16 dot product", UNIT_MATRIX, OPERANDS_BF16, 2 * WORDS},
    [OPERATION_DOT_INT8] = {"int8 dot product", UNIT_MATRIX, OPERANDS_BITS, 2 * WORDS},
    [OPERATION_DOT_UINT8] = {"int8 dot product", UNIT_MATRIX, OPERANDS_BITS, 2 * WORDS},
    [OPERATION_MMLA_BF16] = {"bf16 product", UNIT_MATRIX, OPERANDS_BF16, 2 * WORDS},
    [OPERATION_MMLA_INT8] = {"int8 product", UNIT_MATRIX, OPERANDS_BITS, 2 * WORDS},
    [OPERATION_TILE_BF16] = {"bf16 product", UNIT_MATRIX, OPERANDS_BF16, TILE_SUMS},
    [OPERATION_TILE_INT8] = {"int8 product", UNIT_MATRIX, OPERANDS_BITS,
                             (TILE_SUMS * TILE_INT8_DEPTH)},
    [OPERATION_WARP_BF16] = {"bf16 product", UNIT_MATRIX, OPERANDS_BF16, WARP_SUMS},
    [OPERATION_WARP_INT8] = {"int8 product", UNIT_MATRIX, OPERANDS_BITS, WARP_SUMS},
    [OPERATION_SHA_LOGIC] = {"SHA-256 logic", UNIT_HASH, OPERANDS_BITS, 2 * WORDS},
    [OPERATION_SHA_2_ROUNDS] = {"SHA-256 rounds", UNIT_HASH, OPERANDS_BITS, WORDS / 2},
    [OPERATION_SHA_4_ROUNDS] = {"SHA-256 rounds", UNIT_HASH, OPERANDS_BITS, WORDS / 2},
    [OPERATION_CRC] = {"CRC", UNIT_HASH, OPERANDS_BITS, WORDS},
    [OPERATION_AES] = {"AES round", UNIT_HASH, OPERANDS_BITS, WORDS / 2},
    [OPERATION_COPY] = {"copy", UNIT_COPY, OPERANDS_BITS, (COPIES * COPY_BYTES) / 8},
    [OPERATION_STORE] = {"store and load", UNIT_COPY, OPERANDS_BITS, WORDS},
    [OPERATION_ATOMIC] = {"read-modify-write", UNIT_ATOMIC, OPERANDS_BITS, 3 * WORDS},
    [OPERATION_ATOMIC_32] = {"read-modify-write", UNIT_ATOMIC, OPERANDS_BITS, 3 * WORDS},
};

size_t integrity_usable_kernels(integrity_unit unit, isa cap,
                                const integrity_kernel *found[MOST_INTEGRITY_KERNELS])
{
    static const integrity_kernel *const lists[] = {
        integrity_c,
#if defined(__x86_64__)
        integrity_sse,
        integrity_avx2,
        integrity_avx512,
        integrity_amx,
#else
        integrity_neon,
#endif
        NULL,
    };
    size_t count = 0;
    for (const integrity_kernel *const *list = lists; *list; list++) {
        for (const integrity_kernel *each = *list; each->name; each++) {
            if ((unit == ALL_UNITS || integrity_operations[each->operation].unit == unit) &&
                isa_usable(each->needs, cap) && isa_has(each->also_needs, cap)) {
                found[count++] = each;
            }
        }
    }
    return count;
}

/* A word of operands has the random bits of `kept`, and those of `set`. */
typedef struct {
    uint64_t kept, set;
} word_form;

/* In fp32 and fp64 a factor is from 1/2 to 2, and an addend from 2^-15 to 2, or 2^-3 to 2 in fp64,
 * so that some sums cancel. A bf16 factor is from 1 to 2, and an addend is a multiple of 2^-14 from
 * 256 to 512: with 32 products added, that still has 24 bits. */
static const struct {
    word_form factor, addend;
} forms[] = {
    [OPERANDS_BITS] = {{UINT64_MAX, 0}, {UINT64_MAX, 0}},
    [OPERANDS_DIVISORS] = {{UINT64_MAX, 0}, {UINT64_MAX, 0}},
    [OPERANDS_FP32] = {{0x80ffffff80ffffff, 0x3f0000003f000000},
                       {0x87ffffff87ffffff, 0x3800000038000000}},
    [OPERANDS_FP64] = {{0x801fffffffffffff, 0x3fe0000000000000},
                       {0x803fffffffffffff, 0x3fc0000000000000}},
    [OPERANDS_BF16] = {{0x807f807f807f807f, 0x3f803f803f803f80},
                       {0x807ffffe807ffffe, 0x4380000043800000}},
};

static void fill_rows(uint64_t (*rows)[ROW_WORDS], size_t count, word_form form,
                      random_source *source)
{
    for (size_t i = 0; i < count * ROW_WORDS; i++) {
        rows[i / ROW_WORDS][i % ROW_WORDS] = (random_next(source) & form.kept) | form.set;
    }
}

void integrity_fill(integrity_operation operation, uint64_t seed, integrity_operands *in)
{
    const operand_kind kind = integrity_operations[operation].operands;
    random_source source = random_stream(seed, operation);
    fill_rows(in->a, A_ROWS, forms[kind].factor, &source);
    fill_rows(in->c, A_ROWS, forms[kind].addend, &source);
    fill_rows(in->b, B_ROWS, forms[kind].factor, &source);
    /* Divisors have every width. With one of 1, a wrong quotient and its remainder would cancel. */
    for (size_t i = 0; kind == OPERANDS_DIVISORS && i < B_ROWS * ROW_WORDS; i++) {
        uint64_t *divisor = &in->b[i / ROW_WORDS][i % ROW_WORDS];
        *divisor = *divisor >> random_next(&source) % 62 | 2;
    }
}
