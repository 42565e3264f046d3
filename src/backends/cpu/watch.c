#include "backends/cpu/watch.h"

#include "backends/cpu/cgroup.h"
#include "backends/cpu/procfs.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void read_thread_waits(const char *root, cpu_counters *counters)
{
    char *folder = format_string("%s/proc/self/task", root);
    long *ids = procfs_list_ids(folder, &counters->thread_count);
    counters->threads = allocate(counters->thread_count, sizeof *counters->threads);
    for (size_t i = 0; i < counters->thread_count; i++) {
        /* Nanoseconds run, nanoseconds waited, turns; a kernel that keeps none says "0 0 0". */
        char *text = file_read_system("%s/%ld/schedstat", folder, ids[i]);
        const bool kept = text && strncmp(text, "0 0 0", 5) != 0;
        counters->threads[i] =
            (thread_wait){.id = ids[i],
                          .run_seconds = kept ? 1e-9 * system_number(text, "") : NAN,
                          .wait_seconds = kept ? 1e-9 * system_number(strchr(text, ' '), "") : NAN};
        free(text);
    }
    free(ids);
    free(folder);
}

cpu_counters cpu_counters_read(const char *root, const json_t *placement)
{
    const json_t *cpus = json_object_get(placement, "cpus");
    const json_t *shared = json_object_get(placement, "shared");
    cpu_counters counters = {
        .throttled_seconds = cgroup_throttled_seconds(root),
        .shared_busy_seconds = allocate(json_array_size(shared), sizeof(double)),
    };
    char *stat = file_read_system("%s/proc/stat", root);
    for (size_t i = 0; i < json_array_size(cpus); i++) {
        counters.steal_seconds += procfs_cpu_seconds(stat, json_array_get(cpus, i), CPU_STEAL);
    }
    for (size_t i = 0; i < json_array_size(shared); i++) {
        for (int column = CPU_USER; column <= CPU_SYSTEM; column++) {
            counters.shared_busy_seconds[i] +=
                procfs_cpu_seconds(stat, json_array_get(shared, i), column);
        }
    }
    free(stat);
    read_thread_waits(root, &counters);
    counters.at_seconds = clock_seconds();
    return counters;
}

void cpu_counters_free(cpu_counters *counters)
{
    free(counters->threads);
    free(counters->shared_busy_seconds);
    *counters = (cpu_counters){0};
}

/* What a thread did between an earlier reading and `now`. All is unknown of a new thread. */
static thread_wait span_of(const char *root, const cpu_counters *before, thread_wait now)
{
    thread_wait span = {now.id, NAN, NAN, NAN};
    for (const thread_wait *then = before->threads; then < before->threads + before->thread_count;
         then++) {
        if (then->id == now.id) {
            char *stat = file_read_system("%s/proc/self/task/%ld/stat", root, now.id);
            span = (thread_wait){now.id, now.run_seconds - then->run_seconds,
                                 now.wait_seconds - then->wait_seconds,
                                 procfs_stat_field(stat, STAT_LAST_CPU)};
            free(stat);
        }
    }
    return span;
}

/* A library's threads share their cores with ours, and waiting for those is no contention. */
static thread_wait longest_wait(const char *root, const cpu_counters *before,
                                const cpu_counters *after)
{
    thread_wait *spans = allocate(after->thread_count, sizeof *spans);
    for (size_t i = 0; i < after->thread_count; i++) {
        spans[i] = span_of(root, before, after->threads[i]);
    }
    thread_wait longest = {0, NAN, NAN, NAN};
    for (size_t i = 0; i < after->thread_count; i++) {
        thread_wait each = spans[i];
        for (size_t j = 0; j < after->thread_count; j++) {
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

static void set_share(json_t *readings, const char *key, double seconds, double of_seconds)
{
    json_object_set_new(readings, key,
                        json_figure(isnan(seconds) ? NAN : fmin(1, seconds / of_seconds)));
}

json_t *cpu_counters_compare(const char *root, const json_t *placement, const cpu_counters *before,
                             const cpu_counters *after)
{
    json_t *readings = json_object();
    const double seconds = after->at_seconds - before->at_seconds;
    const double cpu_seconds =
        seconds * (double)json_array_size(json_object_get(placement, "cpus"));
    set_share(readings, "steal", after->steal_seconds - before->steal_seconds, cpu_seconds);
    set_share(readings, "throttled", after->throttled_seconds - before->throttled_seconds,
              cpu_seconds);

    const thread_wait longest = longest_wait(root, before, after);
    set_share(readings, "run_queue_wait", longest.wait_seconds, seconds);
    json_object_set_new(readings, "run_queue_wait_cpu", json_figure(longest.cpu));

    const json_t *shared = json_object_get(placement, "shared");
    double busiest = -1;
    for (size_t i = 0; i < json_array_size(shared); i++) {
        const double busy = after->shared_busy_seconds[i] - before->shared_busy_seconds[i];
        if (busy > busiest) {
            busiest = busy;
            set_share(readings, "sibling_busy", busy, seconds);
            json_object_set(readings, "sibling_busy_cpu", json_array_get(shared, i));
        }
    }
    return readings;
}
