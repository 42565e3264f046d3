#include "backends/cpu/other_processes.h"

#include "backends/cpu/procfs.h"
#include "util/file.h"
#include "util/text.h"

#include <stdlib.h>
#include <unistd.h>

enum { MOST_NAMED = 3 };

static const double least_cores = 0.05;

static int by_pid(const void *left, const void *right)
{
    const long a = ((const process_time *)left)->pid;
    const long b = ((const process_time *)right)->pid;
    return (a > b) - (a < b);
}

static int busiest_first(const void *left, const void *right)
{
    const double a = ((const process_time *)left)->cpu_seconds;
    const double b = ((const process_time *)right)->cpu_seconds;
    return a != b ? (a < b) - (a > b) : by_pid(right, left);
}

process_times read_process_times(void)
{
    const index_list ids = procfs_list_ids("/proc");
    process_times times = {allocate(ids.count, sizeof *times.items), 0};
    FOR_EACH (id, &ids) {
        char *stat = (pid_t)*id == getpid() ? NULL : file_read_system("/proc/%zu/stat", *id);
        const double ticks =
            procfs_stat_field(stat, STAT_USER_TICKS) + procfs_stat_field(stat, STAT_SYSTEM_TICKS);
        if (ticks > 0) {
            times.items[times.count++] = (process_time){(long)*id, ticks * procfs_tick_seconds()};
        }
        free(stat);
    }
    free(ids.items);
    qsort(times.items, times.count, sizeof *times.items, by_pid);
    return times;
}

other_process_list busiest_processes(const process_times *before, double seconds)
{
    process_times used = read_process_times();
    FOR_EACH_MUTABLE (now, &used) {
        const process_time *then =
            before->items ? bsearch(now, before->items, before->count, sizeof *now, by_pid) : NULL;
        now->cpu_seconds -= then ? then->cpu_seconds : 0;
    }
    qsort(used.items, used.count, sizeof *used.items, busiest_first);
    other_process_list busiest = {0};
    LIST_START(&busiest);
    FOR_EACH (each, &used) {
        const double cores = each->cpu_seconds / seconds;
        if (cores >= least_cores && busiest.count < MOST_NAMED) {
            char *name = file_read_system("/proc/%ld/comm", each->pid);
            *LIST_ADD(&busiest) =
                (other_process){text_valid(name ? text_trim(name) : "?"), each->pid, cores};
            free(name);
        }
    }
    free(used.items);
    return busiest;
}
