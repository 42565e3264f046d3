/* Which clients of a shared file system are measured alone, and what follows. The rates of a client
 * are given, as a server and the client's own link would set them. */
#include "checks/client_groups.h"
#include "run_builder.h"

typedef struct {
    size_t hosts;
    size_t slow;    /* the first so many have a quarter of the others' rate alone */
    size_t starved; /* the last so many get a fifth of the others' share under load */
    double share;   /* that the server gives each under load; a client alone reaches 4 */
    size_t busy_from, busy_until; /* in these rounds alone, other users take most of the server */
} file_system;

static double rate_alone(const file_system *given, size_t host)
{
    return host < given->slow ? 1 : 4;
}

static void add_client(run *built, const char *host, double value, bool is_total)
{
    result *added = build_result(built, "storage", "disk:/shared", value);
    added->traits.measures_storage = true;
    added->description->distributed = true;
    replace_string(&added->host, host);
    replace_string(&added->unit, "GB/s");
    property_set(&added->params, "op", scalar_text("read"));
    property_set(&added->params, CLIENTS_PARAM, scalar_integer(2));
    if (is_total) {
        property_set(&added->params, TOTAL_PARAM, scalar_text("total"));
    }
}

static run build_launch(const file_system *given)
{
    run built = build_run();
    built.session->inventory.nodes_tested = true;
    built.manifest.cluster = SCHEMA_NEW(cluster_info);
    for (size_t i = 0; i < given->hosts; i++) {
        char *name = format_string("n%zu", i);
        const double share = given->share / (i + given->starved >= given->hosts ? 5 : 1);
        build_host(&built, name);
        add_client(&built, name, fmin(share, rate_alone(given, i)), false);
        free(name);
    }
    add_client(&built, ALL_HOSTS, 100, true);
    return built;
}

/* As the leader does. Returns the number of rounds that it took. */
static size_t measure_alone(run *built, const file_system *given)
{
    client_group_list groups = find_client_groups(built);
    size_t rounds = 0;
    for (bool is_open = true; is_open;) {
        const compared_client_list all = compare_clients(built, groups.items);
        const index_list due = clients_due_alone(built, &all, &(name_set){0});
        FOR_EACH (index, &due) {
            result *each = &built->results.items[*index];
            rounds_alone so_far = {values_alone(each)};
            const bool is_busy = rounds >= given->busy_from && rounds < given->busy_until;
            *LIST_ADD(&so_far.values) =
                rate_alone(given, *index) / (is_busy ? 4 : 1) * (1 + 1e-3 * (double)(rounds % 7));
            property_encode(&each->metrics, metric_name(METRIC_ALONE), &rounds_alone_schema,
                            &so_far);
            free(so_far.values.items);
            rounds++;
        }
        is_open = due.count > 0;
        free(due.items);
        free(all.items);
    }
    client_groups_free(&groups);
    return rounds;
}

static void check_outcome(file_system given, size_t rounds, verdict expected, const char *findings)
{
    run built = build_launch(&given);
    assert_int_equal(measure_alone(&built, &given), rounds);
    assert_judged(&built, expected, findings);
}

TEST(few_healthy_clients_each_work_alone_once)
{
    check_outcome((file_system){4, .share = 2}, 4, VERDICT_PASS, "");
}

TEST(many_healthy_clients_never_work_alone)
{
    check_outcome((file_system){1024, .share = 0.1}, 0, VERDICT_PASS, "");
}

TEST(a_slow_client_is_found_where_the_server_hides_it)
{
    check_outcome((file_system){8, .slow = 1, .share = 0.5}, 8 + 3 * 5, VERDICT_FAIL,
                  "slow-client:fail:n0:disk:/shared");
}

TEST(a_slow_client_is_found_among_32_where_the_server_hides_it)
{
    check_outcome((file_system){32, .slow = 1, .share = 0.5}, 32 + 3 * 5, VERDICT_FAIL,
                  "slow-client:fail:n0:disk:/shared");
}

static size_t count_failed_clients(file_system given)
{
    run built = build_launch(&given);
    measure_alone(&built, &given);
    client_group_list groups = find_client_groups(&built);
    const compared_client_list all = compare_clients(&built, groups.items);
    size_t failed = 0;
    FOR_EACH (each, &all) {
        failed += each->alone.lags;
    }
    free(all.items);
    client_groups_free(&groups);
    run_free(&built);
    return failed;
}

TEST(a_server_that_is_busy_for_a_while_fails_no_client)
{
    for (size_t from = 0; from < 10; from++) {
        for (size_t until = from + 1; until < 60; until++) {
            const file_system given = {8, .share = 2, .busy_from = from, .busy_until = until};
            assert_int_equal(count_failed_clients(given), 0);
        }
    }
    assert_int_equal(
        count_failed_clients((file_system){8, 1, .share = 2, .busy_from = 9, .busy_until = 14}), 1);
}

TEST(most_clients_can_be_slow)
{
    assert_int_equal(count_failed_clients((file_system){32, .slow = 28, .share = 0.5}), 28);
}

TEST(a_slow_client_among_many_takes_turns_with_two_others)
{
    check_outcome((file_system){1024, .slow = 1, .share = 3}, 3 * 6, VERDICT_FAIL,
                  "slow-client:fail:n0:disk:/shared");
}

TEST(one_of_two_clients_can_be_slow)
{
    check_outcome((file_system){2, .slow = 1, .share = 3}, 2 * 6, VERDICT_FAIL,
                  "slow-client:fail:n0:disk:/shared");
}

TEST(an_unfair_server_fails_no_host_and_costs_few_rounds)
{
    check_outcome((file_system){1024, .starved = 400, .share = 2}, 8 + 2, VERDICT_PASS,
                  "uneven-clients:warn:all:disk:/shared");
}

TEST(a_slow_client_is_found_beside_a_starved_one)
{
    check_outcome((file_system){64, .slow = 1, .starved = 1, .share = 3}, 4 + 3 * 5, VERDICT_FAIL,
                  "uneven-clients:warn:all:disk:/shared slow-client:fail:n0:disk:/shared");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_healthy_clients_each_work_alone_once),
        cmocka_unit_test(many_healthy_clients_never_work_alone),
        cmocka_unit_test(a_slow_client_is_found_where_the_server_hides_it),
        cmocka_unit_test(a_slow_client_is_found_among_32_where_the_server_hides_it),
        cmocka_unit_test(a_server_that_is_busy_for_a_while_fails_no_client),
        cmocka_unit_test(most_clients_can_be_slow),
        cmocka_unit_test(a_slow_client_among_many_takes_turns_with_two_others),
        cmocka_unit_test(one_of_two_clients_can_be_slow),
        cmocka_unit_test(an_unfair_server_fails_no_host_and_costs_few_rounds),
        cmocka_unit_test(a_slow_client_is_found_beside_a_starved_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
