#include "cluster/distributed_executor.h"

#include "cluster/exchanges.h"
#include "cluster/pool.h"
#include "util/alloc.h"
#include "util/json.h"

#include <stdlib.h>

/* Seats leave their barrier a little apart, which a longer round makes small. */
static const double pooled_round_seconds = 0.2;

static bool is_due(const driver *self, size_t index)
{
    return self->cases->cases[index].site.seats && self->states[index].in_pass &&
           self->measured.results[index].status == STATUS_OK;
}

static bool may_go_on(const driver *self)
{
    return !broken_off(self) && !out_of_time(self);
}

/* Takes the reply. A rank that fell out of step cannot be brought back. */
static void take_joint_reply(driver *self, size_t index, json_t *reply)
{
    case_state *state = &self->states[index];
    if (member_is(reply, "status", "lost") || member_is(reply, "status", "interrupted")) {
        self->settings->rank->team.jammed = true;
    }
    if (state->tuned) {
        take_round(self, index, reply);
    } else if (take_reply(self, index, reply)) {
        state->tuned = json_incref(reply);
        emit(self, "tuned", index, json_pack("{sO}", "metrics", json_object_get(reply, "metrics")));
    }
    json_decref(reply);
}

static void measure_pooled(driver *self, size_t index)
{
    const planned_case *which = &self->cases->cases[index];
    case_state *state = &self->states[index];
    rank_state *rank = self->settings->rank;
    if (!state->tuned) {
        take_joint_reply(self, index, tune_pool(rank, which));
    }
    if (state->tuned && may_go_on(self)) {
        const double began_seconds = elapsed_seconds(self);
        take_joint_reply(
            self, index,
            time_pool(rank, which, state->tuned, round_seconds_of(which, pooled_round_seconds)));
        state->worker_seconds = elapsed_seconds(self) - began_seconds;
    }
}

/* First tunes those of the cases that need it, then times those that are tuned. */
static void measure_exchanges(driver *self, const size_t *indices, size_t count, double seconds)
{
    exchange_task *tasks = allocate(count, sizeof *tasks);
    for (int timing = 0; timing < 2 && may_go_on(self); timing++) {
        const double began_seconds = elapsed_seconds(self);
        size_t due = 0;
        for (size_t i = 0; i < count; i++) {
            const json_t *tuned = self->states[indices[i]].tuned;
            if (is_due(self, indices[i]) && (tuned != NULL) == timing) {
                tasks[due++] = (exchange_task){&self->cases->cases[indices[i]], tuned};
            }
        }
        if (due > 0) {
            run_exchanges(self->settings->rank, tasks, due, seconds);
        }
        const double each_seconds = due ? (elapsed_seconds(self) - began_seconds) / (double)due : 0;
        for (size_t i = 0; i < due; i++) {
            const size_t index = (size_t)(tasks[i].of - self->cases->cases);
            self->states[index].worker_seconds = each_seconds;
            take_joint_reply(self, index, tasks[i].reply);
        }
    }
    free(tasks);
}

static bool shares_cores(const driver *self, const json_t *seat)
{
    const json_t *cluster = json_object_get(self->settings->rank->roster, "cluster");
    const json_t *place =
        json_array_get(json_object_get(cluster, "placement"), (size_t)member_integer(seat, "rank"));
    return json_object_get(place, "shares_cores") == json_true();
}

/* Claims both ends of a link, unless one is busy. Hosts that share cores, as containers may, count
 * as one: at once, their links would show the crowding and not the network. */
static bool claim_ends(const driver *self, const planned_case *link, json_t *busy)
{
    const char *ends[2];
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const json_t *seat = json_array_get(link->site.seats, i);
        ends[i] = shares_cores(self, seat) ? "" : member_text(seat, "host");
        if (json_object_get(busy, ends[i])) {
            return false;
        }
    }
    json_object_set_new(busy, ends[0], json_null());
    json_object_set_new(busy, ends[1], json_null());
    return true;
}

/* Moves to `batch` the first of the waiting links, and every later one of its kind that is free. */
static size_t take_batch(const driver *self, size_t *waiting, size_t *waiting_count, size_t *batch)
{
    const bool on_gpu = self->cases->cases[waiting[0]].site.card != NULL;
    json_t *busy = json_object();
    size_t count = 0;
    size_t kept = 0;
    for (size_t i = 0; i < *waiting_count; i++) {
        const planned_case *each = &self->cases->cases[waiting[i]];
        if ((each->site.card != NULL) == on_gpu && claim_ends(self, each, busy)) {
            batch[count++] = waiting[i];
        } else {
            waiting[kept++] = waiting[i];
        }
    }
    *waiting_count = kept;
    json_decref(busy);
    return count;
}

static void measure_links(driver *self, double seconds)
{
    size_t *waiting = allocate(self->cases->count, sizeof *waiting);
    size_t *batch = allocate(self->cases->count, sizeof *batch);
    size_t waiting_count = 0;
    for (size_t i = 0; i < self->cases->count; i++) {
        if (is_due(self, i) && self->cases->cases[i].workload == &link_workload) {
            waiting[waiting_count++] = i;
        }
    }
    while (waiting_count > 0 && may_go_on(self)) {
        const size_t count = take_batch(self, waiting, &waiting_count, batch);
        show_progress(self, batch[0]);
        self->begun_in_pass += count;
        measure_exchanges(self, batch, count, seconds);
    }
    free(batch);
    free(waiting);
}

void run_joint_pass(driver *self, const size_t *order, double seconds)
{
    for (size_t i = 0; i < self->cases->count; i++) {
        const workload *work = self->cases->cases[order[i]].workload;
        if (!is_due(self, order[i]) || work == &link_workload || !may_go_on(self)) {
            continue;
        }
        show_progress(self, order[i]);
        self->begun_in_pass++;
        if (work->sharing == SHARING_EXCHANGE) {
            measure_exchanges(self, &order[i], 1, seconds);
        } else {
            measure_pooled(self, order[i]);
        }
    }
    measure_links(self, seconds);
}
