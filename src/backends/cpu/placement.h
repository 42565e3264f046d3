/* The CPUs on which a case runs. The supervisor chooses them, and sends them to the worker. */
#pragma once

#include "util/schema.h"

typedef struct {
    index_list cpus;   /* the operating system's numbers, one for each thread */
    index_list shared; /* the other hardware threads of those cores */
} cpu_placement;

extern const schema cpu_placement_schema;
