/* NVIDIA's nvbandwidth as the engine of a transfer case. */
#pragma once

#include "backends/transfer.h"

transfer_program nvbandwidth_run;

/* From its output, as JSON or text: the GB/s in a column of the test's first row, which is that of
 * the host or the first GPU; or NAN. With `both_ways` it is the sum of the two directions. */
double nvbandwidth_read(const char *output, const char *test, size_t column, bool both_ways);
