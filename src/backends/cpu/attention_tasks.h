/* Divides attention over a key-value cache among the threads. */
#pragma once

#include "backends/cpu/key_value_cache.h"

/* `tokens` queries from `position` on, of each of `sequences` sequences. */
typedef struct {
    size_t block, first_sequence, sequences, position, tokens;
    const void *queries; /* a token's heads follow each other */
    void *out;
    size_t query_stride, out_stride; /* in elements, from one token to the next */
    size_t sequence_tokens;          /* from one sequence to the next, in both */
    dtype type;                      /* of both */
} attention_step;

/* Every thread calls this, and all must have returned before any calls it again. */
void attend_share(const key_value_cache *self, const attention_step *step, size_t thread);

/* What the thread will read first in attend_share(), or NULL where that is not known. */
const char *first_attended(const key_value_cache *self, const attention_step *step, size_t thread);
