/* An adapter's insides: its choice (adapter.c), and its own observation of the link (watching.c).
 */
#pragma once

#include "compress/caution.h"
#include "compress/codec.h"

enum { RECENT_LINKS = 3, RECENT_VOTES = 8 };

/* For each option: its time and its bytes, in points against the first's, and whether it is barred.
 */
typedef struct {
    float times[TRUEPEAK_MOST_OPTIONS];
    float sizes[TRUEPEAK_MOST_OPTIONS];
    float vetoes[TRUEPEAK_MOST_OPTIONS];
    float doubts; /* about the link */
} ballot;

typedef struct {
    double vote_seconds[RECENT_VOTES];
    size_t vote_count;
    float *probe; /* zeros */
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

    /* The same on all workers. */
    size_t choice, last_choice;
    size_t steps_since_change;
    double regret, patience; /* it changes when the first reaches the second */
    bool decided;

    /* This worker's own. */
    truepeak_link links[RECENT_LINKS];
    size_t link_count;
    link_watch watch;
    double slowdown; /* of the codecs, against their measured times */
    caution care;
    double cautious_budget; /* NAN unless there is cause */
};

void truepeak_note_link(truepeak_adapter *self, truepeak_link link);

/* Needs a link to have been noted. */
ballot truepeak_fill_ballot(truepeak_adapter *self, const truepeak_signals *signals);

static inline bool sum_ballots(const truepeak_group *group, ballot *votes)
{
    return group->sum(group->context, votes, sizeof *votes / sizeof(float), TRUEPEAK_FP32_TERMS);
}

void truepeak_count_votes(truepeak_adapter *self, const ballot *all);
