#include "backends/cpu/procfs.h"

#include "util/alloc.h"
#include "util/file.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

long *procfs_list_ids(const char *folder, size_t *count)
{
    long *ids = NULL;
    *count = 0;
    DIR *listing = opendir(folder);
    if (!listing) {
        return NULL;
    }
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        const long id = strtol(entry->d_name, NULL, 10);
        if (id > 0) {
            ids = grow(ids, *count, sizeof *ids);
            ids[(*count)++] = id;
        }
    }
    closedir(listing);
    return ids;
}

double procfs_stat_field(const char *text, int field)
{
    /* The second field is the program's name in brackets, and may hold anything. */
    const char *at = text ? strrchr(text, ')') : NULL;
    for (int passed = 2; at && passed < field; passed++) {
        at = strchr(at + 1, ' ');
    }
    return system_number(at, "");
}

double procfs_tick_seconds(void)
{
    return 1.0 / (double)sysconf(_SC_CLK_TCK);
}

double procfs_group_peak_bytes(int group)
{
    double most = NAN;
    size_t count = 0;
    long *ids = procfs_list_ids("/proc", &count);
    for (size_t i = 0; i < count; i++) {
        if (getpgid((pid_t)ids[i]) == group) {
            char *status = file_read_system("/proc/%ld/status", ids[i]);
            most = fmax(most, 1024 * system_number(status, "VmHWM:"));
            free(status);
        }
    }
    free(ids);
    return most;
}

double procfs_cpu_seconds(const char *stat, const json_t *cpu, int column)
{
    char start[32];
    snprintf(start, sizeof start, "\ncpu%lld ", json_integer_value(cpu));
    const char *at = stat ? strstr(stat, start) : NULL;
    for (int passed = -1; at && passed < column; passed++) {
        at = strchr(at + 1, ' ');
    }
    return system_number(at, "") * procfs_tick_seconds();
}
