/* Whether waiting for a CPU explains why storage was slow. The kernel's own threads for I/O look
 * like other processes, so a wait excuses only as much as it can have cost. */
#pragma once

#include "model/result.h"
#include "stats/outliers.h"

/* Shares of the time: the median of a result's rounds, and one for each of a client's rounds alone.
 * The second has the form of `rounds_alone`. */
#define CPU_WAIT_METRIC "cpu_wait"
#define WAITS_ALONE_METRIC "alone_cpu_wait"

/* Of a result of storage, sealed or not. It is 0 where that is slight or unknown. */
double cpu_wait_of(const result *each);

/* What a rate would have been without a wait of that share of the time, which may be NAN. */
double rate_without_wait(double rate, double share);
estimate figure_without_wait(estimate figure, double share);

/* Whether the peer lags, and would not without that wait. */
bool wait_explains_lag(const peer *member, double share);

/* The caller frees `items`. */
number_list waits_alone(const result *client);
