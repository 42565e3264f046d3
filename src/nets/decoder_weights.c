#include "nets/decoder_weights.h"

#include "nets/decoder_shards.h"
#include "util/alloc.h"
#include "util/random.h"

#include <math.h>
#include <string.h>

/* Drawing each of a billion weights would take far longer than a round. Two rows that start at
 * different places in the pool are as uncorrelated as fresh draws. */
enum { POOL_STARTS = 1 << 13 };

/* Nearly normal, with mean 0 and deviation 1: a sum of four uniform numbers. It is the same on
 * every machine, which a function of the C library need not be. */
static float draw(random_source *source)
{
    const uint64_t bits = random_next(source);
    const uint64_t sum =
        (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return ((float)sum - 2 * 0xffff) * (1.7320508F / 0x10000);
}

matrix_rows draw_pool(dtype type, uint64_t seed, size_t count, float deviation)
{
    const matrix_rows pool = matrix_rows_allocate(type, count);
    random_source source = {seed};
    for (size_t done = 0; done < count; done += SCALE_GROUP) {
        float numbers[SCALE_GROUP];
        for (size_t i = 0; i < SCALE_GROUP; i++) {
            numbers[i] = deviation * draw(&source);
        }
        narrow_numbers(type, numbers, SCALE_GROUP, matrix_rows_from(type, pool, done));
    }
    return pool;
}

bool decoder_weights_open(const decoder *of, const char *folder, dtype type, uint64_t seed,
                          decoder_weights *source, error *problem)
{
    *source = (decoder_weights){.seed = seed, .type = type};
    if (folder) {
        return shards_open(of, folder, &source->shards, problem);
    }
    const decoder_shape *shape = &of->shape;
    source->pool_count = (size_t)POOL_STARTS * SCALE_GROUP + shape->hidden + shape->intermediate +
                         decoder_slot_width(shape, SLOT_QUERIES);
    /* This deviation keeps a matrix's output as large as its normalised input. */
    source->pool = draw_pool(type, seed, source->pool_count, 1 / sqrtf((float)shape->hidden));
    return true;
}

void decoder_weights_close(decoder_weights *source)
{
    if (source->shards) {
        shards_close(source->shards);
    }
    matrix_rows_free(&source->pool);
    source->shards = NULL;
}

static random_source stream_of(const decoder_weights *source, const decoder_tensor *tensor,
                               size_t row)
{
    return random_stream(source->seed, (tensor->block * TENSOR_ROLES + tensor->role) << 32 | row);
}

size_t decoder_pool_start(const decoder_weights *source, const decoder_tensor *matrix, size_t row)
{
    return stream_of(source, matrix, row).state % POOL_STARTS * SCALE_GROUP;
}

static matrix_rows seeded_row(const decoder_weights *source, const decoder_tensor *matrix,
                              size_t row)
{
    return matrix_rows_from(source->type, source->pool, decoder_pool_start(source, matrix, row));
}

bool decoder_read_rows(const decoder_weights *source, const decoder_tensor *matrix, size_t first,
                       size_t count, matrix_rows into, error *problem)
{
    const size_t columns = matrix->columns;
    if (source->shards) {
        return shards_read(source->shards, matrix, first * columns, count * columns, source->type,
                           into, problem);
    }
    for (size_t i = 0; i < count; i++) {
        const matrix_rows from = seeded_row(source, matrix, first + i);
        const matrix_rows to = matrix_rows_from(source->type, into, i * columns);
        memcpy(to.values, from.values, columns * dtype_bytes(source->type));
        if (to.scales && from.scales) {
            memcpy(to.scales, from.scales, columns / SCALE_GROUP * sizeof *to.scales);
        }
    }
    return true;
}

bool decoder_read_numbers(const decoder_weights *source, const decoder_tensor *matrix, size_t first,
                          size_t count, float *numbers, error *problem)
{
    const size_t columns = matrix->columns;
    if (!source->shards) {
        for (size_t i = 0; i < count; i++) {
            widen_numbers(source->type, seeded_row(source, matrix, first + i), columns,
                          numbers + i * columns);
        }
        return true;
    }
    matrix_rows rows = matrix_rows_allocate(source->type, count * columns);
    const bool ok = decoder_read_rows(source, matrix, first, count, rows, problem);
    widen_numbers(source->type, rows, count * columns, numbers);
    matrix_rows_free(&rows);
    return ok;
}

bool decoder_read_gains(const decoder_weights *source, const decoder_tensor *norm, float *gains,
                        error *problem)
{
    if (source->shards) {
        return shards_read(source->shards, norm, 0, norm->columns, DTYPE_FP32, (matrix_rows){gains},
                           problem);
    }
    /* Multiples of 1/128, so that a framework which holds gains in bf16 has the same model. */
    random_source drawn = stream_of(source, norm, 0);
    for (size_t i = 0; i < norm->columns; i++) {
        gains[i] = 1 + rintf(13 * draw(&drawn)) / 128;
    }
    return true;
}
