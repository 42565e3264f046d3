#include "kernels/peak.h"

#include "util/random.h"

#include <math.h>

enum { TILE_SIDE = 16, WORD_BYTES = 4 };

const peak_kernel *const peak_kernels[] = {
#if defined(__x86_64__)
    peak_amx, peak_avx512, peak_avx2,
#else
    peak_neon,
#endif
    peak_c,   NULL,
};

size_t peak_usable_kernels(dtype type, isa cap, const peak_kernel *found[MOST_PEAK_KERNELS])
{
    size_t count = 0;
    for (const peak_kernel *const *list = peak_kernels; *list && (*list != peak_c || count == 0);
         list++) {
        for (const peak_kernel *each = *list; each->name; each++) {
            if (each->type == type && isa_usable(each->needs, cap) &&
                isa_has(each->also_needs, cap)) {
                found[count++] = each;
            }
        }
    }
    return count;
}

const peak_kernel *peak_widest_kernel(dtype type, isa cap)
{
    const peak_kernel *found[MOST_PEAK_KERNELS];
    return peak_usable_kernels(type, cap, found) > 0 ? found[0] : NULL;
}

dtype peak_sum_type(const peak_kernel *kernel)
{
    return kernel->step >= PEAK_DOT ? dtype_accumulator(kernel->type) : kernel->type;
}

static size_t sums_in_register(const peak_kernel *kernel)
{
    return kernel->register_bytes / dtype_bytes(peak_sum_type(kernel));
}

/* How many products one step adds to each sum. */
static size_t depth_of(const peak_kernel *kernel)
{
    static const size_t words[] = {[PEAK_DOT] = 1, [PEAK_MMLA] = 2, [PEAK_TILE] = TILE_SIDE};
    return kernel->step < PEAK_DOT ? 1
                                   : words[kernel->step] * WORD_BYTES / dtype_bytes(kernel->type);
}

double peak_operations(const peak_kernel *kernel)
{
    return 2.0 * PEAK_REPEATS *
           (double)(kernel->registers * sums_in_register(kernel) * depth_of(kernel));
}

static double whole_number(random_source *source, int least, int most)
{
    return least + (double)(random_next(source) % (uint64_t)(most - least + 1));
}

static double factor(const peak_kernel *kernel, bool is_x, random_source *source)
{
    if (kernel->type == DTYPE_INT8) {
        /* Some instructions take x as unsigned, and some sum pairs in 16 bits. */
        return whole_number(source, is_x ? 0 : -63, 63);
    }
    if (kernel->step >= PEAK_DOT) {
        return whole_number(source, -15, 15);
    }
    if (kernel->type == DTYPE_FP16) {
        /* fp16 holds whole numbers exactly up to 2048. */
        return copysign(exp2(whole_number(source, -2, 2)), random_normal(source));
    }
    /* x is just under 1, so that repeated products neither vanish nor hide an early error. */
    return is_x ? 1 - random_uniform(source) / PEAK_REPEATS : random_normal(source);
}

void peak_fill(const peak_kernel *kernel, unsigned long long seed, peak_data *data)
{
    random_source source = {seed};
    const dtype sum_type = peak_sum_type(kernel);
    for (size_t i = 0; i < kernel->registers * sums_in_register(kernel); i++) {
        const double start =
            kernel->step >= PEAK_DOT ? whole_number(&source, -999, 999) : random_normal(&source);
        dtype_store(sum_type, data->start, i, sum_type == DTYPE_FP16 ? 0 : start);
    }
    for (size_t i = 0; i < kernel->register_bytes / dtype_bytes(kernel->type); i++) {
        dtype_store(kernel->type, data->x, i, factor(kernel, true, &source));
        dtype_store(kernel->type, data->y, i, factor(kernel, false, &source));
    }
}

static double element(dtype type, const unsigned char *elements, size_t index)
{
    double value = 0;
    dtype_load(type, elements + index * dtype_bytes(type), 1, &value);
    return value;
}

/* What one step adds to a register's sum number `place`. */
static double gain(const peak_kernel *kernel, const peak_data *data, size_t place)
{
    const size_t depth = depth_of(kernel);
    double total = 0;
    for (size_t i = 0; i < depth; i++) {
        size_t in_x = place * depth + i;
        size_t in_y = in_x;
        if (kernel->step == PEAK_MMLA) {
            in_x = place / 2 * depth + i;
            in_y = place % 2 * depth + i;
        } else if (kernel->step == PEAK_TILE) {
            /* A row of y holds a 32-bit piece of each column. */
            const size_t piece = depth / TILE_SIDE;
            in_x = place / TILE_SIDE * depth + i;
            in_y = i / piece * depth + place % TILE_SIDE * piece + i % piece;
        }
        total += element(kernel->type, data->x, in_x) * element(kernel->type, data->y, in_y);
    }
    return total;
}

static double rounded_chain(const peak_kernel *kernel, double v, double x, double y)
{
    const bool fused = kernel->step == PEAK_FUSED;
    for (int repeat = 0; repeat < PEAK_REPEATS; repeat++) {
        if (kernel->type == DTYPE_FP64) {
            v = fused ? fma(x, y, v) : v * x + y;
        } else {
            v = fused ? fmaf((float)x, (float)y, (float)v) : (float)v * (float)x + (float)y;
        }
    }
    return v;
}

void peak_reference(const peak_kernel *kernel, peak_data *data)
{
    const dtype type = kernel->type;
    const dtype sum_type = peak_sum_type(kernel);
    for (size_t i = 0; i < kernel->registers * sums_in_register(kernel); i++) {
        const size_t place = i % sums_in_register(kernel);
        const double start = element(sum_type, data->start, i);
        dtype_store(sum_type, data->end, i,
                    dtype_bytes(type) < sizeof(float)
                        ? start + PEAK_REPEATS * gain(kernel, data, place)
                        : rounded_chain(kernel, start, element(type, data->x, place),
                                        element(type, data->y, place)));
    }
}
