/* Intel's matrix unit. Tiles 0 to 3 hold the tiles of c, tile 6 holds one of a, and tile 7 holds b.
 * Integer sums keep an error, so those products are chained. Each bf16 product is stored. */
#include "kernels/amx_tiles.h"
#include "kernels/integrity_loops.h"

#define IN_REGISTER "+v"

typedef uint64_t vector __attribute__((vector_size(64)));

#define ON_EACH_SUM_TILE(instruction) ".irp tile, 0, 1, 2, 3\n" instruction "\n.endr\n"

static inline void load_tiles(const integrity_operands *in, size_t first_row)
{
    __asm__ volatile("tileloadd (%1,%3), %%tmm6\n tileloadd (%2,%3), %%tmm7\n" ON_EACH_SUM_TILE(
                         "tileloadd 1024*\\tile(%0,%3), %%tmm\\tile")
                     :
                     : "r"(in->c), "r"(in->a[first_row]), "r"(in->b), "r"((uint64_t)ROW_BYTES)
                     : "memory");
}

static inline void multiply_tiles(bool in_bf16, const integrity_operands *in,
                                  integrity_digest *digest)
{
    vector rows[A_ROWS / TILE_ROWS][A_ROWS];
    configure_full_tiles();
    for (size_t tile = 0; tile < A_ROWS / TILE_ROWS; tile++) {
        load_tiles(in, tile * TILE_ROWS);
        if (in_bf16) {
            __asm__ volatile(ON_EACH_SUM_TILE("tdpbf16ps %tmm7, %tmm6, %tmm\\tile"));
        }
        for (int step = 0; !in_bf16 && step < TILE_INT8_DEPTH; step++) {
            __asm__ volatile(ON_EACH_SUM_TILE("tdpbssd %tmm7, %tmm6, %tmm\\tile"));
        }
        __asm__ volatile(ON_EACH_SUM_TILE("tilestored %%tmm\\tile, 1024*\\tile(%1,%2)")
                         : "=m"(rows[tile])
                         : "r"(rows[tile]), "r"((uint64_t)ROW_BYTES));
    }
    vector sums[SUMS] = {0};
    for (size_t tile = 0; tile < A_ROWS / TILE_ROWS; tile++) {
        _Pragma("GCC unroll 4") for (size_t row = 0; row < A_ROWS; row++)
        {
            vector made = rows[tile][row];
            ADD_RESULT(sums[row % SUMS], made);
        }
    }
    sums[0] += sums[1] + sums[2] + sums[3];
    memcpy(digest, &sums[0], sizeof *digest);
}

static void run_bf16(const integrity_operands *in, integrity_scratch *scratch,
                     integrity_digest *digest)
{
    (void)scratch;
    multiply_tiles(true, in, digest);
}

static void run_int8(const integrity_operands *in, integrity_scratch *scratch,
                     integrity_digest *digest)
{
    (void)scratch;
    multiply_tiles(false, in, digest);
}

const integrity_kernel integrity_amx[] = {
    {"amx", run_bf16, OPERATION_TILE_BF16, ISA_AVX512, EXTENSION_AMX_BF16, 1500},
    {"amx", run_int8, OPERATION_TILE_INT8, ISA_AVX512, EXTENSION_AMX_INT8, 5000},
    {0},
};
