/* All the kernels, for a file that has defined what each of these headers asks for. */
#pragma once

#include "compress/kernel_arithmetic.h"
#include "compress/kernel_packing.h"
#include "compress/kernel_selection.h"

#define ALL_KERNELS                                                                                \
    {                                                                                              \
        checksum, stream_lines, largest_key, count_from, take_between, filter, sift, pack_signs,   \
            unpack_signs, sum_magnitudes, make_codes, pack_codes, unpack_codes, read_codes,        \
            narrow, widen, add_halves, dot, add_scaled                                             \
    }
