/* Registers 0 and 1 hold the sums of the upper 16 rows, and 2 and 3 those of the lower. Registers 4
 * and 5 hold those rows' inputs, and 6 and 7 the two halves of a group of weights. */
#include "kernels/decoder_amx.h"

#include "kernels/amx_tiles.h"

#include <string.h>

#define INLINED static inline __attribute__((always_inline))

#define AT(address, stride_bytes) "r"(address), "r"((size_t)(stride_bytes))
#define LOAD_TILE(tile, ...)                                                                       \
    __asm__ volatile("tileloadd (%0,%1), %%tmm" #tile : : AT(__VA_ARGS__) : "memory")
#define LOAD_TILE_ONCE(tile, ...)                                                                  \
    __asm__ volatile("tileloaddt1 (%0,%1), %%tmm" #tile : : AT(__VA_ARGS__) : "memory")
#define STORE_TILE(tile, ...)                                                                      \
    __asm__ volatile("tilestored %%tmm" #tile ", (%0,%1)" : : AT(__VA_ARGS__) : "memory")

void configure_amx_tiles(void)
{
    configure_full_tiles();
}

INLINED void start_sums(bool both, bool adds, const float *sums, size_t stride)
{
    if (!adds) {
        __asm__ volatile("tilezero %tmm0\n tilezero %tmm1\n tilezero %tmm2\n tilezero %tmm3");
        return;
    }
    LOAD_TILE(0, sums, stride * sizeof *sums);
    LOAD_TILE(1, sums + AMX_PANEL / 2, stride * sizeof *sums);
    if (both) {
        LOAD_TILE(2, sums + TILE_HEIGHT * stride, stride * sizeof *sums);
        LOAD_TILE(3, sums + TILE_HEIGHT * stride + AMX_PANEL / 2, stride * sizeof *sums);
    }
}

INLINED void store_sums(bool both, float *sums, size_t stride)
{
    STORE_TILE(0, sums, stride * sizeof *sums);
    STORE_TILE(1, sums + AMX_PANEL / 2, stride * sizeof *sums);
    if (both) {
        STORE_TILE(2, sums + TILE_HEIGHT * stride, stride * sizeof *sums);
        STORE_TILE(3, sums + TILE_HEIGHT * stride + AMX_PANEL / 2, stride * sizeof *sums);
    }
}

/* The inputs are loaded with a hint that leaves the weights in L1. */
INLINED void add_group(bool both, const char *inputs, const char *weights)
{
    LOAD_TILE_ONCE(4, inputs, TILE_ROW_BYTES);
    LOAD_TILE(6, weights, 2 * TILE_ROW_BYTES);
    __asm__ volatile("tdpbf16ps %tmm6, %tmm4, %tmm0");
    LOAD_TILE(7, weights + TILE_ROW_BYTES, 2 * TILE_ROW_BYTES);
    __asm__ volatile("tdpbf16ps %tmm7, %tmm4, %tmm1");
    if (both) {
        LOAD_TILE_ONCE(5, inputs + TILE_HEIGHT * TILE_ROW_BYTES, TILE_ROW_BYTES);
        __asm__ volatile("tdpbf16ps %tmm6, %tmm5, %tmm2\n tdpbf16ps %tmm7, %tmm5, %tmm3");
    }
}

static void multiply_panel(const tile_product *product, size_t panel, float *sums, size_t stride)
{
    const tile_product own = *product;
    const bool both = own.rows > TILE_HEIGHT;
    const char *ahead = own.ahead + panel * own.groups * own.ahead_bytes;
    start_sums(both, own.adds, sums, stride);
    for (size_t group = 0; group < own.groups; group++, ahead += own.ahead_bytes) {
        for (size_t at = 0; at < own.ahead_bytes; at += LINE) {
            __builtin_prefetch(ahead + at, 0, 2);
        }
        add_group(both, own.inputs + group * own.input_stride_bytes,
                  own.panels[panel] + group * own.group_stride_bytes);
    }
    store_sums(both, sums, stride);
}

/* A register is stored whole, so rows that do not fill one go through a buffer. */
void multiply_amx_tiles(const tile_product *product)
{
    _Alignas(LINE) float buffer[AMX_TILE_ROWS][AMX_PANEL];
    for (size_t panel = 0; panel < product->panel_count; panel++) {
        float *out = product->out + panel * AMX_PANEL;
        if (product->rows % TILE_HEIGHT == 0) {
            multiply_panel(product, panel, out, product->out_stride);
            continue;
        }
        for (size_t row = 0; product->adds && row < product->rows; row++) {
            memcpy(buffer[row], out + row * product->out_stride, sizeof buffer[row]);
        }
        multiply_panel(product, panel, buffer[0], AMX_PANEL);
        for (size_t row = 0; row < product->rows; row++) {
            memcpy(out + row * product->out_stride, buffer[row], sizeof buffer[row]);
        }
    }
}
