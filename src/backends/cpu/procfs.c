#include "backends/cpu/procfs.h"

#include "util/file.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

double procfs_number(const char *key, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    char *path = format_list(path_format, arguments);
    va_end(arguments);
    char *text = file_read_system("%s", path);
    const double number = system_number(text, key);
    free(text);
    free(path);
    return number;
}

index_list procfs_list_ids(const char *folder)
{
    index_list ids = {0};
    DIR *listing = opendir(folder);
    if (!listing) {
        return ids;
    }
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        const long id = strtol(entry->d_name, NULL, 10);
        if (id > 0) {
            *LIST_ADD(&ids) = (size_t)id;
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
    const index_list ids = procfs_list_ids("/proc");
    FOR_EACH (id, &ids) {
        if (getpgid((pid_t)*id) == group) {
            most = fmax(most, 1024 * procfs_number("VmHWM:", "/proc/%zu/status", *id));
        }
    }
    free(ids.items);
    return most;
}

double procfs_cpu_seconds(const char *stat, size_t cpu, int column)
{
    char start[32];
    snprintf(start, sizeof start, "\ncpu%zu ", cpu);
    const char *at = stat ? strstr(stat, start) : NULL;
    for (int passed = -1; at && passed < column; passed++) {
        at = strchr(at + 1, ' ');
    }
    return system_number(at, "") * procfs_tick_seconds();
}
