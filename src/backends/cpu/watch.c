#include "backends/cpu/watch.h"

#include "backends/cpu/cgroup.h"
#include "backends/cpu/procfs.h"
#include "util/clock.h"
#include "util/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The caller frees it. */
static char *thread_folder(const char *root, int process)
{
    return process ? format_string("%s/proc/%d/task", root, process)
                   : format_string("%s/proc/self/task", root);
}

static void read_thread_waits(const char *root, cpu_counters *counters)
{
    char *folder = thread_folder(root, counters->process);
    const index_list ids = procfs_list_ids(folder);
    FOR_EACH (id, &ids) {
        /* Nanoseconds run, nanoseconds waited, turns; a kernel that keeps none says "0 0 0". */
        char *text = file_read_system("%s/%zu/schedstat", folder, *id);
        const bool kept = text && strncmp(text, "0 0 0", 5) != 0;
        *LIST_ADD(&counters->threads) =
            (thread_wait){.id = *id,
                          .run_seconds = kept ? 1e-9 * system_number(text, "") : NAN,
                          .wait_seconds = kept ? 1e-9 * system_number(strchr(text, ' '), "") : NAN};
        free(text);
    }
    free(ids.items);
    free(folder);
}

cpu_counters cpu_counters_read(const char *root, const cpu_placement *placement)
{
    return cpu_counters_of(root, 0, placement);
}

cpu_counters cpu_counters_of(const char *root, int process, const cpu_placement *placement)
{
    const index_list *shared = &placement->shared;
    cpu_counters counters = {
        .process = process,
        .throttled_seconds = cgroup_throttled_seconds(root),
        .shared_busy_seconds = allocate(shared->count, sizeof(double)),
    };
    char *stat = file_read_system("%s/proc/stat", root);
    FOR_EACH (cpu, &placement->cpus) {
        counters.steal_seconds += procfs_cpu_seconds(stat, *cpu, CPU_COLUMN_STEAL);
    }
    for (size_t i = 0; i < shared->count; i++) {
        for (int column = CPU_COLUMN_USER; column <= CPU_COLUMN_SYSTEM; column++) {
            counters.shared_busy_seconds[i] += procfs_cpu_seconds(stat, shared->items[i], column);
        }
    }
    free(stat);
    read_thread_waits(root, &counters);
    counters.at_seconds = clock_seconds();
    return counters;
}

void cpu_counters_free(cpu_counters *counters)
{
    free(counters->threads.items);
    free(counters->shared_busy_seconds);
    *counters = (cpu_counters){0};
}

/* What a thread did between an earlier reading and `now`. It is all NAN for a new thread. */
static thread_wait span_of(const char *root, const cpu_counters *before, thread_wait now)
{
    thread_wait span = {now.id, NAN, NAN, NAN};
    FOR_EACH (then, &before->threads) {
        if (then->id == now.id) {
            char *folder = thread_folder(root, before->process);
            char *stat = file_read_system("%s/%zu/stat", folder, now.id);
            free(folder);
            span = (thread_wait){now.id, now.run_seconds - then->run_seconds,
                                 now.wait_seconds - then->wait_seconds,
                                 procfs_stat_field(stat, STAT_LAST_CPU)};
            free(stat);
        }
    }
    return span;
}

/* Waiting for another thread of this process is not counted, since a library's threads share our
 * cores. */
static thread_wait longest_wait(const char *root, const cpu_counters *before,
                                const cpu_counters *after)
{
    thread_wait *spans = allocate(after->threads.count, sizeof *spans);
    for (size_t i = 0; i < after->threads.count; i++) {
        spans[i] = span_of(root, before, after->threads.items[i]);
    }
    thread_wait longest = {0, NAN, NAN, NAN};
    for (size_t i = 0; i < after->threads.count; i++) {
        thread_wait each = spans[i];
        for (size_t j = 0; j < after->threads.count; j++) {
            if (j != i && spans[j].cpu == each.cpu && !isnan(each.wait_seconds)) {
                each.wait_seconds = fmax(0, each.wait_seconds - spans[j].run_seconds);
            }
        }
        if (isnan(longest.wait_seconds) || each.wait_seconds > longest.wait_seconds) {
            longest = each;
        }
    }
    free(spans);
    return longest;
}

static double share_of(double seconds, double whole_seconds)
{
    return isnan(seconds) ? NAN : fmin(1, seconds / whole_seconds);
}

cpu_sample cpu_counters_compare(const char *root, const cpu_placement *placement,
                                const cpu_counters *before, const cpu_counters *after)
{
    cpu_sample sample = SCHEMA_BLANK(cpu_sample);
    double *signals = sample.signals;
    const double seconds = after->at_seconds - before->at_seconds;
    const double cpu_seconds = seconds * (double)placement->cpus.count;
    signals[CPU_STEAL] = share_of(after->steal_seconds - before->steal_seconds, cpu_seconds);
    signals[CPU_THROTTLED] =
        share_of(after->throttled_seconds - before->throttled_seconds, cpu_seconds);

    const thread_wait longest = longest_wait(root, before, after);
    signals[CPU_RUN_QUEUE_WAIT] = share_of(longest.wait_seconds, seconds);
    signals[CPU_RUN_QUEUE_WAIT_WHERE] = longest.cpu;

    double busiest = -1;
    for (size_t i = 0; i < placement->shared.count; i++) {
        const double busy = after->shared_busy_seconds[i] - before->shared_busy_seconds[i];
        if (busy > busiest) {
            busiest = busy;
            signals[CPU_SIBLING_BUSY] = share_of(busy, seconds);
            signals[CPU_SIBLING_BUSY_WHERE] = (double)placement->shared.items[i];
        }
    }
    return sample;
}
