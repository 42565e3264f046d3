#include "cluster/exchanges.h"

#include "cluster/exchange_replies.h"
#include "cluster/gradient_steps.h"
#include "model/gpu.h"
#include "util/alloc.h"
#include "util/json.h"
#include "workloads/collective.h"

#include <math.h>
#include <stdlib.h>

static const double trial_seconds = 0.004;
static const double long_call_seconds = 0.5;
static const double joining_seconds = 180;
/* The slowest that a link could be, and a call among ranks that take turns on a core. */
static const double least_bytes_a_second = 2e6;
static const double longest_latency_seconds = 0.002;

enum { MOST_TRIALS = 3, MOST_CALLS = 1000000, MOST_NCCL_STRIKES = 2 };

/* The ranks first meet outside the library, where one that is missing can still be named. */
json_t *do_exchange(rank_state *self, const json_t *order)
{
    const json_t *own = json_object_get(order, "own");
    const double seconds = member_figure(order, "seconds");
    if (member_is(order, "step", "exchange") && isnan(group_meet(&self->team, seconds))) {
        return failed_reply("lost", "not every rank came");
    }
    if (member_is(order, "step", "name")) {
        child_dismiss(&self->nccl_worker, 1);
    }
    if (json_object_size(own) == 0) {
        return ok_reply();
    }
    if (json_object_get(order, "on_gpu") == json_true()) {
        json_t *request = json_pack("{ss ss}", "task", "nccl", "step", member_text(order, "step"));
        json_object_update(request, (json_t *)own);
        return supervisor_ask(self->boss, &self->nccl_worker, request, seconds);
    }
    json_t *reply = json_object_get(own, "params")
                        ? take_gradient_step(self, order)
                        : helper_call(&self->team.mpi, seconds, "%s %s", member_text(order, "step"),
                                      member_text(own, "exchange"));
    return reply ? reply : failed_reply("lost", "MPI did not return");
}

static json_t *order_step(rank_state *self, const char *step, bool on_gpu, json_t *parts,
                          double seconds)
{
    const double given_seconds = self->boss->settings.timeout_seconds;
    return group_order(
        &self->team, json_pack("{ss ss sb}", "do", "exchange", "step", step, "on_gpu", on_gpu),
        parts, (order_terms){given_seconds > 0 ? given_seconds : ceil(seconds), !on_gpu});
}

/* Each rank's part lists its own seats. Only the first seat's rank makes a name. */
static json_t *joining_parts(const rank_state *self, const json_t *seats, json_t *name)
{
    json_t *parts = empty_parts(self);
    for (size_t i = 0; i < (name ? json_array_size(seats) : 1); i++) {
        json_t *seat = json_array_get(seats, i);
        const size_t rank = (size_t)member_integer(seat, "rank");
        if (json_array_get(parts, rank) == json_null()) {
            json_array_set_new(parts, rank,
                               json_pack("{s[] sI sO*}", "seats", "members",
                                         (json_int_t)json_array_size(seats), "name", name));
        }
        json_array_append(json_object_get(json_array_get(parts, rank), "seats"), seat);
    }
    return parts;
}

static json_t *find_seat_without_nccl(const json_t *seats)
{
    for (size_t i = 0; i < json_array_size(seats); i++) {
        error problem;
        if (!card_has_part(json_object_get(json_array_get(seats, i), "card"), "collectives",
                           &problem)) {
            json_t *reply = failed_reply("skipped", problem.message);
            json_t *blamed = blame_seat(reply, json_array_get(seats, i));
            json_decref(reply);
            return blamed;
        }
    }
    return NULL;
}

/* Returns NULL once all the GPUs are in one communicator, and otherwise the reason. */
static json_t *join_gpus(rank_state *self)
{
    const json_t *seats = json_object_get(self->roster, "gpu");
    if (!self->nccl_joined && !self->nccl_failure) {
        self->nccl_failure = find_seat_without_nccl(seats);
    }
    if (self->nccl_joined || self->nccl_failure) {
        return json_incref(self->nccl_failure);
    }
    const size_t first_rank = (size_t)member_integer(json_array_get(seats, 0), "rank");
    json_t *named =
        order_step(self, "name", true, joining_parts(self, seats, NULL), joining_seconds);
    json_t *failure = first_failure(named, seats);
    if (!failure) {
        json_t *name = json_object_get(json_array_get(named, first_rank), "name");
        json_t *joined =
            order_step(self, "join", true, joining_parts(self, seats, name), joining_seconds);
        failure = first_failure(joined, seats);
        json_decref(self->nccl_network);
        self->nccl_network =
            json_incref(json_object_get(json_array_get(joined, first_rank), "network"));
        json_decref(joined);
    }
    json_decref(named);
    self->nccl_joined = !failure;
    return failure;
}

static exchange describe(const rank_state *self, const planned_case *of)
{
    const json_t *seats = of->site.seats;
    exchange what = exchange_of(
        of->params, json_array_size(json_object_get(self->roster, of->site.card ? "gpu" : "cpu")));
    if (of->workload == &gradient_workload) {
        what = (exchange){OP_ALL_REDUCE, DTYPE_FP32, .size_bytes = (size_t)of->cost.work,
                          .members = what.members};
    }
    what.seed = (uint64_t)self->boss->settings.seed + (uint64_t)self->team.serial;
    if (what.op == OP_ONE_WAY) {
        what.from = (size_t)member_integer(json_array_get(seats, 0), "member");
        what.to = (size_t)member_integer(json_array_get(seats, 1), "member");
    }
    what.warmup = what.calls = 1;
    return what;
}

typedef struct {
    exchange_task *task;
    exchange what;
    double call_seconds; /* 0 until it is known */
    bool due;
} attempt;

static double longest_seconds(const attempt *each)
{
    const double bytes = (double)exchange_measure(&each->what).bytes;
    const double call_seconds = each->call_seconds > 0
                                    ? 10 * each->call_seconds
                                    : longest_latency_seconds + bytes / least_bytes_a_second;
    /* A codec is set up and measured first, and an adaptive one takes some steps to settle. */
    const double codec_seconds =
        each->task->of->workload == &gradient_workload ? 30 + 2 * bytes / least_bytes_a_second : 0;
    return (each->task->of->site.card ? 60 : 15) + bytes / 5e7 + codec_seconds +
           call_seconds * (double)(each->what.warmup + each->what.calls + 1);
}

static json_t *part_for(const attempt *each)
{
    const planned_case *of = each->task->of;
    if (of->workload == &gradient_workload) {
        return json_pack("{sO sb sI sI}", "params", of->params, "measures", !each->task->tuned,
                         "warmup", (json_int_t)each->what.warmup, "calls",
                         (json_int_t)each->what.calls);
    }
    char *text = exchange_write(&each->what);
    json_t *part = json_pack("{ss}", "exchange", text);
    free(text);
    return part;
}

/* Gives each attempt that is due its reply. */
static void take_step(rank_state *self, const char *step, attempt *attempts, size_t count)
{
    json_t *parts = empty_parts(self);
    double seconds = 0;
    for (const attempt *each = attempts; each < attempts + count; each++) {
        const json_t *seats = each->task->of->site.seats;
        for (size_t i = 0; each->due && i < json_array_size(seats); i++) {
            json_array_set_new(parts, (size_t)member_integer(json_array_get(seats, i), "rank"),
                               part_for(each));
        }
        seconds = fmax(seconds, longest_seconds(each));
    }
    json_t *answers = order_step(self, step, attempts->task->of->site.card != NULL, parts, seconds);
    for (attempt *each = attempts; each < attempts + count; each++) {
        if (each->due) {
            json_decref(each->task->reply);
            each->task->reply = combine_exchange(answers, each->task->of, &each->what);
            each->due = member_is(each->task->reply, "status", "ok");
        }
        if (each->due && each->task->of->workload == &gradient_workload) {
            add_gradient_figures(answers, each->task->of->params, each->task->reply);
        }
    }
    json_decref(answers);
}

static size_t calls_lasting(double seconds, double call_seconds)
{
    return (size_t)fmin(MOST_CALLS, ceil(seconds / call_seconds));
}

static json_t *tuned_reply(const rank_state *self, const attempt *done)
{
    const planned_case *of = done->task->of;
    const json_t *nccl = json_object_get(json_object_get(of->site.card, "libraries"), "nccl");
    const char *version =
        nccl ? member_text(nccl, "version") : member_text(self->team.mpi.facts, "library");
    if (done->what.members == 1) {
        return json_pack("{ss so}", "status", "skipped", "reason",
                         json_sprintf("one rank tests no link; NCCL %s loaded, and its answer on "
                                      "the one GPU was right",
                                      version));
    }
    json_t *reply = json_pack(
        "{ss sf s{ss ss ss sO* sI si sb}}", "status", "ok", "call_seconds", done->call_seconds,
        "metrics", "library", nccl ? "nccl" : "mpi", "library_version", version, "transport",
        member_text(done->task->reply, "transport"), "network", nccl ? self->nccl_network : NULL,
        "bytes", (json_int_t)exchange_measure(&done->what).bytes, "wrong_elements", 0,
        "rounds_share_a_launch", true);
    json_object_update(json_object_get(reply, "metrics"),
                       json_object_get(done->task->reply, "metrics"));
    return reply;
}

/* The first calls make connections, so they say little about the time of later ones. */
static void tune(rank_state *self, attempt *attempts, size_t count)
{
    take_step(self, "reserve", attempts, count);
    bool any_due = true;
    for (int trial = 0; any_due && trial < MOST_TRIALS; trial++) {
        take_step(self, "exchange", attempts, count);
        any_due = false;
        for (attempt *each = attempts; each < attempts + count; each++) {
            const double seconds = member_figure(each->task->reply, "seconds");
            if (each->due) {
                each->call_seconds =
                    fmin(trial ? each->call_seconds : INFINITY, seconds / (double)each->what.calls);
                each->what.calls = calls_lasting(2 * trial_seconds, each->call_seconds);
                each->due = seconds < (trial ? trial_seconds : long_call_seconds) &&
                            each->what.members > 1 && self->boss->settings.iterations == AUTOMATIC;
            }
            any_due = any_due || each->due;
        }
    }
    for (attempt *each = attempts; each < attempts + count; each++) {
        if (member_is(each->task->reply, "status", "ok")) {
            json_t *reply = tuned_reply(self, each);
            json_decref(each->task->reply);
            each->task->reply = reply;
        }
    }
}

static void choose_calls(const measure_settings *settings, attempt *each, double seconds)
{
    each->call_seconds = member_figure(each->task->tuned, "call_seconds");
    each->what.calls = settings->iterations == AUTOMATIC
                           ? calls_lasting(seconds, each->call_seconds)
                           : (size_t)settings->iterations;
    const size_t usual_warmup =
        each->call_seconds > long_call_seconds ? 0 : calls_lasting(seconds / 4, each->call_seconds);
    each->what.warmup = settings->warmup == AUTOMATIC ? usual_warmup : (size_t)settings->warmup;
}

/* truepeak-mpi holds one codec at a time. */
static void time_round_of(rank_state *self, attempt *attempts, size_t count)
{
    if (attempts->task->of->workload == &gradient_workload) {
        take_step(self, "reserve", attempts, count);
    }
    take_step(self, "exchange", attempts, count);
    if (attempts->due) {
        json_object_del(attempts->task->reply, "metrics");
    }
}

/* A worker that fails is dismissed, and takes the communicator with it. Each try may cost a whole
 * deadline, so there are few. */
static void count_strike(rank_state *self, const exchange_task *tasks, size_t count)
{
    bool struck = false;
    for (size_t i = 0; i < count; i++) {
        if (json_object_get(tasks[i].reply, "broke")) {
            self->nccl_joined = false;
            struck = struck || !member_is(tasks[i].reply, "status", "skipped");
        }
    }
    self->nccl_strikes += struck;
    if (self->nccl_strikes >= MOST_NCCL_STRIKES && !self->nccl_failure) {
        self->nccl_failure = json_pack("{ss ss sb}", "status", "skipped", "reason",
                                       "NCCL had failed twice", "abandoned", true);
    }
}

void run_exchanges(rank_state *self, exchange_task *tasks, size_t count, double seconds)
{
    const bool on_gpu = tasks->of->site.card != NULL;
    json_t *failure = on_gpu ? join_gpus(self) : NULL;
    attempt *attempts = allocate(count, sizeof *attempts);
    for (size_t i = 0; i < count; i++) {
        attempts[i] = (attempt){&tasks[i], describe(self, tasks[i].of), .due = true};
        tasks[i].reply = json_incref(failure);
        if (tasks->tuned) {
            choose_calls(&self->boss->settings, &attempts[i], seconds);
        }
    }
    if (!failure && tasks->tuned) {
        time_round_of(self, attempts, count);
    } else if (!failure) {
        tune(self, attempts, count);
    }
    if (on_gpu) {
        count_strike(self, tasks, count);
    }
    json_decref(failure);
    free(attempts);
}
