/* A key-value cache on the CPU, with the scratch that attention over it needs. */
#pragma once

#include "backends/device.h"
#include "kernels/decoder_attention.h"

#include <stdatomic.h>

enum {
    TASKS_A_THREAD = 8,  /* what attention aims for, and the most parts of split heads */
    COUNTER_STRIDE = 16, /* keeps counters in separate cache lines */
};

typedef struct {
    size_t blocks, batch, positions, heads, kv_heads, head_size;
} cache_shape;

typedef struct {
    device *on;
    const decoder_kernel *kernel;
    cache_shape shape;
    char *pages; /* block, sequence, head, page */
    size_t head_bytes, size_bytes;
    char *scratch; /* each thread's, and then the softmaxes of heads that are split among threads */
    size_t thread_scratch_bytes, scratch_bytes;
    atomic_size_t *counters; /* of the tasks taken, and of each split head's finished parts */
} key_value_cache;

/* The cache must be closed even if this fails. */
bool cache_open(key_value_cache *self, device *on, const decoder_kernel *kernel, cache_shape shape,
                error *problem);
void cache_close(key_value_cache *self);

/* `head` may count on into later sequences and blocks. */
head_cache cache_head(const key_value_cache *self, size_t block, size_t sequence, size_t head);

/* Keys and values outside the cache: each is sequences x count x kv_heads x head_size elements. */
typedef struct {
    size_t block, first_sequence, sequences, position, count;
    char *keys, *values;
} cache_rows;

void cache_write(const key_value_cache *self, const cache_rows *from);
void cache_read(const key_value_cache *self, const cache_rows *into);

/* Overwrites all from `position` on with huge numbers. */
void cache_poison(const key_value_cache *self, size_t position);

/* The heads of queries that use one head of the cache. */
static inline size_t sharing_of(const key_value_cache *self)
{
    return self->shape.heads / self->shape.kv_heads;
}

/* Of the softmaxes of those queries, for one token. */
static inline size_t part_bytes_of(const key_value_cache *self)
{
    return sharing_of(self) * softmax_bytes(self->shape.head_size);
}
