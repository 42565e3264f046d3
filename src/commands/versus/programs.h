/* Finding the programs that contenders run in. See entrants.h for what an entrant holds. */
#pragma once

#include "util/error.h"

#include <jansson.h>

/* `given` is an interpreter or an environment's folder. The caller frees `*path`. */
bool find_python(const char *given, char **path, error *problem);

/* That of an active environment, else that of `make frameworks`, else python3; or NULL. */
char *usual_python(void);

/* Reads NAME=COMMAND, and sets the entrant's "command". The caller frees `*name` if it succeeds. */
bool read_named_command(const char *given, char **name, json_t *entrant, error *problem);

/* `folder` is hodu's benchmarks folder, or the checkout that holds it. */
bool check_checkout(const char *folder, error *problem);
json_t *describe_crate(const char *folder, const char *bin);
