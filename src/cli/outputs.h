/* Refusing an --output or a --save-output that would overwrite an input, or a file of the run that
 * the command saves. */
#pragma once

#include "cli/options.h"

/* Checks the two against each other, and against every file that the command line names. */
bool check_outputs(const options *given, error *problem);

/* Checks them against paths that planning has found, such as a profile's weights. */
bool check_outputs_against(const string_list *inputs, const options *given, error *problem);
