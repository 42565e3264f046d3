#include "commands/soak/executor.h"

#include "commands/soak/devices.h"
#include "commands/soak/pulses.h"
#include "commands/soak/soak.h"
#include "exec/readings.h"
#include "exec/soaking.h"

#include <math.h>
#include <stdlib.h>

static const double interval_deadline_seconds = 60;
static const double least_fill_bytes_a_second = 5e7;
static const double shortest_step_seconds = 1e-3;
/* Far under the time that a heat sink takes to cool. */
static const double longest_test_seconds = 0.25;

enum { SAMPLES_A_ROUND = 2 };

struct soak_load {
    soaked_device_list devices;
    worker_set workers; /* by device */
    const store *saved;
    double began_seconds;      /* NAN until the first pass */
    double sampled_seconds;    /* when the GPUs were last read */
    double pulsed_seconds;     /* for how long they are to be pulsed */
    double pulses_end_seconds; /* NAN until the pulses begin */
    size_t pulse_steps;
    bool has_leader;
    bool rests;
};

static bool takes(const planned_case *which)
{
    return !case_is_distributed(which);
}

static bool is_running(const soak_load *load, size_t at)
{
    return load->workers.workers[at] != NULL;
}

static void start_worker(soak_load *load, execution *shared, size_t at)
{
    const soaked_device *own = &load->devices.items[at];
    const size_t count = own->cases.count + own->tests.count;
    worker_task *tasks = allocate(count, sizeof *tasks);
    double deadline_seconds = interval_deadline_seconds;
    for (size_t i = 0; i < count; i++) {
        const size_t index = device_case_at(own, i);
        const planned_case *which = &shared->plan->cases[index];
        tasks[i] = round_task(which, tuning_of(shared, index), 0);
        tasks[i].kind = TASK_SOAK;
        deadline_seconds += which->fill_bytes / least_fill_bytes_a_second +
                            (is_test(which) ? 0 : 20 * tasks[i].tuned->choice.call_seconds);
    }
    tasks[0].deadline_seconds = supervisor_deadline(shared->supervisor, ceil(deadline_seconds));
    task_reply *failure = worker_set_send_soak(&load->workers, at, tasks, count);
    if (failure) {
        device_fail(own, shared, failure);
    }
    reply_free(failure);
    free(tasks);
}

static void report_filling(const soaked_device *filled, execution *shared, const index_list *sets)
{
    for (size_t i = 0; i < filled->cases.count && i < sets->count; i++) {
        const size_t index = filled->cases.items[i];
        const planned_case *which = &shared->plan->cases[index];
        const double bytes = is_product(which) ? (double)sets->items[i] * which->cost.moved_bytes
                                               : which->fill_bytes;
        property metrics[] = {{"operand_sets", scalar_integer((int64_t)sets->items[i])},
                              {"filled_bytes", scalar_count(bytes)}};
        report_metrics(shared, index, &(properties){metrics, COUNT_OF(metrics)});
    }
}

soak_load *soak_load_open(execution *shared, const store *saved, bool has_leader)
{
    soak_load *load = allocate(1, sizeof *load);
    *load = (soak_load){list_soaked_devices(shared), .saved = saved,           .began_seconds = NAN,
                        .pulses_end_seconds = NAN,   .has_leader = has_leader, .rests = has_leader};
    load->workers = worker_set_open(shared->supervisor, load->devices.count);
    for (size_t at = 0; at < load->devices.count && !broken_off(shared); at++) {
        start_worker(load, shared, at);
    }
    size_t at = 0;
    for (task_reply *reply; (reply = worker_set_await(&load->workers, &at)); reply_free(reply)) {
        soaked_device *filled = &load->devices.items[at];
        filled->resting = true;
        if (!reply_ok(reply)) {
            device_fail(filled, shared, reply);
            continue;
        }
        report_filling(filled, shared, &reply->progress.set_counts);
        if (filled->on_gpu && soak_has_pulses(shared->plan)) {
            load->pulsed_seconds = PULSED_SHARE * shared->plan->duration_seconds;
        }
    }
    shared->most_samples = SAMPLES_A_ROUND;
    return load;
}

void soak_load_set_rests(soak_load *load, bool rests)
{
    load->rests = rests;
}

static double round_seconds_now(const soak_load *load, const execution *shared)
{
    return soak_round_seconds(shared->plan->duration_seconds,
                              elapsed_seconds(shared) - load->began_seconds);
}

static void read_gpus(soak_load *load, execution *shared)
{
    load->sampled_seconds = elapsed_seconds(shared);
    take_readings(shared, true);
    FOR_EACH_MUTABLE (each, &load->devices) {
        device_note_processes(each, shared);
    }
}

/* For how long the workers are kept going, and how. */
typedef struct {
    double end_seconds;
    bool rests;              /* they are all idle by then */
    const next_step *pulses; /* the GPUs' one step, or NULL for a steady load */
} load_pass;

static void give_test(soak_load *load, const execution *shared, size_t at, size_t test,
                      double seconds)
{
    soaked_device *own = &load->devices.items[at];
    const next_step step = {.seconds =
                                fmin(longest_test_seconds, fmax(shortest_step_seconds, seconds)),
                            .place = own->cases.count + test};
    own->testing = test;
    own->asked_seconds = elapsed_seconds(shared);
    worker_set_continue(&load->workers, at, step,
                        step.seconds +
                            supervisor_deadline(shared->supervisor, interval_deadline_seconds));
}

static void give_step(soak_load *load, const execution *shared, size_t at, const load_pass *pass)
{
    soaked_device *own = &load->devices.items[at];
    if (own->round.intervals == 0) {
        device_begin_round(own, shared, round_seconds_now(load, shared));
    }
    own->asked_seconds = elapsed_seconds(shared);
    const double left = fmax(shortest_step_seconds, pass->end_seconds - own->asked_seconds);
    next_step step = {.seconds = soak_interval_seconds(own->round.length_seconds),
                      .place = own->turn};
    if (pass->pulses && own->on_gpu) {
        step = *pass->pulses;
    } else if (pass->rests && left <= fmax(shortest_step_seconds, 1.5 * step.seconds)) {
        step = (next_step){.seconds = left, .place = own->turn, .rests = true};
    }
    own->resting = step.rests || !own->on_gpu;
    /* A test would delay a step that all devices end together. */
    double owed_seconds = 0;
    own->testing = step.rests || step.period_seconds > 0
                       ? NO_INDEX
                       : test_that_is_due(&own->tests, own->loaded_seconds, &owed_seconds);
    if (own->testing != NO_INDEX) {
        give_test(load, shared, at, own->testing, owed_seconds);
        return;
    }
    const tuning *tuned = tuning_of(shared, own->cases.items[step.place]);
    const double deadline_seconds = interval_deadline_seconds + 20 * tuned->choice.call_seconds;
    worker_set_continue(&load->workers, at, step,
                        step.seconds + step.period_seconds +
                            supervisor_deadline(shared->supervisor, ceil(deadline_seconds)));
}

static bool needs_step(const soak_load *load, const execution *shared, size_t at,
                       const load_pass *pass)
{
    return is_running(load, at) && !worker_set_is_busy(&load->workers, at) &&
           (!pass->rests || !load->devices.items[at].resting ||
            elapsed_seconds(shared) < pass->end_seconds);
}

/* Pulses make no rounds, so their idle time is no sag. */
static void take_reply(soak_load *load, execution *shared, size_t at, task_reply *reply,
                       bool pulsed)
{
    soaked_device *own = &load->devices.items[at];
    const bool dropped = device_drop_if_suspended(own);
    if (reply_ok(reply) && own->spoilt > MOST_REPEATS) {
        reply_move(reply, reply_to_suspensions());
        child_stop(&load->workers.workers[at], 1);
    }
    if (!reply_ok(reply)) {
        device_fail(own, shared, reply);
    } else if (own->testing != NO_INDEX) {
        test_add_step(&own->tests.items[own->testing], shared, own->asked_seconds, reply);
    } else if (pulsed) {
        own->pulses += reply->progress.pulses;
    } else if (!dropped && device_add_interval(own, shared, reply)) {
        device_end_round(own, shared);
    }
}

static void run_workers(soak_load *load, execution *shared, load_pass pass)
{
    for (size_t at = 0; at < load->devices.count; at++) {
        if (needs_step(load, shared, at, &pass)) {
            give_step(load, shared, at, &pass);
        }
    }
    /* A reading may take a second, so it comes while the GPUs have work. */
    if (elapsed_seconds(shared) - load->sampled_seconds >= round_seconds_now(load, shared)) {
        read_gpus(load, shared);
    }
    size_t at = 0;
    for (task_reply *reply; (reply = worker_set_await(&load->workers, &at));) {
        const bool pulsed = pass.pulses && load->devices.items[at].on_gpu;
        take_reply(load, shared, at, reply, pulsed);
        reply_free(reply);
        if (!pulsed && needs_step(load, shared, at, &pass)) {
            give_step(load, shared, at, &pass);
        }
        if (!pass.rests && elapsed_seconds(shared) >= pass.end_seconds) {
            break;
        }
    }
}

/* Each test makes a pass before the load's clock starts, so even the shortest soak has one. */
static void run_first_tests(soak_load *load, execution *shared)
{
    bool any = true;
    for (size_t test = 0; any && !broken_off(shared); test++) {
        any = false;
        for (size_t at = 0; at < load->devices.count; at++) {
            if (is_running(load, at) && test < load->devices.items[at].tests.count) {
                give_test(load, shared, at, test, 0);
                any = true;
            }
        }
        size_t at = 0;
        for (task_reply *reply; (reply = worker_set_await(&load->workers, &at));
             reply_free(reply)) {
            soaked_device *own = &load->devices.items[at];
            take_reply(load, shared, at, reply, false);
            tests_end_rounds(&own->tests, shared);
            /* A GPU's soak goes on until it has its rounds, so it can afford another pass soon. */
            if (own->on_gpu) {
                own->tests.items[test].spent_seconds = 0;
            }
        }
    }
}

/* Has all queued work checked, and ends the rounds that are open. */
static void bring_to_rest(soak_load *load, execution *shared)
{
    if (!broken_off(shared)) {
        run_workers(load, shared, (load_pass){elapsed_seconds(shared), .rests = true});
    }
    for (size_t at = 0; at < load->devices.count; at++) {
        if (is_running(load, at)) {
            device_end_round(&load->devices.items[at], shared);
            tests_end_rounds(&load->devices.items[at].tests, shared);
        }
    }
}

static void note_all_pulses(const soak_load *load, execution *shared, double period_seconds)
{
    for (size_t at = 0; at < load->devices.count; at++) {
        const soaked_device *each = &load->devices.items[at];
        if (each->on_gpu) {
            note_pulses(shared, each->cases.items[0], each->pulses,
                        is_running(load, at) ? period_seconds : NAN);
        }
    }
}

static void pulse_once(soak_load *load, execution *shared)
{
    if (isnan(load->pulses_end_seconds)) {
        bring_to_rest(load, shared);
        load->pulses_end_seconds = elapsed_seconds(shared) + load->pulsed_seconds;
    }
    const next_step step = pulse_step(load->pulse_steps++, shared->plan->duration_seconds);
    note_all_pulses(load, shared, step.period_seconds);
    if (secure_notes(shared, load->saved)) {
        run_workers(load, shared, (load_pass){elapsed_seconds(shared) + step.seconds, true, &step});
    } else {
        note_all_pulses(load, shared, NAN);
        load->pulsed_seconds = 0;
        load->pulses_end_seconds = NAN;
    }
}

/* A short soak goes on until each case has had its turns, unless a leader sets the pace. */
static double steady_seconds_left(const soak_load *load, const execution *shared)
{
    const double steady_seconds = shared->plan->duration_seconds - load->pulsed_seconds;
    double least = 0;
    for (size_t at = 0; at < load->devices.count && !load->has_leader; at++) {
        if (is_running(load, at) && device_lacks_rounds(&load->devices.items[at], shared)) {
            least = shortest_step_seconds;
        }
    }
    return fmax(least, steady_seconds - fmax(0, elapsed_seconds(shared) - load->began_seconds));
}

double soak_seconds_left(const soak_load *load, const execution *shared)
{
    bool any_running = false;
    for (size_t at = 0; at < load->devices.count; at++) {
        any_running = any_running || is_running(load, at);
    }
    if (!any_running) {
        return 0;
    }
    return isnan(load->pulses_end_seconds)
               ? steady_seconds_left(load, shared) + load->pulsed_seconds
               : fmax(0, load->pulses_end_seconds - elapsed_seconds(shared));
}

static void hold_load(void *self, execution *shared, const index_list *cases, double seconds)
{
    (void)cases;
    soak_load *load = self;
    if (isnan(load->began_seconds)) {
        read_gpus(load, shared);
        run_first_tests(load, shared);
        load->began_seconds = elapsed_seconds(shared);
    }
    const double end_seconds = elapsed_seconds(shared) + seconds;
    do {
        if (load->pulsed_seconds > 0 && steady_seconds_left(load, shared) <= 0) {
            pulse_once(load, shared);
        } else {
            run_workers(load, shared, (load_pass){end_seconds, load->rests});
        }
    } while (elapsed_seconds(shared) < end_seconds && soak_seconds_left(load, shared) > 0 &&
             !broken_off(shared));
}

static void close_load(void *self, execution *shared)
{
    soak_load *load = self;
    bring_to_rest(load, shared);
    if (!isnan(load->pulses_end_seconds)) {
        note_all_pulses(load, shared, NAN);
    }
    FOR_EACH (each, &load->devices) {
        for (size_t place = 0; place < each->cases.count + each->tests.count; place++) {
            const size_t index = device_case_at(each, place);
            if (result_measured(&shared->run->results.items[index]) && !broken_off(shared)) {
                report_event(shared,
                             &(event){.kind = EVENT_STOP, .index = index, .stop = {STOP_BUDGET}});
            }
        }
    }
    take_readings(shared, false);
    worker_set_close(&load->workers);
    soaked_devices_free(&load->devices);
    free(load);
}

executor soak_executor(soak_load *load)
{
    return (executor){.self = load,
                      .takes = takes,
                      .run_rounds = hold_load,
                      .close = close_load,
                      .batches = true,
                      .continuous = true};
}
