/* The loop that joins the stages: it runs a pass, then asks which cases need more. */
#pragma once

#include "runner/state.h"

/* A first look at every case, and in a check a second at the suspects. */
void measure_all(driver *self);

/* A look at each heat of a race. */
void race_all(driver *self);
