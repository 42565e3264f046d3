#include "backends/cpu/other_processes.h"

#include "backends/cpu/procfs.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_NAMED = 3 };

json_t *neighbours_snapshot(void)
{
    json_t *snapshot = json_object();
    size_t count = 0;
    long *ids = procfs_list_ids("/proc", &count);
    for (size_t i = 0; i < count; i++) {
        char *stat = ids[i] == getpid() ? NULL : file_read_system("/proc/%ld/stat", ids[i]);
        const double ticks =
            procfs_stat_field(stat, STAT_USER_TICKS) + procfs_stat_field(stat, STAT_SYSTEM_TICKS);
        if (ticks > 0) {
            char id[24];
            snprintf(id, sizeof id, "%ld", ids[i]);
            json_object_set_new(snapshot, id, json_real(ticks * procfs_tick_seconds()));
        }
        free(stat);
    }
    free(ids);
    return snapshot;
}

static json_t *describe(const char *id, double cores)
{
    char *name = file_read_system("/proc/%s/comm", id);
    json_t *process = json_pack("{sI so sf}", "pid", (json_int_t)strtol(id, NULL, 10), "name",
                                json_text(name ? text_trim(name) : "?"), "cores", cores);
    free(name);
    return process;
}

json_t *neighbours_since(const json_t *snapshot, double seconds)
{
    json_t *busiest = json_array();
    json_t *now = neighbours_snapshot();
    const char *id = NULL;
    json_t *used = NULL;
    json_object_foreach (now, id, used) {
        const double cores =
            (json_real_value(used) - fmax(0, member_figure(snapshot, id))) / seconds;
        size_t place = 0;
        while (member_figure(json_array_get(busiest, place), "cores") > cores) {
            place++;
        }
        if (cores >= 0.05) {
            json_array_insert_new(busiest, place, describe(id, cores));
            json_array_remove(busiest, MOST_NAMED);
        }
    }
    json_decref(now);
    return busiest;
}
