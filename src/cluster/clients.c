#include "cluster/clients.h"

#include "checks/client_groups.h"
#include "checks/cpu_waits.h"
#include "cluster/distributed_executor.h"

#include <math.h>
#include <stdlib.h>

/* For the deadline: the least that a file system gives all its clients together, and that each of
 * them moves. */
static const double least_bytes_per_second = 1e8;
static const double least_pass_bytes = 64 << 20;

typedef struct {
    size_t index; /* of its case */
    size_t rank;
    task_reply *reply; /* its first failure, or else its last reply */
    double work, seconds;
    double waited_seconds; /* of those, for a CPU */
} client;

typedef struct {
    rank_state *leader;
    execution *shared;
    LIST(client) clients;
    double deadline_seconds;
} client_round;

/* Takes the cases that nothing has gone wrong with. */
static client_round open_round(rank_state *leader, execution *shared, const index_list *cases)
{
    client_round self = {leader, shared};
    FOR_EACH (index, cases) {
        const planned_case *each = &shared->plan->cases[*index];
        if (case_is_ok(shared, *index)) {
            *LIST_ADD(&self.clients) = (client){*index, each->participants.items[0].rank};
            const double bytes = (double)self.clients.count *
                                 fmax(least_pass_bytes, property_number(&each->params, "size"));
            self.deadline_seconds =
                supervisor_deadline(leader->supervisor, ceil(20 * each->cost.wait_seconds +
                                                             bytes / least_bytes_per_second));
        }
    }
    return self;
}

static void close_round(client_round *self)
{
    FOR_EACH (each, &self->clients) {
        reply_free(each->reply);
    }
    free(self->clients.items);
}

/* A throttled thread also waits on the run queue. */
static double seconds_without_cpu(const task_reply *reply)
{
    const double *signals = reply->measured.telemetry.signals;
    const double waited = fmax(0, fmax(signals[CPU_RUN_QUEUE_WAIT], signals[CPU_THROTTLED]));
    return fmax(0, (waited + fmax(0, signals[CPU_STEAL])) * reply->progress.seconds);
}

static void take_answer(client_round *self, client *each, const rank_answer *answer)
{
    const task_reply *reply = answer->shares.count > 0 ? answer->shares.items : &answer->reply;
    /* A rank that fell out of step cannot be brought back. */
    if (reply->status == REPLY_LOST || reply->status == REPLY_INTERRUPTED) {
        self->leader->team.barrier_failed = true;
    }
    if (!each->reply || reply_ok(each->reply)) {
        reply_free(each->reply);
        each->reply = reply_copy(reply);
    }
    if (reply->progress.work > 0) {
        each->work = reply->progress.work;
        each->seconds = fmax(1e-9, reply->progress.ended_seconds - answer->began_seconds);
        each->waited_seconds = fmin(each->seconds, seconds_without_cpu(reply));
    }
}

/* Frees `requests`. */
static void take_step(client_round *self, rank_request *requests)
{
    answer_list answers = group_ask(&self->leader->team, requests);
    FOR_EACH_MUTABLE (each, &self->clients) {
        take_answer(self, each, &answers.items[each->rank]);
    }
    SCHEMA_FREE_LIST(rank_answer, &answers);
}

static rank_request *requests_of(const client_round *self, request_kind kind)
{
    const rank_request request = {.kind = kind,
                                  .pool = {.calls = 1, .alone = self->clients.count == 1},
                                  .seconds = self->deadline_seconds};
    return group_requests(&self->leader->team, request);
}

/* One pass each. With more, some clients would verify while others are timed. */
static void run_round(client_round *self)
{
    const size_t count = self->clients.count;
    pool_share *shares = allocate(count, sizeof *shares);
    tuning *tunings = allocate(count, sizeof *tunings);
    rank_request *requests = requests_of(self, REQUEST_SET_UP_SHARES);
    for (size_t i = 0; i < count; i++) {
        const client *each = &self->clients.items[i];
        const planned_case *of = &self->shared->plan->cases[each->index];
        tunings[i] = (tuning){.choice.batch = 1,
                              .rounds = self->shared->run->results.items[each->index].rounds.count};
        shares[i] = (pool_share){of->workload->name, of->params, .tuned = &tunings[i],
                                 .participant = each->rank, .participant_count = count};
        requests[each->rank].pool.shares = (pool_share_list){&shares[i], 1};
    }
    take_step(self, requests);
    take_step(self, requests_of(self, REQUEST_TIME_SHARES));
    take_step(self, requests_of(self, REQUEST_VERIFY_SHARES));
    free(tunings);
    free(shares);
}

static double rate_of(double work, double seconds)
{
    return work / fmax(1e-9, seconds) / 1e9;
}

static void report_rate(execution *shared, size_t index, const properties *metrics, double rate,
                        double wait_share)
{
    task_reply *reply = ok_reply();
    reply->metrics = properties_copy(metrics);
    reply->measured.value = rate;
    reply->measured.calls = 1;
    reply->measured.telemetry.signals[CPU_RUN_QUEUE_WAIT] = wait_share;
    report_round(shared, index, reply);
    reply_free(reply);
}

/* The total is all the work over the time until the last client ended. */
static void report_together(const client_round *self, size_t total)
{
    const client *shown = NULL; /* whose metrics stand for all */
    double work = 0;
    double seconds = 0;
    double undisturbed_seconds = 0;
    FOR_EACH (each, &self->clients) {
        if (!accept_reply(self->shared, each->index, each->reply) || broken_off(self->shared)) {
            continue;
        }
        const properties *metrics = &each->reply->metrics;
        report_rate(self->shared, each->index, metrics, rate_of(each->work, each->seconds),
                    each->waited_seconds / each->seconds);
        work += each->work;
        seconds = fmax(seconds, each->seconds);
        undisturbed_seconds = fmax(undisturbed_seconds, each->seconds - each->waited_seconds);
        if (!shown || came_from_page_cache(&self->shared->run->results.items[each->index])) {
            shown = each;
        }
    }
    if (total != NO_INDEX && shown) {
        report_rate(self->shared, total, &shown->reply->metrics, rate_of(work, seconds),
                    1 - undisturbed_seconds / seconds);
    } else if (total != NO_INDEX && !broken_off(self->shared)) {
        report_failure(self->shared, total, STATUS_SKIPPED, "no client is left");
    }
}

/* A pass has nothing to tune, so the bar must not say that it is tuning. */
static void show_progress(execution *shared, size_t index, size_t rounds)
{
    task_reply *untuned = ok_reply();
    keep_tuning(shared, index, untuned);
    reply_free(untuned);
    report_progress(shared, index, rounds);
}

static void measure_group(rank_state *leader, execution *shared, const client_group *loading,
                          size_t first, size_t due)
{
    const double began_seconds = elapsed_seconds(shared);
    client_round round = open_round(leader, shared, &loading->clients);
    show_progress(shared, loading->total == NO_INDEX ? first : loading->total, due);
    if (round.clients.count > 0) {
        run_round(&round);
    }
    report_together(&round, loading->total);
    close_round(&round);
    const double each_seconds = (elapsed_seconds(shared) - began_seconds) / (double)due;
    FOR_EACH (index, &loading->clients) {
        shared->states[*index].worker_seconds = each_seconds;
    }
}

void measure_clients(rank_state *leader, execution *shared, const index_list *cases)
{
    client_group_list groups = find_client_groups(shared->run);
    bool *is_due = allocate(shared->plan->count, sizeof *is_due);
    FOR_EACH (index, cases) {
        is_due[*index] = true;
    }
    FOR_EACH (loading, &groups) {
        size_t due = loading->total != NO_INDEX && is_due[loading->total];
        FOR_EACH (index, &loading->clients) {
            due += is_due[*index];
        }
        if (due > 0 && loading->clients.items && may_go_on(shared)) {
            measure_group(leader, shared, loading, loading->clients.items[0], due);
        }
    }
    free(is_due);
    client_groups_free(&groups);
}

/* Frees `earlier`. */
static void add_round_alone(properties *metrics, const char *name, number_list earlier,
                            double value)
{
    rounds_alone all = {earlier};
    *LIST_ADD(&all.values) = value;
    property_encode(metrics, name, &rounds_alone_schema, &all);
    free(all.values.items);
}

static void measure_alone(rank_state *leader, execution *shared, size_t index)
{
    client_round round = open_round(leader, shared, &(index_list){&index, 1});
    show_progress(shared, index, 0);
    run_round(&round);
    FOR_EACH (each, &round.clients) {
        if (accept_reply(shared, index, each->reply)) {
            const result *so_far = &shared->run->results.items[index];
            properties metrics = {0};
            add_round_alone(&metrics, metric_name(METRIC_ALONE), values_alone(so_far),
                            rate_of(each->work, each->seconds));
            add_round_alone(&metrics, WAITS_ALONE_METRIC, waits_alone(so_far),
                            each->waited_seconds / each->seconds);
            report_metrics(shared, index, &metrics);
            properties_free(&metrics);
        }
    }
    close_round(&round);
}

/* Adds the hosts that are slow alone to `settled`. */
static void settle_group(rank_state *leader, execution *shared, const client_group *loading,
                         name_set *settled)
{
    for (bool is_open = true; is_open && may_go_on(shared);) {
        const compared_client_list all = compare_clients(shared->run, loading);
        const index_list due = clients_due_alone(shared->run, &all, settled);
        is_open = due.count > 0;
        FOR_EACH (each, &all) {
            if (!is_open && each->alone.lags) {
                name_set_add(settled, each->measured->host);
            }
        }
        for (size_t i = 0; i < due.count && may_go_on(shared); i++) {
            measure_alone(leader, shared, due.items[i]);
            /* Only a round of the others shows whether the servers failed, and not this client. */
            if (!case_is_ok(shared, due.items[i]) && !broken_off(shared)) {
                measure_group(leader, shared, loading, due.items[i], loading->clients.count);
                break;
            }
        }
        free(due.items);
        free(all.items);
    }
}

void measure_clients_alone(rank_state *leader, execution *shared)
{
    client_group_list groups = find_client_groups(shared->run);
    FOR_EACH (path, &shared->plan->wanted_folders) {
        name_set settled = {0};
        FOR_EACH (loading, &groups) {
            if (loading->total != NO_INDEX &&
                property_is(&shared->plan->cases[loading->total].params, "path", *path)) {
                settle_group(leader, shared, loading, &settled);
            }
        }
        name_set_free(&settled);
    }
    client_groups_free(&groups);
}
