/* The soak's executor keeps a worker on every device of a host at once. A worker reports after each
 * short interval, and the intervals add up to rounds. */
#pragma once

#include "exec/executor.h"

typedef struct soak_load soak_load;

/* Closing the executor frees the load. */
soak_load *soak_load_open(const execution *shared);

/* Preparing a case, which must have been tuned, starts its worker. A call of `run_rounds` holds the
 * load for the given time. */
executor soak_executor(soak_load *load);

/* Waits until the workers have filled their devices' memory, and starts the clocks. */
void soak_await_workers(soak_load *load, execution *shared);

/* From now on the workers are idle after each call of `run_rounds`. Until then they work on. */
void soak_rest_between_passes(soak_load *load);

bool soak_has_workers(const soak_load *load);

/* The length of a round. It grows with the soak's duration, so that the saved run does not. */
double soak_round_seconds(const plan *cases);
