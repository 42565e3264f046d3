/* The interval of a change between two runs. */
#include "check.h"
#include "stats/change.h"
#include "stats/stats.h"
#include "util/random.h"

#include <math.h>
#include <string.h>

enum { ROUNDS = 10, TRIALS = 2000 };

TEST(ranks_are_those_of_mann_and_whitneys_tables)
{
    assert_int_equal(change_rank(10, 10, 0.99), 17);
    assert_int_equal(change_rank(10, 10, 0.95), 24);
    assert_int_equal(change_rank(6, 6, 0.99), 3);
    assert_int_equal(change_rank(8, 20, 0.95), 42);
    assert_int_equal(change_rank(20, 20, 0.99), 106);
    assert_in_range(change_rank(31, 30, 0.99), 285, 289);
}

TEST(a_change_is_the_median_of_all_ratios)
{
    const double before[] = {1, 2, 4, 8, 16, 32};
    const double after[] = {2, 4, 8, 16, 32, 64};
    const estimate found = estimate_change(before, 6, after, 6, 0.99);
    assert_true(fabs(found.value - 2) + fabs(found.low - 0.125) + fabs(found.high - 32) < 1e-9);
    assert_true(isnan(estimate_change(before, 5, after, 6, 0.99).low));
    assert_string_equal(name_difference((estimate){1, NAN, NAN}, 0.05), "inconclusive");
}

/* The noise has a lag-1 correlation of 0.8 from one 50 ms step to the next. A round takes two
 * steps, and `gap` steps lie between those of one case. */
static void draw_rounds(random_source *source, size_t gap, double speed, double *rounds)
{
    double level = random_normal(source);
    for (size_t i = 0; i < ROUNDS; i++) {
        rounds[i] = 0;
        for (size_t step = 0; step < 2 + gap; step++) {
            level = 0.8 * level + 0.6 * random_normal(source);
            rounds[i] += step < 2 ? speed * exp(0.08 * level) / 2 : 0;
        }
    }
}

typedef struct {
    size_t covered, median_covered, slower;
} tally;

static tally simulate(size_t gap, double speed)
{
    random_source source = random_stream(7, gap);
    tally found = {0};
    for (size_t trial = 0; trial < TRIALS; trial++) {
        double before[ROUNDS];
        double after[ROUNDS];
        draw_rounds(&source, gap, 1, before);
        draw_rounds(&source, gap, speed, after);
        const estimate change = estimate_change(before, ROUNDS, after, ROUNDS, 0.99);
        const estimate middle = estimate_median(before, ROUNDS, REPORTED_CONFIDENCE);
        found.covered += change.low <= speed && speed <= change.high;
        found.median_covered += middle.low <= 1 && 1 <= middle.high;
        found.slower += strcmp(name_difference(change, USUAL_LEAST_CHANGE), "slower") == 0;
    }
    return found;
}

TEST(intervals_keep_their_coverage_when_other_cases_lie_between_rounds)
{
    const tally unchanged = simulate(10, 1);
    assert_in_range(unchanged.covered, 0.975 * TRIALS, TRIALS);
    assert_in_range(unchanged.median_covered, 0.95 * TRIALS, TRIALS);
    assert_in_range(unchanged.slower, 0, 0.002 * TRIALS);
    assert_in_range(simulate(10, 0.7).slower, 0.95 * TRIALS, TRIALS);
}

TEST(rounds_that_follow_each_other_would_lose_it)
{
    assert_in_range(simulate(0, 1).covered, 0, 0.9 * TRIALS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_are_those_of_mann_and_whitneys_tables),
        cmocka_unit_test(a_change_is_the_median_of_all_ratios),
        cmocka_unit_test(intervals_keep_their_coverage_when_other_cases_lie_between_rounds),
        cmocka_unit_test(rounds_that_follow_each_other_would_lose_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
