#include "commands/soak/executor.h"

#include "backends/cpu/sensors.h"
#include "exec/gpu_executor.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

static const double longest_spell_seconds = 0.25;
static const double spell_deadline_seconds = 60;
static const double least_fill_bytes_a_second = 5e7;

enum { MOST_ROUNDS_OF_A_SOAK = 600, LEAST_ROUNDS_OF_A_SOAK = 60, SAMPLES_A_ROUND = 2 };

/* One device's round so far, which is made of its worker's spells. */
struct soaked_device {
    double began_seconds;
    double work, seconds;
    json_int_t calls;
    json_t *telemetry;
    double hot_seconds; /* for which the CPU had been throttled, when the round began */
    double deadline_seconds;
    bool asked;
};

double soak_round_seconds(const plan *cases)
{
    return fmax(cases->soak_seconds / MOST_ROUNDS_OF_A_SOAK,
                fmin(1, cases->soak_seconds / LEAST_ROUNDS_OF_A_SOAK));
}

/* Takes the request. */
static void send_to(driver *self, size_t index, json_t *request, double usual_deadline_seconds)
{
    soaked_device *own = &self->soaked[index];
    const double given_seconds = self->boss->settings.timeout_seconds;
    error problem;
    own->deadline_seconds = given_seconds > 0 ? given_seconds : ceil(usual_deadline_seconds);
    json_object_set_new(request, "deadline_seconds", json_real(own->deadline_seconds));
    own->asked = supervisor_send(self->boss, &self->soak_workers[index], request, &problem);
    if (!own->asked) {
        emit(self, "failure", index, failed_reply("error", problem.message));
    }
    json_decref(request);
}

static void ask_for_spell(driver *self, size_t index)
{
    const double seconds = fmin(longest_spell_seconds, soak_round_seconds(self->cases) / 2);
    const double call_seconds =
        member_figure(json_object_get(self->states[index].tuned, "choice"), "call_seconds");
    send_to(self, index, json_pack("{sf}", "seconds", seconds),
            spell_deadline_seconds + 20 * call_seconds);
}

static void record_failure(driver *self, size_t index, json_t *reply)
{
    char moment[32];
    clock_utc(moment, sizeof moment, "%Y-%m-%dT%H:%M:%SZ");
    const double at = round(10 * elapsed_seconds(self)) / 10;
    json_object_update_new(reply, json_pack("{so s{sf}}", "reason",
                                            json_sprintf("on %s at %s, %.1f s into the run: %s",
                                                         case_device(&self->cases->cases[index]),
                                                         moment, at, member_text(reply, "reason")),
                                            "metrics", "failed_at_seconds", at));
    take_reply(self, index, reply);
    child_dismiss(&self->soak_workers[index], 1);
}

/* Waits for the next worker that was asked. Returns its reply, or NULL if it failed. */
static json_t *await_worker(driver *self, size_t *index)
{
    child_outcome outcome;
    *index = child_await(self->soak_workers, self->cases->count, self->boss->signals, &outcome);
    json_t *reply =
        supervisor_read_reply(self->boss, &outcome, self->soaked[*index].deadline_seconds);
    self->soaked[*index].asked = false;
    if (member_is(reply, "status", "ok")) {
        return reply;
    }
    record_failure(self, *index, reply);
    json_decref(reply);
    return NULL;
}

static bool any_asked(const driver *self)
{
    for (size_t i = 0; i < self->cases->count; i++) {
        if (self->soaked[i].asked) {
            return true;
        }
    }
    return false;
}

static void start_worker(driver *self, size_t index)
{
    const planned_case *which = &self->cases->cases[index];
    worker_task task = round_task(self, index, 0);
    task.name = "soak";
    json_t *request = task_request(self->boss, &task);
    json_object_set_new(request, "fill_bytes", json_count(fmax(1, which->fill_bytes)));
    json_object_set(request, "visible", json_object_get(which->site.card, "uuid"));
    send_to(self, index, request,
            spell_deadline_seconds + which->fill_bytes / least_fill_bytes_a_second);
}

static void begin_round(driver *self, size_t index)
{
    soaked_device *own = &self->soaked[index];
    json_decref(own->telemetry);
    *own = (soaked_device){elapsed_seconds(self),
                           .hot_seconds = cpu_hot_seconds("", self->boss->machine->slots[0].cpu)};
}

void soak_begin(driver *self)
{
    const size_t count = self->cases->count;
    self->soaked = allocate(count, sizeof *self->soaked);
    self->soak_workers = (child **)allocate(count, sizeof(child *));
    for (size_t i = 0; i < count && !broken_off(self); i++) {
        const planned_case *which = &self->cases->cases[i];
        progress_show(&self->bar, 0, elapsed_seconds(self), "tuning");
        if (!which->skipped && which->site.card) {
            tune_on_gpu(self, i);
        } else if (!which->skipped) {
            tune_on_cpu(self, i);
        }
    }
    progress_show(&self->bar, 0, elapsed_seconds(self), "filling memory");
    for (size_t i = 0; i < count && !broken_off(self); i++) {
        if (self->states[i].tuned && self->measured.results[i].status == STATUS_OK) {
            start_worker(self, i);
        }
    }
    while (any_asked(self)) {
        size_t index = 0;
        json_t *reply = await_worker(self, &index);
        if (reply) {
            emit(self, "tuned", index,
                 json_pack("{s{sO so}}", "metrics", "operand_sets", json_object_get(reply, "sets"),
                           "filled_bytes", json_count(self->cases->cases[index].fill_bytes)));
        }
        json_decref(reply);
    }
    for (size_t i = 0; i < count; i++) {
        begin_round(self, i);
    }
    self->most_samples = SAMPLES_A_ROUND;
    self->sampled_seconds = elapsed_seconds(self);
    take_readings(self, true);
}

static void end_round(driver *self, size_t index)
{
    const soaked_device *own = &self->soaked[index];
    const double now = elapsed_seconds(self);
    const unsigned cpu = self->boss->machine->slots[0].cpu;
    json_object_update_new(own->telemetry,
                           json_pack("{so so so}", "clock", json_figure(cpu_clock_mhz("", cpu)),
                                     "temperature", json_figure(cpu_temperature_celsius("")),
                                     "thermal_throttle",
                                     json_figure((cpu_hot_seconds("", cpu) - own->hot_seconds) /
                                                 (now - own->began_seconds))));
    json_t *reply = json_pack("{ss so sI s[f] s[ff] sO*}", "status", "ok", "value",
                              json_figure(own->work / own->seconds / 1e9), "calls", own->calls,
                              "samples", own->seconds / (double)own->calls, "window",
                              own->began_seconds, now, "telemetry", own->telemetry);
    self->pass = self->measured.results[index].round_count;
    take_round(self, index, reply);
    json_decref(reply);
    begin_round(self, index);
}

static void take_spell(driver *self, size_t index, json_t *reply)
{
    soaked_device *own = &self->soaked[index];
    own->work += member_figure(reply, "work");
    own->seconds += member_figure(reply, "seconds");
    own->calls += member_integer(reply, "calls");
    json_decref(own->telemetry);
    own->telemetry = json_incref(json_object_get(reply, "telemetry"));
    if (elapsed_seconds(self) - own->began_seconds >= soak_round_seconds(self->cases)) {
        end_round(self, index);
    }
}

bool soak_advance(driver *self, double seconds, bool then_rest)
{
    const double end_seconds = elapsed_seconds(self) + seconds;
    bool any_works = false;
    for (size_t i = 0; i < self->cases->count; i++) {
        if (self->soak_workers[i] && !self->soaked[i].asked) {
            ask_for_spell(self, i);
        }
    }
    while (any_asked(self) && (then_rest || elapsed_seconds(self) < end_seconds)) {
        size_t index = 0;
        json_t *reply = await_worker(self, &index);
        if (reply) {
            take_spell(self, index, reply);
        }
        if (reply && (!then_rest || elapsed_seconds(self) < end_seconds)) {
            ask_for_spell(self, index);
        }
        json_decref(reply);
    }
    if (elapsed_seconds(self) - self->sampled_seconds >= soak_round_seconds(self->cases)) {
        self->sampled_seconds = elapsed_seconds(self);
        take_readings(self, true);
    }
    for (size_t i = 0; i < self->cases->count; i++) {
        any_works = any_works || self->soak_workers[i];
    }
    return any_works;
}

void soak_end(driver *self)
{
    for (size_t i = 0; i < self->cases->count; i++) {
        const result *each = &self->measured.results[i];
        if (self->soak_workers[i] && self->soaked[i].calls > 0 && each->round_count == 0) {
            end_round(self, i);
        }
        if (result_measured(each) && !broken_off(self)) {
            emit(self, "stop", i, json_pack("{ss}", "why", "budget"));
        }
        json_decref(self->soaked[i].telemetry);
    }
    take_readings(self, false);
    child_dismiss(self->soak_workers, self->cases->count);
    free((void *)self->soak_workers);
    free(self->soaked);
}

static void show_rates(const driver *self, double share)
{
    char *rates = allocate(1, 1);
    for (size_t i = 0; i < self->cases->count; i++) {
        const result *each = &self->measured.results[i];
        const double latest = each->round_count > 0 ? each->rounds[each->round_count - 1].value : 0;
        append_string(&rates, "%s%s %s", i ? ", " : "GFLOP/s: ", result_device(each),
                      each->status == STATUS_OK ? figure_label(latest).text
                                                : status_names[each->status]);
    }
    progress_show(&self->bar, share, elapsed_seconds(self), rates);
    free(rates);
}

void soak_alone(driver *self)
{
    const double duration = self->cases->soak_seconds;
    soak_begin(self);
    const double end_seconds = elapsed_seconds(self) + duration;
    for (bool going = true; going && !broken_off(self);) {
        const double left = end_seconds - elapsed_seconds(self);
        const double stretch = fmin(1, soak_round_seconds(self->cases));
        going = soak_advance(self, fmin(left, stretch), left <= stretch) && left > stretch;
        show_rates(self, 1 - left / duration);
    }
    soak_end(self);
}
