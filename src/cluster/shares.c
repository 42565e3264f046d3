/* A rank's side of a pool. Each answer has a reply for each of the rank's shares. */
#include "cluster/pool.h"
#include "exec/tuning.h"
#include "util/clock.h"
#include "workloads/gemm_shape.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* It borrows from the share. */
static planned_case case_of(const rank_state *self, const pool_share *share)
{
    const workload *work = workload_named(share->workload);
    planned_case which = {.workload = work,
                          .params = share->params,
                          .site = {.gpu = share->gpu,
                                   .work = work,
                                   .free_bytes = INFINITY,
                                   .participant_count = share->participant_count}};
    if (!share->gpu) {
        which.site.threads = (size_t)property_integer(&share->params, "threads");
        which.site.caches = self->machine->slots[which.site.threads - 1].caches;
    }
    return which;
}

static reply_list ok_replies(size_t count)
{
    reply_list replies = {0};
    while (replies.count < count) {
        SCHEMA_ADD(task_reply, &replies)->status = REPLY_OK;
    }
    return replies;
}

void handle_tune_shares(rank_state *self, const rank_request *request, rank_answer *answer)
{
    const pool_share_list *shares = &request->pool.shares;
    /* The collective worker must release its GPUs, which may be in exclusive mode. */
    child_stop(&self->collective_worker, 1);
    answer->shares = ok_replies(shares->count);
    for (size_t i = 0; i < shares->count; i++) {
        const planned_case which = case_of(self, &shares->items[i]);
        reply_move(&answer->shares.items[i],
                   which.site.gpu ? supervisor_run(self->supervisor,
                                                   &(worker_task){TASK_TUNE, &which, &which.params})
                                  : tune_case(self->supervisor, &which, NULL));
    }
}

/* Waits for the workers that are busy. One that fails is stopped, so its failure stays. */
static void await_workers(rank_state *self, reply_list *replies)
{
    size_t at = 0;
    for (task_reply *reply = worker_set_await(&self->pool_workers, &at); reply;
         reply = worker_set_await(&self->pool_workers, &at)) {
        reply_move(&replies->items[at], reply);
    }
}

/* Lets every worker go on to its next pause. With no `calls`, it verifies its output and ends. */
static void advance(rank_state *self, int64_t calls, double seconds, reply_list *replies)
{
    for (size_t i = 0; i < self->pool_workers.count; i++) {
        if (self->pool_workers.workers[i]) {
            worker_set_continue(&self->pool_workers, i, (next_step){.calls = calls}, seconds);
        }
    }
    await_workers(self, replies);
}

/* The file starts as zeros, so rank 0's check passes only if operands really went both ways. */
static task_reply *share_operands(rank_state *self, const pool_share *share, double seconds)
{
    const int file = self->supervisor->operand_file;
    gemm_shape shape = gemm_shape_of(&share->params);
    shape.m = share->held_rows;
    const row_layout layout = gemm_row_layout(shape);
    const row_offsets offsets = offsets_of(layout);
    if (ftruncate(file, 0) != 0 || ftruncate(file, (off_t)offsets.end) != 0) {
        return failed_reply(REPLY_SKIPPED, strerror(errno));
    }
    return reply_copy(helper_call(&self->team.mpi, seconds,
                                  "map %d %zu %zu %zu %zu %zu %zu %zu %zu", file, share->rows,
                                  layout.held_rows, layout.b_rows, layout.a_row_bytes,
                                  layout.b_row_bytes, layout.c_row_bytes, offsets.a, offsets.c));
}

/* Returns NULL, or why the worker could not start. */
static task_reply *start_share(rank_state *self, size_t at, const pool_share *share, double seconds)
{
    const planned_case which = case_of(self, share);
    return worker_set_send(&self->pool_workers, at,
                           &(worker_task){.kind = TASK_SHARE,
                                          .of = &which,
                                          .params = &which.params,
                                          .library = share->tuned->library,
                                          .tuned = share->tuned,
                                          .deadline_seconds = seconds,
                                          .participant = share->participant,
                                          .held_rows = share->held_rows});
}

void handle_set_up_shares(rank_state *self, const rank_request *request, rank_answer *answer)
{
    const pool_share_list *shares = &request->pool.shares;
    child_stop(&self->collective_worker, 1);
    worker_set_close(&self->pool_workers);
    self->pool_workers = worker_set_open(self->supervisor, shares->count);
    answer->shares = ok_replies(shares->count);
    for (size_t i = 0; i < shares->count; i++) {
        const pool_share *share = &shares->items[i];
        task_reply *reply = &answer->shares.items[i];
        if (share->held_rows > 0) {
            reply_move(reply, share_operands(self, share, request->seconds));
        }
        task_reply *failure =
            reply_ok(reply) ? start_share(self, i, share, request->seconds) : NULL;
        if (failure) {
            reply_move(reply, failure);
        }
    }
    await_workers(self, &answer->shares);
}

/* A rank whose worker has failed still sends and receives, since the others wait for that. */
static bool call_with_operands(rank_state *self, int64_t calls, double seconds, reply_list *replies)
{
    for (int64_t call = 0; call < calls; call++) {
        if (!reply_ok(helper_call(&self->team.mpi, seconds, "deal"))) {
            return false;
        }
        advance(self, 1, seconds, replies);
        if (!reply_ok(helper_call(&self->team.mpi, seconds, "collect"))) {
            return false;
        }
    }
    FOR_EACH_MUTABLE (reply, replies) {
        reply->progress.ended_seconds = clock_seconds();
    }
    return true;
}

void handle_time_shares(rank_state *self, const rank_request *request, rank_answer *answer)
{
    const pool_part *part = &request->pool;
    const double seconds = request->seconds;
    answer->shares = ok_replies(self->pool_workers.count);
    advance(self, 1, seconds, &answer->shares);
    answer->began_seconds = part->alone ? clock_seconds() : group_meet(&self->team, seconds);
    if (isnan(answer->began_seconds) ||
        (part->sends_operands &&
         !call_with_operands(self, part->calls, seconds, &answer->shares))) {
        SCHEMA_FREE_LIST(task_reply, &answer->shares);
        reply_move(&answer->reply,
                   failed_reply(group_broken(&self->team) ? REPLY_LOST : REPLY_ERROR,
                                "the ranks could not meet, or send the operands"));
    } else if (!part->sends_operands) {
        advance(self, part->calls, seconds, &answer->shares);
    }
}

void handle_verify_shares(rank_state *self, const rank_request *request, rank_answer *answer)
{
    answer->shares = ok_replies(self->pool_workers.count);
    advance(self, 0, request->seconds, &answer->shares);
    worker_set_close(&self->pool_workers);
}
