/* Looking up a name that a user typed, in any letter case. */
#pragma once

#include "util/error.h"

/* The index of `name` in a NULL-terminated list, or -1. */
int name_index(const char *const *names, const char *name);

/* The same, but a miss fails as "unknown WHAT 'name'", with the nearest name and the choices. */
bool find_name(const char *what, const char *const *names, const char *name, int *index,
               error *problem);
