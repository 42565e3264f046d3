/* randomk: the tensor is cut into as many equal stretches as values are kept, and a seed picks one
 * value in each. The body is the seed and the values. Workers with one seed pick the same places,
 * so their values can be summed. */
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

/* The length of a stretch, with 32 bits after the point. Rounding it up makes the last one end at
 * the tensor's end exactly. */
static uint64_t stride_of(const header *head)
{
    return parts_of((uint64_t)head->count << 32, head->width);
}

static size_t stretch_start(uint64_t stride, size_t stretch)
{
    return stretch * stride >> 32;
}

static size_t picked_place(uint32_t seed, uint64_t stride, size_t stretch)
{
    const size_t start = stretch_start(stride, stretch);
    const uint64_t length = stretch_start(stride, stretch + 1) - start;
    return start + (scramble(seed + (uint32_t)stretch) * length >> 32);
}

static void put_seed(const encoding *job)
{
    job->head->body[0] = (uint32_t)random_stream(job->settings->seed, job->step).state;
}

static void pick(const encoding *job, span stretches)
{
    const uint64_t stride = stride_of(job->head);
    const uint32_t seed = job->head->body[0];
    const word *values = (const word *)job->values;
    word *picked = job->head->body + 1;
    for (size_t i = stretches.first; i < stretches.end; i++) {
        picked[i] = values[picked_place(seed, stride, i)];
    }
}

static lane_outcome encode_plainly(const encoding *job)
{
    put_seed(job);
    pick(job, (span){0, job->head->width});
    return (lane_outcome){.failed = !truepeak_all_finite(job->values, job->count)};
}

/* About as many stretches as the first cache holds. */
static size_t tile_stretches(uint64_t stride)
{
    return 1 + (UINT64_C(4096) << 32) / stride;
}

/* A NaN that is not picked must be reported too, so every value is read. */
static lane_outcome encode_part(const void *argument, size_t lane)
{
    const encoding *job = argument;
    const uint64_t stride = stride_of(job->head);
    const span own = lane_span(&job->team, job->head->width, 1, lane);
    lane_outcome outcome = {0};
    for (size_t first = own.first; first < own.end; first += tile_stretches(stride)) {
        const span tile = {first, smaller(own.end, first + tile_stretches(stride))};
        const size_t start = stretch_start(stride, tile.first);
        outcome.failed |=
            job->team.kernels->largest_key((const word *)job->values + start,
                                           stretch_start(stride, tile.end) - start) >= INFINITE_KEY;
        pick(job, tile);
        outcome.checksum += checksum_part(job->team.kernels, job->head,
                                          job->head->body + 1 + tile.first, tile.end - tile.first);
    }
    return outcome;
}

static lane_outcome encode_quickly(const encoding *job)
{
    put_seed(job);
    lane_outcome outcome = truepeak_run_lanes(&job->team, encode_part, job);
    outcome.checksum += checksum_part(job->team.kernels, job->head, job->head->body, 1);
    return outcome;
}

static void scatter(const decoding *job, span stretches)
{
    const decoding own = *job;
    const uint64_t stride = stride_of(own.head);
    const uint32_t seed = own.head->body[0];
    const word *picked = own.head->body + 1;
    const size_t start = stretch_start(stride, stretches.first);
    if (!own.add) {
        memset(own.values + start, 0,
               (stretch_start(stride, stretches.end) - start) * sizeof(float));
    }
    for (size_t i = stretches.first; i < stretches.end; i++) {
        put_decoded(&own, picked_place(seed, stride, i), own.factor * float_of(picked[i]));
    }
}

static void decode_plainly(const decoding *job)
{
    scatter(job, (span){0, job->head->width});
}

static lane_outcome decode_part(const void *argument, size_t lane)
{
    const decoding *job = argument;
    const size_t tile = tile_stretches(stride_of(job->head));
    const span own = lane_span(&job->team, job->head->width, 1, lane);
    for (size_t first = own.first; first < own.end; first += tile) {
        scatter(job, (span){first, smaller(own.end, first + tile)});
    }
    return (lane_outcome){0};
}

static void decode_quickly(const decoding *job)
{
    truepeak_run_lanes(&job->team, decode_part, job);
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
