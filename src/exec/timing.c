#include "exec/timing.h"

#include "util/alloc.h"
#include "util/clock.h"

#include <math.h>
#include <stdlib.h>

static const double shortest_round_seconds = 0.05;
static const double phase_seconds = 2;
static const double way_back_seconds = 0.015;
/* A call this long needs no warm-up, and one is enough to time a variant. */
static const double long_call_seconds = 0.5;

/* A later variant must be this much quicker than an earlier one, so that noise does not break ties.
 */
static const double margin = 1.01;

enum { LEAST_TURNS = 2, MOST_TURNS = 8, MOST_SAMPLES = 10000 };

/* Returns the seconds taken: infinite where no work was done, which ends every loop here. */
static double time_calls(const subject *timed, size_t variant, size_t calls, double *work)
{
    if (timed->form->host_timed) {
        const double start_seconds = clock_seconds();
        *work = timed->form->run(timed->state, variant, calls);
        return *work > 0 ? clock_seconds() - start_seconds : INFINITY;
    }
    timed->on->ops->start_timer(timed->on);
    *work = timed->form->run(timed->state, variant, calls);
    const double seconds = fmax(1e-9, timed->on->ops->stop_timer(timed->on));
    return *work > 0 ? seconds : INFINITY;
}

static size_t calls_lasting(double seconds, double call_seconds)
{
    return (size_t)fmin(1e9, fmax(1, ceil(seconds / call_seconds)));
}

/* Times a few milliseconds of one variant, and keeps its best time for a call: a disturbance can
 * only make a trial slower. Returns the seconds spent. */
static double try_variant(const subject *timed, size_t variant, double *best_call_seconds)
{
    const double trial_seconds = timed->pace.trial_seconds;
    double spent = 0;
    while (spent < trial_seconds) {
        double work = 0;
        const double seconds =
            time_calls(timed, variant, calls_lasting(trial_seconds, *best_call_seconds), &work);
        *best_call_seconds = fmin(*best_call_seconds, seconds * timed->call_work / work);
        spent += seconds;
    }
    return isinf(spent) ? 0 : spent;
}

tuned_choice choose_variant(const subject *timed, size_t variants, double seconds)
{
    double *best = allocate(variants, sizeof *best);
    size_t winner = 0;
    double spent = 0;
    for (size_t turn = 0; turn < MOST_TURNS; turn++) {
        for (size_t i = 0; i < variants; i++) {
            best[i] = turn == 0 ? INFINITY : best[i];
            if (turn < LEAST_TURNS || best[i] < 1.15 * best[winner]) {
                spent += try_variant(timed, i, &best[i]);
                winner = best[i] * (i > winner ? margin : 1 / margin) < best[winner] ? i : winner;
            }
        }
        if (spent >= seconds && (turn + 1 >= LEAST_TURNS || best[winner] > long_call_seconds)) {
            break;
        }
    }
    const tuned_choice choice = {winner, calls_lasting(timed->pace.sample_seconds, best[winner]),
                                 best[winner]};
    free(best);
    return choice;
}

void warm_up(const subject *timed, tuned_choice choice, int64_t calls)
{
    double work = 0;
    if (calls > 0) {
        time_calls(timed, choice.variant, (size_t)calls, &work);
    }
    /* A GPU is warmed up even for a long call, since its libraries load code at the first one. */
    if (calls != AUTOMATIC ||
        (choice.call_seconds > long_call_seconds && timed->on->ops->kind == DEVICE_CPU)) {
        return;
    }
    for (double spent = 0; spent < timed->pace.warm_up_seconds;) {
        spent += time_calls(timed, choice.variant, choice.batch, &work);
    }
}

timed_round time_round(const subject *timed, tuned_choice choice, int64_t calls, double seconds)
{
    const size_t most_calls = calls == AUTOMATIC ? SIZE_MAX : (size_t)calls;
    const size_t least_batch = calls == AUTOMATIC ? 1 : most_calls / MOST_SAMPLES + 1;
    const size_t batch = choice.batch > least_batch ? choice.batch : least_batch;
    timed_round round = {.samples = allocate(MOST_SAMPLES, sizeof(double))};
    while (round.calls < most_calls && round.sample_count < MOST_SAMPLES) {
        const size_t count = batch < most_calls - round.calls ? batch : most_calls - round.calls;
        double work = 0;
        const double taken = time_calls(timed, choice.variant, count, &work);
        round.samples[round.sample_count++] = taken * timed->call_work / work;
        round.work += work;
        round.seconds += taken;
        round.calls += count;
        if (timed->on->ops->read_between) {
            timed->on->ops->read_between(timed->on);
        }
        if (isinf(taken) || (calls == AUTOMATIC && round.seconds >= shortest_round_seconds &&
                             round.seconds + taken > seconds)) {
            break;
        }
    }
    return round;
}

bool time_passes(const subject *timed, int64_t calls, double seconds, timed_round *round,
                 error *problem)
{
    const double began_seconds = clock_seconds();
    *round = (timed_round){.samples = allocate(MOST_SAMPLES, sizeof(double))};
    for (bool goes_on = true; goes_on;) {
        const double pass_began_seconds = clock_seconds();
        double work = 0;
        const double taken = time_calls(timed, 0, 1, &work);
        if (round->sample_count < MOST_SAMPLES) {
            round->samples[round->sample_count++] = taken;
        }
        round->work += work;
        round->seconds += taken;
        round->calls++;
        if (timed->on->ops->read_between) {
            timed->on->ops->read_between(timed->on);
        }
        if (!timed->form->verify(timed->state, 0, problem)) {
            return false;
        }
        const double next_end_seconds = 2 * clock_seconds() - pass_began_seconds;
        goes_on = calls == AUTOMATIC ? next_end_seconds - began_seconds <= seconds
                                     : round->calls < (size_t)calls;
    }
    return true;
}

double time_way_back(const subject *timed, tuned_choice choice)
{
    workload_form backwards = *timed->form;
    subject back = *timed;
    backwards.run = timed->form->run_back;
    back.form = &backwards;
    double work = 0;
    double seconds = 0;
    size_t calls = 0;
    for (; seconds < way_back_seconds; calls += choice.batch) {
        seconds += time_calls(&back, choice.variant, choice.batch, &work);
    }
    return seconds / (double)calls;
}

static int ascending(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

double *time_phases(const subject *timed, size_t count)
{
    enum { MOST_CALLS = 15 };
    double(*taken)[MOST_CALLS] = allocate(count, sizeof *taken);
    size_t calls = 0;
    for (double spent = 0; calls < MOST_CALLS && spent < phase_seconds; calls++) {
        for (size_t phase = 0; phase < count; phase++) {
            timed->on->ops->start_timer(timed->on);
            timed->form->run_phase(timed->state, phase);
            taken[phase][calls] = timed->on->ops->stop_timer(timed->on);
            spent += taken[phase][calls];
        }
    }
    double *medians = allocate(count, sizeof *medians);
    for (size_t phase = 0; phase < count; phase++) {
        qsort(taken[phase], calls, sizeof(double), ascending);
        medians[phase] = taken[phase][calls / 2];
    }
    free(taken);
    return medians;
}
