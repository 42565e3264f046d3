/* The rules for stopping, and the measuring loop over an executor that invents its rounds. */
#include "check.h"
#include "plan/operands.h"
#include "runner/runner.h"

enum { CASES = 3 };

TEST(a_case_stops_for_the_right_reason)
{
    round_record rounds[6] = {{.value = 100}, {.value = 100.5}, {.value = 101},
                              {.value = 100}, {.value = 100},   {.value = 101}};
    case_description described = SCHEMA_BLANK(case_description);
    result each = {.rounds = {rounds, 6}, .description = &described};
    const stop_rule rule = {10, .until_precise = true, .end_seconds = 50, .assured_rounds = 6};
    assert_int_equal(reason_to_stop(&each, &rule, 10), STOP_PRECISION);
    assert_int_equal(reason_to_stop(&each, &(stop_rule){10, .end_seconds = 50}, 10), STOP_NONE);
    assert_int_equal(reason_to_stop(&each, &(stop_rule){6}, 10), STOP_ROUNDS);
    rounds[0].value = 90;
    assert_int_equal(reason_to_stop(&each, &rule, 10), STOP_NONE);
    assert_int_equal(reason_to_stop(&each, &rule, 51), STOP_BUDGET);
    each.rounds.count = 5;
    assert_int_equal(reason_to_stop(&each, &rule, 51), STOP_NONE);
    described.most_rounds = 5;
    assert_int_equal(reason_to_stop(&each, &rule, 10), STOP_ROUNDS);
    each.status = STATUS_WRONG;
    assert_int_equal(reason_to_stop(&each, &rule, 10), STOP_FAILURE);
}

typedef struct {
    size_t failing_case; /* it fails in place of its second round; or NO_INDEX */
    size_t prepared, calls, closed;
    bool batches;
} mock_executor;

static bool takes_all(const planned_case *which)
{
    return which != NULL;
}

static void count_prepared(void *self, execution *shared, size_t index)
{
    (void)shared;
    assert_int_equal(index, ((mock_executor *)self)->prepared++);
}

static void invent_rounds(void *self, execution *shared, const index_list *cases, double seconds)
{
    mock_executor *mock = self;
    mock->calls++;
    FOR_EACH (index, cases) {
        const bool fails =
            *index == mock->failing_case && shared->run->results.items[*index].rounds.count == 1;
        task_reply *reply = fails ? failed_reply(REPLY_WRONG, "invented") : ok_reply();
        reply->measured.value = seconds + (double)*index;
        report_round(shared, *index, reply);
        reply_free(reply);
    }
}

static void count_closed(void *self, execution *shared)
{
    (void)shared;
    ((mock_executor *)self)->closed++;
}

/* Runs one stage of four rounds on three cases. */
static run run_with(mock_executor *mock)
{
    cpu_machine machine;
    error problem;
    assert_true(cpu_machine_discover(&machine, &problem));
    plan cases = plan_empty(&machine);
    assert_true(plan_operands((const char *[]){"gemm", "size=8,16,32"}, 2, &cases, &problem));
    assert_int_equal(cases.count, CASES);
    supervisor_state supervisor =
        supervisor_open(&machine, (measure_settings){.cap = ISA_UNCAPPED});
    char name[] = "truepeak";
    const runner_settings settings = {.arguments = (char *[]){name, NULL},
                                      .judging =
                                          &(judging_rules){.summaries = (summary_step *[]){NULL}},
                                      .untested = &(untested_list){0},
                                      .inventory = SCHEMA_BLANK(device_inventory),
                                      .budget_seconds = INFINITY,
                                      .quiet = true};
    const executor own = {mock,          takes_all,    count_prepared,
                          invent_rounds, count_closed, .batches = mock->batches};
    store saved = store_none();
    runner *measuring = runner_open(&supervisor, &cases, &settings, &saved);
    run_stage(measuring,
              &(stage){{(size_t[]){0, 1, 2}, CASES}, {4, INFINITY}, &own, .prepares = true}, 10);
    const run sealed = runner_close(measuring);
    supervisor_close(&supervisor);
    plan_free(&cases);
    cpu_machine_free(&machine);
    return sealed;
}

TEST(each_pass_gives_each_case_one_round)
{
    for (int batches = 0; batches < 2; batches++) {
        mock_executor mock = {NO_INDEX, .batches = batches};
        run sealed = run_with(&mock);
        assert_int_equal(mock.prepared, CASES);
        assert_int_equal(mock.calls, batches ? 4 : 4 * CASES);
        assert_int_equal(mock.closed, 1);
        assert_false(sealed.incomplete);
        for (size_t i = 0; i < CASES; i++) {
            const result *each = &sealed.results.items[i];
            assert_int_equal(each->stopped, STOP_ROUNDS);
            assert_int_equal(each->rounds.count, 4);
            assert_int_equal(each->rounds.items[3].pass, 3);
            assert_near(each->figure.value, 10 + (double)i);
        }
        run_free(&sealed);
    }
}

TEST(a_case_that_fails_stops_alone)
{
    mock_executor mock = {.failing_case = 1};
    run sealed = run_with(&mock);
    assert_int_equal(mock.calls, 4 + 2 + 4);
    assert_int_equal(sealed.results.items[1].status, STATUS_WRONG);
    assert_int_equal(sealed.results.items[1].stopped, STOP_FAILURE);
    assert_int_equal(sealed.results.items[2].rounds.count, 4);
    assert_int_equal(sealed.verdict, VERDICT_FAIL);
    run_free(&sealed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_case_stops_for_the_right_reason),
        cmocka_unit_test(each_pass_gives_each_case_one_round),
        cmocka_unit_test(a_case_that_fails_stops_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
