#include "stats/change.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_EXACT_PAIRS = 900, MOST_USED_VALUES = 500 };

/* The ways to get each U are the coefficients of a Gaussian binomial. */
static size_t exact_rank(size_t m, size_t n, double tail)
{
    const size_t pairs = m * n;
    double *ways = allocate(pairs + 1, sizeof *ways);
    double total = 1;
    ways[0] = 1;
    for (size_t i = 1; i <= m; i++) {
        for (size_t u = pairs; u >= n + i; u--) {
            ways[u] -= ways[u - n - i];
        }
        for (size_t u = i; u <= pairs; u++) {
            ways[u] += ways[u - i];
        }
        total *= (double)(n + i) / (double)i;
    }
    size_t rank = 0;
    double below = ways[0];
    while (rank < pairs && below <= tail * total) {
        below += ways[++rank];
    }
    free(ways);
    return rank;
}

size_t change_rank(size_t before_count, size_t after_count, double confidence)
{
    const double tail = (1 - confidence) / 2;
    const double pairs = (double)before_count * (double)after_count;
    if (pairs <= MOST_EXACT_PAIRS) {
        return (size_t)fmax(1, (double)exact_rank(before_count, after_count, tail));
    }
    double sigmas = 0;
    while (erfc(sigmas / M_SQRT2) / 2 > tail) {
        sigmas += 0.001;
    }
    const double deviation = sqrt(pairs * (double)(before_count + after_count + 1) / 12);
    return (size_t)fmax(1, floor(pairs / 2 - sigmas * deviation));
}

estimate estimate_change(const double *before, size_t before_count, const double *after,
                         size_t after_count, double confidence)
{
    const size_t m = before_count < MOST_USED_VALUES ? before_count : MOST_USED_VALUES;
    const size_t n = after_count < MOST_USED_VALUES ? after_count : MOST_USED_VALUES;
    double *logs = allocate(m * n, sizeof *logs);
    for (size_t i = 0; i < m * n; i++) {
        logs[i] = log(after[i / m * after_count / n]) - log(before[i % m * before_count / m]);
    }
    estimate found = {exp(percentile(logs, m * n, 0.5)), NAN, NAN};
    if (m >= LEAST_ROUNDS_FOR_INTERVAL && n >= LEAST_ROUNDS_FOR_INTERVAL) {
        const double share = (double)(change_rank(m, n, confidence) - 1) / (double)(m * n - 1);
        found.low = exp(percentile(logs, m * n, share));
        found.high = exp(percentile(logs, m * n, 1 - share));
    }
    free(logs);
    return found;
}
