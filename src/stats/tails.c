#include "stats/tails.h"

#include <math.h>

double samples_for_percentile(double share)
{
    return round(1 / (1 - share));
}

double supported_percentile(double value, double share, double samples)
{
    return samples < samples_for_percentile(share) ? NAN : value;
}
