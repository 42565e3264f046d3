#include "cluster/pool.h"

#include "plan/distributed.h"
#include "util/alloc.h"
#include "util/json.h"
#include "workloads/gemm_shape.h"

#include <math.h>
#include <stdlib.h>

/* A race of libraries is many workers in a row, each with a deadline of its own. */
static const order_terms tuning_terms = {.seconds = 3600};
/* A call of a small product whose operands are sent is mostly its messages. */
static const double sending_seconds = 0.005;

/* The seats that take part in a step, from the first, with a task for each. */
typedef struct {
    const json_t *seats;
    json_t *tasks;
} shift;

static size_t rank_at(const shift *working, size_t index)
{
    return (size_t)member_integer(json_array_get(working->seats, index), "rank");
}

static json_t *new_task(const planned_case *of, size_t seat, json_t *params)
{
    return json_pack("{ss so sI sO*}", "workload", of->workload->name, "params", params, "seat",
                     (json_int_t)seat, "card",
                     json_object_get(json_array_get(of->site.seats, seat), "card"));
}

static json_t *parts_of(const rank_state *self, const shift *working)
{
    json_t *parts = empty_parts(self);
    for (size_t i = 0; i < json_array_size(working->tasks); i++) {
        const size_t rank = rank_at(working, i);
        if (json_array_get(parts, rank) == json_null()) {
            json_array_set_new(parts, rank, json_array());
        }
        json_array_append(json_array_get(parts, rank), json_array_get(working->tasks, i));
    }
    return parts;
}

/* Returns a reply for each task, with its rank's "began". Sets `*failure` unless it is set. */
static json_t *take_step(rank_state *self, const shift *working, json_t *order, order_terms terms,
                         json_t **failure)
{
    const bool with_tasks = member_is(order, "do", "tune") || member_is(order, "do", "set up");
    json_t *answers =
        group_order(&self->team, order, with_tasks ? parts_of(self, working) : NULL, terms);
    json_t *replies = json_array();
    size_t *taken = allocate(self->team.size, sizeof *taken);
    for (size_t i = 0; i < json_array_size(working->tasks); i++) {
        const size_t rank = rank_at(working, i);
        json_t *answer = json_array_get(answers, rank);
        json_t *reply = json_array_get(json_object_get(answer, "seats"), taken[rank]++);
        reply = reply ? reply : answer;
        json_object_set(reply, "began", json_object_get(answer, "began"));
        json_array_append(replies, reply);
        if (!*failure && !member_is(reply, "status", "ok")) {
            *failure = blame_seat(reply, json_array_get(working->seats, i));
        }
    }
    free(taken);
    json_decref(answers);
    return replies;
}

/* Adds to each task what tuning chose. Returns the first seat's metrics. */
static json_t *tune_shift(rank_state *self, const shift *working, json_t **failure)
{
    json_t *replies =
        take_step(self, working, json_pack("{ss}", "do", "tune"), tuning_terms, failure);
    for (size_t i = 0; i < json_array_size(replies); i++) {
        json_t *task = json_array_get(working->tasks, i);
        json_object_set(task, "library", json_object_get(json_array_get(replies, i), "library"));
        json_object_set(task, "choice", json_object_get(json_array_get(replies, i), "choice"));
    }
    json_t *metrics = json_incref(json_object_get(json_array_get(replies, 0), "metrics"));
    json_decref(replies);
    return metrics;
}

static void mark_for_sending(const planned_case *of, json_t *tasks)
{
    const json_int_t rows = (json_int_t)gemm_shape_of(of->params).m;
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        json_t *task = json_array_get(tasks, i);
        const json_int_t own_rows = (json_int_t)gemm_shape_of(json_object_get(task, "params")).m;
        json_object_update_new(
            task, json_pack("{sI sI}", "rows", rows, "held_rows", i ? own_rows : rows));
    }
}

json_t *tune_pool(rank_state *self, const planned_case *of)
{
    const shift all = {of->site.seats, json_array()};
    json_t *failure = NULL;
    self->nccl_joined = false;
    for (size_t i = 0; i < json_array_size(all.seats); i++) {
        json_array_append_new(all.tasks, new_task(of, i, share_params(of, i)));
    }
    json_t *metrics = tune_shift(self, &all, &failure);
    const shift alone = {of->site.seats,
                         json_pack("[o]", of->fits_one_seat
                                              ? new_task(of, 0, whole_params(of))
                                              : json_copy(json_array_get(all.tasks, 0)))};
    if (!failure && of->fits_one_seat) {
        json_decref(tune_shift(self, &alone, &failure));
    }
    if (!failure && member_is(of->params, "operands", "sent")) {
        mark_for_sending(of, all.tasks);
    }
    json_object_set_new(metrics, "scaling", json_string(of->fits_one_seat ? "strong" : "weak"));
    json_object_set_new(metrics, "first_share", share_params(of, 0));
    json_t *reply = json_pack("{ss so* so so}", "status", "ok", "metrics", metrics, "all",
                              all.tasks, "alone", alone.tasks);
    if (failure) {
        json_decref(reply);
    }
    return failure ? failure : reply;
}

/* Ranks on one machine have one clock. There a rank that left the barrier late, for want of a core,
 * is timed from when the first one did. */
static double span_seconds(const rank_state *self, const shift *working, const json_t *replies)
{
    json_t *starts = json_object();
    double seconds = 1e-9;
    for (int sweep = 0; sweep < 2; sweep++) {
        for (size_t i = 0; i < json_array_size(replies); i++) {
            const char *machine =
                member_text(json_array_get(self->team.greetings, rank_at(working, i)), "machine");
            const json_t *reply = json_array_get(replies, i);
            const double start_seconds =
                fmin(member_figure(starts, machine), member_figure(reply, "began"));
            json_object_set_new(starts, machine, json_figure(start_seconds));
            seconds = fmax(seconds, member_figure(reply, "ended") - start_seconds);
        }
    }
    json_decref(starts);
    return seconds;
}

static double slowest_call_seconds(const shift *working)
{
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(working->tasks); i++) {
        const json_t *choice = json_object_get(json_array_get(working->tasks, i), "choice");
        seconds = fmax(seconds, member_figure(choice, "call_seconds"));
    }
    return seconds;
}

/* Generous, as a worker's own is: ranks may take turns on a core, and operands cross a slow link.
 */
static double deadline_seconds(const rank_state *self, const planned_case *of, double work_seconds,
                               double sent_calls)
{
    const double given_seconds = self->boss->settings.timeout_seconds;
    return given_seconds > 0 ? given_seconds
                             : ceil((of->site.card ? 120 : 30) + 20 * work_seconds +
                                    of->cost.memory_bytes * (1 / 2e7 + sent_calls / 2e7));
}

typedef struct {
    double rate;
    double call_seconds;
    int64_t calls;
} pooled_round;

static pooled_round time_shift(rank_state *self, const planned_case *of, const shift *working,
                               double seconds, json_t **failure)
{
    const measure_settings *settings = &self->boss->settings;
    const bool sent = json_object_get(json_array_get(working->tasks, 0), "held_rows") != NULL;
    const double call_seconds = slowest_call_seconds(working);
    const double usual_calls = ceil(seconds / (call_seconds + (sent ? sending_seconds : 0)));
    const double calls =
        settings->iterations == AUTOMATIC ? usual_calls : (double)settings->iterations;
    const order_terms terms = {deadline_seconds(
        self, of, call_seconds * (calls + 2 + (double)settings->warmup), sent ? calls : 0)};
    pooled_round round = {.calls = (int64_t)calls};
    json_decref(take_step(self, working, json_pack("{ss}", "do", "set up"), terms, failure));
    if (!*failure) {
        json_t *order = json_pack("{ss sI sb sb}", "do", "time", "calls", (json_int_t)calls, "sent",
                                  sent, "alone", json_array_size(working->tasks) == 1);
        json_t *replies =
            take_step(self, working, order, (order_terms){terms.seconds, sent}, failure);
        const double taken_seconds = span_seconds(self, working, replies);
        for (size_t i = 0; i < json_array_size(replies); i++) {
            round.rate += member_figure(json_array_get(replies, i), "work") / taken_seconds / 1e9;
        }
        round.call_seconds = taken_seconds / calls;
        json_decref(replies);
    }
    json_decref(take_step(self, working, json_pack("{ss}", "do", "verify"), terms, failure));
    return round;
}

json_t *time_pool(rank_state *self, const planned_case *of, const json_t *tuned, double seconds)
{
    json_t *failure = NULL;
    self->nccl_joined = false;
    const pooled_round all = time_shift(
        self, of, &(shift){of->site.seats, json_object_get(tuned, "all")}, seconds, &failure);
    const pooled_round alone =
        failure || of->helper
            ? (pooled_round){NAN}
            : time_shift(self, of, &(shift){of->site.seats, json_object_get(tuned, "alone")},
                         seconds, &failure);
    return failure ? failure
                   : json_pack("{ss so so sI so}", "status", "ok", "value", json_figure(all.rate),
                               "alone", json_figure(alone.rate), "calls", (json_int_t)all.calls,
                               "samples", json_figures(&all.call_seconds, 1));
}
