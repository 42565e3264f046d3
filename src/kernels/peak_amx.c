/* Intel's matrix unit. Tiles 0 to 5 hold sums, tile 6 holds x, and tile 7 holds y. A product takes
 * 52 cycles and one can start every 16, so four tiles of sums would keep the unit full. */
#include "kernels/peak.h"

#include "kernels/amx_tiles.h"

enum { SUM_TILES = 6 };

/* Has the assembler repeat an instruction, with \tile as the number of each tile of sums. */
#define ON_EACH_SUM_TILE(instruction) ".irp tile, 0, 1, 2, 3, 4, 5\n" instruction "\n.endr\n"

static void load_tiles(const peak_data *data)
{
    configure_full_tiles();
    __asm__ volatile("tileloadd (%1,%3), %%tmm6\n tileloadd (%2,%3), %%tmm7\n" ON_EACH_SUM_TILE(
                         "tileloadd 1024*\\tile(%0,%3), %%tmm\\tile")
                     :
                     : "r"(data->start), "r"(data->x), "r"(data->y), "r"((uint64_t)TILE_ROW_BYTES)
                     : "memory");
}

static void store_tiles(peak_data *data)
{
    __asm__ volatile(ON_EACH_SUM_TILE("tilestored %%tmm\\tile, 1024*\\tile(%0,%1)")
                     :
                     : "r"(data->end), "r"((uint64_t)TILE_ROW_BYTES)
                     : "memory");
}

static void run_bf16(peak_data *data)
{
    load_tiles(data);
    for (int repeat = 0; repeat < PEAK_REPEATS; repeat++) {
        __asm__ volatile(ON_EACH_SUM_TILE("tdpbf16ps %tmm7, %tmm6, %tmm\\tile"));
    }
    store_tiles(data);
}

/* This is tdpfp16ps, which assemblers before binutils 2.40 do not know. */
static void run_fp16(peak_data *data)
{
    load_tiles(data);
    for (int repeat = 0; repeat < PEAK_REPEATS; repeat++) {
        __asm__ volatile(ON_EACH_SUM_TILE(".byte 0xc4, 0xe2, 0x43, 0x5c, 0xc6 + 8 * \\tile"));
    }
    store_tiles(data);
}

static void run_int8(peak_data *data)
{
    load_tiles(data);
    for (int repeat = 0; repeat < PEAK_REPEATS; repeat++) {
        __asm__ volatile(ON_EACH_SUM_TILE("tdpbssd %tmm7, %tmm6, %tmm\\tile"));
    }
    store_tiles(data);
}

const peak_kernel peak_amx[] = {
    {"amx", DTYPE_BF16, ISA_AVX512, EXTENSION_AMX_BF16, PEAK_TILE, PEAK_TILE_BYTES, SUM_TILES,
     run_bf16},
    {"amx", DTYPE_FP16, ISA_AVX512, EXTENSION_AMX_FP16, PEAK_TILE, PEAK_TILE_BYTES, SUM_TILES,
     run_fp16},
    {"amx", DTYPE_INT8, ISA_AVX512, EXTENSION_AMX_INT8, PEAK_TILE, PEAK_TILE_BYTES, SUM_TILES,
     run_int8},
    {0},
};
