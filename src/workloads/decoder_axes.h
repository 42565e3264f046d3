/* The decoder's axes: what `auto` chooses, what is refused, and what to try instead. */
#pragma once

#include "workloads/workload.h"

extern const axis decoder_axes[];

/* For workload_form. */
bool complete_decoder(properties *params, const case_site *site, error *problem);
params_list smaller_decoders(const properties *params);
