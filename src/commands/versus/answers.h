/* Checking a contender's output against truepeak's, which has been verified. */
#pragma once

#include "plan/plan.h"

/* `sheet` is the reply to the "export" that wrote `data_file`. Fails with ERROR_WRONG. */
bool check_answer(const planned_case *which, const json_t *sheet, int data_file, int output_file,
                  double *relative_error, error *problem);
