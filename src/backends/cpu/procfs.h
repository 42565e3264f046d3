/* Reads what /proc says of processes, threads and CPUs. */
#pragma once

#include "util/list.h"

/* system_number() of a file under /proc or /sys; NAN where there is no such file. */
__attribute__((format(printf, 2, 3))) double procfs_number(const char *key, const char *path_format,
                                                           ...);

/* Fields of a "stat" file, numbered as in proc(5). */
enum { STAT_USER_TICKS = 14, STAT_SYSTEM_TICKS = 15, STAT_LAST_CPU = 39 };

/* The entries of a folder whose names are numbers. The caller frees the items. */
index_list procfs_list_ids(const char *folder);

/* A numeric field of the text of a "stat" file, which may be NULL; NAN if it is not there. */
double procfs_stat_field(const char *text, int field);

double procfs_tick_seconds(void);

/* The most memory that any one process of a group has had resident; NAN if that is unknown. */
double procfs_group_peak_bytes(int group);

/* The columns of a CPU's line in /proc/stat. */
enum {
    CPU_COLUMN_USER,
    CPU_COLUMN_NICE,
    CPU_COLUMN_SYSTEM,
    CPU_COLUMN_IDLE,
    CPU_COLUMN_IO_WAIT,
    CPU_COLUMN_INTERRUPT,
    CPU_COLUMN_SOFT_INTERRUPT,
    CPU_COLUMN_STEAL
};

/* One column, from the text of /proc/stat, which may be NULL; NAN if it is not there. */
double procfs_cpu_seconds(const char *stat, size_t cpu, int column);
