/* The operands of a GEMM in CPU memory: several sets of A, B and C, together larger than the last
 * cache, and the check that each C is the product of its A and B. */
#pragma once

#include "backends/gemm.h"

#include <stdint.h>

typedef enum { MATRIX_A, MATRIX_B, MATRIX_C, MATRIX_COUNT } gemm_matrix;

typedef enum {
    OPERANDS_NORMAL,   /* a random normal; for int8, scaled to seven bits */
    OPERANDS_INTEGERS, /* small, so that the product is exact in every type and order */
} gemm_operands;

typedef struct {
    device *on;
    gemm_shape shape;
    uint64_t seed;
    size_t seat; /* seats have one B, and each its own A */
    size_t sets;
    bool mapped;
    gemm_operands operands;
    unsigned char *matrices[MATRIX_COUNT]; /* each holds its matrix of every set */
    size_t stride_bytes[MATRIX_COUNT];
} gemm_pool;

/* All that a pool and its check allocate. In doubles, since a user's shape may overflow. */
double gemm_pool_bytes(gemm_shape shape, double cache_bytes);

/* The part of that which is the matrices. */
double gemm_pool_operand_bytes(gemm_shape shape, double cache_bytes);

/* Allocates and fills a pool that has its device, shape, seed and seat. It must be closed even if
 * this fails. */
bool gemm_pool_open(gemm_pool *pool, double cache_bytes, error *problem);

/* The same for one set, in the file through which operands are sent. Only seat 0 fills it. */
bool gemm_pool_map(gemm_pool *pool, int file, error *problem);
void gemm_pool_close(gemm_pool *pool);

void gemm_pool_fill(gemm_pool *pool, gemm_operands operands);

/* Overwrites every C, from the calling thread alone: a library's threads may be waiting on the
 * other CPUs, and ours would get in their way. */
void gemm_pool_poison(const gemm_pool *pool);

static inline void *gemm_pool_matrix(const gemm_pool *pool, gemm_matrix matrix, size_t set)
{
    return pool->matrices[matrix] + set * pool->stride_bytes[matrix];
}

/* Checks the first `sets` products. An error names the first wrong element that it finds. */
bool gemm_pool_check(const gemm_pool *pool, size_t sets, error *problem);

/* A hash of the first C. */
uint64_t gemm_pool_fingerprint(const gemm_pool *pool);

/* One of the sets, as a pool that is not to be closed. */
gemm_pool gemm_pool_set(const gemm_pool *pool, size_t set);

/* Hashes the first C and overwrites it, on all lanes. */
uint64_t gemm_pool_consume(const gemm_pool *pool);

/* The `cache_bytes` with which a pool takes at most `size_bytes`, or one set. */
double gemm_pool_cache_for(gemm_shape shape, double size_bytes);
