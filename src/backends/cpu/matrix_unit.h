/* Says so where a decoder's kernel cannot reach the peak that it would be held against. */
#pragma once

#include "kernels/decoder.h"
#include "util/properties.h"

/* Sets METRIC_UNIT_UNUSED if the CPU has a matrix unit for the kernel's type, and the kernel does
 * not use it. */
void note_unused_matrix_unit(const decoder_kernel *kernel, isa cap, properties *metrics);
