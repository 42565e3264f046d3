#include "kernels/gemm.h"

#include <stdint.h>
#include <string.h>

enum {
    LINE_BYTES = 64,
    MOST_TILE_ROWS = 12,
    MOST_TILE_BYTES = 128,
    MOST_WORD_VALUES = 4,
    /* The rows of A that are packed at one time. It is a multiple of every kernel's tile. */
    BLOCK_ROWS = 2064,
    /* Keeps the tiles of a packed B from all starting in the same cache set. */
    STAGGER_BYTES = LINE_BYTES,
};

const gemm_kernel *const gemm_kernels[] = {
#if defined(__x86_64__)
    gemm_avx512_dot,
    gemm_avx512,
    gemm_avx2,
#else
    gemm_neon_bf16,
    gemm_neon,
#endif
    NULL,
};

size_t gemm_usable_kernels(dtype type, isa cap, const gemm_kernel *kernels[MOST_GEMM_KERNELS])
{
    size_t count = 0;
    for (const gemm_kernel *const *list = gemm_kernels; *list; list++) {
        for (const gemm_kernel *each = *list; each->name; each++) {
            if (each->type == type && isa_usable(each->needs, cap) &&
                isa_has(each->also_needs, cap) && count < MOST_GEMM_KERNELS &&
                (count == 0 || each->needs == kernels[0]->needs)) {
                kernels[count++] = each;
            }
        }
    }
    return count;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t divide_up(size_t count, size_t by)
{
    return (count + by - 1) / by;
}

static size_t word_bytes(const gemm_kernel *kernel)
{
    return dtype_bytes(dtype_accumulator(kernel->type));
}

size_t gemm_tile_columns(const gemm_kernel *kernel)
{
    return kernel->tile_bytes / word_bytes(kernel);
}

/* Divides `count` into the fewest equal blocks of at most `most`, and returns their size. Both
 * sizes are multiples of `unit`. */
static size_t even_block(size_t count, size_t most, size_t unit)
{
    const size_t units = divide_up(count, unit);
    return unit * divide_up(units, divide_up(units, most > unit ? most / unit : 1));
}

gemm_task gemm_part(const gemm_task *task, size_t row, size_t rows, size_t column, size_t columns)
{
    gemm_task part = *task;
    part.m = rows;
    part.n = columns;
    part.a += row * task->a_stride_bytes;
    part.b += column * dtype_bytes(task->kernel->type);
    part.c += row * task->c_stride_bytes + column * word_bytes(task->kernel);
    return part;
}

/* The scratch space holds A's words, and then B's or, for a thin product, a block of C. */
static char *second_scratch(const gemm_task *task)
{
    return task->scratch + (size_t)BLOCK_ROWS * GEMM_A_STRIDE_BYTES;
}

size_t gemm_scratch_bytes(size_t block_bytes)
{
    return (size_t)BLOCK_ROWS * GEMM_A_STRIDE_BYTES + 2 * block_bytes +
           (size_t)GEMM_DEPTH_BYTES * MOST_TILE_BYTES;
}

/* The term that cancels the kernel's offset of B in the sums over these values of A. */
static int32_t correction_for(const gemm_kernel *kernel, const int8_t *values, size_t count)
{
    int32_t sum = 0;
    for (size_t i = 0; kernel->b_offset != 0 && i < count; i++) {
        sum += values[i];
    }
    return -sum * kernel->b_offset;
}

/* Packs `count` values of each of `rows` rows into words, and pads the last word with zeros. */
static void pack_rows(const gemm_task *task, size_t row, size_t rows, size_t first, size_t count)
{
    enum { ROWS_AHEAD = 3 };
    const gemm_kernel *kernel = task->kernel;
    const size_t value_bytes = dtype_bytes(kernel->type);
    const size_t unit_bytes = gemm_tile_columns(kernel) * kernel->word_values * value_bytes;
    const size_t units = count * value_bytes / unit_bytes;
    const size_t rest_bytes = count * value_bytes % unit_bytes;
    for (size_t i = row; i < row + rows; i++) {
        const char *values = task->a + i * task->a_stride_bytes + first * value_bytes;
        char *words = task->scratch + i * GEMM_A_STRIDE_BYTES;
        for (size_t at = 0; at < count * value_bytes; at += LINE_BYTES) {
            __builtin_prefetch(values + ROWS_AHEAD * task->a_stride_bytes + at, 0, 2);
        }
        kernel->pack_a(kernel->type, values, units * kernel->tile_bytes, words);
        const int32_t correction = correction_for(kernel, (const int8_t *)values, count);
        memcpy(words + GEMM_CORRECTION_AT, &correction, sizeof correction);
        if (rest_bytes > 0) {
            char padded[MOST_TILE_BYTES] = {0};
            memcpy(padded, values + units * unit_bytes, rest_bytes);
            kernel->pack_a(kernel->type, padded, kernel->tile_bytes,
                           words + units * kernel->tile_bytes);
        }
    }
}

/* Packs one word of one tile at B's edge, padded with zeros. */
static void pack_edge(const gemm_task *task, const char *from, size_t rows, size_t columns,
                      char *to)
{
    const gemm_kernel *kernel = task->kernel;
    char padded[MOST_WORD_VALUES][MOST_TILE_BYTES] = {0};
    for (size_t row = 0; row < rows; row++) {
        memcpy(padded[row], from + row * task->b_stride_bytes, columns * dtype_bytes(kernel->type));
    }
    kernel->pack_b(kernel->type,
                   &(gemm_panel){.columns = gemm_tile_columns(kernel),
                                 .depth = 1,
                                 .b = (const char *)padded,
                                 .b_stride_bytes = MOST_TILE_BYTES},
                   to, 0);
}

/* Packs `count` rows of B, from `first`, for the panel. */
static void pack_block(const gemm_task *task, size_t first, size_t count, const gemm_panel *panel)
{
    const gemm_kernel *kernel = task->kernel;
    const size_t width = gemm_tile_columns(kernel);
    const gemm_panel whole = {.columns = task->n / width * width,
                              .depth = count / kernel->word_values,
                              .b = task->b + first * task->b_stride_bytes,
                              .b_stride_bytes = task->b_stride_bytes};
    kernel->pack_b(kernel->type, &whole, second_scratch(task), panel->b_stride_bytes);
    for (size_t column = 0; column < task->n; column += width) {
        for (size_t word = column < whole.columns ? whole.depth : 0; word < panel->depth; word++) {
            const size_t row = word * kernel->word_values;
            pack_edge(task,
                      whole.b + row * task->b_stride_bytes + column * dtype_bytes(kernel->type),
                      smaller(kernel->word_values, count - row), smaller(width, task->n - column),
                      second_scratch(task) + column / width * panel->b_stride_bytes +
                          word * kernel->tile_bytes);
        }
    }
}

/* Multiplies a tile that lies partly outside C. */
static void multiply_edge(const gemm_kernel *kernel, gemm_panel panel, size_t tile, size_t rows,
                          size_t columns)
{
    char sums[MOST_TILE_ROWS][MOST_TILE_BYTES] = {0};
    char *c = panel.c + tile * kernel->tile_bytes;
    const size_t stride_bytes = panel.c_stride_bytes;
    for (size_t row = 0; panel.adds && row < rows; row++) {
        memcpy(sums[row], c + row * stride_bytes, columns * word_bytes(kernel));
    }
    panel.columns = gemm_tile_columns(kernel);
    panel.b += tile * panel.b_stride_bytes;
    panel.c = (char *)sums;
    panel.c_stride_bytes = MOST_TILE_BYTES;
    kernel->multiply_packed(kernel->type, &panel);
    for (size_t row = 0; row < rows; row++) {
        memcpy(c + row * stride_bytes, sums[row], columns * word_bytes(kernel));
    }
}

/* A is packed just before its first use, so that it is still in L1 then. */
static void multiply_block(const gemm_task *task, size_t first, size_t count, bool packs_a)
{
    const gemm_kernel *kernel = task->kernel;
    const size_t width = gemm_tile_columns(kernel);
    const size_t depth = divide_up(count, kernel->word_values);
    gemm_panel panel = {.rows = kernel->tile_rows,
                        .depth = depth,
                        .b = second_scratch(task),
                        .b_stride_bytes = depth * kernel->tile_bytes + STAGGER_BYTES,
                        .c_stride_bytes = task->c_stride_bytes,
                        .adds = first > 0};
    pack_block(task, first, count, &panel);
    for (size_t row = 0; row < task->m; row += kernel->tile_rows) {
        const size_t rows = smaller(kernel->tile_rows, task->m - row);
        panel.a = task->scratch + row * GEMM_A_STRIDE_BYTES;
        panel.c = task->c + row * task->c_stride_bytes;
        panel.columns = rows == kernel->tile_rows ? task->n / width * width : 0;
        if (packs_a) {
            pack_rows(task, row, rows, first, count);
            memset(task->scratch + (row + rows) * GEMM_A_STRIDE_BYTES, 0,
                   (kernel->tile_rows - rows) * GEMM_A_STRIDE_BYTES);
        }
        if (panel.columns > 0) {
            kernel->multiply_packed(kernel->type, &panel);
        }
        for (size_t column = panel.columns; column < task->n; column += width) {
            multiply_edge(kernel, panel, column / width, rows, smaller(width, task->n - column));
        }
    }
}

/* The depth is counted in values, not in words. */
static size_t most_depth(const gemm_kernel *kernel)
{
    return GEMM_DEPTH_BYTES / word_bytes(kernel) * kernel->word_values;
}

static void multiply_in_blocks(const gemm_task *task, size_t block_bytes)
{
    const gemm_kernel *kernel = task->kernel;
    const size_t depth =
        even_block(task->k, most_depth(kernel), gemm_tile_columns(kernel) * kernel->word_values);
    const size_t rows = even_block(task->m, BLOCK_ROWS, kernel->tile_rows);
    const size_t columns =
        even_block(task->n, block_bytes / (depth / kernel->word_values * word_bytes(kernel)),
                   gemm_tile_columns(kernel));
    for (size_t row = 0; row < task->m; row += rows) {
        for (size_t first = 0; first < task->k; first += depth) {
            for (size_t column = 0; column < task->n; column += columns) {
                const gemm_task part = gemm_part(task, row, smaller(rows, task->m - row), column,
                                                 smaller(columns, task->n - column));
                multiply_block(&part, first, smaller(depth, task->k - first), column == 0);
            }
        }
    }
}

/* One pass holds rows of B that lie far apart, and the next pass takes the row after each, so that
 * memory is read in a few long streams. The sums are kept outside C, whose rows often share a cache
 * set. */
static void stream_columns(const gemm_task *task, gemm_style style)
{
    const gemm_kernel *kernel = task->kernel;
    const size_t held = style.fewer_rows ? kernel->held_words / 2 : kernel->held_words;
    const size_t row_bytes = task->n * word_bytes(kernel);
    gemm_panel panel = {.rows = task->m,
                        .columns = task->n,
                        .c = memset(second_scratch(task), 0, task->m * row_bytes),
                        .b_stride_bytes = task->b_stride_bytes,
                        .prefetch_bytes = style.prefetches_next_rows
                                              ? kernel->word_values * task->b_stride_bytes
                                              : 8 * (size_t)LINE_BYTES};
    uint32_t corrections[GEMM_THIN_ROWS] = {0};
    for (size_t first = 0; first < task->k; first += most_depth(kernel)) {
        const size_t words = smaller(most_depth(kernel), task->k - first) / kernel->word_values;
        pack_rows(task, 0, task->m, first, words * kernel->word_values);
        for (size_t row = 0; row < task->m; row++) {
            uint32_t correction = 0;
            memcpy(&correction, task->scratch + row * GEMM_A_STRIDE_BYTES + GEMM_CORRECTION_AT,
                   sizeof correction);
            corrections[row] += correction;
        }
        panel.word_step = words / held;
        for (size_t pass = 0; pass < panel.word_step + words % held; pass++) {
            const bool is_left_over = pass >= panel.word_step;
            const size_t word = is_left_over ? pass + panel.word_step * (held - 1) : pass;
            panel.depth = is_left_over ? 1 : held;
            panel.a = task->scratch + word * word_bytes(kernel);
            panel.b = task->b + (first + word * kernel->word_values) * task->b_stride_bytes;
            kernel->multiply_in_place(kernel->type, &panel);
        }
    }
    const char *sums = panel.c;
    for (size_t at = 0; at < row_bytes; at += kernel->tile_bytes) {
        for (size_t row = 0; row < task->m; row++, sums += kernel->tile_bytes) {
            memcpy(task->c + row * task->c_stride_bytes + at, sums, kernel->tile_bytes);
        }
    }
    for (size_t row = 0; kernel->b_offset != 0 && row < task->m; row++) {
        uint32_t *c = (uint32_t *)(task->c + row * task->c_stride_bytes);
        for (size_t i = 0; i < row_bytes / sizeof *c; i++) {
            c[i] += corrections[row];
        }
    }
}

/* Only whole words and whole tiles can be streamed. */
void gemm_multiply(const gemm_task *task, gemm_style style)
{
    const gemm_kernel *kernel = task->kernel;
    const size_t width = gemm_tile_columns(kernel);
    const size_t streamed =
        style.streams && task->k % kernel->word_values == 0 ? task->n / width * width : 0;
    for (size_t column = 0; column < streamed;) {
        const size_t columns = even_block(
            streamed - column, style.block_bytes / (task->m * word_bytes(kernel)), width);
        const gemm_task part = gemm_part(task, 0, task->m, column, columns);
        stream_columns(&part, style);
        column += columns;
    }
    if (streamed < task->n) {
        const gemm_task rest = gemm_part(task, 0, task->m, streamed, task->n - streamed);
        multiply_in_blocks(&rest, style.block_bytes);
    }
}

void gemm_add(const gemm_kernel *kernel, const char *from, size_t bytes, char *to)
{
    const dtype type = dtype_accumulator(kernel->type);
    for (size_t i = 0; type == DTYPE_FP64 && i < bytes / sizeof(double); i++) {
        ((double *)to)[i] += ((const double *)from)[i];
    }
    for (size_t i = 0; type == DTYPE_FP32 && i < bytes / sizeof(float); i++) {
        ((float *)to)[i] += ((const float *)from)[i];
    }
    for (size_t i = 0; type == DTYPE_INT32 && i < bytes / sizeof(uint32_t); i++) {
        ((uint32_t *)to)[i] += ((const uint32_t *)from)[i];
    }
}
