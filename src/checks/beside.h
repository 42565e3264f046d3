/* Sets a run's figures beside those commonly quoted for other hardware. */
#pragma once

#include "model/run.h"

/* Sets the `beside` of a sealed run: each quoted figure with the best result of the same work,
 * their ratio, and the geometric mean of the ratios. */
void set_beside(run *sealed, const quoted_hardware *quoted);
