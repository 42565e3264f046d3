/* Reading what nvbandwidth prints, as JSON or as text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether the output of `-l` has the test. */
bool nvbandwidth_lists(const char *listing, const char *test);

/* The GB/s in a column of the test's first row, which is that of the host or of the first card; NAN
 * where there is none. With `both_ways` it is the sum of the two directions. */
double nvbandwidth_read(const char *output, const char *test, size_t column, bool both_ways);
