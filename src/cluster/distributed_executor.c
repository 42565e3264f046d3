#include "cluster/distributed_executor.h"

#include "checks/suspects.h"
#include "cluster/clients.h"
#include "cluster/exchanges.h"
#include "cluster/pool.h"

#include <stdlib.h>

/* Participants leave their barrier a little apart, and a longer round makes that matter less. */
static const double pooled_round_seconds = 0.2;

bool may_go_on(const execution *shared)
{
    return !broken_off(shared) && !out_of_time(shared);
}

/* Frees the reply. A rank that fell out of step cannot be brought back. */
static void take_reply(rank_state *leader, execution *shared, size_t index, task_reply *reply)
{
    if (reply->status == REPLY_LOST || reply->status == REPLY_INTERRUPTED) {
        leader->team.barrier_failed = true;
    }
    if (tuning_of(shared, index)) {
        report_round(shared, index, reply);
    } else {
        report_tuning(shared, index, reply);
    }
    reply_free(reply);
}

static void measure_pool(rank_state *leader, execution *shared, size_t index)
{
    const planned_case *which = &shared->plan->cases[index];
    case_state *state = &shared->states[index];
    if (!state->tuned) {
        take_reply(leader, shared, index, tune_pool(leader, which));
    }
    if (state->tuned && may_go_on(shared)) {
        const double began_seconds = elapsed_seconds(shared);
        const double seconds = round_seconds_of(which, pooled_round_seconds);
        take_reply(leader, shared, index, time_pool(leader, which, state->tuned, seconds));
        state->worker_seconds = elapsed_seconds(shared) - began_seconds;
    }
}

/* First tunes the cases that need it, and then times those that are tuned. */
static void measure_exchanges(rank_state *leader, execution *shared, const index_list *cases,
                              double seconds)
{
    exchange_task *tasks = allocate(cases->count, sizeof *tasks);
    for (int timing = 0; timing < 2 && may_go_on(shared); timing++) {
        const double began_seconds = elapsed_seconds(shared);
        size_t due = 0;
        FOR_EACH (index, cases) {
            const task_reply *tuned = shared->states[*index].tuned;
            if (case_is_ok(shared, *index) && (tuned != NULL) == timing) {
                tasks[due++] = (exchange_task){&shared->plan->cases[*index], tuned};
            }
        }
        if (due == 0) {
            continue;
        }
        run_exchanges(leader, tasks, due, seconds);
        const double each_seconds = (elapsed_seconds(shared) - began_seconds) / (double)due;
        for (size_t i = 0; i < due; i++) {
            const size_t index = (size_t)(tasks[i].of - shared->plan->cases);
            shared->states[index].worker_seconds = each_seconds;
            take_reply(leader, shared, index, tasks[i].reply);
        }
    }
    free(tasks);
}

/* Claims both ends of a link, unless one is busy. Hosts that share cores, as containers may, count
 * as one host: measured at once, their links would show the crowding and not the network. */
static bool claim_ends(const rank_state *leader, const planned_case *link, name_set *busy)
{
    const char *ends[2];
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const participant *end = &link->participants.items[i];
        ends[i] = leader->table.cluster.placement.items[end->rank].shares_cores ? "" : end->host;
        if (name_set_has(busy, ends[i])) {
            return false;
        }
    }
    name_set_add(busy, ends[0]);
    name_set_add(busy, ends[1]);
    return true;
}

/* Takes the first of the waiting links, and later ones of its kind whose ends are free. */
static index_list take_batch(const rank_state *leader, const plan *cases, size_t most,
                             index_list *waiting)
{
    const bool on_gpu = cases->cases[waiting->items[0]].site.gpu != NULL;
    name_set busy = {0};
    index_list batch = {0};
    size_t kept = 0;
    FOR_EACH (index, waiting) {
        const planned_case *each = &cases->cases[*index];
        if (batch.count < most && (each->site.gpu != NULL) == on_gpu &&
            claim_ends(leader, each, &busy)) {
            *LIST_ADD(&batch) = *index;
        } else {
            waiting->items[kept++] = *index;
        }
    }
    waiting->count = kept;
    name_set_free(&busy);
    return batch;
}

/* Empties `waiting`, in batches of at most `most` links. */
static void measure_links(rank_state *leader, execution *shared, index_list *waiting, size_t most,
                          double seconds)
{
    while (waiting->count > 0 && may_go_on(shared)) {
        const size_t first = waiting->items[0];
        const index_list batch = take_batch(leader, shared->plan, most, waiting);
        report_progress(shared, first, batch.count);
        measure_exchanges(leader, shared, &batch, seconds);
        free(batch.items);
    }
    free(waiting->items);
}

static int by_index(const void *left, const void *right)
{
    const size_t a = *(const size_t *)left;
    const size_t b = *(const size_t *)right;
    return (a > b) - (a < b);
}

static void run_rounds(void *self, execution *shared, const index_list *cases, double seconds)
{
    index_list links = {0};
    index_list retested = {0};
    index_list clients = {0};
    for (size_t i = 0; i < cases->count && may_go_on(shared); i++) {
        const size_t index = cases->items[i];
        const workload *work = shared->plan->cases[index].workload;
        if (work->traits.topology == TOPOLOGY_PAIR) {
            const bool is_retest =
                has_metric(&shared->run->results.items[index], METRIC_ROUNDS_BEFORE_RETEST);
            *(is_retest ? LIST_ADD(&retested) : LIST_ADD(&links)) = index;
            continue;
        }
        if (work->traits.measures_storage) {
            *LIST_ADD(&clients) = index;
            continue;
        }
        report_progress(shared, index, 1);
        if (work->sharing == SHARING_EXCHANGE) {
            measure_exchanges(self, shared, &(index_list){&cases->items[i], 1}, seconds);
        } else {
            measure_pool(self, shared, index);
        }
    }
    if (clients.items) {
        measure_clients(self, shared, &clients);
        free(clients.items);
    }
    /* The plan lists links in batches that share no host. */
    if (links.items) {
        qsort(links.items, links.count, sizeof *links.items, by_index);
    }
    measure_links(self, shared, &links, SIZE_MAX, seconds);
    /* Links that run at once share uplinks, so a retest takes as few at once as its time allows.
     * They stay in the shuffled order of the pass, so that no two meet in every round. */
    measure_links(self, shared, &retested, (retested.count + RETEST_BATCHES - 1) / RETEST_BATCHES,
                  seconds);
}

executor distributed_executor(rank_state *leader)
{
    return (executor){
        .self = leader, .takes = case_is_distributed, .run_rounds = run_rounds, .batches = true};
}
