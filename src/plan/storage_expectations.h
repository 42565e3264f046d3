/* What a folder's storage must reach, and which other storage it is like. */
#pragma once

#include "plan/plan.h"

void add_storage_expectations(const plan *self, const planned_case *each,
                              case_description *description);
