/* Finds the programs that contenders run in. */
#pragma once

#include "commands/versus/contender.h"

/* `given` is an interpreter or an environment's folder. The caller frees `*path`. */
bool find_python(const char *given, char **path, error *problem);

/* The Python of an active environment, else that of `make frameworks`, else python3, else NULL.
 * The caller frees it. */
char *usual_python(void);

/* Reads NAME=COMMAND into the contender's name and command. */
bool read_named_command(const char *given, contender *into, error *problem);

/* `folder` is hodu's benchmarks folder, or the checkout that holds it. */
bool check_checkout(const char *folder, error *problem);

/* Makes the contender one that cargo builds from that folder. */
void describe_crate(const char *folder, const char *bin, contender *into);
