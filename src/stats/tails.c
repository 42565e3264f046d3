#include "stats/tails.h"

#include "stats/stats.h"

#include <math.h>

/* All of n samples fall short of the percentile with the chance share^n. */
double samples_for_percentile(double share)
{
    return ceil(log(1 - REPORTED_CONFIDENCE) / log(share));
}

double supported_percentile(double value, double share, double samples)
{
    return samples < samples_for_percentile(share) ? NAN : value;
}
