/* A key-value cache on the CPU, and attention over it by a team of threads. */
#pragma once

#include "backends/device.h"
#include "kernels/decoder_attention.h"

#include <stdatomic.h>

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

/* The pages of one head, for cache_store() and cache_load(). */
char *cache_head(const key_value_cache *self, size_t block, size_t sequence, size_t head);

/* Overwrites all from `position` on with huge numbers. */
void cache_poison(const key_value_cache *self, size_t position);

/* `tokens` queries from `position` on, of each of `sequences` sequences. */
typedef struct {
    size_t block, first_sequence, sequences, position, tokens;
    const void *queries; /* a token's heads follow each other */
    void *out;
    size_t query_stride, out_stride; /* in elements, from one token to the next */
    size_t sequence_tokens;          /* from one sequence to the next, in both */
    dtype type;                      /* of both */
} attention_step;

/* Every thread calls this, and all must have returned before any calls it again. `then` is what
 * the thread reads next, or NULL. */
void attend_share(const key_value_cache *self, const attention_step *step, size_t thread,
                  const char *then);

/* What the thread will read first in attend_share(), or NULL where that is not known. */
const char *first_attended(const key_value_cache *self, const attention_step *step, size_t thread);
