#include "commands/soak/tests.h"

#include <stdlib.h>

void soaked_tests_free(soaked_tests *tests)
{
    FOR_EACH_MUTABLE (each, tests) {
        properties_free(&each->metrics);
    }
    free(tests->items);
}

size_t test_that_is_due(const soaked_tests *tests, double loaded_seconds, double *owed_seconds)
{
    size_t due = NO_INDEX;
    *owed_seconds = 0;
    for (size_t i = 0; i < tests->count; i++) {
        const soaked_test *each = &tests->items[i];
        const double owed = TEST_SHARE * loaded_seconds - each->spent_seconds;
        if (!each->has_ended && owed > *owed_seconds) {
            due = i;
            *owed_seconds = owed;
        }
    }
    return due;
}

static void end_round(soaked_test *self, execution *shared)
{
    if (self->round.intervals > 0 && !self->has_ended) {
        task_reply *reply = ok_reply();
        /* Its slowest steps would only serve to find a sag. */
        self->round.intervals = 1;
        reply->measured =
            round_measurement(&self->round, shared->plan->cases[self->index].cost.work);
        reply->metrics = properties_copy(&self->metrics);
        report_round(shared, self->index, reply);
        reply_free(reply);
    }
    self->round = (open_round){0};
}

void test_add_step(soaked_test *self, execution *shared, double asked_seconds,
                   const task_reply *reply)
{
    const double now_seconds = elapsed_seconds(shared);
    self->spent_seconds += now_seconds - asked_seconds;
    if (reply->reason) {
        self->has_ended = true;
        accept_reply(
            shared, self->index,
            &(task_reply){reply->reason, .metrics = reply->metrics, .status = REPLY_SKIPPED});
        return;
    }
    properties_update(&self->metrics, &reply->metrics);
    round_add(&self->round, &(interval_report){asked_seconds, now_seconds, reply->progress.work,
                                               reply->progress.seconds, reply->measured.calls,
                                               .telemetry = reply->measured.telemetry});
}

void tests_end_rounds(soaked_tests *tests, execution *shared)
{
    FOR_EACH_MUTABLE (each, tests) {
        end_round(each, shared);
    }
}
