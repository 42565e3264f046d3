#include "cli/job_state.h"

#include "cli/known_failures.h"
#include "cli/outputs.h"
#include "cli/since.h"
#include "cluster/mpirun.h"
#include "exec/discovery.h"
#include "exec/folders.h"
#include "exec/manifest.h"
#include "runner/durations.h"
#include "runner/node_runs.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { DEFAULT_ROUNDS = 10 };

static runner_settings choose_limits(const options *given, profile_settings defaults, bool on_gpu)
{
    if (on_gpu && defaults.gpu_budget_seconds > 0) {
        defaults.budget_seconds = defaults.gpu_budget_seconds;
    }
    const bool budget_given = given->budget_seconds > 0;
    /* With a budget and no --rounds, the rounds go on until the budget is used. */
    const int64_t usual_rounds = budget_given ? MOST_ROUNDS : DEFAULT_ROUNDS;
    const int64_t profile_rounds = defaults.rounds ? defaults.rounds : usual_rounds;
    const double profile_budget =
        defaults.budget_seconds > 0 && !given->rounds ? defaults.budget_seconds : INFINITY;
    return (runner_settings){.rounds = (size_t)(given->rounds ? given->rounds : profile_rounds),
                             .until_precise = !given->rounds,
                             .budget_seconds =
                                 budget_given ? given->budget_seconds : profile_budget,
                             .strict_budget = budget_given};
}

static void complete_settings(const job *self, plan_mode mode, runner_settings *settings)
{
    const options *given = self->given;
    settings->arguments = given->arguments;
    settings->judging = &given->additions->judging;
    settings->quiet = given->quiet || (self->from.size > 1 && self->from.rank > 0);
    settings->fail_on = given->fail_on;
    settings->ignored = &given->ignored;
    settings->judges_speed = self->kind->judges_speed;
    settings->against = (baseline){given->baseline ? &self->baselines : NULL, given->least_change};
    settings->is_node = mode == PLAN_NODE;
    settings->inspector = settings->judges_speed ? &self->inspector : NULL;
    settings->untested = &self->chosen.untested;
    settings->inventory = self->chosen.inventory;
    settings->inventory.expected = self->expected;
    if (settings->judges_speed && self->request.cpu && !given->has_front) {
        settings->inventory.launcher = (launcher_hint){self->from.binder, self->from.unbinding};
    }
}

bool job_plan(job *self, plan_mode mode, const participant_table *participants, plan *cases,
              runner_settings *settings, error *problem)
{
    const options *given = self->given;
    profile_settings defaults = {0};
    string_list inputs = {0};
    *cases = plan_empty(&self->machine);
    cases->cap = given->measure.cap;
    cases->on_cpu = self->request.cpu;
    cases->on_metal = self->request.metal;
    cases->gpus = &self->chosen.gpus;
    cases->mode = mode;
    cases->quick = given->quick;
    cases->participants = participants;
    cases->topology = &given->topology;
    cases->seed = (uint64_t)given->measure.seed;
    cases->inputs = &inputs;
    cases->folders = self->folders.items ? &self->folders : NULL;
    const task_reply *inspected = self->ports ? self->ports : self->inspector.first;
    cases->host_state = inspected ? inspected->inspected : NULL;
    const bool ok = self->kind->make_plan(given, cases, &defaults, problem) &&
                    check_outputs_against(&inputs, given, problem) &&
                    (self->kind->takes_metal || !cases->on_metal ||
                     FAIL(problem, ERROR_INPUT, "--device: " NO_METAL)) &&
                    plan_add_ceilings(cases, problem) &&
                    products_identify(&cases->catalogue, given->as, &self->chosen.gpus, problem);
    if (given->budget_seconds > 0 && !self->kind->pace) {
        prolong_tests_of_answers(cases, given->budget_seconds);
    }
    string_list_free(&inputs);
    cases->inputs = NULL;
    *settings = choose_limits(
        given, defaults, self->chosen.gpus.count > 0 || (participants && participants->gpus.count));
    complete_settings(self, mode, settings);
    return ok;
}

bool load_baseline(const options *given, run_list *runs, error *problem)
{
    return !given->baseline ||
           load_side(given->baseline, &given->additions->judging, runs, problem) ||
           FAIL_WITHIN(problem, "--baseline");
}

/* Only rank 0 compares the whole launch. Another needs only its own host's earlier run, and a
 * thousand of them must not each read every host's. */
static bool load_baseline_of_rank(job *self, error *problem)
{
    const options *given = self->given;
    if (!given->baseline || self->from.size == 1 || self->from.rank == 0) {
        return load_baseline(given, &self->baselines, problem);
    }
    char *host = own_host_name();
    char *folder = store_folder_of(given->baseline);
    char *own = node_folder(folder, host);
    const bool ok = store_is_finished(own)
                        ? load_side(own, &given->additions->judging, &self->baselines, problem)
                        : load_baseline(given, &self->baselines, problem);
    free(own);
    free(folder);
    free(host);
    return ok;
}

bool job_read(job *self, error *problem)
{
    const options *given = self->given;
    const bool judges_speed = self->kind->judges_speed;
    const char *devices = judges_speed ? "all" : "cpu";
    const plan_mode mode = self->from.size > 1 && !judges_speed ? PLAN_POOL : PLAN_ALONE;
    plan trial = {0};
    runner_settings ignored;
    self->expected = SCHEMA_BLANK(expected_counts);
    const bool ok =
        (!given->beside || find_quoted(given->beside, &self->quoted, problem)) &&
        read_device_request(given->devices ? given->devices : devices, &self->request, problem) &&
        read_since(given->since, (double)time(NULL), &self->inspector.terms.since_time, problem) &&
        (!given->expect || read_expected_counts(given->expect, &self->expected, problem)) &&
        load_baseline_of_rank(self, problem) && cpu_machine_discover(&self->machine, problem) &&
        job_plan(self, mode, NULL, &trial, &ignored, problem);
    /* A workload that runs only on GPUs implies --device gpu. */
    if (ok && trial.wants_gpu && !given->devices && !judges_speed) {
        read_device_request(trial.wants_cpu ? "all" : "gpu", &self->request, problem);
    }
    self->wants_ports = trial.wants_ports;
    self->wanted_folders = string_list_copy(&trial.wanted_folders);
    plan_free(&trial);
    return ok;
}

bool job_find_folders(job *self, const supervisor_state *supervisor, error *problem)
{
    self->folders = find_folders(supervisor, &self->wanted_folders);
    FOR_EACH (each, &self->folders) {
        if (each->is_refused && self->from.size == 1) {
            return FAIL(problem, ERROR_INPUT, "%s", each->problem);
        }
    }
    return true;
}

void job_free(job *self)
{
    string_list_free(&self->wanted_folders);
    SCHEMA_FREE_LIST(folder_info, &self->folders);
    reply_free(self->ports);
    reply_free(self->inspector.first);
    device_choice_free(&self->chosen);
    gpu_inventory_free(&self->inventory);
    SCHEMA_FREE(quoted_hardware, &self->quoted);
    SCHEMA_FREE_LIST(run, &self->baselines);
    cpu_machine_free(&self->machine);
}

static void inspect_first(job *self, const supervisor_state *supervisor)
{
    run_inspector *inspector = &self->inspector;
    inspector->terms.library_folder = self->given->library_folder;
    inspector->terms.asks_gpu_driver = needs_gpu_driver(&self->request);
    inspector->scope = (command_scope){&self->request, .hides_gpus = variable_hides_gpus(),
                                       .uses_ports = self->from.size > 1};
    inspector->first = take_snapshot(supervisor, &inspector->terms);
    if (supervisor_interrupted(supervisor)) {
        reply_free(inspector->first);
        inspector->first = NULL;
    }
}

static void tell_failures(const job *self, string_list *told)
{
    snapshot *first =
        self->given->quiet || self->from.follows_on_host ? NULL : first_snapshot(&self->inspector);
    if (first) {
        tell_known_failures(self->given, &self->expected,
                            self->inspector.scope.chosen ? &self->chosen.gpus : NULL, first, told);
    }
    SCHEMA_DELETE(snapshot, first);
}

static gpu_inventory discover_gpus(const job *self, const supervisor_state *supervisor)
{
    const task_reply *first = self->inspector.first;
    if (first && first->reason) {
        return inventory_after_hang(first->reason);
    }
    bool wanted[BACK_ENDS];
    for (size_t i = 0; i < BACK_ENDS; i++) {
        wanted[i] = !isnan(self->expected.gpus) || self->request.needed[i];
    }
    return take_inventory(supervisor, wanted, self->given->library_folder);
}

void job_choose_gpus(job *self, const supervisor_state *supervisor)
{
    string_list told = {0};
    if (self->kind->judges_speed) {
        inspect_first(self, supervisor);
    } else if (self->wants_ports || self->folders.count > 0) {
        self->ports = take_port_snapshot(supervisor);
    }
    /* Only discovery shows which GPU a number, a variable or a name in --ignore means. */
    const bool waits = self->given->ignored.count > 0;
    if (!waits) {
        tell_failures(self, &told);
    }
    self->inventory = discover_gpus(self, supervisor);
    self->chosen = choose_devices(&self->request, &self->inventory);
    self->inspector.scope.chosen = &self->chosen;
    if (self->inspector.first && (waits || !covers_every_gpu(&self->inspector.scope))) {
        tell_failures(self, &told);
    }
    string_list_free(&told);
}

void job_add_gaps(job *self, const plan *cases)
{
    if (self->kind->judges_speed && !self->kind->allows_gaps) {
        add_gaps(&self->chosen, cases);
    }
}

/* A rank that reports to a front exits with 0, so that its launcher prints nothing. */
exit_code job_refuse(const options *given, const error *problem)
{
    if (!given->has_front) {
        return complain(problem);
    }
    mpirun_report(&(launch_report){.problem = problem->message, .problem_kind = problem->kind});
    return EXIT_PASS;
}

run job_run(const job *self, const supervisor_state *supervisor, const plan *cases,
            const runner_settings *settings, store *saved)
{
    runner *measuring = runner_open(supervisor, cases, settings, saved);
    pacing *pace = self->kind->pace ? self->kind->pace : pace_with_retests;
    pace(measuring);
    return runner_close(measuring);
}

exit_code job_measure(const job *self, const supervisor_state *supervisor, const plan *cases,
                      const runner_settings *settings)
{
    const options *given = self->given;
    store saved = store_none();
    error problem;
    if (!given->no_save && !store_open(&saved, given->out, &problem)) {
        store_close(&saved);
        return job_refuse(given, &problem);
    }
    if (saved.failed && !given->quiet) {
        tell("%s; measuring anyway", saved.failure.message);
    }
    run sealed = job_run(self, supervisor, cases, settings, &saved);
    exit_code code = EXIT_PASS;
    if (given->has_front) {
        mpirun_report(&(launch_report){.finished = &sealed});
    } else {
        code = present_saved_run(&sealed, given->beside ? &self->quoted : NULL, given, saved.folder,
                                 saved.failed ? saved.failure.message : NULL);
    }
    run_free(&sealed);
    store_close(&saved);
    return code;
}
