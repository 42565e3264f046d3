/* The parameters of a transfer, for truepeak's own copies and for an external program. */
#pragma once

#include "backends/transfer.h"
#include "workloads/workload.h"

transfer_direction transfer_direction_of(const properties *params);

/* The name or path of the case's engine where that is an external program. Otherwise NULL, also for
 * the parameters of another workload. */
const char *transfer_external_engine(const properties *params);

/* The bytes of one copy: the size, rounded down to whole items. */
size_t transfer_bytes(const properties *params);

/* The members of workload_form with the same names. */
bool transfer_complete(properties *params, const case_site *site, error *problem);
case_cost transfer_cost(const properties *params, const case_site *site);
case_bound transfer_bound(const properties *params, const case_site *site);
