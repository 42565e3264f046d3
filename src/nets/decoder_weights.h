/* A decoder's weights, from a seed or from a Hugging Face folder. Any thread may read any rows at
 * any time, already in the engine's type, so that no second copy is kept. */
#pragma once

#include "nets/weight_types.h"

typedef struct decoder_shards decoder_shards;

typedef struct {
    uint64_t seed;
    decoder_shards *shards; /* NULL where the weights are seeded */
    /* Each seeded row is a copy of part of this one long row, so a GPU can make its own. */
    matrix_rows pool;
    size_t pool_count;
    dtype type;
} decoder_weights;

/* `folder` is NULL for seeded weights. Checks that the shards have every tensor in the right shape,
 * and no other. The source must be closed even if this fails. */
bool decoder_weights_open(const decoder *of, const char *folder, dtype type, uint64_t seed,
                          decoder_weights *source, error *problem);
void decoder_weights_close(decoder_weights *source);

/* Rows `first` up to `first + count` of a matrix. ERROR_UNSUPPORTED where the type cannot hold a
 * weight. */
bool decoder_read_rows(const decoder_weights *source, const decoder_tensor *matrix, size_t first,
                       size_t count, matrix_rows into, error *problem);

/* The same rows as numbers, exactly as the type holds them. */
bool decoder_read_numbers(const decoder_weights *source, const decoder_tensor *matrix, size_t first,
                          size_t count, float *numbers, error *problem);

/* A norm's gains, which are fp32 whatever the type. */
bool decoder_read_gains(const decoder_weights *source, const decoder_tensor *norm, float *gains,
                        error *problem);

/* Where a seeded row starts in the pool: a multiple of SCALE_GROUP. */
size_t decoder_pool_start(const decoder_weights *source, const decoder_tensor *matrix, size_t row);

/* `count` seeded, nearly normal numbers in the type. `count` is a multiple of SCALE_GROUP. */
matrix_rows draw_pool(dtype type, uint64_t seed, size_t count, float deviation);
