#include "commands/versus/matchups.h"

#include "backends/cpu/cgroup.h"
#include "commands/versus/adapter.h"
#include "commands/versus/hodu.h"
#include "exec/readings.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    adapter *adapters;    /* by case */
    task_reply *exported; /* the current matchup's tensors; NULL until an adapter needs them */
    hodu_cache hodu;
} external_contenders;

/* Frameworks emulate bf16 and fp16 on a CPU that lacks them. If truepeak skipped such a case, its
 * answer in fp32 is the reference. */
static task_reply *export_tensors(const execution *shared, size_t matchup)
{
    const planned_case *own = &shared->plan->cases[matchup];
    const result *so_far = &shared->run->results.items[matchup];
    const tuning *tuned = tuning_of(shared, matchup);
    if (so_far->status == STATUS_OK && tuned) {
        worker_task task = round_task(own, tuned, 0);
        task.kind = TASK_EXPORT;
        return supervisor_run(shared->supervisor, &task);
    }
    const bool narrow =
        property_is(&own->params, "dtype", "bf16") || property_is(&own->params, "dtype", "fp16");
    if (so_far->status != STATUS_SKIPPED || own->site.gpu || !narrow) {
        return failed_reply(REPLY_SKIPPED, so_far->reason);
    }
    properties wider = properties_copy(&own->params);
    property_set(&wider, "dtype", scalar_text("fp32"));
    const worker_task task = {
        .kind = TASK_EXPORT, .of = own, .params = &wider, .library = "onednn"};
    task_reply *reply = supervisor_run(shared->supervisor, &task);
    properties_free(&wider);
    return reply;
}

/* The contenders of a matchup stay in memory together. Each holds a decoder's weights and cache, as
 * truepeak does, and one more must leave room for truepeak's own rounds. NULL if there is room. */
static task_reply *skip_if_crowded(const external_contenders *self, const execution *shared,
                                   const planned_case *which)
{
    if (!which->workload->traits.is_decoder) {
        return NULL;
    }
    size_t running = 0;
    for (size_t i = 0; i < shared->plan->count; i++) {
        running += self->adapters[i].process != NULL;
    }
    const case_cost cost = which->cost;
    const double host_bytes = cost.memory_bytes + fmax(cost.memory_bytes, cost.gpu_bytes);
    const bool fits_host = host_bytes <= find_free_memory("").bytes;
    const gpu_info *gpu = which->site.gpu;
    if (fits_host && !(gpu && (double)(running + 2) * cost.gpu_bytes > gpu->memory_bytes)) {
        return NULL;
    }
    char *reason = format_string(
        "%s has no room for another %s beside the other contenders; name fewer with --frameworks "
        "and --modes, or choose a smaller case",
        fits_host ? "the GPU" : "memory",
        bytes_label(fits_host ? cost.gpu_bytes : host_bytes - cost.memory_bytes).text);
    task_reply *skipped = failed_reply(REPLY_SKIPPED, reason);
    free(reason);
    return skipped;
}

static task_reply *start_adapter(external_contenders *self, const execution *shared, size_t index)
{
    const planned_case *which = &shared->plan->cases[index];
    task_reply *crowded = skip_if_crowded(self, shared, which);
    if (!crowded && !self->exported) {
        /* The exported tensors take memory too. */
        self->exported = export_tensors(shared, which->matchup);
        crowded = skip_if_crowded(self, shared, which);
    }
    if (crowded) {
        return crowded;
    }
    if (reply_ok(self->exported) && self->exported->exported) {
        return adapter_start(&self->adapters[index], shared->supervisor, which,
                             self->exported->exported);
    }
    char *reason = format_string("truepeak has no answer to check it against: %s",
                                 or_empty(self->exported->reason));
    task_reply *skipped = failed_reply(REPLY_SKIPPED, reason);
    free(reason);
    return skipped;
}

static void prepare(void *context, execution *shared, size_t index)
{
    external_contenders *self = context;
    const planned_case *which = &shared->plan->cases[index];
    task_reply *reply = contender_of(which)->protocol == PROTOCOL_HODU
                            ? hodu_prepare(&self->hodu, shared->supervisor, which)
                            : start_adapter(self, shared, index);
    report_tuning(shared, index, reply);
    reply_free(reply);
}

static void run_round(external_contenders *self, execution *shared, size_t index, double seconds)
{
    const planned_case *which = &shared->plan->cases[index];
    const size_t round = shared->run->results.items[index].rounds.count;
    adapter *running = &self->adapters[index];
    const double began_seconds = elapsed_seconds(shared);
    report_progress(shared, index, 1);
    task_reply *reply = contender_of(which)->protocol == PROTOCOL_HODU
                            ? hodu_round(&self->hodu, shared->supervisor, which, round)
                            : adapter_round(running, round_seconds_of(which, seconds));
    if (which->site.gpu && running->process) {
        reply->measured.gpu_memory_bytes =
            gpu_bytes_held(shared, which->site.gpu, child_id(running->process));
    }
    shared->states[index].worker_seconds = elapsed_seconds(shared) - began_seconds;
    report_round(shared, index, reply);
    reply_free(reply);
}

static void run_rounds(void *context, execution *shared, const index_list *cases, double seconds)
{
    FOR_EACH (index, cases) {
        run_round(context, shared, *index, seconds);
    }
}

static void end_matchup(void *context, execution *shared)
{
    external_contenders *self = context;
    adapters_stop(self->adapters, shared->plan->count);
    reply_free(self->exported);
    self->exported = NULL;
}

void pace_matchups(runner *self)
{
    const execution *shared = &self->execution;
    const plan *cases = shared->plan;
    external_contenders state = {.adapters = allocate(cases->count, sizeof(adapter))};
    const executor external = {&state, is_external, prepare, run_rounds, end_matchup};
    stage next = {
        .until = {.rounds = self->settings->rounds, .assured_rounds = LEAST_ROUNDS_FOR_INTERVAL},
        .own = &external,
        .prepares = true,
        .interleaved = true};
    for (size_t i = 0; i < cases->count; i++) {
        next.parts += cases->cases[i].matchup == i;
    }
    for (size_t at = 0; next.part < next.parts && !broken_off(shared) && !out_of_time(shared);
         next.part++) {
        next.cases.count = 0;
        for (const size_t first = at; at < cases->count && cases->cases[at].matchup == first;
             at++) {
            *LIST_ADD(&next.cases) = at;
        }
        next.until.end_seconds =
            self->settings->budget_seconds * (double)(next.part + 1) / (double)next.parts;
        run_stage(self, &next, USUAL_ROUND_SECONDS);
    }
    free(next.cases.items);
    hodu_cache_free(&state.hodu);
    free(state.adapters);
}
