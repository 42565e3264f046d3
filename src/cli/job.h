/* What `run` or `check` was asked to do on this machine, and the plans that follow from it. */
#pragma once

#include "commands/table.h"
#include "plan/devices.h"
#include "runner/runner.h"

typedef struct {
    const options *given;
    planner *make_plan;
    bool judges_speed;
    launcher from;
    cpu_machine machine;
    device_request request;
    json_t *expected;
    json_t *quoted;
    json_t *baselines; /* records; NULL without --baseline */
    gpu_inventory inventory;
    device_choice chosen;
} job;

/* Reads all that can be read before any driver is asked, which can take seconds. The job must be
 * freed even if this fails. */
bool job_read(job *self, error *problem);
void job_free(job *self);

/* Chooses the GPUs. */
void job_survey(job *self, const supervisor *boss);

/* Makes a plan, which must be freed even if this fails, and the settings to measure it with. */
bool job_plan(job *self, plan_mode mode, const json_t *roster, plan *cases,
              driver_settings *settings, error *problem);

/* Measures, saves and prints. */
exit_code job_measure(const job *self, const supervisor *boss, const plan *cases,
                      const driver_settings *settings);

/* Hands an object, which it takes, to the process that started the ranks. */
exit_code tell_front(json_t *report);

/* Prints the error, or hands it to the process that started the ranks. */
exit_code job_refuse(const options *given, const error *problem);

/* Prints a record, and says whether it was saved. `unsaved` is the reason if not, or NULL. */
exit_code present_run(json_t *record, const json_t *quoted, const options *given,
                      const char *folder, const char *unsaved);

/* The rest of the command, as one rank among several. `unfit` is why job_read() failed, or NULL. */
exit_code take_part(job *self, const supervisor *boss, const error *unfit);

/* The whole command, where --ranks or --hosts ask for a launch. */
exit_code launch_ranks(const options *given);
