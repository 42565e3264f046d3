/* A host that tested a shared file system by itself cannot tell its own faults from those of the
 * servers, so what it found there must not drain it. */
#pragma once

#include "model/run.h"
#include "util/groups.h"

/* Of a sealed run. The caller frees the set. */
name_set find_lone_clients(const run *whole);

bool is_on_lone_client(const name_set *lone, const finding *found);
