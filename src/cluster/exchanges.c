#include "cluster/exchanges.h"

#include "cluster/exchange_path.h"
#include "model/rails.h"
#include "plan/host_collectives.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

static const double trial_seconds = 0.004;
static const double long_call_seconds = 0.5;
/* The slowest that a link could be, and the longest call among ranks that share a core. */
static const double least_bytes_a_second = 2e6;
static const double longest_latency_seconds = 0.002;
static const double least_bytes_a_second_in_a_host = 2e8;

enum { MOST_TRIALS = 3, MOST_CALLS = 1000000 };

/* A task while its steps are taken. */
typedef struct {
    exchange_task *task;
    exchange what;
    char *text;          /* `what`, as it was last sent */
    double call_seconds; /* 0 until it is known */
    bool due;            /* it takes part in the next step */
    bool broke;          /* a rank failed in it */
} attempt;

typedef LIST(attempt) attempt_list;

static exchange describe(const rank_state *self, const planned_case *of)
{
    const participant_table *all = &self->table.participants;
    exchange what =
        of->workload->as_exchange(&of->params, of->site.gpu ? all->gpus.count : all->cpus.count);
    what.seed = (uint64_t)self->supervisor->settings.seed + (uint64_t)self->team.serial;
    if (what.op == OP_ONE_WAY) {
        what.from = of->participants.items[0].member;
        what.to = of->participants.items[of->participants.count - 1].member;
    }
    what.warmup = what.calls = 1;
    return what;
}

/* A large size is chosen for fast ports, and a call that hangs there must not be awaited for hours.
 * A thousandth of their rate still leaves time for one that falls back to a slow Ethernet port. */
static double least_rate_between_hosts(const planned_case *of)
{
    const port_info *port = of->site.gpu ? of->participants.items->port : NULL;
    const double port_bytes_a_second = port && offers_rdma(port) ? port->gbit * 1e9 / 8 : 0;
    return fmax(least_bytes_a_second, port_bytes_a_second / 1000);
}

static double longest_seconds(const attempt *each)
{
    const planned_case *of = each->task->of;
    const double bytes = (double)exchange_measure(&each->what).bytes;
    const bool in_a_host = case_is_host_collective(of);
    const double least_rate =
        in_a_host ? least_bytes_a_second_in_a_host : least_rate_between_hosts(of);
    const double call_seconds = each->call_seconds > 0
                                    ? 10 * each->call_seconds
                                    : longest_latency_seconds + bytes / least_rate;
    /* gloo connects all ranks in its first call. */
    const double start_seconds = of->site.gpu ? 60 : 15 + (double)each->what.members / 10;
    const double setup_seconds = in_a_host ? 40 : start_seconds + bytes / 5e7;
    /* A codec is set up and measured first, and an adaptive one takes some steps to settle. */
    const double codec_seconds =
        of->workload->exchanges_gradients ? 30 + 2 * bytes / least_bytes_a_second : 0;
    return setup_seconds + codec_seconds +
           call_seconds * (double)(each->what.warmup + each->what.calls + 1);
}

static void assign_parts(attempt *each, rank_request *requests)
{
    const planned_case *of = each->task->of;
    free(each->text);
    each->text = exchange_write(&each->what);
    const bool traces = !each->task->tuned;
    const bool counts = traces && !of->workload->exchanges_gradients &&
                        shows_in_counters(&of->participants, &each->what);
    FOR_EACH (who, &of->participants) {
        exchange_part *part = &requests[who->rank].exchange;
        part->takes_part = true;
        part->collective.exchange = each->text;
        part->collective.traces = traces;
        part->watches_cpu = !traces && each->what.op == OP_ALL_REDUCE;
        part->counts_traffic |= counts && counts_for_its_host(who, &each->what);
        if (of->workload->exchanges_gradients) {
            part->codec_params = of->params;
            part->measures_codec = !each->task->tuned;
            part->warmup = each->what.warmup;
            part->calls = each->what.calls;
        }
    }
}

static bool uses_gloo(const rank_state *self, const planned_case *of)
{
    return !of->site.gpu && self->team.mpi.through_gloo;
}

/* Only tuning looks for the path, so that reading the counters disturbs no round. */
static void trace(const rank_state *self, const attempt *each, const answer_list *answers)
{
    const planned_case *of = each->task->of;
    const finished_exchange done = {&self->table.handshakes, answers, &of->participants,
                                    &each->what, uses_gloo(self, of)};
    describe_path(&done, &each->task->reply->metrics);
}

/* Replaces the reply of each attempt that is due. One that fails is no longer due. */
static void take_step(rank_state *self, collective_step step, attempt_list *attempts)
{
    double seconds = 0;
    FOR_EACH (each, attempts) {
        seconds = fmax(seconds, longest_seconds(each));
    }
    rank_request *requests =
        exchange_requests(self, step, attempts->items->task->of->site.gpu != NULL, seconds);
    FOR_EACH_MUTABLE (each, attempts) {
        if (each->due) {
            assign_parts(each, requests);
        }
    }
    answer_list answers = group_ask(&self->team, requests);
    FOR_EACH_MUTABLE (each, attempts) {
        exchange_task *task = each->task;
        if (each->due) {
            task_reply *failure = first_failure(&answers, &task->of->participants);
            reply_free(task->reply);
            task->reply = failure ? failure : combine_exchange(&answers, task->of, &each->what);
            each->broke = failure != NULL;
            each->due = reply_ok(task->reply);
            if (each->due && !task->tuned && step == COLLECTIVE_EXCHANGE) {
                trace(self, each, &answers);
            }
        }
    }
    SCHEMA_FREE_LIST(rank_answer, &answers);
}

static size_t calls_lasting(double seconds, double call_seconds)
{
    return (size_t)fmin(MOST_CALLS, ceil(seconds / call_seconds));
}

/* NULL on the CPU. */
static const gpu_library *library_of(const rank_state *self, const gpu_info *gpu)
{
    for (size_t i = 0; gpu && i < gpu->libraries.count; i++) {
        if (text_is(gpu->libraries.items[i].name, collectives_in_use(self)->library)) {
            return &gpu->libraries.items[i];
        }
    }
    return NULL;
}

static task_reply *tuned_reply(const rank_state *self, const attempt *done)
{
    const gpu_library *library = library_of(self, done->task->of->site.gpu);
    const char *version = or_empty(library ? library->version : self->team.mpi.started.library);
    if (done->what.members == 1) {
        task_reply *skipped = failed_reply(REPLY_SKIPPED, NULL);
        skipped->reason = format_string(
            "one rank tests no link; %s %s loaded, and its answer on the one GPU was right",
            collectives_in_use(self)->title, version);
        return skipped;
    }
    task_reply *reply = ok_reply();
    properties *metrics = &reply->metrics;
    const properties *measured = &done->task->reply->metrics;
    const char *transport = metric_name(METRIC_TRANSPORT);
    const char *on_cpu = uses_gloo(self, done->task->of) ? TCP_ONLY_LIBRARY : "mpi";
    reply->tuned.choice.call_seconds = done->call_seconds;
    *metrics =
        PROPERTIES({metric_name(METRIC_LIBRARY), scalar_text(library ? library->name : on_cpu)},
                   {metric_name(METRIC_LIBRARY_VERSION), scalar_text(version)},
                   {transport, property_get(measured, transport)});
    if (library) {
        property_set(metrics, metric_name(METRIC_NETWORK), scalar_text(self->communicator.network));
    }
    property_set(metrics, "bytes", scalar_integer((int64_t)exchange_measure(&done->what).bytes));
    property_set(metrics, metric_name(METRIC_WRONG_ELEMENTS), scalar_integer(0));
    property_set(metrics, "rounds_share_a_launch", scalar_flag(true));
    properties_update(metrics, measured);
    return reply;
}

/* Updates the attempt's time of a call. It stays due until a trial has lasted long enough. The
 * first trial seldom counts, since the first calls make the connections. */
static void take_trial(const rank_state *self, attempt *each, bool is_first)
{
    const double seconds = each->task->reply->collective.seconds;
    each->call_seconds =
        fmin(is_first ? INFINITY : each->call_seconds, seconds / (double)each->what.calls);
    each->what.calls = calls_lasting(2 * trial_seconds, each->call_seconds);
    each->due = seconds < (is_first ? long_call_seconds : trial_seconds) &&
                each->what.members > 1 && self->supervisor->settings.iterations == AUTOMATIC;
}

static void tune(rank_state *self, attempt_list *attempts)
{
    take_step(self, COLLECTIVE_RESERVE, attempts);
    bool any_due = true;
    for (int trial = 0; any_due && trial < MOST_TRIALS; trial++) {
        take_step(self, COLLECTIVE_EXCHANGE, attempts);
        any_due = false;
        FOR_EACH_MUTABLE (each, attempts) {
            if (each->due) {
                take_trial(self, each, trial == 0);
            }
            any_due = any_due || each->due;
        }
    }
    FOR_EACH (each, attempts) {
        if (reply_ok(each->task->reply)) {
            reply_move(each->task->reply, tuned_reply(self, each));
        }
    }
}

static void choose_calls(const measure_settings *settings, attempt *each, double seconds)
{
    each->call_seconds = each->task->tuned->tuned.choice.call_seconds;
    each->what.calls = settings->iterations == AUTOMATIC
                           ? calls_lasting(seconds, each->call_seconds)
                           : (size_t)settings->iterations;
    const size_t usual_warmup =
        each->call_seconds > long_call_seconds ? 0 : calls_lasting(seconds / 4, each->call_seconds);
    each->what.warmup = settings->warmup == AUTOMATIC ? usual_warmup : (size_t)settings->warmup;
}

static void time_rounds(rank_state *self, attempt_list *attempts, double seconds)
{
    FOR_EACH_MUTABLE (each, attempts) {
        choose_calls(&self->supervisor->settings, each, seconds);
    }
    /* A codec is loaded again for each round, since truepeak-mpi holds one at a time. */
    if (attempts->items->task->of->workload->exchanges_gradients) {
        take_step(self, COLLECTIVE_RESERVE, attempts);
    }
    take_step(self, COLLECTIVE_EXCHANGE, attempts);
}

void run_exchanges(rank_state *self, exchange_task *tasks, size_t count, double seconds)
{
    const bool on_gpu = tasks->of->site.gpu != NULL;
    task_reply *failure = on_gpu ? join_gpus(self) : NULL;
    attempt_list attempts = {allocate(count, sizeof(attempt)), count};
    for (size_t i = 0; i < count; i++) {
        attempts.items[i] = (attempt){&tasks[i], describe(self, tasks[i].of), .due = true};
        tasks[i].reply = reply_copy(failure);
    }
    if (!failure && tasks->tuned) {
        time_rounds(self, &attempts, seconds);
    } else if (!failure) {
        tune(self, &attempts);
    }
    bool broke = false;
    bool counts = false;
    FOR_EACH (each, &attempts) {
        broke = broke || each->broke;
        counts = counts || (each->broke && each->task->reply->status != REPLY_SKIPPED);
        free(each->text);
    }
    if (on_gpu && broke) {
        note_communicator_failure(self, counts);
    }
    reply_free(failure);
    free(attempts.items);
}
