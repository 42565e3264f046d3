/* none and bf16, which keep every value. */
#include "compress/writer.h"

enum { TILE = 2 * BATCH_WORDS };

static size_t fp32_words(const header *head)
{
    return head->count;
}

static payload_terms fp32_terms(const header *head)
{
    return (payload_terms){0, head->count, TRUEPEAK_FP32_TERMS};
}

static thread_outcome copy_plainly(const encoding *job)
{
    memcpy(job->head->body, job->values, job->count * sizeof(float));
    return (thread_outcome){.failed = !truepeak_all_finite(job->values, job->count)};
}

static thread_outcome copy_part(const void *argument, size_t thread)
{
    const encoding *job = argument;
    const span own = thread_span(&job->team, job->count, SEGMENT, thread);
    writer *out = truepeak_start_writer(job, thread, job->head->body + own.first);
    bool failed = false;
    for (size_t first = own.first; first < own.end; first += TILE) {
        const size_t count = smaller(TILE, own.end - first);
        word *to = memcpy(next_piece(out), job->values + first, count * sizeof(float));
        failed |= job->team.kernels->largest_key(to, count) >= INFINITE_KEY;
        truepeak_end_piece(out, count);
    }
    return (thread_outcome){truepeak_end_writer(out), failed};
}

static thread_outcome copy_quickly(const encoding *job)
{
    return truepeak_run_threads(&job->team, copy_part, job);
}

static void read_plainly(const decoding *job)
{
    const stored_float *sent = (const stored_float *)job->head->body;
    for (size_t i = 0; i < job->head->count; i++) {
        put_decoded(job, i, job->factor * sent[i]);
    }
}

static thread_outcome read_part(const void *argument, size_t thread)
{
    const decoding *job = argument;
    const span own = thread_span(&job->team, job->head->count, SEGMENT, thread);
    const stored_float *sent = (const stored_float *)job->head->body + own.first;
    float *values = job->values + own.first;
    if (job->add) {
        job->team.kernels->add_scaled(values, job->factor, sent, own.end - own.first, values);
    } else {
        memcpy(values, sent, (own.end - own.first) * sizeof(float));
    }
    return (thread_outcome){0};
}

static void read_quickly(const decoding *job)
{
    truepeak_run_threads(&job->team, read_part, job);
}

const method_form truepeak_none_form = {
    .name = "none",
    .most_words = fp32_words,
    .scratch_bytes = writers_bytes,
    .encode = {copy_quickly, copy_plainly},
    .decode = {read_quickly, read_plainly},
    .terms = fp32_terms,
    .sums = 1,
};

static size_t bf16_words(const header *head)
{
    return parts_of(head->count, 2);
}

static payload_terms bf16_terms(const header *head)
{
    return (payload_terms){0, head->count, TRUEPEAK_BF16_TERMS};
}

static thread_outcome narrow_plainly(const encoding *job)
{
    half_word *halves = (half_word *)job->head->body;
    job->head->body[bf16_words(job->head) - 1] = 0;
    for (size_t i = 0; i < job->count; i++) {
        halves[i] = narrow_to_bf16(bits_of(job->values[i]));
    }
    return (thread_outcome){.failed = !truepeak_all_finite(job->values, job->count)};
}

static thread_outcome narrow_part(const void *argument, size_t thread)
{
    const encoding *job = argument;
    const codec_kernels *kernels = job->team.kernels;
    const span own = thread_span(&job->team, job->count, SEGMENT, thread);
    writer *out = truepeak_start_writer(job, thread, job->head->body + own.first / 2);
    bool failed = false;
    for (size_t first = own.first; first < own.end; first += TILE) {
        const size_t count = smaller(TILE, own.end - first);
        half_word *to = (half_word *)next_piece(out);
        failed |= kernels->narrow((const word *)job->values + first, count, to) >= INFINITE_KEY;
        to[count] = 0;
        truepeak_end_piece(out, parts_of(count, 2));
    }
    return (thread_outcome){truepeak_end_writer(out), failed};
}

static thread_outcome narrow_quickly(const encoding *job)
{
    return truepeak_run_threads(&job->team, narrow_part, job);
}

static void widen_plainly(const decoding *job)
{
    const half_word *halves = (const half_word *)job->head->body;
    for (size_t i = 0; i < job->head->count; i++) {
        put_decoded(job, i, job->factor * float_of((uint32_t)halves[i] << 16));
    }
}

static thread_outcome widen_part(const void *argument, size_t thread)
{
    const decoding *job = argument;
    const span own = thread_span(&job->team, job->head->count, SEGMENT, thread);
    job->team.kernels->widen((const half_word *)job->head->body + own.first, own.end - own.first,
                             job->factor, job->add, job->values + own.first);
    return (thread_outcome){0};
}

static void widen_quickly(const decoding *job)
{
    truepeak_run_threads(&job->team, widen_part, job);
}

const method_form truepeak_bf16_form = {
    .name = "bf16",
    .most_words = bf16_words,
    .scratch_bytes = writers_bytes,
    .encode = {narrow_quickly, narrow_plainly},
    .decode = {widen_quickly, widen_plainly},
    .terms = bf16_terms,
    .sums = 1,
};
