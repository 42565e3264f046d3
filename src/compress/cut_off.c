#include "compress/cut_off.h"

#include "util/random.h"

#include <math.h>

static const double margin_sigmas = 4;

/* Bisects by counting, which vectorises and is no slower on ties. Once few keys are left in the
 * range, it continues on a copy of those. */
uint32_t truepeak_ranked_key(const codec_kernels *kernels, const word *values, size_t count,
                             size_t rank, key_range within, cut_off_scratch *scratch)
{
    size_t from_low = count;
    size_t from_high = 0;
    while (within.high - within.low > 1) {
        const uint32_t middle = within.low + (within.high - within.low) / 2;
        const size_t reached = kernels->count_from(values, count, middle);
        if (reached >= rank) {
            within.low = middle;
            from_low = reached;
        } else {
            within.high = middle;
            from_high = reached;
        }
        if (from_low - from_high <= smaller(count / 8, MOST_SAMPLED)) {
            count =
                kernels->take_between(values, count, within.low, within.high, scratch->narrowed);
            values = scratch->narrowed;
            rank -= from_high;
            from_low = count;
            from_high = 0;
        }
    }
    return within.low;
}

/* Takes a cache line at random from each of `lines` equal intervals, so that periodic input cannot
 * bias the sample. */
static void take_sample(const encoding *job, size_t lines, word *sample)
{
    const uint32_t seed = (uint32_t)random_stream(job->settings->seed, job->step).state;
    const size_t all_lines = job->count / SAMPLE_LINE;
    const uint64_t stride = ((uint64_t)all_lines << 32) / lines;
    for (size_t i = 0; i < lines; i++) {
        const uint64_t into = (stride >> 16) * (scramble(seed + (uint32_t)i) >> 16);
        memcpy(sample + i * SAMPLE_LINE, job->values + ((i * stride + into) >> 32) * SAMPLE_LINE,
               SAMPLE_LINE * sizeof(word));
    }
}

/* Estimates the variance from the differences between successive lines. Adjacent values of a
 * gradient are correlated, so a line's values do not count as independent samples. */
static double variance_over(const word *sample, size_t lines, uint32_t key)
{
    int32_t before = 0;
    int32_t squares = 0;
    for (size_t line = 0; line < lines; line++, sample += SAMPLE_LINE) {
        int32_t over = 0;
        for (size_t i = 0; i < SAMPLE_LINE; i++) {
            over += (int32_t)(sample[i] & KEY_MASK) > (int32_t)key;
        }
        squares += (over - before) * (over - before);
        before = over;
    }
    return squares / 2.0;
}

static double margin_for(double variance)
{
    return margin_sigmas * (sqrt(variance) + 1);
}

static uint32_t key_at(const encoding *job, size_t sampled, double rank, uint32_t least,
                       cut_off_scratch *scratch)
{
    if (rank < 1 || rank > (double)sampled) {
        return rank < 1 ? KEY_MASK : 0;
    }
    return truepeak_ranked_key(job->team.kernels, scratch->sample, sampled, (size_t)rank,
                               (key_range){least, KEY_MASK + 1}, scratch);
}

key_range truepeak_bracket_cut(const encoding *job, size_t kept, cut_off_scratch *scratch)
{
    const size_t lines = smaller(MOST_SAMPLED, 16 * (size_t)sqrt((double)job->count)) / SAMPLE_LINE;
    const size_t sampled = lines * SAMPLE_LINE;
    const double share = (double)kept / (double)job->count;
    const double expected = share * (double)sampled;
    take_sample(job, lines, scratch->sample);
    double margin = margin_for(expected * (1 - share));
    uint32_t low = key_at(job, sampled, expected + margin, 0, scratch);
    const double needed =
        margin_for(variance_over(scratch->sample, lines, low) * expected / (expected + margin));
    if (needed > 1.1 * margin) {
        margin = needed + SAMPLE_LINE * margin_sigmas;
        low = key_at(job, sampled, expected + margin, 0, scratch);
    }
    return (key_range){low, key_at(job, sampled, expected - margin, low, scratch)};
}
