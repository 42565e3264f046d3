/* threshold: every value whose magnitude is the threshold or more. */
#include "compress/sparse.h"
#include "compress/writer.h"

static size_t most_words(const header *head)
{
    return truepeak_sparse_words(head, head->count);
}

/* The first thread writes straight to the payload. Each of the others has room here for all its
 * segments, since its position in the payload is unknown until all are done. */
static size_t scratch_bytes(const thread_team *team, const header *head)
{
    const size_t held = team->active > 1 ? parts_of(head->count, SEGMENT) : 0;
    return writers_bytes(team, head) + team->active * sizeof(offset_list) +
           held * PIECE_WORDS * sizeof(word);
}

static offset_list *offset_lists(const encoding *job)
{
    return (offset_list *)((char *)job->scratch + writers_bytes(&job->team, job->head));
}

static word *holding_place(const encoding *job, size_t segment)
{
    return (word *)(offset_lists(job) + job->team.active) + segment * PIECE_WORDS;
}

static thread_outcome encode_plainly(const encoding *job)
{
    truepeak_keep_plainly(job, bits_of(job->settings->threshold), SIZE_MAX);
    return (thread_outcome){.failed = !truepeak_all_finite(job->values, job->count)};
}

/* Checks only the values that are kept, since one that is not finite passes any threshold. */
static thread_outcome filter_part(const void *argument, size_t thread)
{
    const encoding *job = argument;
    const codec_kernels *kernels = job->team.kernels;
    const span own = thread_segments(&job->team, job->count, thread);
    half_word *offsets = offset_lists(job)[thread];
    writer *out =
        truepeak_start_writer(job, thread, job->head->body + parts_of(job->count, SEGMENT));
    size_t held = 0;
    bool failed = false;
    for (size_t segment = own.first; segment < own.end; segment++) {
        word *to = thread == 0 ? next_piece(out) : holding_place(job, own.first) + held;
        const size_t found = kernels->filter(
            (const word *)job->values + segment * SEGMENT, 0, segment_length(job->count, segment),
            bits_of(job->settings->threshold), (entries){to, offsets});
        job->head->body[segment] = (uint32_t)found;
        failed |= kernels->largest_key(to, found) >= INFINITE_KEY;
        append_offsets(to, offsets, found);
        held += segment_words(found);
        truepeak_end_piece(out, thread == 0 ? segment_words(found) : 0);
    }
    return (thread_outcome){truepeak_end_writer(out), failed};
}

static thread_outcome move_part(const void *argument, size_t thread)
{
    const encoding *job = argument;
    const span own = thread_segments(&job->team, job->count, thread);
    if (thread == 0) {
        return (thread_outcome){0};
    }
    const size_t start = truepeak_segment_start(job->head, own.first);
    const size_t count = truepeak_segment_start(job->head, own.end) - start;
    word *to = memcpy(job->head->body + start, holding_place(job, own.first), count * sizeof *to);
    return (thread_outcome){checksum_part(job->team.kernels, job->head, to, count)};
}

static thread_outcome encode_quickly(const encoding *job)
{
    thread_outcome outcome = truepeak_run_threads(&job->team, filter_part, job);
    outcome.checksum += truepeak_run_threads(&job->team, move_part, job).checksum;
    outcome.checksum += truepeak_close_table(job);
    return outcome;
}

const method_form truepeak_threshold_form = {
    .name = "threshold",
    .most_words = most_words,
    .size_varies = true,
    .is_sound = truepeak_sparse_is_sound,
    .scratch_bytes = scratch_bytes,
    .encode = {encode_quickly, encode_plainly},
    .decode = {truepeak_scatter_quickly, truepeak_scatter_plainly},
};
