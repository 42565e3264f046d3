/* quantize and ternary: a scale for each block, then a code for each value, packed from the low
 * bits up. Codes stand for evenly spaced levels from minus the scale to the scale. From 2 bits on
 * their number is odd, so that zero is one of them. */
#include "compress/writer.h"
#include "util/random.h"

#include <math.h>

enum { LARGEST_BLOCK = 4096, MAGNITUDE_STEPS = 65536 };

/* A block under this scale is sent as zeros, since its gain could overflow. */
static const float least_scale = 0x1p-108F;
/* A share of the mean magnitude. For normal values it is near the cut with the least error. */
static const float ternary_cut = 0.75F;

static void lay_out(const truepeak_settings *settings, header *head)
{
    head->depth = (uint8_t)(settings->method == TRUEPEAK_TERNARY ? 2 : settings->bits);
    head->width = settings->block;
}

static size_t most_words(const header *head)
{
    const bool sound = head->depth >= 1 && head->depth <= 8 && head->width > 0 &&
                       head->width <= LARGEST_BLOCK && head->width % 64 == 0;
    return sound ? parts_of(head->count, head->width) +
                       parts_of((size_t)head->count * head->depth, 32)
                 : SIZE_MAX;
}

static float centre_of(const header *head)
{
    return head->depth == 1 ? 0.5F : (float)((1 << (head->depth - 1)) - 1);
}

/* Where the codes from value `first` on begin, in bytes from the start of the body. */
static size_t codes_offset(const header *head, size_t first)
{
    return parts_of(head->count, head->width) * sizeof(float) + first * head->depth / 8;
}

static uint32_t first_counter(const encoding *job)
{
    const uint64_t own_seed = random_stream(job->settings->seed, job->settings->worker).state;
    return (uint32_t)random_stream(own_seed, job->step).state;
}

typedef magnitudes magnitude_sum(const float *values, size_t count, float gain, int32_t least);

static float mean_of(magnitudes found, float largest)
{
    return (float)found.sum / (float)found.count / MAGNITUDE_STEPS * largest;
}

/* Returns the block's scale, which is usually its largest magnitude. With one bit or three levels,
 * rounded to nearest, it is the mean magnitude of the values that are kept, since the largest would
 * make the rest zero or far too large. */
static float choose_rule(const encoding *job, const float *values, size_t count, float largest,
                         magnitude_sum *sum, code_rule *rule)
{
    const bool ternary = job->head->method == TRUEPEAK_TERNARY;
    if (largest < least_scale) {
        rule->gain = 0;
        return 0;
    }
    rule->gain = rule->centre / largest;
    if (rule->stochastic || (job->head->depth > 1 && !ternary)) {
        return largest;
    }
    const float gain = MAGNITUDE_STEPS / largest;
    const magnitudes all = sum(values, count, gain, 0);
    if (!ternary) {
        return mean_of(all, largest);
    }
    const int32_t cut = 1 + (int32_t)(ternary_cut * (float)all.sum / (float)all.count);
    rule->gain = 0.5F * gain / (float)cut;
    return mean_of(sum(values, count, gain, cut), largest);
}

static magnitudes sum_plainly(const float *values, size_t count, float gain, int32_t least)
{
    magnitudes found = {0};
    for (size_t i = 0; i < count; i++) {
        const int32_t steps = (int32_t)(fabsf(values[i]) * gain);
        if (steps >= least) {
            found.sum += (uint32_t)steps;
            found.count++;
        }
    }
    return found;
}

static thread_outcome encode_plainly(const encoding *job)
{
    header *head = job->head;
    if (!truepeak_all_finite(job->values, job->count)) {
        return (thread_outcome){.failed = true};
    }
    uint8_t *codes = (uint8_t *)head->body + codes_offset(head, 0);
    const uint32_t counter = first_counter(job);
    code_rule rule = {.centre = centre_of(head), .stochastic = job->settings->stochastic};
    memset(head->body, 0, most_words(head) * sizeof(word));
    for (size_t first = 0; first < job->count; first += head->width) {
        const size_t end = smaller(job->count, first + head->width);
        float largest = 0;
        for (size_t i = first; i < end; i++) {
            largest = fabsf(job->values[i]) > largest ? fabsf(job->values[i]) : largest;
        }
        head->body[first / head->width] = bits_of(
            choose_rule(job, job->values + first, end - first, largest, sum_plainly, &rule));
        for (size_t i = first; i < end; i++) {
            const float offset = rule.stochastic ? rounding_offset(counter + (uint32_t)i) : 0.5F;
            const unsigned code = code_of(job->values[i], rule, offset);
            for (size_t bit = 0, place = i * head->depth; bit < head->depth; bit++, place++) {
                codes[place / 8] |= (uint8_t)((code >> bit & 1) << place % 8);
            }
        }
    }
    return (thread_outcome){0};
}

static void decode_plainly(const decoding *job)
{
    const header *head = job->head;
    const uint8_t *codes = (const uint8_t *)head->body + codes_offset(head, 0);
    const float centre = centre_of(head);
    for (size_t i = 0; i < head->count; i++) {
        unsigned code = 0;
        for (size_t bit = 0, place = i * head->depth; bit < head->depth; bit++, place++) {
            code |= ((unsigned)codes[place / 8] >> place % 8 & 1) << bit;
        }
        const float scale = job->factor * float_of(head->body[i / head->width]);
        put_decoded(job, i, ((float)code - centre) * (1 / centre) * scale);
    }
}

static thread_outcome encode_part(const void *argument, size_t thread)
{
    const encoding *job = argument;
    const codec_kernels *kernels = job->team.kernels;
    header *head = job->head;
    const size_t block = head->width;
    const span own = thread_span(&job->team, job->count, block, thread);
    const uint32_t counter = first_counter(job);
    code_rule rule = {.centre = centre_of(head), .stochastic = job->settings->stochastic};
    word *const scales = head->body + own.first / block;
    writer *out = truepeak_start_writer(job, thread,
                                        head->body + codes_offset(head, own.first) / sizeof(word));
    _Alignas(64) uint8_t codes[LARGEST_BLOCK + KERNEL_SLACK];
    size_t done = 0;
    uint32_t largest = 0;
    for (size_t first = own.first; first < own.end; first += block) {
        const float *values = job->values + first;
        const size_t count = smaller(block, own.end - first);
        if (first == own.first || count < block) {
            largest = kernels->largest_key((const word *)values, count);
        }
        if (largest >= INFINITE_KEY) {
            return (thread_outcome){.failed = true};
        }
        scales[done++] = bits_of(
            choose_rule(job, values, count, float_of(largest), kernels->sum_magnitudes, &rule));
        rule.counter = counter + (uint32_t)first;
        const size_t words = parts_of(count * head->depth, 32);
        uint8_t *packed = (uint8_t *)next_piece(out);
        next_piece(out)[words - 1] = 0;
        const word *next = (const word *)values + (first + 2 * block <= own.end ? block : 0);
        largest =
            kernels->make_codes(values, count, &rule, head->depth == 8 ? packed : codes, next);
        if (head->depth < 8) {
            kernels->pack_codes(codes, count, head->depth, packed);
        }
        truepeak_end_piece(out, words);
    }
    return (thread_outcome){truepeak_end_writer(out) + checksum_part(kernels, head, scales, done)};
}

static thread_outcome encode_quickly(const encoding *job)
{
    return truepeak_run_threads(&job->team, encode_part, job);
}

static thread_outcome decode_part(const void *argument, size_t thread)
{
    const decoding *job = argument;
    const codec_kernels *kernels = job->team.kernels;
    const header *head = job->head;
    const span own = thread_span(&job->team, head->count, head->width, thread);
    _Alignas(64) uint8_t codes[LARGEST_BLOCK + KERNEL_SLACK];
    for (size_t first = own.first; first < own.end; first += head->width) {
        const size_t count = smaller(head->width, own.end - first);
        const uint8_t *packed = (const uint8_t *)head->body + codes_offset(head, first);
        if (head->depth < 8) {
            kernels->unpack_codes(packed, count, head->depth, codes);
        }
        kernels->read_codes(head->depth == 8 ? packed : codes, count, centre_of(head),
                            job->factor * float_of(head->body[first / head->width]), job->add,
                            job->values + first);
    }
    return (thread_outcome){0};
}

static void decode_quickly(const decoding *job)
{
    truepeak_run_threads(&job->team, decode_part, job);
}

const method_form truepeak_quantize_form = {
    .name = "quantize",
    .lay_out = lay_out,
    .most_words = most_words,
    .scratch_bytes = writers_bytes,
    .encode = {encode_quickly, encode_plainly},
    .decode = {decode_quickly, decode_plainly},
};

const method_form truepeak_ternary_form = {
    .name = "ternary",
    .lay_out = lay_out,
    .most_words = most_words,
    .scratch_bytes = writers_bytes,
    .encode = {encode_quickly, encode_plainly},
    .decode = {decode_quickly, decode_plainly},
};
