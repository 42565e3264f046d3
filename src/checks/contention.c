#include "checks/contention.h"

#include "checks/drive_speed.h"
#include "checks/gpu_facts.h"
#include "checks/shared_adapters.h"
#include "checks/summary.h"
#include "model/folder.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    cpu_signal signal;
    cpu_signal where; /* the signal that names the CPU, or CPU_SIGNALS */
    double limit;
    double cost; /* the most speed that is lost while the signal is 1 */
    finding_id type;
    const char *what;
    const char *action;
} cause;

/* Steal time and a sibling's time are counted in 10 ms ticks, so their limits are higher. */
static const cause causes[] = {
    {CPU_RUN_QUEUE_WAIT, CPU_RUN_QUEUE_WAIT_WHERE, 0.05, 1, FINDING_CONTENTION,
     "Another process kept our thread waiting",
     "Stop the other work, or avoid its cores with taskset."},
    {CPU_SIBLING_BUSY, CPU_SIBLING_BUSY_WHERE, 0.25, 0.5, FINDING_CONTENTION,
     "Another process ran on our core's second hardware thread",
     "Stop the other work, or avoid its cores with taskset."},
    {CPU_STEAL, CPU_SIGNALS, 0.10, 1, FINDING_STEAL_TIME,
     "The hypervisor gave our CPUs to other guests (steal time)",
     "Run again later, or ask the provider for dedicated cores."},
    {CPU_THROTTLED, CPU_SIGNALS, 0.05, 1, FINDING_CPU_THROTTLED,
     "The cgroup's CPU quota throttled our threads",
     "Raise the quota to a whole core for each thread, or use fewer threads."},
};

/* The share of the time that was lost, or 0 where it is within the limit or unknown. */
static double lost_share(const result *each, const cause *by)
{
    /* Storage has the rule of cpu_waits.h, and the signals of several ranks are of no one CPU. */
    const bool has_own_rule =
        (result_on_disk(each) && by->type == FINDING_CONTENTION) || each->description->distributed;
    const bool is_timed = result_measured(each) && !each->traits.tests_answers && !has_own_rule;
    double share = is_timed ? median_signal(each, by->signal) : NAN;
    /* A throttled thread also waits on the run queue, with no other process to blame. */
    if (by->signal == CPU_RUN_QUEUE_WAIT) {
        share -= 2 * fmax(0, median_signal(each, CPU_THROTTLED));
    }
    return share >= by->limit ? share : 0;
}

bool round_is_contended(const round_record *round)
{
    bool any = false;
    for (const cause *by = causes; by < causes + COUNT_OF(causes); by++) {
        any = any || round->measured->telemetry.signals[by->signal] >= by->limit;
    }
    return any;
}

static bool lost_time(const run *whole, size_t index, const cause *by)
{
    return index < whole->results.count && lost_share(&whole->results.items[index], by) > 0;
}

/* Processes are counted, because inside a container the driver gives the host's process ids.
 * truepeak has none on the GPU before the run, and one during it. It has more in a matchup, where
 * waiting contenders keep their hold, and where the manifest says so. A slice reports the count of
 * the whole GPU, so it cannot be judged. */
bool gpu_is_shared(const evidence *known, const gpu_info *gpu, const gpu_history *history)
{
    if (!history || (gpu && gpu->is_slice)) {
        return false;
    }
    size_t crowded = 0;
    FOR_EACH (sample, &history->samples) {
        crowded += !known->has_matchups &&
                   sample->signals[GPU_PROCESSES] > fmax(1, known->whole->manifest.gpu_processes);
    }
    return health_before(history)->processes > 0 || 10 * crowded > history->samples.count;
}

static bool device_is_shared(const evidence *known, const char *device)
{
    return gpu_is_shared(known, run_gpu(known->whole, device),
                         run_gpu_history(known->whole, device));
}

/* The least share of its speed that a contended ceiling kept, going by its signals and by its
 * undisturbed rate. It is 1 for any other ceiling. */
static double share_kept(const run *whole, size_t index)
{
    if (index >= whole->results.count) {
        return 1;
    }
    const result *ceiling = &whole->results.items[index];
    double by_signals = 1;
    for (const cause *by = causes; by < causes + COUNT_OF(causes); by++) {
        by_signals *= 1 - by->cost * fmin(1, lost_share(ceiling, by));
    }
    if (by_signals == 1) {
        return 1;
    }
    number_list shares = {0};
    FOR_EACH (round, &ceiling->rounds) {
        *LIST_ADD(&shares) = round->value / round->undisturbed;
    }
    return fmin(by_signals, take_median(shares, REPORTED_CONFIDENCE).value);
}

/* Whether the result meets its floor only as a share of a ceiling that contention lowered. How much
 * another process takes of a GPU is unknown. */
static bool is_flattered(const evidence *known, const result *each)
{
    const run *whole = known->whole;
    const case_description *described = each->description;
    if (isnan(described->floor_share) || described->ceiling == NO_INDEX) {
        return false;
    }
    const double kept =
        fmin(share_kept(whole, described->ceiling), share_kept(whole, described->read_ceiling));
    return device_is_shared(known, each->device) ||
           kept * result_share_of_ceiling(whole, each, VERDICT_CONFIDENCE).low <
               described->floor_share;
}

void find_contention(evidence *known)
{
    const run *whole = known->whole;
    for (size_t i = 0; i < whole->results.count; i++) {
        const case_description *described = whole->results.items[i].description;
        result_evidence *own = &known->results[i];
        own->contended = own->contended_locally =
            device_is_shared(known, whole->results.items[i].device) ||
            device_is_shared(known, described->peer) || adapter_is_shared(&whole->results.items[i]);
        for (const cause *by = causes; by < causes + COUNT_OF(causes); by++) {
            if (lost_time(whole, i, by) || lost_time(whole, described->ceiling, by) ||
                lost_time(whole, described->read_ceiling, by)) {
                own->contended = true;
                own->contended_locally |= by->signal != CPU_STEAL;
            }
        }
        if (own->contended && own->by_floor == VERDICT_PASS &&
            is_flattered(known, &whole->results.items[i])) {
            own->by_floor = VERDICT_INCONCLUSIVE;
        }
    }
}

/* Whether it is contended, and missed its floor or lags its peers. A soak reports its own sags. */
static bool fell_short(const evidence *known, const result *each, check_output *out)
{
    const result_evidence *own = evidence_on(known, each);
    const bool lags = known->is_soak ? own->among_gpus.lags
                                     : marks_on(out, each)->verdict == VERDICT_INCONCLUSIVE;
    return known->judges_speed && own->contended && result_measured(each) &&
           ((own->by_floor > VERDICT_PASS && !own->advisory) || lags ||
            disk_fails_floor(known, each, 0));
}

static const result *first_shortfall(const evidence *known, check_output *out, const char *device)
{
    for (size_t i = 0; known->results && i < known->whole->results.count; i++) {
        const result *each = &known->whole->results.items[i];
        if ((text_is(each->device, device) || text_is(each->description->peer, device)) &&
            fell_short(known, each, out)) {
            return each;
        }
    }
    return NULL;
}

finding_severity sharing_severity(const evidence *known, check_output *out, const char *device)
{
    return first_shortfall(known, out, device) ? SEVERITY_NO_VERDICT : SEVERITY_WARN;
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
    const result *missed = first_shortfall(known, out, worst->device);
    char *culprits = by->where != CPU_SIGNALS ? describe_culprits(known->whole, worst, by) : NULL;
    char *effect =
        missed ? format_string(" %s fell short, and has no verdict.", missed->label) : NULL;
    add_finding_as(out, by->type, missed ? SEVERITY_NO_VERDICT : SEVERITY_WARN, on_device("cpu"),
                   "%s in %zu case%s, for up to %.0f%% of the time%s.%s", by->what, touched,
                   plural_ending((double)touched), 100 * most, or_empty(culprits),
                   or_empty(effect));
    set_action(out, "%s", by->action);
    free(effect);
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
            mark_verdict(out, each,
                         fell_short(known, each, out) ? VERDICT_INCONCLUSIVE : VERDICT_NONE);
        }
        measured_on_cpu = measured_on_cpu || !(run_gpu(known->whole, each->device) ||
                                               result_on_port(each) || result_on_disk(each));
        watched =
            watched || (!result_on_disk(each) && !isnan(median_signal(each, CPU_RUN_QUEUE_WAIT)));
    }
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        report_cause(known, &causes[i], out);
    }
    report_shared_adapters(known, out);
    if (watched) {
        add_judged(out, "contention");
    } else if (measured_on_cpu) {
        add_finding(out, FINDING_CONTENTION_UNKNOWN, on_device("cpu"),
                    "This kernel does not report how long threads wait, so other work on these "
                    "cores would have gone unseen.");
    }
}

const check contention_check = {.of_run = check_contention, .needs = NEEDS_ROUNDS};
