#include "commands/soak/executor.h"

#include "backends/cpu/sensors.h"
#include "exec/readings.h"
#include "util/clock.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

static const double longest_interval_seconds = 0.25;
static const double interval_deadline_seconds = 60;
static const double least_fill_bytes_a_second = 5e7;

enum { MOST_ROUNDS_OF_A_SOAK = 600, LEAST_ROUNDS_OF_A_SOAK = 60, SAMPLES_A_ROUND = 2 };

/* One device's round so far. */
typedef struct {
    double began_seconds;
    double hot_seconds; /* for which the CPU had been throttled when the round began */
    double work, seconds, calls;
    cpu_sample telemetry; /* of its last interval */
} open_round;

struct soak_load {
    worker_set workers; /* by case */
    open_round *rounds;
    double sampled_seconds; /* when the GPUs were last read */
    bool rests;
};

double soak_round_seconds(const plan *cases)
{
    return fmax(cases->duration_seconds / MOST_ROUNDS_OF_A_SOAK,
                fmin(1, cases->duration_seconds / LEAST_ROUNDS_OF_A_SOAK));
}

static bool takes(const planned_case *which)
{
    return !case_is_distributed(which);
}

static void start_worker(void *self, execution *shared, size_t index)
{
    soak_load *load = self;
    const planned_case *which = &shared->plan->cases[index];
    if (!tuning_of(shared, index) || !case_is_ok(shared, index)) {
        return;
    }
    worker_task task = round_task(which, tuning_of(shared, index), 0);
    task.kind = TASK_SOAK;
    task.deadline_seconds = supervisor_deadline(
        shared->supervisor,
        ceil(interval_deadline_seconds + which->fill_bytes / least_fill_bytes_a_second));
    task_reply *failure = worker_set_send(&load->workers, index, &task);
    if (failure) {
        report_failure(shared, index, STATUS_ERROR, failure->reason);
    }
    reply_free(failure);
}

static void ask_for_interval(soak_load *load, const execution *shared, size_t index)
{
    const double seconds = fmin(longest_interval_seconds, soak_round_seconds(shared->plan) / 2);
    const double call_seconds = tuning_of(shared, index)->choice.call_seconds;
    worker_set_continue(&load->workers, index, (next_step){.seconds = seconds},
                        supervisor_deadline(shared->supervisor,
                                            ceil(interval_deadline_seconds + 20 * call_seconds)));
}

/* Fails the case, and adds the time of the failure. */
static void report_timed_failure(execution *shared, size_t index, const task_reply *reply)
{
    char moment[32];
    clock_utc(moment, sizeof moment, "%Y-%m-%dT%H:%M:%SZ");
    const double at = round(10 * elapsed_seconds(shared)) / 10;
    char *reason = format_string("on %s at %s, %.1f s into the run: %s",
                                 case_device(&shared->plan->cases[index]), moment, at,
                                 or_empty(reply->reason));
    task_reply timed = *reply;
    timed.reason = reason;
    timed.metrics = (properties){&(property){"failed_at_seconds", scalar_real(at)}, 1};
    accept_reply(shared, index, &timed);
    free(reason);
}

static unsigned first_cpu(const execution *shared)
{
    return shared->supervisor->machine->slots[0].cpu;
}

static open_round begin_round(const execution *shared)
{
    return (open_round){elapsed_seconds(shared), cpu_hot_seconds("", first_cpu(shared))};
}

void soak_await_workers(soak_load *load, execution *shared)
{
    size_t index = 0;
    for (task_reply *reply; (reply = worker_set_await(&load->workers, &index)); reply_free(reply)) {
        if (reply_ok(reply)) {
            property filled[] = {
                {"operand_sets", scalar_integer((int64_t)reply->progress.operand_sets)},
                {"filled_bytes", scalar_count(shared->plan->cases[index].fill_bytes)}};
            report_metrics(shared, index, &(properties){filled, COUNT_OF(filled)});
        } else {
            report_timed_failure(shared, index, reply);
        }
    }
    for (size_t i = 0; i < shared->plan->count; i++) {
        load->rounds[i] = begin_round(shared);
    }
    shared->most_samples = SAMPLES_A_ROUND;
    load->sampled_seconds = elapsed_seconds(shared);
    take_readings(shared, true);
}

static void end_round(open_round *own, execution *shared, size_t index)
{
    const double now = elapsed_seconds(shared);
    task_reply *reply = ok_reply();
    measurement *measured = &reply->measured;
    measured->value = own->work / own->seconds / 1e9;
    measured->calls = own->calls;
    measured->samples = number_list_of((double[]){own->seconds / own->calls}, 1);
    measured->window = number_list_of((double[]){own->began_seconds, now}, 2);
    if (!shared->plan->cases[index].site.gpu) {
        const unsigned cpu = first_cpu(shared);
        measured->telemetry = own->telemetry;
        measured->telemetry.signals[CPU_CLOCK] = cpu_clock_mhz("", cpu);
        measured->telemetry.signals[CPU_TEMPERATURE] = cpu_temperature_celsius("");
        measured->telemetry.signals[CPU_THERMAL_THROTTLE] =
            (cpu_hot_seconds("", cpu) - own->hot_seconds) / (now - own->began_seconds);
    }
    report_round(shared, index, reply);
    reply_free(reply);
    *own = begin_round(shared);
}

static void add_interval(open_round *own, execution *shared, size_t index, const task_reply *reply)
{
    own->work += reply->progress.work;
    own->seconds += reply->progress.seconds;
    own->calls += reply->measured.calls;
    own->telemetry = reply->measured.telemetry;
    if (elapsed_seconds(shared) - own->began_seconds >= soak_round_seconds(shared->plan)) {
        end_round(own, shared, index);
    }
}

static void hold_load(void *self, execution *shared, const index_list *cases, double seconds)
{
    soak_load *load = self;
    const double end_seconds = elapsed_seconds(shared) + seconds;
    FOR_EACH (index, cases) {
        if (load->workers.workers[*index] && !worker_set_is_busy(&load->workers, *index)) {
            ask_for_interval(load, shared, *index);
        }
    }
    size_t index = 0;
    for (task_reply *reply; (load->rests || elapsed_seconds(shared) < end_seconds) &&
                            (reply = worker_set_await(&load->workers, &index));
         reply_free(reply)) {
        if (!reply_ok(reply)) {
            report_timed_failure(shared, index, reply);
            continue;
        }
        add_interval(&load->rounds[index], shared, index, reply);
        if (!load->rests || elapsed_seconds(shared) < end_seconds) {
            ask_for_interval(load, shared, index);
        }
    }
    if (elapsed_seconds(shared) - load->sampled_seconds >= soak_round_seconds(shared->plan)) {
        load->sampled_seconds = elapsed_seconds(shared);
        take_readings(shared, true);
    }
}

static void close_load(void *self, execution *shared)
{
    soak_load *load = self;
    for (size_t i = 0; i < shared->plan->count; i++) {
        const result *each = &shared->run->results.items[i];
        if (load->workers.workers[i] && load->rounds[i].calls > 0 && each->rounds.count == 0) {
            end_round(&load->rounds[i], shared, i);
        }
        if (result_measured(each) && !broken_off(shared)) {
            report_event(shared, &(event){.kind = EVENT_STOP, .index = i, .stop = {STOP_BUDGET}});
        }
    }
    take_readings(shared, false);
    worker_set_close(&load->workers);
    free(load->rounds);
    free(load);
}

soak_load *soak_load_open(const execution *shared)
{
    soak_load *load = allocate(1, sizeof *load);
    load->workers = worker_set_open(shared->supervisor, shared->plan->count);
    load->rounds = allocate(shared->plan->count, sizeof *load->rounds);
    return load;
}

executor soak_executor(soak_load *load)
{
    return (executor){.self = load,
                      .takes = takes,
                      .prepare = start_worker,
                      .run_rounds = hold_load,
                      .close = close_load,
                      .batches = true,
                      .continuous = true};
}

void soak_rest_between_passes(soak_load *load)
{
    load->rests = true;
}

bool soak_has_workers(const soak_load *load)
{
    for (size_t i = 0; i < load->workers.count; i++) {
        if (load->workers.workers[i]) {
            return true;
        }
    }
    return false;
}
