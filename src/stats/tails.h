/* How many samples a percentile above the median needs. docs/method.md gives the reason. */
#pragma once

/* The fewest samples of which a whole one falls in the tail beyond `share`: 20 for 0.95, and 100
 * for 0.99. */
double samples_for_percentile(double share);

/* `value`, which is the percentile at `share` of that many samples; NAN where they are too few. A
 * stored figure whose count is unknown (NAN) is kept. */
double supported_percentile(double value, double share, double samples);
