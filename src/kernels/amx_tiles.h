/* Sets up Intel's matrix unit with eight tiles of the largest size. */
#pragma once

#include <stdint.h>

enum { TILE_HEIGHT = 16, TILE_ROW_BYTES = 64 };

static const struct {
    _Alignas(64) uint8_t palette;
    uint8_t reserved[15];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} full_tiles = {
    .palette = 1,
    .row_bytes = {TILE_ROW_BYTES, TILE_ROW_BYTES, TILE_ROW_BYTES, TILE_ROW_BYTES, TILE_ROW_BYTES,
                  TILE_ROW_BYTES, TILE_ROW_BYTES, TILE_ROW_BYTES},
    .rows = {TILE_HEIGHT, TILE_HEIGHT, TILE_HEIGHT, TILE_HEIGHT, TILE_HEIGHT, TILE_HEIGHT,
             TILE_HEIGHT, TILE_HEIGHT},
};

static inline void configure_full_tiles(void)
{
    __asm__ volatile("ldtilecfg %0" : : "m"(full_tiles));
}
