/* The environment of a child process. */
#pragma once

#include "util/properties.h"

/* A NULL-terminated copy of `inherited`, in which `variables`, or NULL, replace those of the
 * same name. */
char **environment_with(char *const *inherited, const properties *variables);
void environment_free(char *const *entries);

/* Variables that keep the working folder off Python's path. Python imports from that path as it
 * starts, before any code of ours could clean it. */
properties safe_python_variables(void);
