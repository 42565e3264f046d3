/* The environment of a child process. */
#pragma once

#include <jansson.h>

/* A NULL-terminated copy of `inherited`, in which the members of `variables` replace those of the
 * same name. */
char **environment_with(char *const *inherited, json_t *variables);
void environment_free(char *const *entries);

/* Variables that keep the working folder off Python's path. Python imports from that path as it
 * starts, before any code of ours could clean it. */
json_t *safe_python_variables(void);
