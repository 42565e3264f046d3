/* An adapter's internals: its choice (adapter.c), and its observation of the link (watching.c). */
#pragma once

#include "compress/caution.h"
#include "compress/codec.h"

enum { RECENT_LINKS = 3, RECENT_VOTES = 8 };

/* A worker's votes. For each option: its time and its bytes, in points relative to the first
 * option's, and whether it is vetoed. */
typedef struct {
    float times[TRUEPEAK_MOST_OPTIONS];
    float sizes[TRUEPEAK_MOST_OPTIONS];
    float vetoes[TRUEPEAK_MOST_OPTIONS];
    float doubts; /* votes for probing the link */
} ballot;

typedef struct {
    double vote_seconds[RECENT_VOTES];
    size_t vote_count;
    float *probe; /* zeros to send */
    size_t probe_count;
    double probed_rate, rate_shown_then; /* the second by the payloads; both 0 until a probe */
    double probe_seconds;
    bool in_doubt;
    size_t steps_to_probe, probe_gap; /* the same on all workers */
} link_watch;

struct truepeak_adapter {
    truepeak_option options[TRUEPEAK_MOST_OPTIONS];
    truepeak_codec *codecs[TRUEPEAK_MOST_OPTIONS];
    size_t option_count;
    double error_budget;

    /* These are the same on all workers. */
    size_t choice, last_choice;
    size_t steps_since_change;
    double regret, regret_limit; /* the choice changes when the first reaches the second */
    bool decided;

    /* These are this worker's own. */
    truepeak_link links[RECENT_LINKS];
    size_t link_count;
    link_watch watch;
    double slowdown; /* of the codecs, against their measured times */
    caution care;
    double cautious_budget; /* NAN unless the training calls for caution */
};

void truepeak_note_link(truepeak_adapter *self, truepeak_link link);

/* At least one link must have been recorded. */
ballot truepeak_fill_ballot(truepeak_adapter *self, const truepeak_signals *signals);

static inline bool sum_ballots(const truepeak_group *group, ballot *votes)
{
    return group->sum(group->context, votes, sizeof *votes / sizeof(float), TRUEPEAK_FP32_TERMS);
}

void truepeak_count_votes(truepeak_adapter *self, const ballot *all);
