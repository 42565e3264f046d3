/* Whether two paths lead to one file. */
#pragma once

#include <stdbool.h>

/* Whether both exist, and are one file or folder, through links of either kind. */
bool is_same_file(const char *path, const char *other);

/* Whether `path` leads to the file that `descriptor` has open. */
bool is_open_as(const char *path, int descriptor);
