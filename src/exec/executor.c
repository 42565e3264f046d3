#include "exec/executor.h"

#include "model/metrics.h"
#include "util/suspension.h"

#include <math.h>

/* A short burst reads too high on a GPU that is at its power limit. */
static const double warmed_round_seconds = 0.5;

double elapsed_seconds(const execution *shared)
{
    return running_seconds() - shared->start_seconds;
}

bool broken_off(const execution *shared)
{
    return shared->sink.broken_off(shared->sink.to);
}

bool out_of_time(const execution *shared)
{
    return shared->strict_budget && elapsed_seconds(shared) >= shared->budget_seconds;
}

bool case_is_ok(const execution *shared, size_t index)
{
    return shared->run->results.items[index].status == STATUS_OK;
}

double round_seconds_of(const planned_case *which, double usual_seconds)
{
    if (which->workload->brief_rounds) {
        return 0;
    }
    const bool warms_up = form_at(which->workload, &which->site)->needs_long_warm_up;
    if (which->rules.timed_entry) {
        return fmax(usual_seconds, warms_up ? warmed_round_seconds : 0);
    }
    return warms_up ? warmed_round_seconds : usual_seconds;
}

const tuning *tuning_of(const execution *shared, size_t index)
{
    return shared->states[index].tuned ? &shared->states[index].tuned->tuned : NULL;
}

void keep_tuning(execution *shared, size_t index, const task_reply *reply)
{
    task_reply *copy = reply_copy(reply);
    reply_free(shared->states[index].tuned);
    shared->states[index].tuned = copy;
}

void report_progress(execution *shared, size_t index, size_t rounds)
{
    shared->sink.progress(shared->sink.to, index, rounds);
}

void report_event(execution *shared, const event *happened)
{
    shared->sink.event(shared->sink.to, happened);
}

void report_failure(execution *shared, size_t index, result_status status, const char *reason)
{
    report_event(shared, &(event){.kind = EVENT_FAILURE,
                                  .index = index,
                                  .failure = {.status = status, .reason = reason}});
}

void report_metrics(execution *shared, size_t index, const properties *metrics)
{
    report_event(shared, &(event){.kind = EVENT_TUNED, .index = index, .tuned = {*metrics, NAN}});
}

static result_status status_of_failure(reply_status status)
{
    switch (status) {
    case REPLY_WRONG:
        return STATUS_WRONG;
    case REPLY_TIMEOUT:
        return STATUS_TIMEOUT;
    case REPLY_SKIPPED:
        return STATUS_SKIPPED;
    default:
        return STATUS_ERROR;
    }
}

bool accept_reply(execution *shared, size_t index, const task_reply *reply)
{
    if (!reply_ok(reply) && !broken_off(shared)) {
        const failure_event failure = {.status = status_of_failure(reply->status),
                                       .reason = reply->reason,
                                       .metrics = reply->metrics,
                                       .abandoned = reply->abandoned};
        report_event(shared, &(event){.kind = EVENT_FAILURE, .index = index, .failure = failure});
    }
    return reply_ok(reply);
}

bool report_tuning(execution *shared, size_t index, const task_reply *reply)
{
    if (!accept_reply(shared, index, reply)) {
        return false;
    }
    keep_tuning(shared, index, reply);
    report_metrics(shared, index, &reply->metrics);
    return true;
}

/* Each round takes its memory anew, and the metrics are those of the round that got most. */
static bool covers_less(const result *so_far, const task_reply *reply)
{
    return property_number(&reply->metrics, metric_name(METRIC_COVERED_BYTES)) <
           metric_number(so_far, METRIC_COVERED_BYTES);
}

void report_round(execution *shared, size_t index, const task_reply *reply)
{
    if (accept_reply(shared, index, reply)) {
        if (shared->plan->cases[index].workload->whole_passes &&
            !covers_less(&shared->run->results.items[index], reply)) {
            report_metrics(shared, index, &reply->metrics);
        }
        if (shared->states[index].tuned) {
            shared->states[index].tuned->tuned.rounds++;
        }
        shared->sink.round(shared->sink.to, index, &reply->measured);
    }
}
