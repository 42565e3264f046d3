#include "checks/contention.h"

#include "checks/findings.h"
#include "checks/readings.h"
#include "checks/summary.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *reading;
    const char *cpu_reading; /* says where, or NULL */
    double limit;
    const char *code;
    const char *what;
    const char *advice;
} cause;

/* Steal and a sibling's time are counted in 10 ms ticks, so their limits are higher. */
static const cause causes[] = {
    {"run_queue_wait", "run_queue_wait_cpu", 0.05, "contention",
     "another process kept our thread waiting",
     "Stop the other work, or keep off its cores with taskset, and run again."},
    {"sibling_busy", "sibling_busy_cpu", 0.25, "contention",
     "another process ran on the second hardware thread of our core",
     "Stop the other work, or keep off its cores with taskset, and run again."},
    {"steal", NULL, 0.10, "steal-time", "the hypervisor gave our CPUs to other guests (steal time)",
     "Run again later, or ask the provider for dedicated cores."},
    {"throttled", NULL, 0.05, "cpu-throttled", "the cgroup's CPU quota throttled our threads",
     "Raise the quota to a whole core for each thread, use fewer threads, or stop other work in "
     "the container."},
};

/* The share of the time lost, or 0 where it is within the limit or unknown. */
static double lost_share(const result *each, const cause *by)
{
    double share = result_measured(each) ? result_reading(each, by->reading) : NAN;
    /* A throttled thread waits on the run queue too, though no other process is to blame. */
    if (strcmp(by->reading, "run_queue_wait") == 0) {
        share -= 2 * fmax(0, result_reading(each, "throttled"));
    }
    return share >= by->limit ? share : 0;
}

static bool lost_time(const run *whole, const result *each, bool counting_steal)
{
    const result *ceiling =
        each->ceiling < whole->result_count ? &whole->results[each->ceiling] : each;
    const result *read =
        each->read_ceiling < whole->result_count ? &whole->results[each->read_ceiling] : each;
    for (const cause *by = causes; by < causes + COUNT_OF(causes); by++) {
        if ((counting_steal || strcmp(by->reading, "steal") != 0) &&
            lost_share(each, by) + lost_share(ceiling, by) + lost_share(read, by) > 0) {
            return true;
        }
    }
    return card_is_shared(whole, result_device(each)) ||
           card_is_shared(whole, member_text(each->description, "peer"));
}

bool is_contended(const run *whole, const result *each)
{
    return lost_time(whole, each, true);
}

bool is_contended_from_within(const run *whole, const result *each)
{
    return lost_time(whole, each, false);
}

/* " on cpu 3", from the round that lost most, and the processes that may be to blame. */
static char *describe_culprits(const run *whole, const result *worst, const cause *by)
{
    const json_t *readings = NULL;
    for (size_t i = 0; i < worst->round_count; i++) {
        const json_t *other = json_object_get(worst->rounds[i].event, "telemetry");
        if (member_figure(other, by->reading) > fmax(0, member_figure(readings, by->reading))) {
            readings = other;
        }
    }
    const double cpu = member_figure(readings, by->cpu_reading);
    char *text = isnan(cpu) ? format_string(".") : format_string(", on cpu %.0f.", cpu);
    const size_t count = json_array_size(whole->neighbours);
    for (size_t i = 0; i < count; i++) {
        const json_t *process = json_array_get(whole->neighbours, i);
        append_string(&text, "%s %s (pid %lld, %.2f cores)%s",
                      i ? "," : " Busiest meanwhile:", member_text(process, "name"),
                      (long long)member_integer(process, "pid"), member_figure(process, "cores"),
                      i + 1 == count ? "." : "");
    }
    return text;
}

static void judge_cause(run *whole, const cause *by)
{
    const result *worst = NULL;
    double most = 0;
    size_t touched = 0;
    for (size_t i = 0; i < whole->result_count; i++) {
        const double share = lost_share(&whole->results[i], by);
        touched += share > 0;
        if (share > most) {
            most = share;
            worst = &whole->results[i];
        }
    }
    if (!worst) {
        return;
    }
    char *culprits = by->cpu_reading ? describe_culprits(whole, worst, by) : format_string(".");
    add_finding(
        whole, "cpu", by->code, whole->judges_speed ? EFFECT_NO_VERDICT : EFFECT_WARN,
        "There was contention in %zu case%s: %s. At worst that was %.0f%% of the time, in %s%s "
        "Those figures understate the hardware. %s",
        touched, touched == 1 ? "" : "s", by->what, 100 * most, worst->label, culprits, by->advice);
    free(culprits);
}

void judge_contention(run *whole)
{
    bool watched = false;
    bool measured = false;
    for (size_t i = 0; i < whole->result_count; i++) {
        result *each = &whole->results[i];
        if (!result_measured(each) || result_flag(each, "joint")) {
            continue;
        }
        if (is_contended(whole, each)) {
            json_object_set_new(each->metrics, "contended", json_true());
            worsen(&each->verdict, whole->judges_speed ? VERDICT_INCONCLUSIVE : VERDICT_NONE);
        }
        measured = measured || !run_card(whole, result_device(each));
        watched = watched || !isnan(result_reading(each, "run_queue_wait"));
    }
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        judge_cause(whole, &causes[i]);
    }
    if (watched) {
        add_scope(whole->judged, "contention");
    } else if (measured) {
        add_finding(whole, "cpu", "contention-unknown", EFFECT_NOTE,
                    "This kernel does not report how long threads wait, so other work on these "
                    "cores would have gone "
                    "unseen. Make sure that the machine is idle.");
    }
}
