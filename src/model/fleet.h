/* The spread of one case across the hosts that ran it on like hardware. */
#pragma once

#include "model/traits.h"
#include "util/schema.h"

typedef struct {
    const char *workload;
    const char *device; /* "cpu" or "gpu" */
    const char *hardware;
    properties params;
    const char *unit;
    size_t count;
    double lowest, median, highest;
    const char *slowest; /* host */
    double peak;         /* of that host */
    const char *extra;
} fleet_spread;

typedef LIST(fleet_spread) fleet_spread_list;
extern const schema fleet_spread_schema;
