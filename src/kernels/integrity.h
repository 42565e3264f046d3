/* Kernels that test a core's circuits for wrong answers.
 *
 * A kernel applies one operation to many combinations of seeded operands. No result feeds another
 * operation, which could round it or multiply it away: each is added, as an integer, to a digest.
 * So one wrong bit in one result always changes the digest. */
#pragma once

#include "util/isa.h"

#include <stdint.h>

typedef enum {
    UNIT_INTEGER,
    UNIT_FP32,
    UNIT_FP64,
    UNIT_MATRIX,
    UNIT_HASH,
    UNIT_COPY,
    UNIT_ATOMIC,
    ALL_UNITS,
} integrity_unit;

/* With "all" for ALL_UNITS, and then NULL. */
extern const char *const integrity_unit_names[];

enum {
    ROW_WORDS = 8,
    ROW_BYTES = 8 * ROW_WORDS,
    A_ROWS = 64,
    B_ROWS = 16,
    TILE_ROWS = 16,
    TILE_INT8_DEPTH = 15, /* odd, so that a product that is always wrong shifts no bit out */
    COPIES = 64,          /* of `a` and `c`, which together outgrow the first cache */
    COPY_BYTES = 2 * A_ROWS * ROW_BYTES,
    COPY_STRIDE = COPY_BYTES + 1, /* so that each copy has another alignment */
    WARP_LANES = 32,
    MOST_INTEGRITY_KERNELS = 32,
};

/* Row i of `a` and of `c` meets each row of `b`, element by element. */
typedef struct {
    _Alignas(64) uint64_t a[A_ROWS][ROW_WORDS];
    uint64_t c[A_ROWS][ROW_WORDS];
    uint64_t b[B_ROWS][ROW_WORDS];
} integrity_operands;

/* The sums of the results' rows. */
typedef struct {
    uint64_t words[ROW_WORDS];
} integrity_digest;

/* A thread's own memory. It starts zeroed, and a kernel leaves it so. */
typedef struct {
    _Alignas(64) _Atomic uint64_t cell;
    unsigned char copies[COPIES * COPY_STRIDE + ROW_BYTES - sizeof(uint64_t)];
} integrity_scratch;

typedef enum {
    OPERATION_MULTIPLY,     /* the product's high word ^ its low word */
    OPERATION_DIVIDE,       /* a / b + a % b */
    OPERATION_ROTATE,       /* (a + b, rotated left by c) ^ c */
    OPERATION_MULTIPLY_32,  /* a * b ^ c, in 32 bits */
    OPERATION_FP32_FMA,     /* a * b + c */
    OPERATION_FP32_UNFUSED, /* the bits of a * b, plus those of b + c */
    OPERATION_FP64_FMA,
    OPERATION_FP64_UNFUSED,
    OPERATION_DOT_BF16, /* each 32 bits of c gain the dot product of the same bits of a and b */
    OPERATION_DOT_INT8,
    OPERATION_DOT_UINT8, /* a is unsigned */
    OPERATION_MMLA_BF16, /* as PEAK_MMLA */
    OPERATION_MMLA_INT8,
    OPERATION_TILE_BF16, /* each tile of c, plus the product of each tile of a and of b */
    OPERATION_TILE_INT8, /* the product is added TILE_INT8_DEPTH times */
    OPERATION_WARP_BF16, /* see integrity_warp_reference() */
    OPERATION_WARP_INT8,
    OPERATION_SHA_LOGIC,    /* SHA-256's functions: one sigma with Maj, and the other with Ch */
    OPERATION_SHA_2_ROUNDS, /* of SHA-256, as x86 has them */
    OPERATION_SHA_4_ROUNDS, /* as Arm has them */
    OPERATION_CRC,          /* CRC-32C of b, from the low half of a */
    OPERATION_AES,          /* a round on a ^ b, with the key c */
    OPERATION_COPY,         /* COPIES copies of a and c */
    OPERATION_STORE,        /* (a + b) ^ c, stored and loaded */
    OPERATION_ATOMIC,       /* what an add, a compare-and-swap and an exchange return */
    OPERATION_ATOMIC_32,
    INTEGRITY_OPERATIONS,
} integrity_operation;

typedef enum {
    OPERANDS_BITS,
    OPERANDS_DIVISORS,
    OPERANDS_FP32,
    OPERANDS_FP64,
    OPERANDS_BF16,
} operand_kind;

typedef struct {
    const char *name;
    integrity_unit unit;
    operand_kind operands;
    size_t results; /* in one run of a kernel: these are the operations that are counted */
} operation_traits;

extern const operation_traits integrity_operations[INTEGRITY_OPERATIONS];

typedef void integrity_run(const integrity_operands *in, integrity_scratch *scratch,
                           integrity_digest *digest);

typedef struct {
    const char *name; /* of its instruction set */
    integrity_run *run;
    integrity_operation operation;
    isa needs;
    isa_extension also_needs;
    unsigned cycles; /* about how long a run takes */
} integrity_kernel;

/* Each ends with {0}. */
extern const integrity_kernel integrity_c[], integrity_sse[], integrity_avx2[], integrity_avx512[],
    integrity_amx[], integrity_neon[];

/* Every kernel of a unit that can run here, since each width has circuits of its own. Returns how
 * many there are. */
size_t integrity_usable_kernels(integrity_unit unit, isa cap,
                                const integrity_kernel *found[MOST_INTEGRITY_KERNELS]);

/* Signs and fractions are random. No result is subnormal or overflows, and those of bf16 are exact,
 * since each matrix unit rounds differently. */
void integrity_fill(integrity_operation operation, uint64_t seed, integrity_operands *in);

/* The digest that a kernel must give. It comes from plain integer code that avoids the instruction
 * under test, so that one bad circuit cannot spoil both in the same way. */
void integrity_reference(integrity_operation operation, const integrity_operands *in,
                         integrity_digest *digest);

/* The digest of each lane of a GPU's warp, for any operation that a GPU runs. Lane i works on word
 * i % ROW_WORDS of the rows, except in the tensor cores' products. There the arrays hold fragments
 * of 16 x 8 products, lane after lane, and each fragment of a and c meets each of b. */
void integrity_warp_reference(integrity_operation operation, const integrity_operands *in,
                              uint64_t digests[WARP_LANES]);
