/* Writes a thread's part of a payload, and sums its checksum on the way. The caller fills a small
 * buffer that stays in L1. A large payload then goes straight to memory, which avoids reading the
 * lines that it overwrites. */
#pragma once

#include "compress/method.h"

enum {
    BATCH_WORDS = 512,                                 /* buffered before any is written */
    PIECE_WORDS = SEGMENT + SEGMENT / 2 + KERNEL_SLACK /* the most in one piece, with its slack */
};

typedef struct {
    const encoding *job;
    word *to; /* where the first buffered word goes in the payload */
    size_t held;
    uint64_t checksum;
    bool streams;
    _Alignas(64) word buffer[];
} writer;

enum { WRITER_BYTES = sizeof(writer) + (BATCH_WORDS + PIECE_WORDS) * sizeof(word) };

/* The writers of a team come first in the scratch. */
static inline size_t writers_bytes(const thread_team *team, const header *head)
{
    (void)head;
    return team->active * WRITER_BYTES;
}

writer *truepeak_start_writer(const encoding *job, size_t thread, word *to);

static inline word *next_piece(writer *self)
{
    return self->buffer + self->held;
}

void truepeak_end_piece(writer *self, size_t words);

/* Returns the checksum of all that was written. */
uint64_t truepeak_end_writer(writer *self);
