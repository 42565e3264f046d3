/* The roofs that bound a decoder's case, and its floor under them. docs/decoder.md gives the
 * reasons for the floors. All are for workload_form and workload. */
#pragma once

#include "workloads/workload.h"

properties decoder_ceiling(const properties *params, const case_site *site);
properties decoder_read_ceiling(const properties *params, const case_site *site);
case_bound decoder_bound(const properties *params, const case_site *site);
double decoder_floor_share(const properties *params, const case_site *site, double peak);
