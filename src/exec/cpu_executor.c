/* Runs cases on the CPU; see cpu_executor(). */
#include "exec/executor.h"
#include "exec/tuning.h"
#include "model/limit.h"
#include "util/text.h"

static bool takes(const planned_case *which)
{
    return !which->site.gpu && !case_is_distributed(which);
}

static bool differ_only_in_numa_node(const planned_case *one, const planned_case *other)
{
    if (one->workload != other->workload || !property_has(&one->params, "numa") ||
        !property_has(&other->params, "numa")) {
        return false;
    }
    properties moved = properties_copy(&other->params);
    property_set(&moved, "numa", property_get(&one->params, "numa"));
    const bool same = properties_equal(&moved, &one->params);
    properties_free(&moved);
    return same;
}

/* The library that won the same work on another NUMA node, or NULL. */
static const char *library_of_other_node(const execution *shared, const planned_case *which)
{
    for (size_t i = 0; property_has(&which->params, "numa") && i < shared->plan->count; i++) {
        const tuning *tuned = tuning_of(shared, i);
        if (tuned && tuned->library && differ_only_in_numa_node(which, &shared->plan->cases[i])) {
            return tuned->library;
        }
    }
    return NULL;
}

static void tune(void *self, execution *shared, size_t index)
{
    (void)self;
    const planned_case *which = &shared->plan->cases[index];
    task_reply *reply = tune_case(shared->supervisor, which, library_of_other_node(shared, which));
    /* Tuning that was interrupted lists libraries that were never tried. */
    if (!supervisor_interrupted(shared->supervisor)) {
        report_tuning(shared, index, reply);
    }
    reply_free(reply);
}

/* A test of memory asks to be killed first. Killers outside the kernel, such as earlyoom, act
 * while its reserve is still whole, and no counter shows it. */
static void excuse_kill(const planned_case *which, task_reply *reply)
{
    if (which->workload->traits.tests_memory && reply_tells_of_kill(reply)) {
        reply->status = REPLY_SKIPPED;
        replace_string(&reply->reason, HELD_BACK_BY "a signal, as from an " OOM_KILLER);
    }
}

static void run_round(execution *shared, size_t index, double seconds)
{
    const planned_case *which = &shared->plan->cases[index];
    const double began_seconds = elapsed_seconds(shared);
    const worker_task task =
        round_task(which, tuning_of(shared, index), round_seconds_of(which, seconds));
    task_reply *reply = supervisor_run(shared->supervisor, &task);
    shared->states[index].worker_seconds = elapsed_seconds(shared) - began_seconds;
    excuse_kill(which, reply);
    report_round(shared, index, reply);
    reply_free(reply);
}

static void run_rounds(void *self, execution *shared, const index_list *cases, double seconds)
{
    FOR_EACH (index, cases) {
        report_progress(shared, *index, 1);
        if (!tuning_of(shared, *index)) {
            tune(self, shared, *index);
        }
        if (tuning_of(shared, *index)) {
            run_round(shared, *index, seconds);
        }
    }
}

executor cpu_executor(void)
{
    return (executor){.takes = takes, .prepare = tune, .run_rounds = run_rounds};
}
