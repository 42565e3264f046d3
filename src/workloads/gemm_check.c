/* Freivalds' check: for a random x, C x must equal A (B x). It costs n^2 where the product costs
 * n^3, and every element of C takes part. */
#include "backends/cpu/cpu.h"
#include "util/alloc.h"
#include "util/random.h"
#include "workloads/gemm_pool.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Whole numbers keep the check itself exact on integers; a narrow range weighs columns alike. */
enum { LEAST_WEIGHT = 128, MOST_WEIGHT = 255, CHUNK = 512 };

typedef struct {
    const gemm_pool *pool;
    size_t sets;
    double *x;
    double *bx;        /* B x, for each set */
    size_t *wrong_row; /* for each thread: the first, counting through all sets, or SIZE_MAX */
} check;

static void load(const gemm_pool *pool, gemm_matrix matrix, size_t set, size_t index, size_t count,
                 double *values)
{
    const dtype type = matrix == MATRIX_C ? dtype_accumulator(pool->shape.type) : pool->shape.type;
    const char *first = gemm_pool_matrix(pool, matrix, set);
    dtype_load(type, first + index * dtype_bytes(type), count, values);
}

static double row_times(const gemm_pool *pool, gemm_matrix matrix, size_t set, size_t row,
                        const double *vector)
{
    const size_t columns = matrix == MATRIX_A ? pool->shape.k : pool->shape.n;
    double sum = 0;
    for (size_t from = 0; from < columns; from += CHUNK) {
        const size_t count = columns - from < CHUNK ? columns - from : CHUNK;
        double values[CHUNK];
        load(pool, matrix, set, row * columns + from, count, values);
#pragma omp simd reduction(+ : sum) simdlen(8)
        for (size_t i = 0; i < count; i++) {
            sum += values[i] * vector[from + i];
        }
    }
    return sum;
}

/* Adding k products of unit normals one by one, the worst order, leaves an error with a deviation
 * of about 0.15 k epsilon. This allows over 25 times that, and as much for the check's own sums. */
static double tolerance(const gemm_pool *pool)
{
    if (pool->operands == OPERANDS_INTEGERS || pool->shape.type == DTYPE_INT8) {
        return 0;
    }
    const double epsilon = pool->shape.type == DTYPE_FP64 ? DBL_EPSILON : FLT_EPSILON;
    const double k = (double)pool->shape.k + 16;
    const double n = (double)pool->shape.n;
    return 4 * MOST_WEIGHT * (epsilon * k * sqrt(n) + 4 * DBL_EPSILON * (n + k) * sqrt(n + k));
}

static void multiply_b(void *argument, size_t thread)
{
    const check *task = argument;
    const gemm_pool *pool = task->pool;
    const size_t k = pool->shape.k;
    const size_t end = cpu_share(pool->on, task->sets * k, thread + 1);
    for (size_t row = cpu_share(pool->on, task->sets * k, thread); row < end; row++) {
        task->bx[row] = row_times(pool, MATRIX_B, row / k, row % k, task->x);
    }
}

static void compare_rows(void *argument, size_t thread)
{
    const check *task = argument;
    const gemm_pool *pool = task->pool;
    const size_t m = pool->shape.m;
    const double allowed = tolerance(pool);
    const size_t end = cpu_share(pool->on, task->sets * m, thread + 1);
    task->wrong_row[thread] = SIZE_MAX;
    for (size_t row = cpu_share(pool->on, task->sets * m, thread); row < end; row++) {
        const size_t set = row / m;
        const double difference =
            row_times(pool, MATRIX_C, set, row % m, task->x) -
            row_times(pool, MATRIX_A, set, row % m, task->bx + set * pool->shape.k);
        if (isnan(difference) || fabs(difference) > allowed) {
            task->wrong_row[thread] = row;
            return;
        }
    }
}

static double element(const gemm_pool *pool, gemm_matrix matrix, size_t set, size_t index)
{
    double value = 0;
    load(pool, matrix, set, index, 1, &value);
    return value;
}

/* Computes the row in full, to say which element is furthest off. */
static void explain_row(const gemm_pool *pool, size_t set, size_t row, error *problem)
{
    const gemm_shape shape = pool->shape;
    double *expected = allocate(shape.n, sizeof *expected);
    for (size_t i = 0; i < shape.k; i++) {
        const double a = element(pool, MATRIX_A, set, row * shape.k + i);
        for (size_t column = 0; column < shape.n; column++) {
            expected[column] += a * element(pool, MATRIX_B, set, i * shape.n + column);
        }
    }
    size_t worst = 0;
    double largest = 0;
    for (size_t column = 0; column < shape.n && !isnan(largest); column++) {
        const double off =
            fabs(element(pool, MATRIX_C, set, row * shape.n + column) - expected[column]);
        if (isnan(off) || off > largest) {
            largest = off;
            worst = column;
        }
    }
    if (isnan(largest)) {
        error_set(problem, ERROR_WRONG,
                  "element (%zu, %zu) of the product was never written, or is not a number", row,
                  worst);
    } else {
        error_set(problem, ERROR_WRONG,
                  "element (%zu, %zu) of the product is %.9g, and should be %.9g", row, worst,
                  element(pool, MATRIX_C, set, row * shape.n + worst), expected[worst]);
    }
    free(expected);
}

bool gemm_pool_check(const gemm_pool *pool, size_t sets, error *problem)
{
    const size_t threads = cpu_threads(pool->on);
    check task = {.pool = pool,
                  .sets = sets,
                  .x = allocate(pool->shape.n, sizeof(double)),
                  .bx = allocate(sets * pool->shape.k, sizeof(double)),
                  .wrong_row = allocate(threads, sizeof(size_t))};
    random_source source = {pool->seed};
    for (size_t i = 0; i < pool->shape.n; i++) {
        const uint64_t bits = random_next(&source);
        const double weight = (double)(LEAST_WEIGHT + bits % (MOST_WEIGHT - LEAST_WEIGHT + 1));
        task.x[i] = bits >> 63 ? -weight : weight;
    }
    cpu_launch(pool->on, multiply_b, &task);
    cpu_launch(pool->on, compare_rows, &task);
    bool right = true;
    for (size_t thread = 0; right && thread < threads; thread++) {
        const size_t row = task.wrong_row[thread];
        if (row != SIZE_MAX) {
            explain_row(pool, row / pool->shape.m, row % pool->shape.m, problem);
            right = false;
        }
    }
    free(task.wrong_row);
    free(task.bx);
    free(task.x);
    return right;
}
