/* The task of a soak, and the CPU's part of it. */
#include "exec/soaking.h"

#include "backends/cpu/cpu.h"
#include "plan/host_collectives.h"
#include "util/clock.h"

#include <stdlib.h>

/* A host keeps one communicator at a time, and making one takes seconds. */
bool runs_beside_load(const plan *cases, const planned_case *which)
{
    bool can = case_is_distributed(which) && !which->skipped;
    FOR_EACH (each, &which->participants) {
        can = can && (!each->gpu || each->gpu->is_shareable);
    }
    for (const planned_case *other = cases->cases; other < cases->cases + cases->count; other++) {
        can = can && (other == which || other->skipped || !case_is_host_collective(other));
    }
    return can;
}

typedef struct {
    const subject *timed;
    size_t variant;
    uint64_t *hashes; /* of each set's product, once that has been checked in full */
    size_t set_count;
    size_t products;
    double work, seconds;
} soak;

/* A set's first product is checked in full. Every later one must have the same bits, which also
 * detects an operand that was corrupted in memory. */
static bool make_product(soak *self, error *problem)
{
    const subject *timed = self->timed;
    const size_t set = self->products++ % self->set_count;
    const uint64_t known = self->hashes[set];
    timed->form->select(timed->state, set);
    timed->on->ops->start_timer(timed->on);
    self->work += timed->form->run(timed->state, self->variant, 1);
    self->seconds += timed->on->ops->stop_timer(timed->on);
    const bool ok = (known || timed->form->verify(timed->state, self->variant, problem)) &&
                    timed->form->consume(timed->state, &self->hashes[set], problem) &&
                    (!known || known == self->hashes[set] ||
                     FAIL(problem, ERROR_WRONG,
                          "its bits differ from those that the same operands gave before"));
    return ok || FAIL_WITHIN(problem, "product %zu, of set %zu of %zu", self->products, set + 1,
                             self->set_count);
}

static bool work_for(soak *self, double seconds, task_reply *reply, error *problem)
{
    device *on = self->timed->on;
    const size_t before = self->products;
    const double end_seconds = clock_seconds() + seconds;
    bool ok = true;
    self->work = self->seconds = 0;
    if (on->ops->start_watch) {
        on->ops->start_watch(on);
    }
    while (ok && (self->products == before || clock_seconds() < end_seconds)) {
        ok = make_product(self, problem);
    }
    if (on->ops->stop_watch) {
        on->ops->stop_watch(on, self->work, &reply->measured);
    }
    reply->progress.work = self->work;
    reply->progress.seconds = self->seconds;
    reply->measured.calls = (double)(self->products - before);
    return ok;
}

static bool make_passes(const subject *timed, double seconds, task_reply *reply, error *problem)
{
    timed_round round;
    const bool ok = time_passes(timed, AUTOMATIC, seconds, &round, problem);
    free(round.samples);
    reply->progress.work = round.work;
    reply->progress.seconds = round.seconds;
    reply->measured.calls = (double)round.calls;
    if (ok) {
        timed->form->describe(timed->state, 0, &reply->metrics);
    }
    return ok;
}

bool soak_test(soaked_cases *cases, next_step step, task_reply *reply, error *problem)
{
    const open_case *test = &cases->opened[step.place];
    const bool on_cpu = !cases->asked->gpu;
    *problem = cases->refusals[step.place];
    if (problem->message[0] || (on_cpu && !cpu_resume(test->job.on, problem)) ||
        !make_passes(&test->timed, step.seconds, reply, problem)) {
        if (problem->kind != ERROR_UNSUPPORTED) {
            cases->failed = step.place;
            return false;
        }
        reply->reason = copy_string(problem->message);
        case_add_fault(test, reply);
    }
    return !on_cpu || cpu_resume(cases->opened->job.on, problem);
}

static bool soak_cpu(const worker_state *worker, soaked_cases *cases, error *problem)
{
    const subject *timed = &cases->opened->timed;
    if (!cpu_resume(timed->on, problem)) {
        return false;
    }
    soak self = {timed, cases->asked->tuned->choice.variant,
                 .set_count = timed->form->select(timed->state, 0)};
    self.hashes = allocate(self.set_count, sizeof *self.hashes);
    /* The first call may load code or start threads. */
    timed->form->run(timed->state, self.variant, 1);
    timed->form->poison(timed->state);
    task_reply *reply = ok_reply();
    *LIST_ADD(&reply->progress.set_counts) = self.set_count;
    bool ok = true;
    for (next_step step = {.seconds = 1}; ok && step.seconds > 0;) {
        step = await_next_step(worker, reply);
        reply = ok_reply();
        if (step.seconds > 0) {
            ok = step.place < cases->load_count ? work_for(&self, step.seconds, reply, problem)
                                                : soak_test(cases, step, reply, problem);
        }
    }
    reply_free(reply);
    free(self.hashes);
    return ok;
}

static bool open_next_case(worker_state *worker, soaked_cases *cases, size_t place, error *problem)
{
    const workload *work = NULL;
    if (!find_workload(cases->asked[place].workload, &work, problem)) {
        return false;
    }
    cases->load_count += !work->whole_passes;
    if (case_open(worker, work, &cases->asked[place], &cases->opened[place], problem)) {
        return true;
    }
    cases->refusals[place] = *problem;
    return work->whole_passes && problem->kind == ERROR_UNSUPPORTED;
}

bool serve_soak(worker_state *worker, const worker_request *request, task_reply *reply,
                error *problem)
{
    const size_t count = request->soaked.count;
    if (count == 0) {
        return FAIL(problem, ERROR_INPUT, "the request names no case");
    }
    soaked_cases cases = {request->soaked.items, allocate(count, sizeof *cases.opened),
                          allocate(count, sizeof *cases.refusals)};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = open_next_case(worker, &cases, i, problem);
        cases.failed = ok ? 0 : i;
    }
    ok = ok && (cases.asked->gpu ? soak_gpu : soak_cpu)(worker, &cases, problem);
    if (!ok) {
        reply->progress.place = cases.failed;
        case_add_fault(&cases.opened[cases.failed], reply);
    }
    for (size_t i = 0; i < count; i++) {
        case_close(&cases.opened[i]);
    }
    free(cases.refusals);
    free(cases.opened);
    return ok;
}
