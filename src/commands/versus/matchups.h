/* A race: each case of a plan becomes a heat, with a case for each entrant. */
#pragma once

#include "plan/plan.h"

/* Takes `entrants`, from list_entrants(). */
void plan_race(plan *self, json_t *entrants);

/* Whether another program than truepeak runs the case. */
bool is_outside(const planned_case *each);
