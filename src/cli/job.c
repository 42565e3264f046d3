#include "cli/job.h"

#include "cli/job_state.h"
#include "cluster/rank_environment.h"
#include "cluster/rank_table.h"

/* One process is a group too, for the sake of collectives between its own GPUs. */
static exit_code measure_alone(job *self, const supervisor_state *supervisor)
{
    rank_state rank;
    plan cases;
    runner_settings settings;
    error problem;
    if (!job_find_folders(self, supervisor, &problem)) {
        return job_refuse(self->given, &problem);
    }
    job_choose_gpus(self, supervisor);
    rank_open(&rank, supervisor, &self->machine, (launcher){.size = 1}, &problem);
    rank.gpus = &self->chosen.gpus;
    rank.untested = &self->chosen.untested;
    /* This fails only once the run is interrupted, and the run will say so. */
    gather_ranks(&rank, &problem);
    exit_code code = EXIT_PASS;
    if (job_plan(self, PLAN_ALONE, &rank.table.participants, &cases, &settings, &problem)) {
        job_add_gaps(self, &cases);
        settings.rank = &rank;
        code = job_measure(self, supervisor, &cases, &settings);
    } else {
        code = job_refuse(self->given, &problem);
    }
    plan_free(&cases);
    rank_close(&rank, (int)code);
    return code;
}

static bool check_launcher(const options *given, launcher from, error *problem)
{
    return from.size == 1 || given->has_front ||
           ((!given->hosts ||
             FAIL(problem, ERROR_INPUT, "%s has chosen the hosts already; leave out --hosts, or %s",
                  from.name, from.name)) &&
            (given->ranks == 0 || (size_t)given->ranks == from.size ||
             FAIL(problem, ERROR_INPUT,
                  "%s started %zu ranks, and --ranks asks for %lld; leave out --ranks, or %s",
                  from.name, from.size, (long long)given->ranks, from.name)));
}

/* Every process in a training job's pod or script has the job's variables. A command that asks for
 * other ranks is not one of that job's, and an inspection must not wait for them. */
static bool stays_out(const options *given, launcher from)
{
    if (given->hosts) {
        return from.may_be_inherited;
    }
    if (given->ranks > 0) {
        return given->ranks == 1 || (from.may_be_inherited && (size_t)given->ranks != from.size);
    }
    return from.may_be_inherited && given->command->id == COMMAND_INSPECT;
}

exit_code launch_or_work(const options *given, rank_work *work, const void *context)
{
    launcher from = find_launcher();
    error problem;
    if (from.size > 1 && stays_out(given, from)) {
        if (!given->ranks && !given->hosts && !given->quiet) {
            tell("inspecting this machine alone; to join the job's ranks, give each --ranks %zu",
                 from.size);
        }
        from.size = 1;
    }
    if (!check_launcher(given, from, &problem)) {
        return tells_failed_start(from) ? complain(&problem) : EXIT_BAD_INPUT;
    }
    if (from.size == 1 && !given->has_front && (given->ranks > 1 || given->hosts)) {
        return launch_ranks(given);
    }
    if (from.size > 1 || given->has_front) {
        prepare_rank(from);
    }
    return work(given, from, context);
}

static exit_code measure(const options *given, launcher from, const void *kind)
{
    job self = {given, kind, from};
    error problem;
    const bool fit = job_read(&self, &problem);
    exit_code code = EXIT_PASS;
    if (fit || self.from.size > 1) {
        supervisor_state supervisor = supervisor_open(&self.machine, given->measure);
        supervisor.settings.quick = given->quick;
        code = self.from.size > 1 ? take_part(&self, &supervisor, fit ? NULL : &problem)
                                  : measure_alone(&self, &supervisor);
        supervisor_close(&supervisor);
    } else {
        code = job_refuse(given, &problem);
    }
    job_free(&self);
    return code;
}

exit_code measure_and_present(const options *given, const job_kind *kind)
{
    return launch_or_work(given, measure, kind);
}
