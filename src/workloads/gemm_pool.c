#include "workloads/gemm_pool.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/pages.h"
#include "util/alloc.h"
#include "util/random.h"
#include "workloads/gemm_shape.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    ALIGNMENT_BYTES = 64,
    TABLE_BITS = 14,
    TABLE_SIZE = 1 << TABLE_BITS,
    DRAWS = 64 / TABLE_BITS
};

static double matrix_bytes(gemm_shape shape, gemm_matrix matrix)
{
    const double rows = (double)(matrix == MATRIX_B ? shape.k : shape.m);
    const double columns = (double)(matrix == MATRIX_A ? shape.k : shape.n);
    const dtype type = matrix == MATRIX_C ? dtype_accumulator(shape.type) : shape.type;
    return rows * columns * (double)dtype_bytes(type);
}

static double stride_bytes(gemm_shape shape, gemm_matrix matrix)
{
    return ALIGNMENT_BYTES * ceil(matrix_bytes(shape, matrix) / ALIGNMENT_BYTES);
}

static double set_bytes(gemm_shape shape)
{
    return stride_bytes(shape, MATRIX_A) + stride_bytes(shape, MATRIX_B) +
           stride_bytes(shape, MATRIX_C);
}

/* Enough sets that a whole cache of other data is read before a set is used again. */
static double set_count(gemm_shape shape, double cache_bytes)
{
    return 1 + ceil(cache_bytes / set_bytes(shape));
}

double gemm_pool_operand_bytes(gemm_shape shape, double cache_bytes)
{
    return set_count(shape, cache_bytes) * set_bytes(shape);
}

double gemm_pool_bytes(gemm_shape shape, double cache_bytes)
{
    const double sets = set_count(shape, cache_bytes);
    return gemm_pool_operand_bytes(shape, cache_bytes) +
           sizeof(double) * (sets * (double)shape.k + 2 * (double)shape.n);
}

typedef struct {
    const gemm_pool *pool;
    const void *table;
} fill_task;

static inline __attribute__((always_inline)) void draw_elements(random_source *source,
                                                                const unsigned char *table,
                                                                unsigned char *to, size_t bytes,
                                                                size_t width)
{
    for (size_t at = 0; at < bytes; at += DRAWS * width) {
        uint64_t bits = random_next(source);
        for (size_t i = 0; i < DRAWS; i++, bits >>= TABLE_BITS) {
            memcpy(to + at + i * width, table + bits % TABLE_SIZE * width, width);
        }
    }
}

/* The width is a constant in each branch, which turns the copies into plain moves. */
static void draw(random_source *source, const void *table, void *to, size_t bytes, size_t width)
{
    if (width == 8) {
        draw_elements(source, table, to, bytes, 8);
    } else if (width == 4) {
        draw_elements(source, table, to, bytes, 4);
    } else if (width == 2) {
        draw_elements(source, table, to, bytes, 2);
    } else {
        draw_elements(source, table, to, bytes, 1);
    }
}

/* Each thread is the first to touch a block of rows, since libraries divide the work that way. */
static void fill_thread(void *argument, size_t thread)
{
    const fill_task *task = argument;
    const gemm_pool *pool = task->pool;
    for (gemm_matrix matrix = MATRIX_A; matrix < MATRIX_COUNT; matrix++) {
        random_source source = random_stream(
            pool->seed + (matrix == MATRIX_A ? 1 + pool->participant : 0), thread + 1);
        const size_t lines = pool->stride_bytes[matrix] / ALIGNMENT_BYTES;
        const size_t from = ALIGNMENT_BYTES * cpu_share(pool->on, lines, thread);
        const size_t bytes = ALIGNMENT_BYTES * cpu_share(pool->on, lines, thread + 1) - from;
        for (size_t set = 0; set < pool->sets; set++) {
            unsigned char *part = (unsigned char *)gemm_pool_matrix(pool, matrix, set) + from;
            if (matrix == MATRIX_C) {
                memset(part, 0xff, bytes);
            } else {
                draw(&source, task->table, part, bytes, dtype_bytes(pool->shape.type));
            }
        }
    }
}

static double operand_value(const gemm_pool *pool, random_source *source)
{
    if (pool->operands == OPERANDS_INTEGERS) {
        return (double)(random_next(source) % 9) - 4;
    }
    /* Without VNNI, oneDNN sums pairs of int8 products in 16 bits, which full bytes overflow. */
    const double normal = random_normal(source);
    return pool->shape.type == DTYPE_INT8 ? fmax(-63, fmin(63, 20 * normal)) : normal;
}

/* Drawing from a table of normal values is thirty times as quick as computing each one. Each value
 * is there with both signs, so that long sums do not drift. */
void gemm_pool_fill(gemm_pool *pool, gemm_operands operands)
{
    pool->operands = operands;
    void *table = allocate(TABLE_SIZE, dtype_bytes(pool->shape.type));
    random_source source = random_stream(pool->seed, 0);
    for (size_t i = 0; i < TABLE_SIZE; i += 2) {
        const double value = operand_value(pool, &source);
        dtype_store(pool->shape.type, table, i, value);
        dtype_store(pool->shape.type, table, i + 1, -value);
    }
    cpu_launch(pool->on, fill_thread, &(fill_task){pool, table});
    free(table);
}

bool gemm_pool_open(gemm_pool *pool, double cache_bytes, error *problem)
{
    const gemm_shape shape = pool->shape;
    pool->sets = (size_t)set_count(shape, cache_bytes);
    for (gemm_matrix matrix = MATRIX_A; matrix < MATRIX_COUNT; matrix++) {
        pool->stride_bytes[matrix] = (size_t)stride_bytes(shape, matrix);
        pool->matrices[matrix] =
            cpu_allocate_pages(pool->sets * pool->stride_bytes[matrix], problem);
        if (!pool->matrices[matrix]) {
            return false;
        }
    }
    gemm_pool_fill(pool, OPERANDS_NORMAL);
    return true;
}

bool gemm_pool_map(gemm_pool *pool, int file, error *problem)
{
    const row_offsets offsets = offsets_of(gemm_row_layout(pool->shape));
    const size_t starts[] = {[MATRIX_A] = offsets.a, [MATRIX_B] = 0, [MATRIX_C] = offsets.c};
    unsigned char *start =
        mmap(NULL, offsets.end, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    if (start == MAP_FAILED) {
        return FAIL(problem, ERROR_UNSUPPORTED, "cannot map the operands: %s", strerror(errno));
    }
    pool->mapped = true;
    pool->sets = 1;
    for (gemm_matrix matrix = MATRIX_A; matrix < MATRIX_COUNT; matrix++) {
        pool->stride_bytes[matrix] = (size_t)stride_bytes(pool->shape, matrix);
        pool->matrices[matrix] = start + starts[matrix];
    }
    if (pool->participant == 0) {
        gemm_pool_fill(pool, OPERANDS_NORMAL);
    }
    return true;
}

void gemm_pool_close(gemm_pool *pool)
{
    if (pool->mapped) {
        munmap(pool->matrices[MATRIX_B], offsets_of(gemm_row_layout(pool->shape)).end);
        return;
    }
    for (gemm_matrix matrix = MATRIX_A; pool->on && matrix < MATRIX_COUNT; matrix++) {
        cpu_release_pages(pool->matrices[matrix], pool->sets * pool->stride_bytes[matrix]);
    }
}

void gemm_pool_poison(const gemm_pool *pool)
{
    memset(pool->matrices[MATRIX_C], 0xff, pool->sets * pool->stride_bytes[MATRIX_C]);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

uint64_t gemm_pool_fingerprint(const gemm_pool *pool)
{
    const uint64_t *words = gemm_pool_matrix(pool, MATRIX_C, 0);
    uint64_t hash = 0;
    for (size_t i = 0; i < pool->stride_bytes[MATRIX_C] / sizeof *words; i++) {
        hash = mix(hash, words[i]);
    }
    return hash;
}

gemm_pool gemm_pool_set(const gemm_pool *pool, size_t set)
{
    gemm_pool one = *pool;
    one.sets = 1;
    for (gemm_matrix matrix = MATRIX_A; matrix < MATRIX_COUNT; matrix++) {
        one.matrices[matrix] = gemm_pool_matrix(pool, matrix, set);
    }
    return one;
}

typedef struct {
    const gemm_pool *pool;
    _Atomic uint64_t hash;
} consumption;

static void consume_thread(void *argument, size_t thread)
{
    enum { LINE_WORDS = ALIGNMENT_BYTES / sizeof(uint64_t) };
    consumption *task = argument;
    uint64_t(*lines)[LINE_WORDS] = gemm_pool_matrix(task->pool, MATRIX_C, 0);
    const size_t count = task->pool->stride_bytes[MATRIX_C] / ALIGNMENT_BYTES;
    const size_t end = cpu_share(task->pool->on, count, thread + 1);
    uint64_t hashes[LINE_WORDS] = {0};
    for (size_t line = cpu_share(task->pool->on, count, thread); line < end; line++) {
        for (size_t i = 0; i < LINE_WORDS; i++) {
            hashes[i] = mix(hashes[i], lines[line][i]);
            lines[line][i] = UINT64_MAX;
        }
    }
    uint64_t hash = thread + 1;
    for (size_t i = 0; i < LINE_WORDS; i++) {
        hash = mix(hash, hashes[i]);
    }
    task->hash += hash;
}

uint64_t gemm_pool_consume(const gemm_pool *pool)
{
    consumption task = {pool};
    cpu_launch(pool->on, consume_thread, &task);
    return task.hash;
}

double gemm_pool_cache_for(gemm_shape shape, double size_bytes)
{
    enum { MOST_SETS = 1 << 20 };
    return set_bytes(shape) * fmax(0, fmin(MOST_SETS, floor(size_bytes / set_bytes(shape))) - 1);
}
