/* Refusing an --output or a --save-output that would overwrite an input, or a file of the run that
 * the command saves. */
#pragma once

#include "cli/options.h"

/* Checks them against each other, and against all that the command line itself names. */
bool check_outputs(command_id command, const options *given, error *problem);

/* Checks them against an array of paths that planning has found, such as a profile's weights. */
bool check_outputs_against(const json_t *inputs, const options *given, error *problem);
