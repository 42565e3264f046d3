/* Independent chains of multiply-adds, held in registers: the most arithmetic a core can do. */
#pragma once

#include "util/dtype.h"
#include "util/isa.h"

enum {
    PEAK_REPEATS = 2048, /* instructions on each register in one call */
    PEAK_TILE_BYTES = 1024,
    PEAK_SUM_BYTES = 6 * PEAK_TILE_BYTES,
    MOST_PEAK_KERNELS = 6, /* for one type */
};

/* A kernel uses as much of each array as its registers take. */
typedef struct {
    _Alignas(64) unsigned char start[PEAK_SUM_BYTES];
    unsigned char x[PEAK_TILE_BYTES];
    unsigned char y[PEAK_TILE_BYTES];
    unsigned char end[PEAK_SUM_BYTES];
} peak_data;

/* What one step does to a register of sums, v. */
typedef enum {
    PEAK_UNFUSED, /* v = v * x + y, where the product cannot be lifted out of the loop */
    PEAK_FUSED,   /* v += x * y, in the operands' own type */
    PEAK_DOT,     /* each 32-bit sum gains the dot product of its own 32 bits of x and y */
    PEAK_MMLA,    /* Arm: 2 x 2 sums gain the product of two rows of x and two columns of y */
    PEAK_TILE,    /* AMX: the same for 16 x 16 sums */
} peak_step;

typedef struct {
    const char *name;
    dtype type;
    isa needs;
    isa_extension also_needs;
    peak_step step;
    size_t register_bytes;
    size_t registers;
    void (*run)(peak_data *data);
} peak_kernel;

/* Each ends with {0}. */
extern const peak_kernel peak_c[], peak_avx2[], peak_avx512[], peak_amx[], peak_neon[];

/* This architecture's lists, widest first, NULL-terminated. */
extern const peak_kernel *const peak_kernels[];

/* The kernels that can run here in `type`, widest first; plain C only where there is no other.
 * Returns how many there are. */
size_t peak_usable_kernels(dtype type, isa cap, const peak_kernel *found[MOST_PEAK_KERNELS]);

/* The first of those, or NULL. */
const peak_kernel *peak_widest_kernel(dtype type, isa cap);

static inline bool peak_uses_matrix_unit(const peak_kernel *kernel)
{
    return kernel->step >= PEAK_MMLA;
}

dtype peak_sum_type(const peak_kernel *kernel);

/* Operations in one call. A multiply-add is two. */
double peak_operations(const peak_kernel *kernel);

/* Fills the inputs from a seed. Sums stay in the normal range. In the narrow types they are exact,
 * since each matrix unit rounds differently. */
void peak_fill(const peak_kernel *kernel, unsigned long long seed, peak_data *data);

/* Computes the kernel's expected `end`, one value at a time. */
void peak_reference(const peak_kernel *kernel, peak_data *data);
