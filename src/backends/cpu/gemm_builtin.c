/* Matrix products through truepeak's own kernels. Each thread has a part of its own, and waits for
 * no other until that is done. */
#include "backends/cpu/cpu.h"
#include "backends/cpu/pages.h"
#include "backends/gemm.h"
#include "kernels/gemm.h"
#include "model/metrics.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* A band of B has at least this many rows for each row of A, or its partial sums would cost more
 * than splitting the columns does. */
enum { LEAST_ROWS_A_SUM = 16 };

static const gemm_style thin_styles[] = {
    {.streams = true},
    {.streams = true, .prefetches_next_rows = true},
    {.streams = true, .fewer_rows = true},
    {.streams = true, .fewer_rows = true, .prefetches_next_rows = true},
};

/* The threads form bands, and those of one band share out its columns. A band takes rows of A and
 * C; in a thin product it takes rows of B, which lie together in memory, and makes partial sums. */
typedef struct {
    gemm_library base;
    device *on;
    const gemm_kernel *kernels[MOST_GEMM_KERNELS];
    size_t kernel_count;
    gemm_task task;
    gemm_style style;
    size_t block_bytes;
    bool thin;
    size_t bands;
    thread_blocks scratch;
    char *partial_sums; /* a C for each band but the first */
    size_t c_bytes;
} builtin_gemm;

/* Where part number `part` of `parts` starts, when all but the last are multiples of `unit`. */
static size_t start_of(size_t count, size_t unit, size_t part, size_t parts)
{
    const size_t start = (count + unit - 1) / unit * part / parts * unit;
    return start < count ? start : count;
}

static void multiply_share(void *argument, size_t thread)
{
    const builtin_gemm *self = argument;
    const gemm_task *whole = &self->task;
    const gemm_kernel *kernel = whole->kernel;
    const size_t threads = cpu_threads(self->on);
    const size_t band = ((thread + 1) * self->bands - 1) / threads;
    const size_t first_thread = band * threads / self->bands;
    const size_t band_threads = (band + 1) * threads / self->bands - first_thread;
    const size_t width = gemm_tile_columns(kernel);
    const size_t column = start_of(whole->n, width, thread - first_thread, band_threads);
    const size_t columns =
        start_of(whole->n, width, thread - first_thread + 1, band_threads) - column;
    const size_t all_rows = self->thin ? whole->k : whole->m;
    const size_t unit = self->thin ? kernel->word_values : kernel->tile_rows;
    const size_t row = start_of(all_rows, unit, first_thread, threads);
    const size_t rows = start_of(all_rows, unit, first_thread + band_threads, threads) - row;
    if (rows == 0 || columns == 0) {
        return;
    }
    gemm_task part = *whole;
    part.scratch = thread_block(&self->scratch, thread);
    if (self->thin) {
        part.k = rows;
        part.a += row * dtype_bytes(kernel->type);
        part.b += row * whole->b_stride_bytes;
        part.c = band > 0 ? self->partial_sums + (band - 1) * self->c_bytes : whole->c;
    }
    part = self->thin ? gemm_part(&part, 0, whole->m, column, columns)
                      : gemm_part(&part, row, rows, column, columns);
    gemm_multiply(&part, self->style);
}

static void add_partial_sums(void *argument, size_t thread)
{
    enum { LINE_BYTES = 64 };
    const builtin_gemm *self = argument;
    const size_t first = start_of(self->c_bytes, LINE_BYTES, thread, cpu_threads(self->on));
    const size_t end = start_of(self->c_bytes, LINE_BYTES, thread + 1, cpu_threads(self->on));
    for (size_t band = 1; band < self->bands; band++) {
        gemm_add(self->task.kernel, self->partial_sums + (band - 1) * self->c_bytes + first,
                 end - first, self->task.c + first);
    }
}

/* The algorithms are each kernel in the first style, then in the second, and so on. */
static bool multiply(gemm_library *library, size_t algorithm, const void *a, const void *b, void *c)
{
    builtin_gemm *self = (builtin_gemm *)library;
    self->task.kernel = self->kernels[algorithm % self->kernel_count];
    self->task.a = a;
    self->task.b = b;
    self->task.c = c;
    self->style = self->thin ? thin_styles[algorithm / self->kernel_count] : (gemm_style){0};
    self->style.block_bytes = self->block_bytes;
    cpu_launch(self->on, multiply_share, self);
    if (self->partial_sums) {
        cpu_launch(self->on, add_partial_sums, self);
    }
    return true;
}

/* Aims at square parts, which need the least packing. */
static size_t count_bands(gemm_shape shape, bool thin, size_t threads)
{
    const double wanted = thin ? floor((double)shape.k / (double)(LEAST_ROWS_A_SUM * shape.m))
                               : round(sqrt((double)threads * (double)shape.m / (double)shape.n));
    return (size_t)fmax(1, fmin((double)threads, wanted));
}

static void close_builtin(gemm_library *library)
{
    builtin_gemm *self = (builtin_gemm *)library;
    thread_blocks_release(&self->scratch);
    cpu_release_pages(self->partial_sums, (self->bands - 1) * self->c_bytes);
    free(self);
}

static bool open_builtin(const gemm_request *request, gemm_library **opened, error *problem)
{
    const gemm_shape shape = request->shape;
    const gemm_kernel *kernels[MOST_GEMM_KERNELS] = {0};
    const size_t kernel_count = gemm_usable_kernels(shape.type, request->cap, kernels);
    if (kernel_count == 0) {
        return cpu_computes_in(shape.type, request->cap, problem) &&
               FAIL(problem, ERROR_UNSUPPORTED, "truepeak has no %s product for these instructions",
                    dtype_names[shape.type]);
    }
    const bool thin = shape.m <= GEMM_THIN_ROWS;
    const size_t value_bytes = dtype_bytes(shape.type);
    const size_t c_stride_bytes = shape.n * dtype_bytes(dtype_accumulator(shape.type));
    builtin_gemm *self = allocate(1, sizeof *self);
    *self = (builtin_gemm){
        {&builtin_gemm_ops, kernel_count * (thin ? COUNT_OF(thin_styles) : 1)},
        request->on,
        {kernels[0], kernels[1]},
        kernel_count,
        {kernels[0], shape.m, shape.n, shape.k, .a_stride_bytes = shape.k * value_bytes,
         .b_stride_bytes = shape.n * value_bytes, .c_stride_bytes = c_stride_bytes},
        .block_bytes = (size_t)fmax(0x1p17, fmin(0x1p20, request->l2_bytes / 2)),
        .thin = thin,
        .bands = count_bands(shape, thin, cpu_threads(request->on)),
        .c_bytes = shape.m * c_stride_bytes};
    bool ok = thread_blocks_allocate(&self->scratch, self->on,
                                     gemm_scratch_bytes(self->block_bytes), problem);
    if (ok && thin && self->bands > 1) {
        self->partial_sums = cpu_allocate_pages((self->bands - 1) * self->c_bytes, problem);
        ok = self->partial_sums != NULL;
    }
    if (!ok) {
        close_builtin(&self->base);
        return false;
    }
    *opened = &self->base;
    return true;
}

static void describe(const gemm_library *library, size_t algorithm, properties *metrics)
{
    const builtin_gemm *self = (const builtin_gemm *)library;
    const gemm_kernel *kernel = self->kernels[algorithm % self->kernel_count];
    const gemm_style style = thin_styles[algorithm / self->kernel_count];
    const size_t rows = kernel->held_words / (style.fewer_rows ? 2 : 1) * kernel->word_values;
    char *streaming = format_string("%s, streaming %zu rows of B%s", kernel->name, rows,
                                    style.prefetches_next_rows ? " and prefetching the next" : "");
    property_set(metrics, metric_name(METRIC_LIBRARY_VERSION),
                 scalar_text("truepeak " TRUEPEAK_VERSION));
    property_set(metrics, "algorithm", scalar_text(self->thin ? streaming : kernel->name));
    free(streaming);
}

const gemm_ops builtin_gemm_ops = {
    .open = open_builtin,
    .multiply = multiply,
    .describe = describe,
    .close = close_builtin,
    .repeatable = true,
};
