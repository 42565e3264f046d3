/* How a report shows the libraries that need special treatment. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name;           /* as in the metric "library" */
    const char *version_prefix; /* for a library whose version does not say its name */
    bool is_default;            /* a case's name does not mention it */
} library_style;

/* Never NULL. `name` may be NULL. */
const library_style *library_style_of(const char *name);
