/* What the kernel lets this process use, under control groups of version 1 or 2.
 *
 * `root` is "" or a folder that replaces "/". */
#pragma once

#include <stdbool.h>

/* The tightest CPU quota of this process's group and those above it, in cores; NAN if none. */
double cgroup_quota_cores(const char *root);

/* The time for which those groups have been throttled, summed over CPUs; NAN if unknown. */
double cgroup_throttled_seconds(const char *root);

typedef struct {
    double bytes; /* infinite where nothing says */
    bool set_by_cgroup;
} free_memory;

/* What can be allocated now without swapping or being killed. */
free_memory find_free_memory(const char *root);

/* The tightest limits, and how often they have struck. Each is NAN where there is none. */
typedef struct {
    double memory_bytes, memory_kills;
    double tasks, refused_tasks;
} cgroup_limits;

cgroup_limits find_cgroup_limits(const char *root);

/* Whether this group or one above it limits the rate of I/O on some device. */
bool cgroup_limits_io(const char *root);
