/* An adapter's exchange, and the link's rate as estimated from its timings.
 *
 * A small payload gives a poor estimate: fixed costs hide a fast link, and a burst allowance hides
 * a slow one. So when most workers are unsure, they time one larger sum, the probe. Its rate
 * replaces theirs, and is measured again when their times change by more than noise. A probe that
 * costs less than an exchange is repeated anyway, at growing intervals. */
#include "compress/adapter.h"
#include "util/clock.h"

#include <math.h>

static const double real_change = 2;
/* Where the wire takes more than this share of an exchange, the link is slow and needs no probe. */
static const double doubtful_share = 0.25;
/* The share of the last probe's rate that is kept at least, since a disturbance only slows a
 * probe. */
static const double probe_memory = 0.8;
static const double slowdown_weight = 0.25; /* of a new value in its running mean */

enum { LONGEST_PROBE_GAP = 256 };

/* The latency comes from the fastest recent vote, which waited for no other worker. */
static double latency_shown(link_watch *self, double vote_seconds, double workers)
{
    self->vote_seconds[self->vote_count++ % RECENT_VOTES] = vote_seconds;
    double least = INFINITY;
    for (size_t i = 0; i < smaller(self->vote_count, RECENT_VOTES); i++) {
        least = fmin(least, self->vote_seconds[i]);
    }
    return self->vote_count > 2 ? least / (2 * (workers - 1)) : 0;
}

/* The model of an exchange, solved for the bandwidth. */
static double rate_shown(truepeak_option sent, double wire_seconds, double latency_seconds)
{
    sent.encode_seconds = sent.decode_seconds = 0;
    const truepeak_cost cost = truepeak_option_cost(&sent);
    const double other_seconds =
        cost.messages * latency_seconds + (cost.summed ? cost.codec_seconds : 0);
    return cost.wire_bytes / fmax(1e-9, fmax(wire_seconds / 4, wire_seconds - other_seconds));
}

/* The first sum is not timed: it synchronises the workers, and lets the library set up its
 * buffers. */
static bool probe(truepeak_adapter *self, const truepeak_group *group, truepeak_link shown)
{
    link_watch *watch = &self->watch;
    double seconds = 0;
    for (size_t turn = 0; turn < 2; turn++) {
        const double began_seconds = clock_seconds();
        if (!group->sum(group->context, watch->probe, watch->probe_count, TRUEPEAK_FP32_TERMS)) {
            return false;
        }
        seconds = clock_seconds() - began_seconds;
    }
    const double bytes = (double)(watch->probe_count * sizeof(float));
    truepeak_option dense = {self->options->settings, .payload_bytes = bytes,
                             .add_seconds =
                                 self->options->add_seconds * bytes / self->options->payload_bytes};
    dense.settings.method = TRUEPEAK_NONE;
    watch->probed_rate =
        fmax(probe_memory * watch->probed_rate, rate_shown(dense, seconds, shown.latency_seconds));
    watch->probe_seconds = 2 * seconds;
    watch->rate_shown_then = shown.bytes_per_second;
    watch->probe_gap = smaller(LONGEST_PROBE_GAP, 2 * watch->probe_gap + 2);
    watch->steps_to_probe = watch->probe_gap;
    return true;
}

/* Estimates how much slower the codecs are beside a trainer than they were alone. Only exchanges
 * that are mostly the codec's work count. */
static void note_slowdown(truepeak_adapter *self, const truepeak_option *used, truepeak_link link,
                          double seconds)
{
    const double codec_seconds = truepeak_option_cost(used).codec_seconds;
    const double wire_seconds = truepeak_predict_seconds(used, link) - codec_seconds;
    if (wire_seconds < codec_seconds && self->steps_since_change > 0) {
        const double shown =
            fmax(0.5, fmin(2 * self->slowdown, (seconds - wire_seconds) / codec_seconds));
        self->slowdown += slowdown_weight * (shown - self->slowdown);
    }
}

static bool observe(truepeak_adapter *self, const truepeak_group *group, truepeak_option used,
                    const truepeak_times *times, double latency_seconds, bool doubted)
{
    link_watch *watch = &self->watch;
    const double seconds =
        times->encode_seconds + times->wire_seconds + times->decode_seconds + times->add_seconds;
    used.payload_bytes = (double)times->payload_bytes;
    truepeak_link link = {rate_shown(used, times->wire_seconds, latency_seconds), latency_seconds};
    watch->steps_to_probe -= watch->steps_to_probe > 0;
    if (doubted && watch->steps_to_probe == 0 && !probe(self, group, link)) {
        return false;
    }
    const bool unclear = times->payload_bytes < watch->probe_count * sizeof(float) &&
                         times->wire_seconds < doubtful_share * seconds;
    const bool steady =
        fabs(log(link.bytes_per_second / watch->rate_shown_then)) < log(real_change);
    watch->in_doubt = unclear && (!steady || watch->probe_seconds < seconds);
    if (unclear && watch->probed_rate > 0) {
        link.bytes_per_second = watch->probed_rate;
    }
    truepeak_note_link(self, link);
    note_slowdown(self, &used, link, seconds);
    return true;
}

/* The vote comes first and waits for the slowest worker, whose delay would otherwise be mistaken
 * for a slow link. */
truepeak_status truepeak_adapter_exchange(truepeak_adapter *adapter, const truepeak_group *group,
                                          const float *gradient, float *sum, size_t count,
                                          const truepeak_signals *signals, truepeak_times *times)
{
    if (!group || !group->sum || !group->gather) {
        return TRUEPEAK_BAD_ARGUMENT;
    }
    const double workers = adapter->options->settings.workers;
    const bool knows_link = adapter->link_count > 0;
    ballot votes = {.doubts = 0};
    if (knows_link) {
        votes = truepeak_fill_ballot(adapter, signals);
        votes.doubts = adapter->watch.in_doubt ? 1 : 0;
    }
    const double began_seconds = clock_seconds();
    if (!sum_ballots(group, &votes)) {
        return TRUEPEAK_LINK_FAILED;
    }
    const double vote_seconds = clock_seconds() - began_seconds;
    if (knows_link) {
        truepeak_count_votes(adapter, &votes);
    }
    truepeak_codec *codec = truepeak_adapter_codec(adapter);
    const bool warming_up = truepeak_next_method(codec) != codec->settings.method;
    truepeak_option used = adapter->options[warming_up ? 0 : adapter->choice];
    used.settings.method = truepeak_next_method(codec);
    truepeak_times own;
    times = times ? times : &own;
    const truepeak_status status = truepeak_exchange(codec, group, gradient, sum, count, times);
    if (status != TRUEPEAK_OK || workers == 1) {
        return status;
    }
    if (!observe(adapter, group, used, times, latency_shown(&adapter->watch, vote_seconds, workers),
                 2 * votes.doubts > workers)) {
        truepeak_take_back(codec);
        return TRUEPEAK_LINK_FAILED;
    }
    times->wire_seconds += vote_seconds;
    return TRUEPEAK_OK;
}
