/* Reading about processes and threads under /proc. */
#pragma once

#include <jansson.h>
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

/* The columns of a CPU's line in /proc/stat. */
enum {
    CPU_USER,
    CPU_NICE,
    CPU_SYSTEM,
    CPU_IDLE,
    CPU_IO_WAIT,
    CPU_INTERRUPT,
    CPU_SOFT_INTERRUPT,
    CPU_STEAL
};

/* One of those, from the text of that file, which may be NULL; NAN if it is not there. */
double procfs_cpu_seconds(const char *stat, const json_t *cpu, int column);
