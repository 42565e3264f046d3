/* Reading about processes and threads under /proc. */
#pragma once

#include <stddef.h>

/* Fields of a "stat" file, numbered as in proc(5). */
enum { STAT_USER_TICKS = 14, STAT_SYSTEM_TICKS = 15, STAT_LAST_CPU = 39 };

/* The entries of a folder whose names are numbers. The caller frees the array. */
long *procfs_list_ids(const char *folder, size_t *count);

/* A numeric field of the text of a "stat" file, which may be NULL; NAN if it is not there. */
double procfs_stat_field(const char *text, int field);

double procfs_tick_seconds(void);

/* The most memory that any one process of a group has had resident; NAN if that is unknown. */
double procfs_group_peak_bytes(int group);
