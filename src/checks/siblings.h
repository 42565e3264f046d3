/* Cores, or NUMA nodes, against the others of their kind. */
#pragma once

#include "model/run.h"

enum { LEAST_PEERS = 3 };

/* Of two, one that is under this share of the other beyond doubt gets a warning. */
#define UNEVEN_SHARE 0.8

#define LAGGING_SHARE 0.95

/* Whether one of `count` peers lags: over 5% under their median, over 3.5 robust sigmas out, and
 * with an interval that excludes that median. Two cannot outvote each other, so it takes three. */
bool lags_peers(estimate own, const double *peer_values, size_t count);

/* The same in two steps, for many peers. */
typedef struct {
    size_t count;
    double median;
    double sigma;
} peer_spread;

peer_spread spread_of(const double *values, size_t count);
bool lags_spread(estimate own, peer_spread peers);

/* Whether any part of a result seems to lag, and so deserves a second look. */
bool has_suspect_part(const result *each);

/* Puts each part's figure in the metrics; in a check, also judges them. Returns whether it did. */
bool judge_siblings(run *whole, result *each);
