/* randomk: the tensor is cut into as many equal intervals as values are kept, and a seed picks one
 * value in each. The body is the seed and the values. Workers with the same seed pick the same
 * positions, so their values can be summed. */
#include "compress/method.h"
#include "util/random.h"

static void lay_out(const truepeak_settings *settings, header *head)
{
    head->width = kept_count(settings->ratio, head->count);
}

static size_t most_words(const header *head)
{
    return head->width > 0 && head->width <= head->count ? 1 + (size_t)head->width : SIZE_MAX;
}

static payload_terms terms(const header *head)
{
    return (payload_terms){1, head->width, TRUEPEAK_FP32_TERMS};
}

/* The length of an interval, with 32 bits after the point. It is rounded up, so that the last
 * interval ends exactly at the tensor's end. */
static uint64_t stride_of(const header *head)
{
    return parts_of((uint64_t)head->count << 32, head->width);
}

static size_t interval_start(uint64_t stride, size_t interval)
{
    return interval * stride >> 32;
}

static size_t picked_place(uint32_t seed, uint64_t stride, size_t interval)
{
    const size_t start = interval_start(stride, interval);
    const uint64_t length = interval_start(stride, interval + 1) - start;
    return start + (scramble(seed + (uint32_t)interval) * length >> 32);
}

static void put_seed(const encoding *job)
{
    job->head->body[0] = (uint32_t)random_stream(job->settings->seed, job->step).state;
}

static void pick(const encoding *job, span intervals)
{
    const uint64_t stride = stride_of(job->head);
    const uint32_t seed = job->head->body[0];
    const word *values = (const word *)job->values;
    word *picked = job->head->body + 1;
    for (size_t i = intervals.first; i < intervals.end; i++) {
        picked[i] = values[picked_place(seed, stride, i)];
    }
}

static thread_outcome encode_plainly(const encoding *job)
{
    put_seed(job);
    pick(job, (span){0, job->head->width});
    return (thread_outcome){.failed = !truepeak_all_finite(job->values, job->count)};
}

/* About as many intervals as L1 holds. */
static size_t tile_intervals(uint64_t stride)
{
    return 1 + (UINT64_C(4096) << 32) / stride;
}

/* Reads every value, since a NaN that is not picked must be reported too. */
static thread_outcome encode_part(const void *argument, size_t thread)
{
    const encoding *job = argument;
    const uint64_t stride = stride_of(job->head);
    const span own = thread_span(&job->team, job->head->width, 1, thread);
    thread_outcome outcome = {0};
    for (size_t first = own.first; first < own.end; first += tile_intervals(stride)) {
        const span tile = {first, smaller(own.end, first + tile_intervals(stride))};
        const size_t start = interval_start(stride, tile.first);
        outcome.failed |= job->team.kernels->largest_key((const word *)job->values + start,
                                                         interval_start(stride, tile.end) -
                                                             start) >= INFINITE_KEY;
        pick(job, tile);
        outcome.checksum += checksum_part(job->team.kernels, job->head,
                                          job->head->body + 1 + tile.first, tile.end - tile.first);
    }
    return outcome;
}

static thread_outcome encode_quickly(const encoding *job)
{
    put_seed(job);
    thread_outcome outcome = truepeak_run_threads(&job->team, encode_part, job);
    outcome.checksum += checksum_part(job->team.kernels, job->head, job->head->body, 1);
    return outcome;
}

static void scatter(const decoding *job, span intervals)
{
    const decoding own = *job;
    const uint64_t stride = stride_of(own.head);
    const uint32_t seed = own.head->body[0];
    const word *picked = own.head->body + 1;
    const size_t start = interval_start(stride, intervals.first);
    if (!own.add) {
        memset(own.values + start, 0,
               (interval_start(stride, intervals.end) - start) * sizeof(float));
    }
    for (size_t i = intervals.first; i < intervals.end; i++) {
        put_decoded(&own, picked_place(seed, stride, i), own.factor * float_of(picked[i]));
    }
}

static void decode_plainly(const decoding *job)
{
    scatter(job, (span){0, job->head->width});
}

static thread_outcome decode_part(const void *argument, size_t thread)
{
    const decoding *job = argument;
    const size_t tile = tile_intervals(stride_of(job->head));
    const span own = thread_span(&job->team, job->head->width, 1, thread);
    for (size_t first = own.first; first < own.end; first += tile) {
        scatter(job, (span){first, smaller(own.end, first + tile)});
    }
    return (thread_outcome){0};
}

static void decode_quickly(const decoding *job)
{
    truepeak_run_threads(&job->team, decode_part, job);
}

const method_form truepeak_randomk_form = {
    .name = "randomk",
    .lay_out = lay_out,
    .most_words = most_words,
    .encode = {encode_quickly, encode_plainly},
    .decode = {decode_quickly, decode_plainly},
    .terms = terms,
    .sums = 1,
};
