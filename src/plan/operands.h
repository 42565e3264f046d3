/* Plans the cases that a command line names: WORKLOAD... [AXIS=V[,V...]]... */
#pragma once

#include "plan/plan.h"

bool plan_operands(const char *const *operands, size_t count, plan *cases, error *problem);
