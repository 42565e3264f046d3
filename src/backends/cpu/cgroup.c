#include "backends/cpu/cgroup.h"

#include "backends/cpu/procfs.h"
#include "util/file.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool list_has(const char *list, const char *item)
{
    char *padded = format_string(",%s,", list);
    char *sought = format_string(",%s,", item);
    const bool found = strstr(padded, sought) != NULL;
    free(sought);
    free(padded);
    return found;
}

/* This process's path in the hierarchy of `controller`. The unified one has the empty name. */
static char *own_group_path(const char *root, const char *controller)
{
    char *text = file_read_system("%s/proc/self/cgroup", root);
    char *path = NULL;
    for (char *rest = text; rest && !path;) {
        char *line = strsep(&rest, "\n");
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && list_has(controllers, controller)) {
            path = format_string("%s", line);
        }
    }
    free(text);
    return path;
}

/* The folder of this process's group, and in `top_length`, how much of it is the mount point. */
static char *own_folder(const char *root, const char *controller, size_t *top_length)
{
    char *path = own_group_path(root, controller);
    char *text = path ? file_read_system("%s/proc/self/mountinfo", root) : NULL;
    char *folder = NULL;
    for (char *rest = text; rest && !folder;) {
        const char *line = strsep(&rest, "\n");
        const char *tail = strstr(line, " - ");
        char shown[1024];
        char mount[1024];
        char type[32];
        char options[256];
        if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", shown, mount) != 2 ||
            sscanf(tail, " - %31s %*s %255s", type, options) != 2 ||
            strcmp(type, *controller ? "cgroup" : "cgroup2") != 0 ||
            (*controller && !list_has(options, controller))) {
            continue;
        }
        /* A container mounts only its own part of the hierarchy. */
        const size_t hidden = strcmp(shown, "/") == 0 ? 0 : strlen(shown);
        const char *below = strncmp(path, shown, hidden) == 0 ? path + hidden : "";
        folder = format_string("%s%s%s", root, mount, strcmp(below, "/") == 0 ? "" : below);
        *top_length = strlen(root) + strlen(mount);
    }
    free(text);
    free(path);
    return folder;
}

/* Combines a reading from each level, from this process's group up. NAN stands for no reading. */
static double over_levels(const char *root, const char *controller,
                          double (*read_level)(const char *folder),
                          double (*combine)(double, double))
{
    size_t top_length = 0;
    char *folder = own_folder(root, controller, &top_length);
    if (!folder) {
        folder = own_folder(root, "", &top_length);
    }
    double combined = NAN;
    while (folder) {
        combined = combine(combined, read_level(folder));
        char *slash = strrchr(folder + top_length, '/');
        if (!slash) {
            break;
        }
        *slash = '\0';
    }
    free(folder);
    return combined;
}

static double read_number(const char *folder, const char *file, const char *key)
{
    return procfs_number(key, "%s/%s", folder, file);
}

static double level_quota(const char *folder)
{
    char *text = file_read_system("%s/cpu.max", folder);
    const double cores = text ? system_number(text, "") / system_number(strchr(text, ' '), "")
                              : read_number(folder, "cpu.cfs_quota_us", "") /
                                    read_number(folder, "cpu.cfs_period_us", "");
    free(text);
    return cores > 0 ? cores : NAN;
}

/* Each version of cgroups has only one of each pair of readings below, and fmax() picks it. */
static double level_throttled(const char *folder)
{
    return fmax(1e-6 * read_number(folder, "cpu.stat", "throttled_usec "),
                1e-9 * read_number(folder, "cpu.stat", "throttled_time "));
}

static double level_free_bytes(const char *folder)
{
    const double limit =
        fmin(fmin(read_number(folder, "memory.max", ""), read_number(folder, "memory.high", "")),
             read_number(folder, "memory.limit_in_bytes", ""));
    const double used = fmax(read_number(folder, "memory.current", ""),
                             read_number(folder, "memory.usage_in_bytes", ""));
    const double reclaimable = fmax(read_number(folder, "memory.stat", "inactive_file ") +
                                        read_number(folder, "memory.stat", "active_file "),
                                    read_number(folder, "memory.stat", "total_inactive_file ") +
                                        read_number(folder, "memory.stat", "total_active_file "));
    /* Version 1 may also limit memory and swap together. */
    const double with_swap = read_number(folder, "memory.memsw.usage_in_bytes", "");
    return fmin(limit - fmax(0, used - fmax(0, reclaimable)),
                read_number(folder, "memory.memsw.limit_in_bytes", "") -
                    fmax(0, with_swap - fmax(0, reclaimable)));
}

double cgroup_quota_cores(const char *root)
{
    return over_levels(root, "cpu", level_quota, fmin);
}

double cgroup_throttled_seconds(const char *root)
{
    return over_levels(root, "cpu", level_throttled, fmax);
}

free_memory find_free_memory(const char *root)
{
    const double system = fmin(INFINITY, 1024 * read_number(root, "proc/meminfo", "MemAvailable:"));
    const double group = over_levels(root, "memory", level_free_bytes, fmin);
    return (free_memory){.bytes = fmax(0, fmin(system, group)), .set_by_cgroup = group < system};
}

/* Version 1 writes no limit as a number near 2^63. */
static double level_memory_limit(const char *folder)
{
    const double bytes = fmin(read_number(folder, "memory.max", ""),
                              read_number(folder, "memory.limit_in_bytes", ""));
    return bytes < 0x1p62 ? bytes : NAN;
}

static double level_memory_kills(const char *folder)
{
    return fmax(read_number(folder, "memory.events", "oom_kill "),
                read_number(folder, "memory.oom_control", "oom_kill "));
}

static double level_task_limit(const char *folder)
{
    return read_number(folder, "pids.max", "");
}

static double level_refused_tasks(const char *folder)
{
    return read_number(folder, "pids.events", "max ");
}

/* NAN only where both are. */
static double add_known(double sum, double count)
{
    return isnan(sum) ? count : sum + fmax(0, count);
}

cgroup_limits find_cgroup_limits(const char *root)
{
    return (cgroup_limits){over_levels(root, "memory", level_memory_limit, fmin),
                           over_levels(root, "memory", level_memory_kills, add_known),
                           over_levels(root, "pids", level_task_limit, fmin),
                           over_levels(root, "pids", level_refused_tasks, add_known)};
}

/* Each of these files lists only the devices that have a limit. */
static double read_io_limited(const char *folder)
{
    static const char *const files[] = {
        "io.max", "blkio.throttle.read_bps_device", "blkio.throttle.write_bps_device",
        "blkio.throttle.read_iops_device", "blkio.throttle.write_iops_device"};
    bool limited = false;
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        char *text = file_read_system("%s/%s", folder, files[i]);
        limited = limited || (text && strchr(text, ':'));
        free(text);
    }
    return limited;
}

bool cgroup_limits_io(const char *root)
{
    return over_levels(root, "", read_io_limited, fmax) > 0 ||
           over_levels(root, "blkio", read_io_limited, fmax) > 0;
}
