#include "workloads/gradients.h"

#include "util/alloc.h"
#include "util/names.h"
#include "util/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const gradient_kinds[] = {"normal", "heavy-tailed", NULL};

enum { CELLS = 1024, CHUNK = 65536 };

/* A value is a radius times a cosine, as in Box and Muller's method, and with another radius that
 * gives Student's t with 3 degrees of freedom. `beyond` is the chance of a larger radius. */
static double radius_at(bool heavy, double beyond)
{
    return sqrt(heavy ? pow(beyond, -2.0 / 3) - 1 : -2 * log(beyond));
}

/* Interpolates in tables, which is twenty times faster. The tail is computed directly, since linear
 * interpolation is too coarse there. */
static void fill_seeded(bool heavy, uint64_t seed, size_t threads, float *values, size_t count)
{
    enum { TAIL_CELLS = 4 };
    float radii[CELLS + 1] = {0};
    float cosines[CELLS];
    for (size_t i = 0; i < CELLS; i++) {
        radii[i + 1] = (float)radius_at(heavy, (double)(i + 1) / CELLS);
        cosines[i] = (float)cos(M_PI * ((double)i + 0.5) / CELLS);
    }
#pragma omp parallel for num_threads((int)threads) schedule(static) if (threads > 1)
    for (size_t first = 0; first < count; first += CHUNK) {
        random_source source = random_stream(seed, first);
        const size_t end = first + CHUNK < count ? first + CHUNK : count;
        for (size_t i = first; i < end; i++) {
            const uint64_t bits = random_next(&source);
            const size_t cell = bits % CELLS;
            const float within = ((float)(int32_t)(bits >> 41) + 0.5F) * 0x1p-23F;
            const float radius = cell < TAIL_CELLS
                                     ? (float)radius_at(heavy, ((double)cell + within) / CELLS)
                                     : radii[cell] + within * (radii[cell + 1] - radii[cell]);
            values[i] = radius * cosines[bits / CELLS % CELLS];
        }
    }
}

static bool open_gradients(const char *path, tensor_file *file, dimensions *shape, error *problem)
{
    size_t tensors = 0;
    size_t total = 0;
    if (!tensor_file_open(path, file, problem)) {
        return false;
    }
    for (const stored_tensor *each = file->tensors; each < file->tensors + file->count; each++) {
        if (tensor_is_floating(each) && each->elements > 0) {
            total += each->elements;
            *shape = tensors++ || each->shape.count == 0 ? (dimensions){1, {total}} : each->shape;
        }
    }
    return total > 0 || FAIL(problem, ERROR_INPUT, "it has no values in fp32, fp16, bf16 or fp64");
}

bool gradient_file_shape(const char *path, dimensions *shape, error *problem)
{
    tensor_file file;
    const bool ok = open_gradients(path, &file, shape, problem);
    tensor_file_close(&file);
    return ok;
}

static bool add_squares(const stored_tensor *tensor, size_t first, const float *values,
                        size_t count, double *squares, error *problem)
{
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i])) {
            return FAIL(problem, ERROR_INPUT,
                        "element %zu%s%.200s%s is NaN, infinite or too large for fp32; save the "
                        "gradients of a step that did not overflow",
                        first + i, *tensor->name ? " of '" : "", tensor->name,
                        *tensor->name ? "'" : "");
        }
        *squares += (double)values[i] * values[i];
    }
    return true;
}

/* Reads up to `count` values, and keeps them if `values` is not NULL. */
static bool read_file(const char *path, float *values, size_t count, double *squares,
                      error *problem)
{
    tensor_file file;
    dimensions shape;
    float *chunk = allocate(CHUNK, sizeof *chunk);
    bool ok = open_gradients(path, &file, &shape, problem);
    size_t done = 0;
    for (const stored_tensor *each = file.tensors; ok && each < file.tensors + file.count; each++) {
        for (size_t first = 0;
             ok && tensor_is_floating(each) && first < each->elements && done < count;) {
            const size_t part =
                (size_t)fmin(CHUNK, fmin((double)(each->elements - first), (double)(count - done)));
            float *to = values ? values + done : chunk;
            ok = tensor_read(&file, each, first, part, to, problem) &&
                 add_squares(each, first, to, part, squares, problem);
            first += part;
            done += part;
        }
    }
    tensor_file_close(&file);
    free(chunk);
    return ok && (!values || done == count || FAIL(problem, ERROR_INPUT, "the file has changed"));
}

bool gradient_file_check(const char *path, error *problem)
{
    double squares = 0;
    if (!strpbrk(path, "./") && access(path, F_OK) != 0) {
        return FAIL(problem, ERROR_INPUT,
                    "the input is normal, heavy-tailed or a file, and there is no such file");
    }
    return read_file(path, NULL, SIZE_MAX, &squares, problem);
}

bool gradient_fill(const char *input, uint64_t seed, size_t threads, float *values, size_t count,
                   error *problem)
{
    const int kind = name_index(gradient_kinds, input);
    double squares = 0;
    if (kind < 0) {
        return read_file(input, values, count, &squares, problem) ||
               FAIL_WITHIN(problem, "%.300s", input);
    }
    fill_seeded(kind == 1, seed, threads, values, count);
    return true;
}

bool gradient_size(const char *input, size_t count, double *size, error *problem)
{
    double squares = 0;
    const bool seeded = name_index(gradient_kinds, input) >= 0;
    const bool ok = seeded || read_file(input, NULL, count, &squares, problem);
    *size = seeded ? 1 : sqrt(squares / (double)count);
    return ok;
}
