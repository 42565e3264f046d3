/* Separate multiplies and adds, on the 16-byte vectors that every x86-64 and aarch64 CPU has. */
#include "kernels/peak_chains.h"

typedef float floats __attribute__((vector_size(16), may_alias));
typedef double doubles __attribute__((vector_size(16), may_alias));

enum { CHAINS = 14 }; /* with x and y, all sixteen SSE registers */

#define MULTIPLY_THEN_ADD(v, x, y) ((v) = (v) * (x) + (y))

static void run_fp32(peak_data *data)
{
    PEAK_CHAINS(data, floats, CHAINS, MULTIPLY_THEN_ADD);
}

static void run_fp64(peak_data *data)
{
    PEAK_CHAINS(data, doubles, CHAINS, MULTIPLY_THEN_ADD);
}

const peak_kernel peak_c[] = {
    {"c", DTYPE_FP32, ISA_C, EXTENSION_NONE, PEAK_UNFUSED, 16, CHAINS, run_fp32},
    {"c", DTYPE_FP64, ISA_C, EXTENSION_NONE, PEAK_UNFUSED, 16, CHAINS, run_fp64},
    {0},
};
