/* Chooses a codec as the link and the training change.
 *
 * Each worker predicts every option's time from its own observations, and vetoes the options over
 * its error budget. The choice depends only on the sum of the votes. Votes are small whole numbers,
 * whose sum is exact in any order, so all workers make the same choice. */
#include "compress/adapter.h"

#include <math.h>
#include <stdlib.h>

static const double least_gain = 1.05; /* the least speed-up that is worth a change */
static const double exact_sum = 0x1p24;

enum {
    LEAST_REGRET_LIMIT = 3,
    MOST_REGRET_LIMIT = 768,
    SETTLED_STEPS = 1024,
    PROBE_VALUES = 1 << 20,
    MOST_OCTAVES = 16,
    POINTS_AN_OCTAVE = 64,
};

truepeak_status truepeak_adapter_create(const truepeak_option *options, size_t option_count,
                                        size_t count, double error_budget,
                                        truepeak_adapter **adapter)
{
    *adapter = NULL;
    if (option_count == 0 || option_count > TRUEPEAK_MOST_OPTIONS || !(error_budget >= 0)) {
        return TRUEPEAK_BAD_ARGUMENT;
    }
    truepeak_adapter *self = malloc(sizeof *self);
    if (!self) {
        return TRUEPEAK_NO_MEMORY;
    }
    *self = (truepeak_adapter){.option_count = option_count,
                               .error_budget = error_budget,
                               .regret_limit = LEAST_REGRET_LIMIT,
                               .slowdown = 1,
                               .cautious_budget = NAN};
    self->watch.probe_count = smaller(count, PROBE_VALUES);
    self->watch.probe = truepeak_map(self->watch.probe_count * sizeof(float));
    truepeak_status status = self->watch.probe ? TRUEPEAK_OK : TRUEPEAK_NO_MEMORY;
    for (size_t i = 0; status == TRUEPEAK_OK && i < option_count; i++) {
        self->options[i] = options[i];
        /* There is one residual, which moves to the codec in use. */
        status = truepeak_make_codec(&options[i].settings, count, i == 0, &self->codecs[i]);
        if (status == TRUEPEAK_OK &&
            (options[i].settings.workers != options->settings.workers ||
             isnan(truepeak_predict_seconds(&options[i], (truepeak_link){1, 0}) +
                   options[i].error))) {
            status = TRUEPEAK_BAD_ARGUMENT;
        }
    }
    if (status != TRUEPEAK_OK) {
        truepeak_adapter_destroy(self);
        return status;
    }
    *adapter = self;
    return TRUEPEAK_OK;
}

void truepeak_adapter_destroy(truepeak_adapter *adapter)
{
    if (!adapter) {
        return;
    }
    for (size_t i = 0; i < adapter->option_count; i++) {
        truepeak_codec_destroy(adapter->codecs[i]);
    }
    truepeak_unmap(adapter->watch.probe, adapter->watch.probe_count * sizeof(float));
    free(adapter);
}

size_t truepeak_adapter_choice(const truepeak_adapter *adapter)
{
    return adapter->choice;
}

truepeak_codec *truepeak_adapter_codec(const truepeak_adapter *adapter)
{
    return adapter->codecs[adapter->choice];
}

void truepeak_note_link(truepeak_adapter *self, truepeak_link link)
{
    if (self->link_count == 0) {
        self->links[1] = self->links[2] = link;
    }
    self->links[self->link_count++ % RECENT_LINKS] = link;
}

static double median_of_three(double a, double b, double c)
{
    return fmax(fmin(a, b), fmin(fmax(a, b), c));
}

static double points_an_octave(const truepeak_adapter *self)
{
    return fmin(POINTS_AN_OCTAVE, exact_sum / MOST_OCTAVES / self->options->settings.workers);
}

static float points_for(const truepeak_adapter *self, double ratio)
{
    return (float)round(points_an_octave(self) *
                        fmax(-MOST_OCTAVES, fmin(MOST_OCTAVES, log2(ratio))));
}

static double expect_seconds(const truepeak_adapter *self, const truepeak_option *option,
                             truepeak_link link)
{
    return truepeak_predict_seconds(option, link) +
           (self->slowdown - 1) * truepeak_option_cost(option).codec_seconds;
}

/* Under caution the budget is half the error of the codec that was in use when it began. */
ballot truepeak_fill_ballot(truepeak_adapter *self, const truepeak_signals *signals)
{
    const truepeak_link *seen = self->links;
    const truepeak_link link = {
        median_of_three(seen[0].bytes_per_second, seen[1].bytes_per_second,
                        seen[2].bytes_per_second),
        median_of_three(seen[0].latency_seconds, seen[1].latency_seconds, seen[2].latency_seconds)};
    if (!truepeak_calls_for_caution(&self->care, signals)) {
        self->cautious_budget = NAN;
    } else if (isnan(self->cautious_budget)) {
        self->cautious_budget = self->options[self->choice].error / 2;
    }
    ballot own = {0};
    for (size_t i = 1; i < self->option_count; i++) {
        const truepeak_option *each = &self->options[i];
        own.times[i] = points_for(self, expect_seconds(self, each, link) /
                                            expect_seconds(self, self->options, link));
        own.sizes[i] = points_for(self, truepeak_option_cost(each).wire_bytes /
                                            truepeak_option_cost(self->options).wire_bytes);
        own.vetoes[i] = each->error > fmin(self->error_budget, self->cautious_budget) ? 1 : 0;
    }
    return own;
}

/* Changing straight back to the last option raises the threshold, to prevent flapping. */
static void change_to(truepeak_adapter *self, size_t option, bool forced)
{
    if (!forced && option == self->last_choice && self->steps_since_change < SETTLED_STEPS) {
        self->regret_limit = fmin(MOST_REGRET_LIMIT, 4 * self->regret_limit);
    }
    truepeak_hand_over(self->codecs[self->choice], self->codecs[option]);
    self->last_choice = self->choice;
    self->choice = option;
    self->regret = 0;
    self->steps_since_change = 0;
}

/* The regret is the time lost against the best option, counted in that option's exchanges. One step
 * alone cannot take it to the threshold. An option that sends more bytes adds at most 1 a step,
 * since a small payload can make a link seem far faster than it is. */
void truepeak_count_votes(truepeak_adapter *self, const ballot *all)
{
    size_t best = 0;
    for (size_t i = 1; i < self->option_count; i++) {
        best = all->vetoes[i] == 0 && all->times[i] < all->times[best] ? i : best;
    }
    const double points = points_an_octave(self) * self->options->settings.workers;
    const double lost = exp2((all->times[self->choice] - all->times[best]) / points) - least_gain;
    const double most =
        all->sizes[best] > all->sizes[self->choice] ? 1 : self->regret_limit / LEAST_REGRET_LIMIT;
    self->regret = fmax(0, self->regret + fmin(most, lost));
    if (++self->steps_since_change > SETTLED_STEPS + 2 * (size_t)self->regret_limit) {
        self->regret_limit = LEAST_REGRET_LIMIT;
    }
    const bool forced = all->vetoes[self->choice] > 0 || (lost > 0 && !self->decided);
    if (forced || (lost > 0 && self->regret >= self->regret_limit)) {
        change_to(self, best, forced);
    }
    self->decided = true;
}

truepeak_status truepeak_adapter_observe(truepeak_adapter *adapter, const truepeak_group *group,
                                         truepeak_link link, const truepeak_signals *signals)
{
    if (!(link.bytes_per_second > 0 && link.latency_seconds >= 0) || (group && !group->sum)) {
        return TRUEPEAK_BAD_ARGUMENT;
    }
    truepeak_note_link(adapter, link);
    ballot votes = truepeak_fill_ballot(adapter, signals);
    if (group && !sum_ballots(group, &votes)) {
        return TRUEPEAK_LINK_FAILED;
    }
    for (size_t i = 0; !group && i < adapter->option_count; i++) {
        votes.times[i] *= (float)adapter->options->settings.workers;
    }
    truepeak_count_votes(adapter, &votes);
    return TRUEPEAK_OK;
}
