/* Intervals, percentiles, and the rule for a lagging peer. */
#include "check.h"
#include "checks/siblings.h"
#include "runner/stopping.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/random.h"

TEST(interval_ranks_are_the_binomial_ones)
{
    static const size_t cases[][2] = {{5, 0},  {6, 1},   {10, 2},   {15, 4},
                                      {20, 6}, {30, 10}, {100, 40}, {1000, 469}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(interval_rank(cases[i][0], REPORTED_CONFIDENCE), cases[i][1]);
    }
    assert_int_equal(interval_rank(6, VERDICT_CONFIDENCE), 1);
    assert_int_equal(interval_rank(15, VERDICT_CONFIDENCE), 3);
    assert_int_equal(interval_rank(20, VERDICT_CONFIDENCE), 5);
}

TEST(a_median_has_an_interval_from_six_values)
{
    const double values[] = {7, 1, 9, 3, NAN, 5, 10, 2, 8, 4, 6};
    const estimate ten = estimate_median(values, COUNT_OF(values), REPORTED_CONFIDENCE);
    assert_near(ten.value, 5.5);
    assert_near(ten.low, 2);
    assert_near(ten.high, 9);
    const estimate five = estimate_median(values, 6, REPORTED_CONFIDENCE);
    assert_near(five.value, 5);
    assert_true(isnan(five.low) && isnan(five.high));
    assert_true(isnan(estimate_median(values, 0, REPORTED_CONFIDENCE).value));
}

TEST(intervals_cover_the_median_of_skewed_noise)
{
    enum { TRIALS = 4000, ROUNDS = 15 };
    random_source source = {3};
    int covered = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double values[ROUNDS];
        for (size_t i = 0; i < ROUNDS; i++) {
            values[i] = 100 * exp(random_normal(&source));
        }
        const estimate found = estimate_median(values, ROUNDS, REPORTED_CONFIDENCE);
        covered += found.low <= 100 && 100 <= found.high;
    }
    assert_in_range(covered, 95 * TRIALS / 100, 98 * TRIALS / 100);
}

TEST(spread_and_means)
{
    const double values[] = {2, 4, 4, 4, 5, 5, 7, 9};
    assert_near(coefficient_of_variation(values, 8), 0.4);
    assert_near(percentile(values, 8, 0.95), 8.3);
    assert_near(robust_sigma(values, 8), 1.4826 * 0.5);
    assert_near(geometric_mean((const double[]){1, 100}, 2), 10);
}

TEST(a_lagging_peer_must_meet_every_condition)
{
    assert_true(lags_peers((estimate){90, 89, 91}, (const double[]){90, 100, 100.5, 101}, 4));
    /* Within 5%; an interval that reaches the median; a wide group; only two. */
    assert_false(lags_peers((estimate){96, 95, 97}, (const double[]){96, 100, 100, 100}, 4));
    assert_false(lags_peers((estimate){90, 80, 101}, (const double[]){90, 100, 100, 100}, 4));
    assert_false(lags_peers((estimate){90, 89, 91}, (const double[]){90, 96, 100, 104, 110}, 5));
    assert_false(lags_peers((estimate){50, 49, 51}, (const double[]){50, 100}, 2));
}

TEST(a_case_stops_for_the_right_reason)
{
    round_record rounds[6] = {{.value = 100}, {.value = 100.5}, {.value = 101},
                              {.value = 100}, {.value = 100},   {.value = 101}};
    result each = {.rounds = rounds, .round_count = 6};
    const look rule = {.rounds = 10, .until_precise = true, .end_seconds = 50, .assured_rounds = 6};
    assert_string_equal(reason_to_stop(&each, &rule, 10), "precision");
    assert_null(reason_to_stop(&each, &(look){.rounds = 10, .end_seconds = 50}, 10));
    assert_string_equal(reason_to_stop(&each, &(look){.rounds = 6}, 10), "rounds");
    rounds[0].value = 90;
    assert_null(reason_to_stop(&each, &rule, 10));
    assert_string_equal(reason_to_stop(&each, &rule, 51), "budget");
    each.round_count = 5;
    assert_null(reason_to_stop(&each, &rule, 51));
    each.status = STATUS_WRONG;
    assert_string_equal(reason_to_stop(&each, &rule, 10), "failure");
}

TEST(only_an_undecided_case_gets_a_second_look)
{
    round_record rounds[6] = {{.value = 100}, {.value = 101}, {.value = 102},
                              {.value = 103}, {.value = 104}, {.value = 105}};
    result each = {
        .description = json_object(), .ceiling = NO_RESULT, .rounds = rounds, .round_count = 6};
    const run whole = {.judges_speed = true, .results = &each, .result_count = 1};
    static const struct {
        double floor;
        bool again;
    } cases[] = {{99, false}, {102.5, true}, {106, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_object_set_new(each.description, "floor", json_real(cases[i].floor));
        assert_int_equal(deserves_second_look(&whole, &each), cases[i].again);
    }
    /* Steal may pass; another process on our cores is for the user to stop. */
    static const char *const readings[] = {"run_queue_wait", "steal"};
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        json_t *event = json_pack("{s{sf}}", "telemetry", readings[i], 0.5);
        for (size_t j = 0; j < COUNT_OF(rounds); j++) {
            rounds[j].event = event;
        }
        assert_int_equal(deserves_second_look(&whole, &each), i == 1);
        json_decref(event);
    }
    json_decref(each.description);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interval_ranks_are_the_binomial_ones),
        cmocka_unit_test(a_median_has_an_interval_from_six_values),
        cmocka_unit_test(intervals_cover_the_median_of_skewed_noise),
        cmocka_unit_test(spread_and_means),
        cmocka_unit_test(a_lagging_peer_must_meet_every_condition),
        cmocka_unit_test(a_case_stops_for_the_right_reason),
        cmocka_unit_test(only_an_undecided_case_gets_a_second_look),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
