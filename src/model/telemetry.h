/* A run's readings as time series, for its record. */
#pragma once

#include "model/run.h"

json_t *telemetry_series(const run *whole);
