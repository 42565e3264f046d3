#include "commands/soak/devices.h"

#include "backends/cpu/sensors.h"
#include "commands/soak/soak.h"
#include "model/metrics.h"
#include "util/clock.h"
#include "util/suspension.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

static const double least_share_of_a_round = 0.25;

/* For each round of a test. */
enum { ROUNDS_OF_LOAD = 20 };

static void give_up(execution *shared, size_t index)
{
    char *reason =
        format_string("the soak of %s had ended early", case_device(&shared->plan->cases[index]));
    accept_reply(shared, index,
                 &(task_reply){.status = REPLY_SKIPPED, .reason = reason, .abandoned = true});
    free(reason);
}

soaked_device_list list_soaked_devices(execution *shared)
{
    soaked_device_list list = {0};
    for (size_t i = 0; i < shared->plan->count; i++) {
        const planned_case *which = &shared->plan->cases[i];
        if (!is_part_of_load(which) || !tuning_of(shared, i) || !case_is_ok(shared, i)) {
            continue;
        }
        const bool is_known =
            list.count > 0 && text_is(list.items[list.count - 1].name, case_device(which));
        if (is_test(which)) {
            if (is_known) {
                *LIST_ADD(&list.items[list.count - 1].tests) = (soaked_test){i};
            } else {
                give_up(shared, i);
            }
            continue;
        }
        if (!is_known) {
            *LIST_ADD(&list) =
                (soaked_device){case_device(which), .testing = NO_INDEX, .on_gpu = which->site.gpu,
                                .suspensions = count_suspensions()};
        }
        *LIST_ADD(&list.items[list.count - 1].cases) = i;
    }
    /* Different work on each GPU keeps the host's power even, which only pulses are to disturb. */
    for (size_t i = 0; i < list.count; i++) {
        list.items[i].turn = i % list.items[i].cases.count;
    }
    return list;
}

void soaked_devices_free(soaked_device_list *list)
{
    FOR_EACH_MUTABLE (each, list) {
        soaked_tests_free(&each->tests);
        free(each->cases.items);
        free(each->fingerprint);
        free(each->own_processes.items);
    }
    free(list->items);
}

size_t device_case_at(const soaked_device *self, size_t place)
{
    return place < self->cases.count ? self->cases.items[place]
                                     : self->tests.items[place - self->cases.count].index;
}

static unsigned first_cpu(const execution *shared)
{
    return shared->supervisor->machine->slots[0].cpu;
}

void device_begin_round(soaked_device *self, const execution *shared, double length_seconds)
{
    self->round = (open_round){length_seconds};
    self->hot_seconds = self->on_gpu ? NAN : cpu_hot_seconds("", first_cpu(shared));
}

bool device_drop_if_suspended(soaked_device *self)
{
    const size_t suspensions = count_suspensions();
    /* Work that a GPU had queued then is reported with the next interval. */
    const bool drops = suspensions != self->suspensions || (self->on_gpu && self->spoilt > 0);
    self->spoilt = suspensions != self->suspensions ? self->spoilt + 1 : 0;
    self->suspensions = suspensions;
    if (drops) {
        self->round = (open_round){0};
    }
    return drops;
}

bool device_add_interval(soaked_device *self, const execution *shared, const task_reply *reply)
{
    const work_report *done = &reply->progress;
    self->loaded_seconds += elapsed_seconds(shared) - self->asked_seconds;
    free(self->fingerprint);
    self->fingerprint = copy_string(reply->measured.fingerprint);
    return round_add(&self->round,
                     &(interval_report){self->asked_seconds, elapsed_seconds(shared), done->work,
                                        done->seconds, reply->measured.calls, done->busy_seconds,
                                        done->idle_seconds, reply->measured.telemetry});
}

static void read_cpu(const soaked_device *self, const execution *shared, cpu_sample *telemetry)
{
    const unsigned cpu = first_cpu(shared);
    telemetry->signals[CPU_CLOCK] = cpu_clock_mhz("", cpu);
    telemetry->signals[CPU_TEMPERATURE] = cpu_temperature_celsius("");
    /* The counter also runs during the tests between a round's intervals. */
    telemetry->signals[CPU_THERMAL_THROTTLE] =
        (cpu_hot_seconds("", cpu) - self->hot_seconds) /
        (self->round.ended_seconds - self->round.began_seconds);
}

void device_end_round(soaked_device *self, execution *shared)
{
    const size_t index = self->cases.items[self->turn];
    const open_round *round = &self->round;
    if (round->intervals > 0 &&
        (round->loaded_seconds >= least_share_of_a_round * round->length_seconds ||
         shared->run->results.items[index].rounds.count == 0)) {
        task_reply *reply = ok_reply();
        reply->measured = round_measurement(round, shared->plan->cases[index].cost.work);
        reply->measured.fingerprint = copy_string(self->fingerprint);
        if (!self->on_gpu) {
            read_cpu(self, shared, &reply->measured.telemetry);
        }
        report_round(shared, index, reply);
        reply_free(reply);
    }
    self->round = (open_round){0};
    self->turn = (self->turn + 1) % self->cases.count;
    if (++self->rounds % ROUNDS_OF_LOAD == 0) {
        tests_end_rounds(&self->tests, shared);
    }
}

bool device_lacks_rounds(const soaked_device *self, const execution *shared)
{
    const size_t least = self->cases.count > 1 ? LEAST_ROUNDS_FOR_INTERVAL : LEAST_ROUNDS_FOR_SAG;
    bool lacks = false;
    FOR_EACH (index, &self->cases) {
        lacks |= shared->run->results.items[*index].rounds.count < least;
    }
    return lacks && self->on_gpu;
}

static void report_timed_failure(execution *shared, size_t index, const task_reply *reply)
{
    char moment[32];
    clock_utc(moment, sizeof moment, "%Y-%m-%dT%H:%M:%SZ");
    const double at = round(10 * elapsed_seconds(shared)) / 10;
    char *when = format_string("at %s, %.1f s into the run", moment, at);
    char *reason = property_has(&reply->metrics, metric_name(METRIC_FAULT))
                       ? format_string("%s. It was found %s", or_empty(reply->reason), when)
                       : format_string("on %s %s: %s", case_device(&shared->plan->cases[index]),
                                       when, or_empty(reply->reason));
    task_reply timed = *reply;
    timed.reason = reason;
    timed.metrics = properties_copy(&reply->metrics);
    property_set(&timed.metrics, "failed_at_seconds", scalar_real(at));
    accept_reply(shared, index, &timed);
    properties_free(&timed.metrics);
    free(reason);
    free(when);
}

/* Only a wrong answer is one case's doing. Any other failure goes to the first, which is required,
 * so that a GPU without room for all of its cases cannot pass. */
void device_fail(const soaked_device *self, execution *shared, const task_reply *reply)
{
    const size_t place = reply->status == REPLY_WRONG ? reply->progress.place : 0;
    for (size_t i = 0; i < self->cases.count + self->tests.count; i++) {
        const size_t index = device_case_at(self, i);
        if (i == place) {
            report_timed_failure(shared, index, reply);
        } else if (case_is_ok(shared, index)) {
            give_up(shared, index);
        }
    }
}

static bool is_own(const soaked_device *self, double process)
{
    FOR_EACH (own, &self->own_processes) {
        if (*own == process) {
            return true;
        }
    }
    return false;
}

/* Inside a container the driver gives the host's process ids, so ours are known only as those that
 * were there while no more than ours were. */
void device_note_processes(soaked_device *self, execution *shared)
{
    const gpu_history *history = run_gpu_history(shared->run, self->name);
    if (!history || !history->after) {
        return;
    }
    const number_list *ids = &history->after->process_ids;
    if ((double)ids->count <= fmax(1, shared->run->manifest.gpu_processes)) {
        free(self->own_processes.items);
        self->own_processes = number_list_of(ids->items, ids->count);
        return;
    }
    double other = NAN;
    FOR_EACH (id, ids) {
        other = self->own_processes.count > 0 && !is_own(self, *id) ? *id : other;
    }
    const size_t first = self->cases.items[0];
    const properties *noted = &shared->run->results.items[first].metrics;
    if (!isnan(other) && property_number(noted, OTHER_PROCESS_METRIC) != other) {
        property note = {OTHER_PROCESS_METRIC, scalar_count(other)};
        report_metrics(shared, first, &(properties){&note, 1});
    }
}
