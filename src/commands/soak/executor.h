/* A soak: every device of a host under load at once, a stretch of time after another. */
#pragma once

#include "runner/state.h"

/* Tunes the cases, fills the devices' memory, and sets their workers going. */
void soak_begin(driver *self);

/* Holds the load for a stretch, and returns whether any device still works. With `then_rest`, no
 * product is in hand afterwards. */
bool soak_advance(driver *self, double seconds, bool then_rest);

void soak_end(driver *self);

/* All three, for the whole duration. */
void soak_alone(driver *self);

/* What one round stands for. It grows with the soak, so that the record does not. */
double soak_round_seconds(const plan *cases);
