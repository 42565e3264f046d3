#include "workloads/integrity_tallies.h"

/* As integrity.cl sums them. */
static uint32_t sum_for_warp(const uint64_t digests[WARP_LANES], size_t repeats)
{
    uint32_t sum = 0;
    for (size_t lane = 0; lane < WARP_LANES; lane++) {
        sum += (uint32_t)digests[lane] + 3 * (uint32_t)(digests[lane] >> 32);
    }
    return sum * (uint32_t)repeats;
}

/* The host compares too, since a multiprocessor's own comparison may be what is wrong. */
static bool is_wrong(const multiprocessor_tally *own, uint32_t warp_sum)
{
    return own->wrong > 0 ||
           (own->threads % WARP_LANES == 0 && own->digests != own->threads / WARP_LANES * warp_sum);
}

/* Whether each warp of both had the same digests, as far as their sums tell. */
static bool agree(const multiprocessor_tally *one, const multiprocessor_tally *other)
{
    return (uint64_t)one->wrong * other->threads == (uint64_t)other->wrong * one->threads &&
           one->digests * (other->threads / WARP_LANES) ==
               other->digests * (one->threads / WARP_LANES);
}

tally_verdict judge_tallies(const multiprocessor_tally tallies[TALLY_SLOTS], size_t repeats,
                            const uint64_t expected[WARP_LANES])
{
    const uint32_t warp_sum = sum_for_warp(expected, repeats);
    tally_verdict verdict = {0};
    bool alike = true;
    for (size_t slot = 0; slot < TALLY_SLOTS; slot++) {
        const multiprocessor_tally *own = &tallies[slot];
        verdict.threads += own->threads;
        if (is_wrong(own, warp_sum)) {
            *LIST_ADD(&verdict.wrong_slots) = slot;
            verdict.wrong_checks += own->wrong > 0 ? own->wrong : 1;
            verdict.checks += (double)own->threads * (double)repeats;
            alike = alike && own->wrong >= own->threads / WARP_LANES * repeats &&
                    agree(own, &tallies[verdict.wrong_slots.items[0]]);
        } else {
            alike = alike && own->threads == 0;
        }
    }
    verdict.outvotes_reference = alike && verdict.wrong_slots.count > 1;
    return verdict;
}
