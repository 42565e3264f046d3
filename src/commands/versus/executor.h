/* The part of a race that other programs perform. A heat is one piece of work on one device. */
#pragma once

#include "runner/state.h"

bool opens_heat(const plan *cases, size_t index);
size_t count_heats(const plan *cases);

/* Tunes truepeak's own case, hands its tensors to the others, and starts them. Returns what they
 * point into, which has to last until end_heat(). */
json_t *begin_heat(driver *self, size_t heat);
void end_heat(driver *self);

void take_outside_turn(driver *self, size_t index, double seconds);
