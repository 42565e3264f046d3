/* The timing loops, on a device with a simulated clock, so that every figure is exact. */
#include "check.h"
#include "exec/timing.h"

#include <stdlib.h>

typedef struct {
    device base;
    double call_seconds[3]; /* by variant */
    size_t stalled_call;    /* this call takes 30 ms longer; 0 for none */
    size_t calls;
    double timed_seconds;
} mock_device;

static void start_timer(device *self)
{
    ((mock_device *)self)->timed_seconds = 0;
}

static double stop_timer(device *self)
{
    return ((mock_device *)self)->timed_seconds;
}

static double run_calls(void *state, size_t variant, size_t calls)
{
    mock_device *self = state;
    const bool stalls =
        self->calls < self->stalled_call && self->stalled_call <= self->calls + calls;
    self->timed_seconds += (double)calls * self->call_seconds[variant] + (stalls ? 0.03 : 0);
    self->calls += calls;
    return 1000 * (double)calls;
}

static const device_ops mock_ops = {.start_timer = start_timer, .stop_timer = stop_timer};
static const workload_form mock_form = {.run = run_calls};

static subject subject_on(mock_device *mock)
{
    const device_pace pace = {
        .sample_seconds = 0.00125, .trial_seconds = 0.005, .warm_up_seconds = 0.02};
    mock->base.ops = &mock_ops;
    return (subject){&mock->base, &mock_form, mock, 1000, pace};
}

TEST(tuning_finds_the_fastest_variant_despite_a_stall)
{
    for (size_t stalled = 0; stalled < 3000; stalled += 7) {
        mock_device mock = {.call_seconds = {2e-5, 1e-5, 3e-5}, .stalled_call = stalled};
        const subject timed = subject_on(&mock);
        const tuned_choice choice = choose_variant(&timed, 3, 0.2);
        assert_int_equal(choice.variant, 1);
        assert_near(choice.call_seconds, 1e-5);
        assert_in_range(choice.batch, 100, 200);
    }
}

TEST(a_round_is_total_work_over_total_time)
{
    mock_device mock = {.call_seconds = {1e-3}, .stalled_call = 5};
    const subject timed = subject_on(&mock);
    const timed_round round = time_round(&timed, (tuned_choice){0, 1, 1e-3}, 30, 0.07);
    /* The median sample is untouched by the stall, but the round's rate is halved. */
    assert_near(round.work / round.seconds, 0.5 * 1000 / 1e-3);
    assert_int_equal(round.sample_count, 30);
    assert_near(round.samples[4], 0.031);
    free(round.samples);
}

TEST(an_automatic_round_lasts_50_to_100_ms_or_one_call)
{
    for (int step = 0; step < 60; step++) {
        const double call_seconds = 1e-3 * pow(1.1, step);
        mock_device mock = {.call_seconds = {call_seconds}};
        const subject timed = subject_on(&mock);
        const timed_round round =
            time_round(&timed, (tuned_choice){0, 1, call_seconds}, AUTOMATIC, 0.07);
        assert_true(round.seconds >= 0.05);
        assert_true(round.seconds <= 0.1 || round.calls == 1);
        free(round.samples);
    }
}

TEST(explicit_counts_are_exact)
{
    static const int64_t counts[] = {1, 7, 100, 101, 12345678};
    for (size_t i = 0; i < sizeof counts / sizeof counts[0]; i++) {
        mock_device mock = {.call_seconds = {1e-5}};
        const subject timed = subject_on(&mock);
        const tuned_choice choice = {0, 100, 1e-5};
        warm_up(&timed, choice, 0);
        assert_int_equal(mock.calls, 0);
        warm_up(&timed, choice, 3);
        const timed_round round = time_round(&timed, choice, counts[i], 0.07);
        assert_int_equal(mock.calls, 3 + counts[i]);
        free(round.samples);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tuning_finds_the_fastest_variant_despite_a_stall),
        cmocka_unit_test(a_round_is_total_work_over_total_time),
        cmocka_unit_test(an_automatic_round_lasts_50_to_100_ms_or_one_call),
        cmocka_unit_test(explicit_counts_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
