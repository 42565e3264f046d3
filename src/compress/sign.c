/* sign: the mean magnitude, then a bit for each value, set where it is negative. */
#include "compress/method.h"

#include <math.h>

static size_t most_words(const header *head)
{
    return 1 + parts_of(head->count, 32);
}

static size_t scratch_bytes(const thread_team *team, const header *head)
{
    (void)team;
    return parts_of(head->count, SEGMENT) * sizeof(float);
}

static double sum_plainly(const encoding *job)
{
    double sum = 0;
    for (size_t i = 0; i < job->count; i++) {
        sum += fabsf(job->values[i]);
    }
    return sum;
}

static bool put_scale(const encoding *job, double sum)
{
    job->head->body[0] = bits_of((float)(sum / (double)job->count));
    return isfinite(sum);
}

static thread_outcome encode_plainly(const encoding *job)
{
    word *signs = job->head->body + 1;
    memset(signs, 0, parts_of(job->count, 32) * sizeof *signs);
    for (size_t i = 0; i < job->count; i++) {
        signs[i / 32] |= bits_of(job->values[i]) >> 31 << i % 32;
    }
    return (thread_outcome){.failed = !put_scale(job, sum_plainly(job))};
}

static thread_outcome encode_part(const void *argument, size_t thread)
{
    const encoding *job = argument;
    const codec_kernels *kernels = job->team.kernels;
    const span own = thread_span(&job->team, job->count, SEGMENT, thread);
    float *sums = job->scratch;
    thread_outcome outcome = {0};
    for (size_t first = own.first; first < own.end; first += SEGMENT) {
        const size_t count = smaller(SEGMENT, own.end - first);
        word *signs = job->head->body + 1 + first / 32;
        sums[first / SEGMENT] =
            kernels->pack_signs((const word *)job->values + first, count, (uint8_t *)signs);
        outcome.checksum += checksum_part(kernels, job->head, signs, parts_of(count, 32));
    }
    return outcome;
}

static thread_outcome encode_quickly(const encoding *job)
{
    job->head->body[most_words(job->head) - 1] = 0;
    thread_outcome outcome = truepeak_run_threads(&job->team, encode_part, job);
    const float *sums = job->scratch;
    double sum = 0;
    for (size_t i = 0; i < parts_of(job->count, SEGMENT); i++) {
        sum += sums[i];
    }
    /* Finite values can overflow a sum of floats, but not one of doubles. */
    outcome.failed = !put_scale(job, isinf(sum) ? sum_plainly(job) : sum);
    outcome.checksum += checksum_part(job->team.kernels, job->head, job->head->body, 1);
    return outcome;
}

static void decode_plainly(const decoding *job)
{
    const float scale = job->factor * float_of(job->head->body[0]);
    const word *signs = job->head->body + 1;
    for (size_t i = 0; i < job->head->count; i++) {
        put_decoded(job, i, signs[i / 32] >> i % 32 & 1 ? -scale : scale);
    }
}

static thread_outcome decode_part(const void *argument, size_t thread)
{
    const decoding *job = argument;
    const span own = thread_span(&job->team, job->head->count, SEGMENT, thread);
    job->team.kernels->unpack_signs((const uint8_t *)(job->head->body + 1) + own.first / 8,
                                    own.end - own.first, job->factor * float_of(job->head->body[0]),
                                    job->add, job->values + own.first);
    return (thread_outcome){0};
}

static void decode_quickly(const decoding *job)
{
    truepeak_run_threads(&job->team, decode_part, job);
}

const method_form truepeak_sign_form = {
    .name = "sign",
    .most_words = most_words,
    .scratch_bytes = scratch_bytes,
    .encode = {encode_quickly, encode_plainly},
    .decode = {decode_quickly, decode_plainly},
};
