/* A rank's own seats in a pool. Each answer has "seats", a reply for each of them. */
#include "cluster/pool.h"
#include "exec/tuning.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/json.h"
#include "workloads/gemm_shape.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static planned_case case_of(const rank_state *self, const json_t *task)
{
    planned_case which = {.params = json_object_get(task, "params"),
                          .site = {.card = json_object_get(task, "card"), .free_bytes = INFINITY}};
    error ignored;
    find_workload(member_text(task, "workload"), &which.workload, &ignored);
    which.site.work = which.workload;
    if (!which.site.card) {
        which.site.threads = (size_t)member_integer(which.params, "threads");
        which.site.caches = self->machine->slots[which.site.threads - 1].caches;
    }
    return which;
}

static json_t *answer_with(json_t *replies)
{
    return json_pack("{ss so}", "status", "ok", "seats", replies);
}

/* A card may be in exclusive mode, so NCCL's worker must let go of it. */
json_t *tune_shares(rank_state *self, const json_t *order)
{
    const json_t *tasks = json_object_get(order, "own");
    json_t *replies = json_array();
    child_dismiss(&self->nccl_worker, 1);
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const planned_case which = case_of(self, json_array_get(tasks, i));
        json_array_append_new(
            replies, which.site.card
                         ? supervisor_run(self->boss, &(worker_task){"tune", &which, which.params})
                         : tune_case(self->boss, &which, NULL));
    }
    return answer_with(replies);
}

void dismiss_shares(rank_state *self)
{
    child_dismiss(self->pool_workers, self->pool_count);
    free((void *)self->pool_workers);
    self->pool_workers = NULL;
    self->pool_count = 0;
}

/* Waits for the workers that were asked. One that failed is dismissed, and its reply stays. */
static void gather(rank_state *self, size_t asked, double seconds, json_t *replies)
{
    for (; asked > 0; asked--) {
        child_outcome outcome;
        const size_t at =
            child_await(self->pool_workers, self->pool_count, self->boss->signals, &outcome);
        json_array_set_new(replies, at, supervisor_read_reply(self->boss, &outcome, seconds));
        if (!member_is(json_array_get(replies, at), "status", "ok")) {
            child_dismiss(&self->pool_workers[at], 1);
        }
    }
}

/* Lets every worker go on to its next stop. With no `calls`, that is the end. */
static void advance(rank_state *self, int64_t calls, double seconds, json_t *replies)
{
    char *line = format_string("{\"calls\":%lld}\n", (long long)calls);
    size_t asked = 0;
    for (size_t i = 0; i < self->pool_count; i++) {
        if (self->pool_workers[i]) {
            child_ask(self->pool_workers[i], line, seconds);
            asked++;
        }
    }
    gather(self, asked, seconds, replies);
    free(line);
}

static json_t *ok_replies(size_t count)
{
    json_t *replies = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(replies, ok_reply());
    }
    return replies;
}

/* The file starts as zeros, so rank 0's check passes only if operands really went both ways. */
static json_t *share_operands(rank_state *self, const json_t *task, double seconds)
{
    const int file = self->boss->operand_file;
    gemm_shape shape = gemm_shape_of(json_object_get(task, "params"));
    shape.m = (size_t)member_integer(task, "held_rows");
    const row_layout layout = gemm_row_layout(shape);
    if (ftruncate(file, 0) != 0 || ftruncate(file, (off_t)offsets_of(layout).end) != 0) {
        return failed_reply("skipped", strerror(errno));
    }
    json_t *reply =
        helper_call(&self->team.mpi, seconds, "map %d %lld %zu %zu %zu %zu %zu", file,
                    (long long)member_integer(task, "rows"), layout.held_rows, layout.b_rows,
                    layout.a_row_bytes, layout.b_row_bytes, layout.c_row_bytes);
    return reply ? reply : failed_reply("lost", "MPI did not return");
}

static json_t *share_request(const rank_state *self, const json_t *task, double seconds)
{
    const planned_case which = case_of(self, task);
    json_t *request =
        task_request(self->boss, &(worker_task){.name = "share",
                                                .of = &which,
                                                .params = which.params,
                                                .library = member_string(task, "library"),
                                                .choice = json_object_get(task, "choice")});
    json_object_update_new(request, json_pack("{sf sO sO* si ss*}", "deadline_seconds", seconds,
                                              "seat", json_object_get(task, "seat"), "held_rows",
                                              json_object_get(task, "held_rows"), "operand_file",
                                              self->boss->operand_file, "visible",
                                              member_string(which.site.card, "uuid")));
    return request;
}

json_t *set_up_shares(rank_state *self, const json_t *order)
{
    const json_t *tasks = json_object_get(order, "own");
    const double seconds = member_figure(order, "seconds");
    child_dismiss(&self->nccl_worker, 1);
    dismiss_shares(self);
    self->pool_count = json_array_size(tasks);
    self->pool_workers = (child **)allocate(self->pool_count, sizeof(child *));
    json_t *replies = ok_replies(self->pool_count);
    size_t asked = 0;
    for (size_t i = 0; i < self->pool_count; i++) {
        const json_t *task = json_array_get(tasks, i);
        if (json_object_get(task, "held_rows")) {
            json_array_set_new(replies, i, share_operands(self, task, seconds));
        }
        json_t *request = share_request(self, task, seconds);
        error problem;
        if (member_is(json_array_get(replies, i), "status", "ok") &&
            !supervisor_send(self->boss, &self->pool_workers[i], request, &problem)) {
            json_array_set_new(replies, i, failed_reply("error", problem.message));
        }
        asked += self->pool_workers[i] != NULL;
        json_decref(request);
    }
    gather(self, asked, seconds, replies);
    return answer_with(replies);
}

static bool move_operands(rank_state *self, const char *command, double seconds)
{
    json_t *reply = helper_call(&self->team.mpi, seconds, "%s", command);
    const bool ok = member_is(reply, "status", "ok");
    json_decref(reply);
    return ok;
}

/* A rank whose worker has failed still sends and receives, since the others wait for that. */
static bool call_with_operands(rank_state *self, int64_t calls, double seconds, json_t *replies)
{
    for (int64_t call = 0; call < calls; call++) {
        if (!move_operands(self, "deal", seconds)) {
            return false;
        }
        advance(self, 1, seconds, replies);
        if (!move_operands(self, "collect", seconds)) {
            return false;
        }
    }
    json_object_set_new(json_array_get(replies, 0), "ended", json_real(clock_seconds()));
    return true;
}

json_t *time_shares(rank_state *self, const json_t *order)
{
    const double seconds = member_figure(order, "seconds");
    const int64_t calls = member_integer(order, "calls");
    const bool sent = json_object_get(order, "sent") == json_true();
    json_t *replies = ok_replies(self->pool_count);
    advance(self, 1, seconds, replies);
    const double began_seconds = json_object_get(order, "alone") == json_true()
                                     ? clock_seconds()
                                     : group_meet(&self->team, seconds);
    if (isnan(began_seconds) || (sent && !call_with_operands(self, calls, seconds, replies))) {
        json_decref(replies);
        return failed_reply(group_broken(&self->team) ? "lost" : "error", "MPI failed");
    }
    if (!sent) {
        advance(self, calls, seconds, replies);
    }
    json_t *answer = answer_with(replies);
    json_object_set_new(answer, "began", json_real(began_seconds));
    return answer;
}

json_t *verify_shares(rank_state *self, const json_t *order)
{
    json_t *replies = ok_replies(self->pool_count);
    advance(self, 0, member_figure(order, "seconds"), replies);
    dismiss_shares(self);
    return answer_with(replies);
}
