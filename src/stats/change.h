/* The change between two sets of rounds that were not measured side by side. */
#pragma once

#include "stats/stats.h"

/* The ratio of `after` to `before` by Hodges and Lehmann: the median of all their pairwise ratios,
 * with the Mann-Whitney interval. There is none unless both have six values. All must be positive.
 */
estimate estimate_change(const double *before, size_t before_count, const double *after,
                         size_t after_count, double confidence);

/* The rank r, from 1, of the pairwise ratios r and pairs + 1 - r that bound that interval. */
size_t change_rank(size_t before_count, size_t after_count, double confidence);
