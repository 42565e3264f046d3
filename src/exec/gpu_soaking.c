/* In a worker: the soak of a GPU. */
#include "exec/gpu_feeder.h"
#include "exec/soaking.h"
#include "util/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The host may be held up for this long before the GPU runs out of work. */
static const double most_ahead_seconds = 0.1;

static bool work_steadily(gpu_feeder *feeder, fed_case *of, next_step step, error *problem)
{
    const double end_seconds = clock_seconds() + step.seconds;
    bool ok = true;
    do {
        ok = feeder_feed(feeder, of, problem);
    } while (ok && (clock_seconds() < end_seconds || (of->work == 0 && !step.rests)));
    return ok && (!step.rests || feeder_drain(feeder, problem));
}

/* All processes of a host read the same clock, so their pulses begin together. */
static void await_next_period(double period_seconds)
{
    const double seconds = period_seconds - fmod(clock_seconds(), period_seconds);
    const struct timespec pause = {(time_t)seconds, (long)(1e9 * fmod(seconds, 1))};
    nanosleep(&pause, NULL);
}

/* The GPU works in the first half of each period. */
static bool work_in_pulses(gpu_feeder *feeder, fed_case *of, next_step step, size_t *pulses,
                           error *problem)
{
    const double end_seconds = clock_seconds() + step.seconds;
    bool ok = feeder_drain(feeder, problem);
    for (; ok && (*pulses == 0 || clock_seconds() + step.period_seconds < end_seconds); ++*pulses) {
        await_next_period(step.period_seconds);
        ok = feeder_burst(feeder, of, step.period_seconds / 2, problem);
    }
    return ok;
}

static void move_to_reply(gpu_feeder *feeder, fed_case *of, task_reply *reply)
{
    reply->progress.work = of->work;
    reply->progress.seconds = of->seconds;
    reply->progress.busy_seconds = feeder->busy_seconds;
    reply->progress.idle_seconds = feeder->idle_seconds;
    reply->measured.calls = of->calls;
    reply->measured.fingerprint =
        of->fingerprint ? format_string("%016" PRIx64, of->fingerprint) : NULL;
    of->work = of->seconds = of->calls = 0;
    feeder->busy_seconds = feeder->idle_seconds = 0;
}

static bool work_on_load(gpu_feeder *feeder, fed_case *of, next_step step, task_reply *reply,
                         error *problem)
{
    feeder->ahead_seconds = fmin(most_ahead_seconds, step.seconds);
    const bool ok = step.period_seconds > 0
                        ? work_in_pulses(feeder, of, step, &reply->progress.pulses, problem)
                        : work_steadily(feeder, of, step, problem);
    move_to_reply(feeder, of, reply);
    return ok;
}

/* Frees `reply`, which is the first. Between two steps the GPU works on, unless it is to rest. */
static bool follow_steps(const worker_state *worker, gpu_feeder *feeder, soaked_cases *cases,
                         fed_case *fed, task_reply *reply, error *problem)
{
    fed_case *of = NULL;
    bool ok = true;
    for (next_step step = await_next_step(worker, reply); ok && step.seconds > 0;) {
        const bool is_test = step.place >= cases->load_count;
        if (!is_test && of != &fed[step.place]) {
            /* The last batches of its previous turn would blur this one's speed. */
            of = &fed[step.place];
            of->work = of->seconds = 0;
        }
        reply = ok_reply();
        if (!(is_test ? feeder_drain(feeder, problem) && soak_test(cases, step, reply, problem)
                      : work_on_load(feeder, of, step, reply, problem))) {
            reply_free(reply);
            return false;
        }
        if (!send_reply(worker, reply)) {
            break;
        }
        while (ok && of && !step.rests && !next_step_has_come()) {
            ok = feeder_feed(feeder, of, problem);
        }
        step = read_next_step();
    }
    return ok;
}

bool soak_gpu(const worker_state *worker, soaked_cases *cases, error *problem)
{
    const size_t count = cases->load_count;
    fed_case *fed = allocate(count, sizeof *fed);
    gpu_feeder feeder = feeder_open((gpu_device *)cases->opened->job.on);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const tuned_choice *choice = &cases->asked[i].tuned->choice;
        fed[i] = (fed_case){&cases->opened[i].timed, choice->variant, choice->call_seconds};
        ok = feeder_learn(&feeder, &fed[i], problem);
    }
    if (ok) {
        task_reply *reply = ok_reply();
        for (size_t i = 0; i < count; i++) {
            *LIST_ADD(&reply->progress.set_counts) = fed[i].set_count;
        }
        ok = follow_steps(worker, &feeder, cases, fed, reply, problem);
    }
    if (!ok && cases->failed < count) {
        cases->failed = (size_t)(feeder.failed - fed);
    }
    feeder_close(&feeder);
    for (size_t i = 0; i < count; i++) {
        free(fed[i].hashes);
    }
    free(fed);
    return ok;
}
