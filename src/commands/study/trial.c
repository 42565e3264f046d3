#include "commands/study/trial.h"

#include "backends/cpu/sensors.h"
#include "exec/external.h"
#include "exec/monitoring.h"
#include "util/clock.h"
#include "util/json.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static const double sample_seconds = 0.1;
static const double usual_deadline_seconds = 1800;

/* Like every worker, it dies with this process, however that ends. */
static child *start_busy_loop(const supervisor *boss, const json_t *cpu, error *problem)
{
    json_t *request = json_pack("{ss sf}", "task", "spin", "deadline_seconds", 0.0);
    json_t *cpus = json_pack("[O]", cpu);
    child *loop = NULL;
    if (supervisor_send(boss, &loop, request, problem)) {
        cpu_move_process(boss->machine, child_id(loop), cpus);
        child_listen(loop, 0, -1);
    }
    json_decref(cpus);
    json_decref(request);
    return loop;
}

static void add_sample(json_t *samples, json_t *sample, const char *sampled, double began_seconds)
{
    json_object_update_new(
        sample, json_pack("{ss sf}", "device", sampled, "at",
                          round(1000 * (member_figure(sample, "at") - began_seconds)) / 1000));
    json_array_append_new(samples, sample);
}

static void add_card_samples(json_t *samples, const json_t *reply, double began_seconds)
{
    const json_t *readings = json_object_get(reply, "readings");
    for (size_t i = 0; i < json_array_size(readings); i++) {
        const json_t *reading = json_array_get(readings, i);
        const json_t *own = json_object_get(reading, "samples");
        for (size_t j = 0; j < json_array_size(own); j++) {
            add_sample(samples, json_incref(json_array_get(own, j)), member_text(reading, "device"),
                       began_seconds);
        }
    }
}

/* Collects the process's lines until it ends, or has to be stopped. */
static child_outcome follow(const supervisor *boss, child *process, const json_t *cpus,
                            FILE *output, json_t *samples)
{
    enum { MOST_OUTPUT_BYTES = 200 << 20 };
    const double began_seconds = clock_seconds();
    const double end_seconds = began_seconds + outsider_deadline(boss, usual_deadline_seconds);
    cpu_sensors sensors = {0};
    json_decref(cpu_sensors_read(&sensors, "", cpus));
    for (double next_seconds = began_seconds + sample_seconds;;) {
        child_outcome heard = child_listen(process, next_seconds - clock_seconds(), boss->signals);
        fputs(heard.output ? heard.output : "", output);
        free(heard.output);
        if (heard.ending != CHILD_ANSWERED && heard.ending != CHILD_TIMED_OUT) {
            return heard;
        }
        if (clock_seconds() >= end_seconds || ftell(output) > MOST_OUTPUT_BYTES) {
            return (child_outcome){clock_seconds() >= end_seconds ? CHILD_TIMED_OUT
                                                                  : CHILD_FLOODED};
        }
        if (clock_seconds() >= next_seconds) {
            add_sample(samples, cpu_sensors_read(&sensors, "", cpus), "cpu", began_seconds);
            next_seconds =
                fmax(next_seconds + sample_seconds, clock_seconds() + sample_seconds / 2);
        }
    }
}

trial_outcome run_trial(const supervisor *boss, const json_t *command, const json_t *cards,
                        child **watcher)
{
    enum { SUBJECT, BUSY_LOOP, PROCESSES };
    const json_t *noisy = json_object_get(command, "noise_cpu");
    trial_outcome outcome = {.samples = json_array()};
    size_t output_bytes = 0;
    FILE *output = open_memstream(&outcome.output, &output_bytes);
    child_request request =
        program_request(boss, json_object_get(command, "words"), json_object_get(command, "env"),
                        json_object_get(command, "cpus"));
    error problem;
    json_decref(ask_watcher(boss, watcher, cards, true));
    const double began_seconds = clock_seconds();
    child *processes[PROCESSES] = {
        NULL, json_is_integer(noisy) ? start_busy_loop(boss, noisy, &problem) : NULL};
    processes[SUBJECT] =
        processes[BUSY_LOOP] || !json_is_integer(noisy) ? child_start(&request, &problem) : NULL;
    if (processes[SUBJECT]) {
        child_ask(processes[SUBJECT], "", 0);
        const child_outcome ended =
            follow(boss, processes[SUBJECT], request.cpus, output, outcome.samples);
        if (ended.ending != CHILD_EXITED || ended.code != 0) {
            outcome.failure =
                explain_ending(&ended, "it", outsider_deadline(boss, usual_deadline_seconds));
        }
    } else {
        outcome.failure = failed_reply("error", problem.message);
    }
    child_signal(processes[SUBJECT], SIGTERM);
    child_signal(processes[BUSY_LOOP], SIGKILL);
    child_dismiss(processes, PROCESSES);
    json_t *reply = ask_watcher(boss, watcher, cards, false);
    add_card_samples(outcome.samples, reply, began_seconds);
    json_decref(reply);
    outsider_request_free(&request);
    fclose(output);
    return outcome;
}
