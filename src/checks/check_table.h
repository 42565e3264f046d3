/* Every check but those of commands, in the order of their output. Both lists end in NULL. */
#pragma once

#include "checks/check.h"

/* Commands' checks run after the first list (PLACE_AFTER_SPEED) or the second (PLACE_LAST). */
extern const check *const speed_checks[];
extern const check *const later_checks[];
