#include "checks/contention.h"

#include "checks/check.h"
#include "checks/gpu_facts.h"
#include "checks/summary.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    cpu_signal signal;
    cpu_signal where; /* the signal that names the CPU, or CPU_SIGNALS */
    double limit;
    finding_id type;
    const char *what;
    const char *advice;
} cause;

/* Steal time and a sibling's time are counted in 10 ms ticks, so their limits are higher. */
static const cause causes[] = {
    {CPU_RUN_QUEUE_WAIT, CPU_RUN_QUEUE_WAIT_WHERE, 0.05, FINDING_CONTENTION,
     "another process kept our thread waiting",
     "Stop the other work, or avoid its cores with taskset, and run again."},
    {CPU_SIBLING_BUSY, CPU_SIBLING_BUSY_WHERE, 0.25, FINDING_CONTENTION,
     "another process ran on the second hardware thread of our core",
     "Stop the other work, or avoid its cores with taskset, and run again."},
    {CPU_STEAL, CPU_SIGNALS, 0.10, FINDING_STEAL_TIME,
     "the hypervisor gave our CPUs to other guests (steal time)",
     "Run again later, or ask the provider for dedicated cores."},
    {CPU_THROTTLED, CPU_SIGNALS, 0.05, FINDING_CPU_THROTTLED,
     "the cgroup's CPU quota throttled our threads",
     "Raise the quota to a whole core for each thread, use fewer threads, or stop other work in "
     "the container."},
};

/* The share of the time that was lost, or 0 where it is within the limit or unknown. */
static double lost_share(const result *each, const cause *by)
{
    double share = result_measured(each) ? median_signal(each, by->signal) : NAN;
    /* A throttled thread also waits on the run queue, with no other process to blame. */
    if (by->signal == CPU_RUN_QUEUE_WAIT) {
        share -= 2 * fmax(0, median_signal(each, CPU_THROTTLED));
    }
    return share >= by->limit ? share : 0;
}

static bool lost_time(const run *whole, size_t index, const cause *by)
{
    return index < whole->results.count && lost_share(&whole->results.items[index], by) > 0;
}

/* Processes are counted, because inside a container the driver gives the host's process ids.
 * truepeak has none on the GPU before the run, and one during it. It has more in a matchup and in a
 * soak, where waiting contenders or the collective keep their hold. A slice reports the count of
 * the whole GPU, so it cannot be judged. */
bool gpu_is_shared(const evidence *known, const gpu_info *gpu, const gpu_history *history)
{
    if (!history || (gpu && gpu->is_slice)) {
        return false;
    }
    size_t crowded = 0;
    FOR_EACH (sample, &history->samples) {
        crowded += !known->has_matchups && !known->is_soak && sample->signals[GPU_PROCESSES] > 1;
    }
    return health_before(history)->processes > 0 || 10 * crowded > history->samples.count;
}

static bool device_is_shared(const evidence *known, const char *device)
{
    return gpu_is_shared(known, run_gpu(known->whole, device),
                         run_gpu_history(known->whole, device));
}

void find_contention(evidence *known)
{
    const run *whole = known->whole;
    for (size_t i = 0; i < whole->results.count; i++) {
        const case_description *described = whole->results.items[i].description;
        result_evidence *own = &known->results[i];
        own->contended = own->contended_locally =
            device_is_shared(known, whole->results.items[i].device) ||
            device_is_shared(known, described->peer);
        for (const cause *by = causes; by < causes + COUNT_OF(causes); by++) {
            if (lost_time(whole, i, by) || lost_time(whole, described->ceiling, by) ||
                lost_time(whole, described->read_ceiling, by)) {
                own->contended = true;
                own->contended_locally |= by->signal != CPU_STEAL;
            }
        }
    }
}

/* ", on cpu 3" from the round that lost most, and the processes that may be to blame. */
static char *describe_culprits(const run *whole, const result *worst, const cause *by)
{
    double most = 0;
    double cpu = NAN;
    FOR_EACH (round, &worst->rounds) {
        const double *signals = round->measured->telemetry.signals;
        if (signals[by->signal] > most) {
            most = signals[by->signal];
            cpu = signals[by->where];
        }
    }
    text_stream text;
    FILE *stream = text_stream_open(&text);
    if (!isnan(cpu)) {
        fprintf(stream, ", on cpu %.0f", cpu);
    }
    const char *before = ". Busiest meanwhile:";
    FOR_EACH (process, &whole->session->other_processes) {
        fprintf(stream, "%s %s (pid %lld, %.2f cores)", before, or_empty(process->name),
                (long long)process->pid, process->cores);
        before = ",";
    }
    return text_stream_close(&text);
}

static void report_cause(const evidence *known, const cause *by, check_output *out)
{
    const result *worst = NULL;
    double most = 0;
    size_t touched = 0;
    FOR_EACH (each, &known->whole->results) {
        const double share = lost_share(each, by);
        touched += share > 0;
        if (share > most) {
            most = share;
            worst = each;
        }
    }
    if (!worst) {
        return;
    }
    char *culprits = by->where != CPU_SIGNALS ? describe_culprits(known->whole, worst, by) : NULL;
    add_finding_as(out, by->type, speed_severity(known, by->type), on_device("cpu"),
                   "There was contention in %zu case%s: %s. At worst that was %.0f%% of the time, "
                   "in %s%s. Those figures understate the hardware. %s",
                   touched, touched == 1 ? "" : "s", by->what, 100 * most, worst->label,
                   or_empty(culprits), by->advice);
    free(culprits);
}

static void check_contention(const evidence *known, check_output *out)
{
    bool watched = false;
    bool measured_on_cpu = false;
    FOR_EACH (each, &known->whole->results) {
        if (!result_measured(each) || each->description->distributed) {
            continue;
        }
        if (evidence_on(known, each)->contended) {
            mark_metric(out, each, metric_name(METRIC_CONTENDED), scalar_flag(true));
            mark_verdict(out, each, known->judges_speed ? VERDICT_INCONCLUSIVE : VERDICT_NONE);
        }
        measured_on_cpu = measured_on_cpu || !run_gpu(known->whole, each->device);
        watched = watched || !isnan(median_signal(each, CPU_RUN_QUEUE_WAIT));
    }
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        report_cause(known, &causes[i], out);
    }
    if (watched) {
        add_judged(out, "contention");
    } else if (measured_on_cpu) {
        add_finding(out, FINDING_CONTENTION_UNKNOWN, on_device("cpu"),
                    "This kernel does not report how long threads wait, so other work on these "
                    "cores would have gone unseen. Make sure that the machine is idle.");
    }
}

const check contention_check = {.of_run = check_contention, .needs = NEEDS_ROUNDS};
