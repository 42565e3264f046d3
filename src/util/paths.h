/* Whether two paths lead to one file. */
#pragma once

#include <stdbool.h>

/* Whether both exist, and are one file or folder, through links of either kind. */
bool is_same_file(const char *path, const char *other);

/* Whether `path` leads to the file that `descriptor` has open. */
bool is_open_as(const char *path, int descriptor);

/* Whether they are one file, or will be once it and its folders are made. */
bool is_same_place(const char *path, const char *other);

/* Whether `path` is, or will be, a file that the shell pattern names under `folder`. */
bool path_matches(const char *path, const char *folder, const char *pattern);
