/* truepeak soak: hold a verified load on every device, and watch it over time. */
#include "commands/soak/soak.h"
#include "cli/job.h"
#include "commands/soak/executor.h"
#include "commands/table.h"
#include "runner/nodes.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

static const double usual_seconds = 600;
static const double filling_deadline_seconds = 3600;
static const double step_deadline_seconds = 300;
static const double exchange_seconds = 0.1;

static bool plan_load(const options *given, plan *cases, profile_settings *defaults, error *problem)
{
    (void)defaults;
    cases->duration_seconds = given->duration_seconds > 0 ? given->duration_seconds : usual_seconds;
    return plan_soak(cases, given->operands, given->operand_count,
                     given->memory ? given->memory : "80%", problem);
}

/* Begins a stage of all cases, with no rule for stopping. */
static void open_all_cases(runner *self, stage wanted)
{
    for (size_t i = 0; i < self->execution.plan->count; i++) {
        *LIST_ADD(&wanted.cases) = i;
    }
    begin_stage(self, &wanted);
    free(wanted.cases.items);
}

/* Tunes the cases, fills the devices' memory, and begins the stage of the load. */
static soak_load *begin_load(runner *self)
{
    show_activity(self, 0, "tuning");
    open_all_cases(self, (stage){.prepares = true});
    end_stage(self);

    show_activity(self, 0, "filling memory");
    soak_load *load = soak_load_open(&self->execution);
    const executor own = soak_executor(load);
    open_all_cases(self, (stage){.own = &own, .prepares = true});
    soak_await_workers(load, &self->execution);
    return load;
}

static void show_rates(const runner *self, double share)
{
    text_stream rates;
    FILE *stream = text_stream_open(&rates);
    FOR_EACH (each, &self->measured.results) {
        const size_t rounds = each->rounds.count;
        const double latest = rounds > 0 ? each->rounds.items[rounds - 1].value : 0;
        fprintf(stream, "%s%s %s", each == self->measured.results.items ? "GFLOP/s: " : ", ",
                each->device,
                each->status == STATUS_OK ? figure_label(latest).text : status_names[each->status]);
    }
    char *text = text_stream_close(&rates);
    show_activity(self, share, text);
    free(text);
}

static void soak_alone(runner *self)
{
    const double duration = self->execution.plan->duration_seconds;
    const double pass_seconds = fmin(1, soak_round_seconds(self->execution.plan));
    soak_load *load = begin_load(self);
    const double end_seconds = elapsed_seconds(&self->execution) + duration;
    for (bool going = true; going;) {
        const double left = end_seconds - elapsed_seconds(&self->execution);
        const bool last = left <= pass_seconds;
        if (last) {
            soak_rest_between_passes(load);
        }
        going = run_pass(self, fmin(left, pass_seconds)) && soak_has_workers(load) && !last;
        show_rates(self, 1 - left / duration);
    }
    end_stage(self);
}

/* On the leader: the nodes' products alternate with a round of the all-reduce. */
static void soak_cluster(runner *self)
{
    const execution *shared = &self->execution;
    const double duration = shared->plan->duration_seconds;
    const double step_seconds = soak_round_seconds(shared->plan);
    step_nodes(self, NODE_BEGIN, 0, filling_deadline_seconds);
    open_all_cases(self, (stage){0});
    for (const double began = elapsed_seconds(shared);
         elapsed_seconds(shared) < began + duration && !broken_off(shared);) {
        show_activity(self, (elapsed_seconds(shared) - began) / duration, "soaking");
        step_nodes(self, NODE_CONTINUE, step_seconds, step_deadline_seconds + step_seconds);
        run_pass(self, fmin(exchange_seconds, step_seconds));
    }
    end_stage(self);
    step_nodes(self, NODE_END, 0, step_deadline_seconds);
}

static void pace_soak(runner *self)
{
    if (has_several_ranks(self)) {
        soak_cluster(self);
    } else {
        soak_alone(self);
    }
}

/* The all-reduce runs between a node's passes, and must have the devices to itself. */
static void begin_on_node(runner *self)
{
    soak_rest_between_passes(begin_load(self));
}

exit_code command_soak(const options *given)
{
    return measure_and_present(given, &(job_kind){.make_plan = plan_load,
                                                  .pace = pace_soak,
                                                  .begin_steps = begin_on_node,
                                                  .judges_speed = true,
                                                  .allows_gaps = true});
}
