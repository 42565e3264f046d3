/* A decoder's bf16 products on Intel's matrix unit. The packed layout of AVX-512's bf16 kernel is
 * already that of AMX's registers. */
#pragma once

#include "kernels/decoder.h"

enum { AMX_TILE_ROWS = 32, AMX_PANEL = 32 };

void configure_amx_tiles(void);
void multiply_amx_tiles(const tile_product *product);
