#include "cli/job.h"

#include "checks/beside.h"
#include "cli/outputs.h"
#include "cluster/mpirun.h"
#include "exec/discovery.h"
#include "model/products.h"
#include "runner/sides.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>

enum { DEFAULT_ROUNDS = 10, FORWARDING_MILLISECONDS = 250 };

static driver_settings choose_settings(const options *given, profile_settings defaults, bool on_gpu)
{
    if (on_gpu && defaults.gpu_budget_seconds > 0) {
        defaults.budget_seconds = defaults.gpu_budget_seconds;
    }
    const bool budget_given = given->budget_seconds > 0;
    /* A budget alone means: use it. */
    const int64_t usual_rounds = budget_given ? MOST_ROUNDS : DEFAULT_ROUNDS;
    const int64_t profile_rounds = defaults.rounds ? defaults.rounds : usual_rounds;
    const double profile_budget =
        defaults.budget_seconds > 0 && !given->rounds ? defaults.budget_seconds : INFINITY;
    return (driver_settings){.arguments = given->arguments,
                             .rounds = (size_t)(given->rounds ? given->rounds : profile_rounds),
                             .until_precise = !given->rounds,
                             .budget_seconds =
                                 budget_given ? given->budget_seconds : profile_budget,
                             .strict_budget = budget_given,
                             .quiet = given->quiet};
}

bool job_plan(job *self, plan_mode mode, const json_t *roster, plan *cases,
              driver_settings *settings, error *problem)
{
    profile_settings defaults = {0};
    *cases = plan_empty(&self->machine);
    cases->cap = self->given->measure.cap;
    cases->on_cpu = self->request.cpu;
    cases->on_metal = self->request.metal;
    cases->cards = self->chosen.cards;
    cases->mode = mode;
    cases->quick = self->given->quick;
    cases->roster = roster;
    cases->seed = (uint64_t)self->given->measure.seed;
    cases->inputs = json_array();
    const bool ok =
        self->make_plan(self->given, cases, &defaults, problem) &&
        check_outputs_against(cases->inputs, self->given, problem) &&
        (cases->races || !cases->on_metal || FAIL(problem, ERROR_INPUT, "--device: " NO_METAL)) &&
        plan_add_ceilings(cases, problem) &&
        products_identify(cases->catalogue, self->given->as, self->chosen.cards, problem);
    json_decref(cases->inputs);
    cases->inputs = NULL;
    *settings = choose_settings(
        self->given, defaults,
        json_array_size(self->chosen.cards) + json_array_size(json_object_get(roster, "gpu")) > 0);
    settings->judges_speed = self->judges_speed;
    settings->against = (baseline){self->baselines, self->given->least_change};
    settings->is_part = mode == PLAN_NODE;
    settings->untested = self->chosen.untested;
    settings->census = self->chosen.census;
    return ok;
}

bool job_read(job *self, error *problem)
{
    const options *given = self->given;
    const char *devices = self->judges_speed ? "all" : "cpu";
    const plan_mode mode = self->from.size > 1 && !self->judges_speed ? PLAN_POOL : PLAN_ALONE;
    plan trial = {0};
    driver_settings ignored;
    self->expected = json_object();
    self->baselines = given->baseline ? json_array() : NULL;
    const bool ok =
        (!given->beside || find_quoted(given->beside, &self->quoted, problem)) &&
        read_device_request(given->devices ? given->devices : devices, &self->request, problem) &&
        (!given->expect || read_expected_counts(given->expect, self->expected, problem)) &&
        (!given->baseline || load_side(given->baseline, self->baselines, problem) ||
         FAIL_WITHIN(problem, "--baseline")) &&
        cpu_machine_discover(&self->machine, problem) &&
        job_plan(self, mode, NULL, &trial, &ignored, problem);
    /* `run launch` can only mean the GPUs. */
    if (ok && trial.wants_gpu && !given->devices && !self->judges_speed) {
        read_device_request(trial.wants_cpu ? "all" : "gpu", &self->request, problem);
    }
    plan_free(&trial);
    return ok;
}

void job_free(job *self)
{
    device_choice_free(&self->chosen);
    gpu_inventory_free(&self->inventory);
    json_decref(self->quoted);
    json_decref(self->baselines);
    json_decref(self->expected);
    cpu_machine_free(&self->machine);
}

void job_survey(job *self, const supervisor *boss)
{
    const bool counts_gpus = json_object_get(self->expected, "gpus") != NULL;
    const bool wanted[BACK_ENDS] = {counts_gpus || self->request.surveyed[BACK_END_CUDA],
                                    counts_gpus || self->request.surveyed[BACK_END_OPENCL]};
    self->inventory = take_inventory(boss, wanted, self->given->cuda_folder);
    self->chosen = choose_devices(&self->request, &self->inventory);
    json_object_set_new(self->chosen.census, "expected", json_copy(self->expected));
    if (self->judges_speed && self->request.cpu && self->from.name && !self->given->has_front) {
        json_object_set_new(
            self->chosen.census, "launcher",
            json_pack("{ss ss}", "name", self->from.name, "unbinding", self->from.unbinding));
    }
}

/* A rank that reports to a front exits with 0, so that its launcher keeps quiet.
 */
exit_code tell_front(json_t *report)
{
    char *line = json_line(report);
    printf(RESULT_MARK "%s", line);
    fflush(stdout);
    free(line);
    json_decref(report);
    return EXIT_PASS;
}

exit_code job_refuse(const options *given, const error *problem)
{
    return given->has_front ? tell_front(json_pack("{so si}", "error", json_text(problem->message),
                                                   "kind", (int)problem->kind))
                            : complain(problem);
}

exit_code present_run(json_t *record, const json_t *quoted, const options *given,
                      const char *folder, const char *unsaved)
{
    const exit_code code = present_record(record, quoted, given);
    /* Open MPI 5 loses a part of standard output if standard error overtakes it. */
    if (find_launcher().size > 1) {
        poll(NULL, 0, FORWARDING_MILLISECONDS);
    }
    if (unsaved) {
        tell("the run was not saved: %s. Its results are on standard output; use --out or "
             "--no-save next time",
             unsaved);
        return code == EXIT_FAIL ? code : EXIT_NO_VERDICT;
    }
    if (folder && !given->quiet) {
        tell("saved in %s", folder);
    }
    return code;
}

exit_code job_measure(const job *self, const supervisor *boss, const plan *cases,
                      const driver_settings *settings)
{
    const options *given = self->given;
    store saved = store_none();
    error problem;
    if (!given->no_save && !store_open(&saved, given->out, &problem)) {
        store_close(&saved);
        return job_refuse(given, &problem);
    }
    if (saved.failed && !given->quiet) {
        tell("%s; measuring all the same", saved.failure.message);
    }
    json_t *record = drive(boss, cases, settings, &saved);
    const exit_code code = given->has_front
                               ? tell_front(json_pack("{sO}", "record", record))
                               : present_run(record, self->quoted, given, saved.folder,
                                             saved.failed ? saved.failure.message : NULL);
    json_decref(record);
    store_close(&saved);
    return code;
}
