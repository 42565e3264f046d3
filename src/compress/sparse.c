#include "compress/sparse.h"

size_t truepeak_sparse_words(const header *head, size_t entry_count)
{
    const size_t segments = parts_of(head->count, SEGMENT);
    return segments + entry_count + (entry_count + smaller(segments, entry_count)) / 2;
}

size_t truepeak_segment_start(const header *head, size_t segment)
{
    size_t start = parts_of(head->count, SEGMENT);
    for (size_t i = 0; i < segment; i++) {
        start += segment_words(head->body[i]);
    }
    return start;
}

uint64_t truepeak_close_table(const encoding *job)
{
    const size_t segments = parts_of(job->count, SEGMENT);
    job->head->bytes = sizeof(header) + truepeak_segment_start(job->head, segments) * sizeof(word);
    return checksum_part(job->team.kernels, job->head, job->head->body, segments);
}

void truepeak_keep_plainly(const encoding *job, uint32_t cut, size_t ties)
{
    const size_t segments = parts_of(job->count, SEGMENT);
    word *to = job->head->body + segments;
    for (size_t segment = 0; segment < segments; segment++) {
        const word *values = (const word *)job->values + segment * SEGMENT;
        offset_list offsets;
        size_t found = 0;
        for (size_t i = 0; i < segment_length(job->count, segment); i++) {
            const uint32_t key = values[i] & KEY_MASK;
            if (key > cut || (key == cut && ties > 0)) {
                ties -= key == cut;
                to[found] = values[i];
                offsets[found++] = (uint16_t)i;
            }
        }
        append_offsets(to, offsets, found);
        job->head->body[segment] = (uint32_t)found;
        to += segment_words(found);
    }
    truepeak_close_table(job);
}

static thread_outcome check_offsets(const void *argument, size_t thread)
{
    const decoding *job = argument;
    const header *head = job->head;
    const span own = thread_segments(&job->team, head->count, thread);
    const word *from = head->body + truepeak_segment_start(head, own.first);
    for (size_t segment = own.first; segment < own.end; segment++) {
        const size_t found = head->body[segment];
        const half_word *offsets = (const half_word *)(from + found);
        uint16_t disordered = 0;
        for (size_t i = 1; i < found; i++) {
            disordered |= offsets[i] <= offsets[i - 1];
        }
        if (disordered || (found && offsets[found - 1] >= segment_length(head->count, segment))) {
            return (thread_outcome){.failed = true};
        }
        from += segment_words(found);
    }
    return (thread_outcome){0};
}

bool truepeak_sparse_is_sound(const thread_team *team, const header *head)
{
    const size_t segments = parts_of(head->count, SEGMENT);
    return body_words(head) >= segments &&
           body_words(head) == truepeak_segment_start(head, segments) &&
           !truepeak_run_threads(team, check_offsets, &(decoding){*team, head}).failed;
}

static void scatter(const decoding *job, span segments)
{
    const decoding own = *job;
    const word *from = own.head->body + truepeak_segment_start(own.head, segments.first);
    for (size_t segment = segments.first; segment < segments.end; segment++) {
        const size_t found = own.head->body[segment];
        const half_word *offsets = (const half_word *)(from + found);
        if (!own.add) {
            memset(own.values + segment * SEGMENT, 0,
                   segment_length(own.head->count, segment) * sizeof(float));
        }
        for (size_t i = 0; i < found; i++) {
            put_decoded(&own, segment * SEGMENT + offsets[i], own.factor * float_of(from[i]));
        }
        from += segment_words(found);
    }
}

void truepeak_scatter_plainly(const decoding *job)
{
    scatter(job, (span){0, parts_of(job->head->count, SEGMENT)});
}

static thread_outcome scatter_part(const void *argument, size_t thread)
{
    const decoding *job = argument;
    scatter(job, thread_segments(&job->team, job->head->count, thread));
    return (thread_outcome){0};
}

void truepeak_scatter_quickly(const decoding *job)
{
    truepeak_run_threads(&job->team, scatter_part, job);
}
