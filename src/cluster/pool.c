#include "cluster/pool.h"

#include "plan/distributed.h"
#include "util/text.h"
#include "workloads/gemm_shape.h"

#include <math.h>
#include <stdlib.h>

/* Tuning runs many workers in a row, each with a deadline of its own. */
static const double tuning_deadline_seconds = 3600;
/* Where operands are sent, messages take most of the time of a small product. */
static const double sending_seconds = 0.005;

/* The participants that work in a step, which are the first of the case's, with a share each. */
typedef struct {
    rank_state *rank;
    const planned_case *of;
    pool_share_list shares;
    task_reply *failure; /* the first, with its participant named */
} active_set;

/* All the participants, or the first `alone`. That one does the whole case if it fits, and
 * otherwise its own share. `tuned` is NULL, or has an entry for each share. */
static active_set active_set_of(rank_state *rank, const planned_case *of, bool alone,
                                const tuning *tuned)
{
    active_set self = {rank, of};
    const bool sent = tuned && !alone && property_is(&of->params, "operands", "sent");
    for (size_t i = 0; i < (alone ? 1 : of->participants.count); i++) {
        pool_share share = {.workload = of->workload->name,
                            .params = alone && of->fits_one_participant ? whole_params(of)
                                                                        : share_params(of, i),
                            .gpu = (gpu_info *)of->participants.items[i].gpu,
                            .tuned = tuned ? (tuning *)&tuned[i] : NULL,
                            .participant = i};
        if (sent) {
            share.rows = gemm_shape_of(&of->params).m;
            share.held_rows = i == 0 ? share.rows : gemm_shape_of(&share.params).m;
        }
        *LIST_ADD(&self.shares) = share;
    }
    return self;
}

/* Frees the set, and returns its failure or NULL. */
static task_reply *active_set_close(active_set *self)
{
    FOR_EACH_MUTABLE (share, &self->shares) {
        properties_free(&share->params);
    }
    free(self->shares.items);
    return self->failure;
}

static size_t rank_at(const active_set *self, size_t index)
{
    return self->of->participants.items[index].rank;
}

/* The reply for one share; that of its rank where the rank failed as a whole. */
static const task_reply *reply_at(const active_set *self, const answer_list *answers, size_t index)
{
    const rank_answer *answer = &answers->items[rank_at(self, index)];
    const size_t place = place_on_rank(&self->of->participants, index);
    return place < answer->shares.count ? &answer->shares.items[place] : &answer->reply;
}

/* The caller frees the answers. */
static answer_list take_step(active_set *self, rank_request request)
{
    const participant_list *participants = &self->of->participants;
    const bool with_shares =
        request.kind == REQUEST_TUNE_SHARES || request.kind == REQUEST_SET_UP_SHARES;
    rank_request *requests = group_requests(&self->rank->team, request);
    for (size_t i = 0; with_shares && i < self->shares.count; i++) {
        pool_share_list *own = &requests[rank_at(self, i)].pool.shares;
        *own = (pool_share_list){&self->shares.items[i - own->count], own->count + 1};
    }
    const answer_list answers = group_ask(&self->rank->team, requests);
    for (size_t i = 0; !self->failure && i < self->shares.count; i++) {
        const task_reply *reply = reply_at(self, &answers, i);
        self->failure = reply_ok(reply) ? NULL : blame_participant(reply, &participants->items[i]);
    }
    return answers;
}

/* Appends each share's tuning to `reply`, which also gets the very first share's metrics. Returns
 * NULL, or the failure. */
static task_reply *tune_shares(rank_state *rank, const planned_case *of, bool alone,
                               task_reply *reply)
{
    active_set active = active_set_of(rank, of, alone, NULL);
    answer_list answers = take_step(
        &active, (rank_request){.kind = REQUEST_TUNE_SHARES, .seconds = tuning_deadline_seconds});
    if (!alone) {
        reply->metrics = properties_copy(&reply_at(&active, &answers, 0)->metrics);
    }
    for (size_t i = 0; i < active.shares.count; i++) {
        *LIST_ADD(&reply->shares) = SCHEMA_COPY(tuning, &reply_at(&active, &answers, i)->tuned);
    }
    SCHEMA_FREE_LIST(rank_answer, &answers);
    return active_set_close(&active);
}

task_reply *tune_pool(rank_state *self, const planned_case *of)
{
    self->communicator.joined = false;
    task_reply *reply = ok_reply();
    task_reply *failure = tune_shares(self, of, false, reply);
    if (!failure && of->fits_one_participant) {
        failure = tune_shares(self, of, true, reply);
    } else if (!failure) {
        const tuning first = SCHEMA_COPY(tuning, &reply->shares.items[0]);
        *LIST_ADD(&reply->shares) = first;
    }
    if (failure) {
        reply_free(reply);
        return failure;
    }
    properties first_share = share_params(of, 0);
    property_set(&reply->metrics, metric_name(METRIC_SCALING),
                 scalar_text(of->fits_one_participant ? "strong" : "weak"));
    property_nest(&reply->metrics, metric_name(METRIC_FIRST_SHARE), &first_share);
    properties_free(&first_share);
    return reply;
}

/* The longest time of any share. Ranks on one machine have one clock, so they are all timed from
 * when the first of them left the barrier: another may have left late for want of a core. */
static double span_seconds(const active_set *self, const answer_list *answers)
{
    index_groups by_machine = {0};
    for (size_t i = 0; i < self->shares.count; i++) {
        groups_add(&by_machine,
                   or_empty(self->rank->team.identities.items[rank_at(self, i)].machine), i);
    }
    double seconds = 1e-9;
    FOR_EACH (machine, &by_machine) {
        double began_seconds = NAN;
        double ended_seconds = NAN;
        FOR_EACH (i, &machine->members) {
            began_seconds = fmin(began_seconds, answers->items[rank_at(self, *i)].began_seconds);
            ended_seconds =
                fmax(ended_seconds, reply_at(self, answers, *i)->progress.ended_seconds);
        }
        seconds = fmax(seconds, ended_seconds - began_seconds);
    }
    groups_free(&by_machine);
    return seconds;
}

/* The deadline is generous: ranks may share a core, and operands may cross a slow link. */
static double deadline_seconds(const active_set *self, double work_seconds, double sent_calls)
{
    return supervisor_deadline(self->rank->supervisor,
                               ceil((self->of->site.gpu ? 120 : 30) + 20 * work_seconds +
                                    self->of->cost.memory_bytes * (1 / 2e7 + sent_calls / 2e7)));
}

static void time_calls(active_set *self, bool sent, double deadline, measurement *round)
{
    answer_list answers = take_step(self, (rank_request){.kind = REQUEST_TIME_SHARES,
                                                         .pool = {.calls = (int64_t)round->calls,
                                                                  .sends_operands = sent,
                                                                  .alone = self->shares.count == 1},
                                                         .seconds = deadline,
                                                         .inside_mpi = sent});
    const double taken_seconds = span_seconds(self, &answers);
    round->value = 0;
    for (size_t i = 0; i < self->shares.count; i++) {
        round->value += reply_at(self, &answers, i)->progress.work / taken_seconds / 1e9;
    }
    round->samples = number_list_of(&(double){taken_seconds / round->calls}, 1);
    SCHEMA_FREE_LIST(rank_answer, &answers);
}

static void take_untimed_step(active_set *self, request_kind kind, double deadline)
{
    answer_list answers = take_step(self, (rank_request){.kind = kind, .seconds = deadline});
    SCHEMA_FREE_LIST(rank_answer, &answers);
}

/* Fills `round`, which starts blank. Returns NULL, or the failure. */
static task_reply *time_shares(rank_state *rank, const planned_case *of, bool alone,
                               const tuning_list *tunings, double seconds, measurement *round)
{
    const measure_settings *settings = &rank->supervisor->settings;
    const size_t first = alone ? of->participants.count : 0;
    active_set active = active_set_of(rank, of, alone, &tunings->items[first]);
    bool sent = false;
    double call_seconds = 0;
    FOR_EACH (share, &active.shares) {
        sent = sent || share->held_rows > 0;
        call_seconds =
            fmax(call_seconds, tunings->items[first + share->participant].choice.call_seconds);
    }
    const double usual_calls = ceil(seconds / (call_seconds + (sent ? sending_seconds : 0)));
    const double calls =
        settings->iterations == AUTOMATIC ? usual_calls : (double)settings->iterations;
    const double deadline = deadline_seconds(
        &active, call_seconds * (calls + 2 + (double)settings->warmup), sent ? calls : 0);
    round->calls = calls;
    take_untimed_step(&active, REQUEST_SET_UP_SHARES, deadline);
    if (!active.failure) {
        time_calls(&active, sent, deadline, round);
    }
    take_untimed_step(&active, REQUEST_VERIFY_SHARES, deadline);
    return active_set_close(&active);
}

task_reply *time_pool(rank_state *self, const planned_case *of, const task_reply *tuned,
                      double seconds)
{
    self->communicator.joined = false;
    task_reply *reply = ok_reply();
    task_reply *failure = time_shares(self, of, false, &tuned->shares, seconds, &reply->measured);
    if (!failure && !of->helper) {
        measurement alone = SCHEMA_BLANK(measurement);
        failure = time_shares(self, of, true, &tuned->shares, seconds, &alone);
        reply->measured.one_rank = alone.value;
        SCHEMA_FREE(measurement, &alone);
    }
    if (failure) {
        reply_move(reply, failure);
    }
    return reply;
}
