/* The payload of topk and threshold. The body has the number of entries in each segment, and then
 * for each segment its values, their offsets as 16 bits, and padding to a whole word. */
#pragma once

#include "compress/method.h"

/* Room for the offsets of one segment. */
typedef half_word offset_list[SEGMENT + KERNEL_SLACK];

static inline size_t segment_words(size_t entry_count)
{
    return entry_count + parts_of(entry_count, 2);
}

static inline size_t segment_length(size_t count, size_t segment)
{
    return smaller(SEGMENT, count - segment * SEGMENT);
}

/* The segments that a thread works on. */
static inline span thread_segments(const thread_team *team, size_t count, size_t thread)
{
    return thread_span(team, parts_of(count, SEGMENT), 1, thread);
}

/* Where a segment's entries begin in the body, by the table. Past the last segment, the body's
 * length. */
size_t truepeak_segment_start(const header *head, size_t segment);

/* Completes a segment whose values are in place. */
static inline void append_offsets(word *values, half_word *offsets, size_t count)
{
    offsets[count] = 0;
    memcpy(values + count, offsets, parts_of(count, 2) * sizeof(word));
}

/* Sets the header's bytes from the table, and returns the table's part of the checksum. */
uint64_t truepeak_close_table(const encoding *job);

/* The reference encoder: keeps every key over `cut`, and the first `ties` that equal it. */
void truepeak_keep_plainly(const encoding *job, uint32_t cut, size_t ties);

size_t truepeak_sparse_words(const header *head, size_t entry_count);
bool truepeak_sparse_is_sound(const thread_team *team, const header *head);
void truepeak_scatter_plainly(const decoding *job);
void truepeak_scatter_quickly(const decoding *job);
