/* Intervals, percentiles, and the outlier rules. */
#include "check.h"
#include "stats/outliers.h"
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

/* Compares `own` with `count` other peers. */
static peer compare_peer(const outlier_rule *rule, estimate own, const double *others, size_t count)
{
    peer_set set = {0};
    peers_add(&set, "like", 0, own);
    peers_add(&set, "unlike", 0, (estimate){1000, 999, 1001});
    for (size_t i = 0; i < count; i++) {
        peers_add(&set, "like", 0, (estimate){others[i], others[i], others[i]});
    }
    find_outliers(&set, rule);
    const peer found = set.items[0];
    peers_free(&set);
    return found;
}

static const double steady[] = {100, 100, 100};
static const double scattered[] = {96, 100, 104, 110};

TEST(a_measured_outlier_must_meet_every_condition)
{
    const outlier_rule *rule = &measured_outliers;
    assert_true(
        compare_peer(rule, (estimate){90, 89, 91}, (const double[]){100, 100.5, 101}, 3).lags);
    assert_true(compare_peer(rule, (estimate){94, 93, 95}, steady, 2).lags);
    /* Within 5%; an interval that reaches the median; no interval; a wide group; only two. */
    assert_false(compare_peer(rule, (estimate){96, 95, 97}, steady, 3).lags);
    assert_false(compare_peer(rule, (estimate){90, 80, 101}, steady, 3).lags);
    assert_false(compare_peer(rule, (estimate){90, NAN, NAN}, steady, 3).lags);
    assert_false(compare_peer(rule, (estimate){90, 89, 91}, scattered, 4).lags);
    assert_false(compare_peer(rule, (estimate){50, 49, 51}, steady, 1).lags);
}

TEST(an_imported_outlier_is_judged_by_the_upper_quartile)
{
    const outlier_rule *rule = &imported_outliers;
    const estimate slow = {84, NAN, NAN};
    assert_true(compare_peer(rule, slow, steady, 3).lags);
    assert_true(compare_peer(rule, slow, scattered, 4).lags);
    assert_true(compare_peer(rule, slow, (const double[]){84, 84, 100, 100}, 4).lags);
    assert_false(compare_peer(rule, (estimate){86, NAN, NAN}, steady, 3).lags);
    assert_false(compare_peer(rule, slow, steady, 1).lags);
}

TEST(one_of_two_peers_is_behind_only_beyond_doubt)
{
    const outlier_rule *rule = &measured_outliers;
    assert_true(compare_peer(rule, (estimate){78, 77, 79}, steady, 1).behind_only_peer);
    assert_false(compare_peer(rule, (estimate){78, 77, 81}, steady, 1).behind_only_peer);
    assert_false(compare_peer(rule, (estimate){78, 77, 79}, steady, 2).behind_only_peer);
}

TEST(an_exempt_peer_neither_counts_nor_lags)
{
    peer_set set = {0};
    for (size_t i = 0; i < 7; i++) {
        const double value = i < 4 ? 50 : 100;
        peers_add(&set, "", i, (estimate){value, value, value})->exempt = i < 3;
    }
    find_outliers(&set, &measured_outliers);
    assert_int_equal(set.items[0].spread.count, 4);
    assert_near(set.items[0].spread.reference, 100);
    assert_true(!set.items[0].lags && set.items[3].lags);
    peers_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interval_ranks_are_the_binomial_ones),
        cmocka_unit_test(a_median_has_an_interval_from_six_values),
        cmocka_unit_test(intervals_cover_the_median_of_skewed_noise),
        cmocka_unit_test(spread_and_means),
        cmocka_unit_test(a_measured_outlier_must_meet_every_condition),
        cmocka_unit_test(an_imported_outlier_is_judged_by_the_upper_quartile),
        cmocka_unit_test(one_of_two_peers_is_behind_only_beyond_doubt),
        cmocka_unit_test(an_exempt_peer_neither_counts_nor_lags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
