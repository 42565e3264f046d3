/* Finds the members of a peer group that are slower than the rest. Every comparison of cores, NUMA
 * nodes, GPUs, links and hosts goes through here. A higher figure is better. */
#pragma once

#include "stats/stats.h"
#include "util/groups.h"

/* Finding an outlier needs this many peers, itself included. */
enum { LEAST_PEERS = 3 };

/* An outlier meets every condition of its rule. */
typedef struct {
    double quantile;     /* of the group's figures: the reference */
    double share;        /* its figure is under this share of the reference */
    double sigmas;       /* and this many robust sigmas below it; 0 for any distance */
    bool needs_interval; /* and its whole interval is under the reference */
} outlier_rule;

/* For figures with an interval: under 95% of the median, and 3.5 sigmas below it. */
extern const outlier_rule measured_outliers;

/* For the single samples of a log: under 85% of the upper quartile. The margin is wider because
 * there is no interval, and the upper quartile still holds when half of the peers are slow. */
extern const outlier_rule imported_outliers;

/* What a peer group's figures have in common. */
typedef struct {
    size_t count;
    double reference;
    double sigma;
    double best_low; /* the highest lower end of an interval */
} peer_spread;

typedef struct {
    size_t item; /* the caller's index */
    estimate figure;
    bool exempt; /* it is in the group, but is not counted in the spread and is never an outlier */

    /* Set by find_outliers(). */
    bool lags;
    bool behind_only_peer; /* in a group of two, it is over 20% slower beyond doubt */
    peer_spread spread;
} peer;

/* Peers in the order in which they were added, so FOR_EACH takes it. It starts zeroed. */
typedef struct {
    peer *items;
    size_t count;
    index_groups groups; /* of indices into `items` */
} peer_set;

/* Returns the new peer. The pointer lasts until the next one is added. */
peer *peers_add(peer_set *set, const char *group, size_t item, estimate figure);
void find_outliers(peer_set *set, const outlier_rule *rule);
void peers_free(peer_set *set);

/* Applies the rule to one more figure, such as that of a retest. */
bool lags_spread(estimate figure, peer_spread spread, const outlier_rule *rule);
