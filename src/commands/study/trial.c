#include "commands/study/trial.h"

#include "backends/cpu/sensors.h"
#include "commands/study/log.h"
#include "exec/asking.h"
#include "exec/readings.h"
#include "util/clock.h"
#include "util/text.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static const double sample_seconds = 0.1;
static const double usual_deadline_seconds = 1800;

/* The loop is a worker, so it dies with this process, however this process ends. */
static child *start_busy_loop(const supervisor_state *supervisor, size_t cpu, error *problem)
{
    child *loop = NULL;
    if (supervisor_send(supervisor, &loop, &(worker_request){.kind = TASK_SPIN}, problem)) {
        cpu_move_process(supervisor->machine, child_id(loop), &(index_list){&cpu, 1});
        child_listen(loop, 0, -1);
    }
    return loop;
}

static study_sample *add_sample(study_sample_list *samples, gpu_sample reading, const char *sampled,
                                double began_seconds)
{
    study_sample *added = SCHEMA_ADD(study_sample, samples);
    added->reading = reading;
    added->reading.at_seconds = round(1000 * (reading.at_seconds - began_seconds)) / 1000;
    added->device = copy_string(sampled);
    return added;
}

static void add_cpu_sample(study_sample_list *samples, cpu_reading read, double began_seconds)
{
    gpu_sample reading = SCHEMA_BLANK(gpu_sample);
    reading.at_seconds = read.at_seconds;
    reading.signals[GPU_CLOCK] = read.clock_mhz;
    reading.signals[GPU_TEMPERATURE] = read.temperature_celsius;
    reading.signals[GPU_UTILISATION] = read.utilisation_percent;
    study_sample *added = add_sample(samples, reading, "cpu", began_seconds);
    added->steal = read.steal;
    added->run_queue_wait = read.run_queue_wait;
    schema_write_unset(&study_sample_schema, added,
                       (const char *const[]){"clock", "temperature", "utilisation", "steal",
                                             "run_queue_wait", NULL});
}

/* What the monitor has read since it was last asked. The caller frees the list. */
static gpu_reading_list read_gpus(const supervisor_state *supervisor, child **monitor_worker,
                                  const gpu_list *gpus, bool keep_sampling)
{
    gpu_reading_list readings = {0};
    error ignored;
    ask_monitor(supervisor, monitor_worker, gpus, keep_sampling, &readings, &ignored);
    return readings;
}

/* Collects the process's lines until it ends, or has to be stopped. */
static child_outcome follow(const supervisor_state *supervisor, child *process,
                            const index_list *cpus, FILE *output, study_sample_list *samples)
{
    enum { MOST_OUTPUT_BYTES = 200 << 20 };
    const double began_seconds = clock_seconds();
    const double end_seconds =
        began_seconds + supervisor_deadline(supervisor, usual_deadline_seconds);
    cpu_sensors sensors = {0};
    cpu_sensors_read(&sensors, "", cpus);
    for (double next_seconds = began_seconds + sample_seconds;;) {
        child_outcome heard =
            child_listen(process, next_seconds - clock_seconds(), supervisor->signals);
        fputs(or_empty(heard.output), output);
        free(heard.output);
        if (heard.ending != CHILD_ANSWERED && heard.ending != CHILD_TIMED_OUT) {
            return heard;
        }
        if (clock_seconds() >= end_seconds || ftell(output) > MOST_OUTPUT_BYTES) {
            return (child_outcome){clock_seconds() >= end_seconds ? CHILD_TIMED_OUT
                                                                  : CHILD_FLOODED};
        }
        if (clock_seconds() >= next_seconds) {
            add_cpu_sample(samples, cpu_sensors_read(&sensors, "", cpus), began_seconds);
            next_seconds =
                fmax(next_seconds + sample_seconds, clock_seconds() + sample_seconds / 2);
        }
    }
}

/* Returns NULL where the process exited with 0, and otherwise a reply that says why not. */
static task_reply *run_processes(const supervisor_state *supervisor, const study_command *command,
                                 FILE *output, study_sample_list *samples)
{
    enum { SUBJECT, BUSY_LOOP, PROCESSES };
    const bool noisy = command->noise_cpu != NO_INDEX;
    child_request request =
        program_request(supervisor, &command->words, &command->variables, &command->cpus);
    task_reply *failure = NULL;
    error problem;
    child *processes[PROCESSES] = {
        NULL, noisy ? start_busy_loop(supervisor, command->noise_cpu, &problem) : NULL};
    processes[SUBJECT] = processes[BUSY_LOOP] || !noisy ? child_start(&request, &problem) : NULL;
    if (processes[SUBJECT]) {
        child_ask(processes[SUBJECT], "", 0);
        const child_outcome ended =
            follow(supervisor, processes[SUBJECT], &command->cpus, output, samples);
        if (ended.ending != CHILD_EXITED || ended.code != 0) {
            failure = explain_ending(&ended, "it",
                                     supervisor_deadline(supervisor, usual_deadline_seconds));
        }
    } else {
        failure = failed_reply(REPLY_ERROR, problem.message);
    }
    child_signal(processes[SUBJECT], SIGTERM);
    child_signal(processes[BUSY_LOOP], SIGKILL);
    child_stop(processes, PROCESSES);
    program_request_free(&request);
    return failure;
}

trial_outcome run_trial(const supervisor_state *supervisor, const study_command *command,
                        const gpu_list *gpus, child **monitor_worker)
{
    trial_outcome outcome = {0};
    text_stream output;
    FILE *stream = text_stream_open(&output);
    gpu_reading_list readings = read_gpus(supervisor, monitor_worker, gpus, true);
    SCHEMA_FREE_LIST(gpu_reading, &readings);
    const double began_seconds = clock_seconds();
    task_reply *failure = run_processes(supervisor, command, stream, &outcome.samples);
    if (failure) {
        fprintf(stream, "\n" FAILED_RUN_MARK "%s\n", or_empty(failure->reason));
    }
    readings = read_gpus(supervisor, monitor_worker, gpus, false);
    FOR_EACH (reading, &readings) {
        FOR_EACH (sample, &reading->samples) {
            add_sample(&outcome.samples, *sample, reading->device, began_seconds);
        }
    }
    SCHEMA_FREE_LIST(gpu_reading, &readings);
    reply_free(failure);
    outcome.output = text_stream_close(&output);
    return outcome;
}
