/* The finding about a case that failed or was skipped, for a check that has claimed that failure.
 */
#pragma once

#include "checks/check.h"

/* Adds exactly one finding. */
void report_failure_of(const evidence *known, const result *each, check_output *out);
