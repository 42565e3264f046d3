#include "nets/weights.h"

#include "nets/weight_file.h"
#include "util/alloc.h"
#include "util/random.h"

#include <math.h>
#include <stdlib.h>

/* A row of seeded weights is a window into one table of normal values, at a random offset. Drawing
 * each of BERT's weights would take longer than its rounds, and two windows are as uncorrelated as
 * fresh draws. */
enum { STARTS = 1 << 15, LONGEST_WINDOW = 1 << 13 };

bool weights_open(const network *of, const char *path, uint64_t seed, weight_source *source,
                  error *problem)
{
    *source = (weight_source){seed};
    if (path) {
        return weight_file_open(of, path, &source->file, problem);
    }
    random_source drawn = {seed};
    source->normals = allocate(STARTS + LONGEST_WINDOW, sizeof(float));
    for (size_t i = 0; i < STARTS + LONGEST_WINDOW; i++) {
        source->normals[i] = (float)random_normal(&drawn);
    }
    return true;
}

void weights_close(weight_source *source)
{
    free(source->normals);
    tensor_file_close(&source->file);
}

static void draw_row(const weight_source *source, const layer *of, size_t row, size_t length,
                     float mean, float deviation, float *restrict values)
{
    uint64_t stream = row;
    for (const char *character = of->name; *character; character++) {
        stream = stream * 1000003 + (unsigned char)*character * UINT64_C(0x100000001);
    }
    random_source places = random_stream(source->seed, stream);
    for (size_t done = 0; done < length; done += LONGEST_WINDOW) {
        const float *restrict window = source->normals + random_next(&places) % STARTS;
        const size_t count = length - done < LONGEST_WINDOW ? length - done : LONGEST_WINDOW;
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            values[done + i] = mean + deviation * window[i];
        }
    }
}

/* The deviation that keeps a layer's output about as large as its input. A ReLU or a GELU halves
 * the variance, and a residual branch must not make it grow from block to block. */
static float weight_deviation(const layer *of)
{
    if (of->kind > LAYER_DENSE) {
        return of->kind == LAYER_NORM ? 0.1F : 0.7F;
    }
    const bool halves = of->activation != ACTIVATION_NONE && of->activation != ACTIVATION_TANH;
    const float variance = halves ? 2 : 1;
    return sqrtf((of->accumulates ? 0.1F : variance) / (float)weight_columns(of));
}

bool weights_read(const weight_source *source, const layer *of, size_t first, size_t count,
                  float *rows, error *problem)
{
    if (!source->normals) {
        return weight_file_read(&source->file, of, first, count, rows, problem);
    }
    const size_t columns = weight_columns(of);
    for (size_t i = 0; i < count; i++) {
        draw_row(source, of, first + i, columns, of->kind == LAYER_NORM ? 1 : 0,
                 weight_deviation(of), rows + i * columns);
    }
    return true;
}

bool weights_read_bias(const weight_source *source, const layer *of, float *bias, error *problem)
{
    if (!source->normals) {
        return weight_file_read_bias(&source->file, of, bias, problem);
    }
    draw_row(source, of, weight_rows(of), bias_count(of), 0,
             of->stored == STORED_UNBIASED ? 0 : 0.1F, bias);
    return true;
}
