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
    size_t participant; /* in a distributed pool, all share B and each has its own A */
    size_t sets;
    bool mapped;
    gemm_operands operands;
    unsigned char *matrices[MATRIX_COUNT]; /* each holds its matrix of every set */
    size_t stride_bytes[MATRIX_COUNT];
} gemm_pool;

/* The memory that a pool and its check allocate; a double, since a user's shape may overflow. */
double gemm_pool_bytes(gemm_shape shape, double cache_bytes);

/* The part of that memory which the matrices take. */
double gemm_pool_operand_bytes(gemm_shape shape, double cache_bytes);

/* Allocates and fills a pool that has its device, shape, seed and participant. It must be closed
 * even if this fails. */
bool gemm_pool_open(gemm_pool *pool, double cache_bytes, error *problem);

/* The same for one set, in the file that operands are sent through. Participant 0 fills it. */
bool gemm_pool_map(gemm_pool *pool, int file, error *problem);
void gemm_pool_close(gemm_pool *pool);

void gemm_pool_fill(gemm_pool *pool, gemm_operands operands);

/* Overwrites every C. It uses only the calling thread, since a library's threads may be spinning on
 * the other CPUs. */
void gemm_pool_poison(const gemm_pool *pool);

static inline void *gemm_pool_matrix(const gemm_pool *pool, gemm_matrix matrix, size_t set)
{
    return pool->matrices[matrix] + set * pool->stride_bytes[matrix];
}

/* Checks the first `sets` products. An error names the first wrong element that it finds. */
bool gemm_pool_check(const gemm_pool *pool, size_t sets, error *problem);

/* A hash of the first C. */
uint64_t gemm_pool_fingerprint(const gemm_pool *pool);

/* One of the sets, as a pool that must not be closed. */
gemm_pool gemm_pool_set(const gemm_pool *pool, size_t set);

/* Hashes the first C and overwrites it, on all threads. */
uint64_t gemm_pool_consume(const gemm_pool *pool);

/* The `cache_bytes` with which a pool takes at most `size_bytes`, or one set. */
double gemm_pool_cache_for(gemm_shape shape, double size_bytes);
