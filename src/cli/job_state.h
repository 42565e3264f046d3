/* The steps of measure_and_present(), which the files of this folder share. */
#pragma once

#include "cli/job.h"
#include "plan/devices.h"

/* What a measuring command was asked to do on this machine. */
typedef struct {
    const options *given;
    const job_kind *kind;
    launcher from;
    cpu_machine machine;
    device_request request;
    expected_counts expected;
    quoted_hardware quoted; /* for --beside */
    run_list baselines;
    gpu_inventory inventory;
    device_choice chosen;
    run_inspector inspector; /* of a command that judges speed */
    string_list wanted_folders;
    folder_list folders; /* those, once they are looked at */
    bool wants_ports;    /* a case measures them */
    task_reply *ports;   /* their snapshot, for such a case of any other command; or NULL */
} job;

/* Reads all that can be read before any GPU driver is asked, which can take seconds. The job must
 * be freed even if this fails. */
bool job_read(job *self, error *problem);
void job_free(job *self);

/* Looks at the folders whose storage is to be tested. In a process that works alone, one that
 * cannot be tested is bad input. */
bool job_find_folders(job *self, const supervisor_state *supervisor, error *problem);

/* Takes the first snapshot and prints its failures, if the command judges speed. Then asks the
 * GPUs' drivers, unless that snapshot found one hung. */
void job_choose_gpus(job *self, const supervisor_state *supervisor);

/* Makes a plan, which must be freed even if this fails, and the settings to measure it with.
 * `participants` may be NULL. */
bool job_plan(job *self, plan_mode mode, const participant_table *participants, plan *cases,
              runner_settings *settings, error *problem);

/* Lists as untested the parts of the GPUs that the plan leaves out, if the command minds them. */
void job_add_gaps(job *self, const plan *cases);

/* Measures the plan at the command's pace, and returns the sealed run. */
run job_run(const job *self, const supervisor_state *supervisor, const plan *cases,
            const runner_settings *settings, store *saved);

/* Measures, saves and prints. */
exit_code job_measure(const job *self, const supervisor_state *supervisor, const plan *cases,
                      const runner_settings *settings);

/* The rest of the command, as one rank among several. `unfit` is why job_read() failed, or NULL. */
exit_code take_part(job *self, const supervisor_state *supervisor, const error *unfit);

/* The whole command, where --ranks or --hosts ask for a launch. */
exit_code launch_ranks(const options *given);
