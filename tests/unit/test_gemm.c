/* Every GEMM kernel that this CPU can run, in every style, against three plain loops. The operands
 * are whole numbers, so every order of the sums gives the same bits. It uses no test library, so
 * that it cross-builds with nothing but a compiler. */
#include "kernels/gemm.h"
#include "util/alloc.h"
#include "util/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A small block gives small products several blocks. */
enum { BLOCK_BYTES = 1 << 14, GUARD = 0xa5, GUARD_COLUMNS = 3, RANDOM_SHAPES = 12 };

typedef struct {
    size_t m, n, k;
} shape;

/* Exactly as large as it must be, so that a sanitizer sees a read past its end. */
static char *random_matrix(dtype type, size_t count, random_source *source, double *values)
{
    const int most = type == DTYPE_INT8 ? 127 : 8;
    char *matrix = allocate(count, dtype_bytes(type));
    for (size_t i = 0; i < count; i++) {
        values[i] = (double)(random_next(source) % (uint64_t)(2 * most + 2)) - most - 1;
        dtype_store(type, matrix, i, values[i]);
    }
    return matrix;
}

static bool product_is_right(const gemm_kernel *kernel, shape of, gemm_style style, char *scratch)
{
    const dtype sum_type = dtype_accumulator(kernel->type);
    const size_t value_bytes = dtype_bytes(kernel->type);
    const size_t c_columns = of.n + GUARD_COLUMNS;
    const size_t c_bytes = (of.m + 1) * c_columns * dtype_bytes(sum_type);
    random_source source = {of.m + of.n + of.k};
    double *a_values = allocate(of.m * of.k, sizeof(double));
    double *b_values = allocate(of.k * of.n, sizeof(double));
    char *a = random_matrix(kernel->type, of.m * of.k, &source, a_values);
    char *b = random_matrix(kernel->type, of.k * of.n, &source, b_values);
    char *found = memset(allocate(c_bytes, 1), GUARD, c_bytes);
    char *expected = memset(allocate(c_bytes, 1), GUARD, c_bytes);
    for (size_t i = 0; i < of.m * of.n; i++) {
        double sum = 0;
        for (size_t j = 0; j < of.k; j++) {
            sum += a_values[i / of.n * of.k + j] * b_values[j * of.n + i % of.n];
        }
        dtype_store(sum_type, expected, i / of.n * c_columns + i % of.n, sum);
    }
    gemm_multiply(&(gemm_task){kernel, of.m, of.n, of.k, a, b, found, of.k * value_bytes,
                               of.n * value_bytes, c_columns * dtype_bytes(sum_type), scratch},
                  style);
    const bool right = memcmp(found, expected, c_bytes) == 0;
    if (!right) {
        printf("wrong: %zux%zux%zu%s\n", of.m, of.n, of.k, style.streams ? ", streamed" : "");
    }
    void *const owned[] = {a_values, b_values, a, b, found, expected};
    for (size_t i = 0; i < COUNT_OF(owned); i++) {
        free(owned[i]);
    }
    return right;
}

static bool shape_is_right(const gemm_kernel *kernel, shape of, char *scratch)
{
    bool right = product_is_right(kernel, of, (gemm_style){BLOCK_BYTES}, scratch);
    for (int style = 0; of.m <= GEMM_THIN_ROWS && style < 4; style++) {
        right = right &&
                product_is_right(kernel, of, (gemm_style){BLOCK_BYTES, true, style & 1, style & 2},
                                 scratch);
    }
    return right;
}

static bool kernel_is_right(const gemm_kernel *kernel)
{
    /* One of each side is past its block. */
    static const shape shapes[] = {{1, 1, 1},     {12, 32, 64},  {2100, 3, 5},
                                   {16, 300, 28}, {2, 33, 1604}, {13, 35, 1543}};
    const size_t scratch_bytes = gemm_scratch_bytes(BLOCK_BYTES);
    /* What an earlier product left in the scratch space may be no number. */
    char *scratch = memset(aligned_alloc(64, scratch_bytes), 0xff, scratch_bytes);
    random_source source = {1};
    bool right = true;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        right = shape_is_right(kernel, shapes[i], scratch) && right;
    }
    for (size_t i = 0; i < RANDOM_SHAPES; i++) {
        const size_t m = 1 + random_next(&source) % 26;
        const size_t n = 1 + random_next(&source) % 100;
        const size_t k = 1 + random_next(&source) % 70;
        right = shape_is_right(kernel, (shape){m, n, k}, scratch) && right;
    }
    free(scratch);
    return right;
}

int main(void)
{
    bool right = true;
    for (const gemm_kernel *const *list = gemm_kernels; *list; list++) {
        for (const gemm_kernel *each = *list; each->name; each++) {
            const bool runs =
                isa_usable(each->needs, ISA_UNCAPPED) && isa_has(each->also_needs, ISA_UNCAPPED);
            const bool ok = !runs || kernel_is_right(each);
            printf("%s: %s %s\n",
                   !runs ? "skipped"
                   : ok  ? "ok"
                         : "FAILED",
                   dtype_names[each->type], each->name);
            right = right && ok;
        }
    }
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
