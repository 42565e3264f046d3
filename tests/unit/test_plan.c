/* Placing threads and sizing problems on machines that hwloc simulates. */
#include "check.h"
#include "plan/profile.h"

#include <stdlib.h>

static const char *const two_sockets =
    "pack:2 [numa] l3:4(size=33554432) l2:8(size=1048576) l1d:1(size=32768) core:1 pu:2";

static cpu_machine invent(const char *topology)
{
    cpu_machine machine;
    error problem;
    setenv("HWLOC_SYNTHETIC", topology, 1);
    assert_true(cpu_machine_discover(&machine, &problem));
    machine.memory.bytes = 0x1p40;
    return machine;
}

static plan default_plan(const cpu_machine *machine)
{
    plan cases = plan_empty(machine);
    profile_settings settings = {0};
    error problem;
    assert_true(profile_load_built_in("default", &cases, &settings, &problem));
    assert_true(plan_add_ceilings(&cases, &problem));
    return cases;
}

static size_t first_of(const plan *cases, const workload *work)
{
    size_t index = 0;
    while (cases->cases[index].workload != work) {
        index++;
    }
    return index;
}

static void skip_under_a_quota(cpu_machine *machine)
{
    if (!isnan(machine->quota_cores)) {
        cpu_machine_free(machine);
        skip();
    }
}

static void assert_indices(const index_list *found, const size_t *expected, size_t count)
{
    assert_int_equal(found->count, count);
    assert_memory_equal(found->items, expected, count * sizeof *expected);
}

TEST(threads_fill_cores_before_their_second_hardware_threads)
{
    cpu_machine machine = invent("pack:1 core:2 pu:2");
    cpu_placement two = cpu_place_threads(&machine, machine.slots, 2);
    cpu_placement three = cpu_place_threads(&machine, machine.slots, 3);
    assert_indices(&two.cpus, (size_t[]){0, 2}, 2);
    assert_indices(&two.shared, (size_t[]){1, 3}, 2);
    assert_indices(&three.cpus, (size_t[]){0, 2, 1}, 3);
    assert_indices(&three.shared, (size_t[]){3}, 1);
    SCHEMA_FREE(cpu_placement, &three);
    SCHEMA_FREE(cpu_placement, &two);
    cpu_machine_free(&machine);
}

TEST(problems_grow_with_the_machine)
{
    cpu_machine machine = invent(two_sockets);
    skip_under_a_quota(&machine);
    plan cases = default_plan(&machine);
    const planned_case *gemm = &cases.cases[first_of(&cases, workload_named("gemm"))];
    const planned_case *memory = &cases.cases[first_of(&cases, workload_named("memory"))];
    const double cache_bytes = (8 * 32 + 64) * 0x1p20;
    assert_int_equal(property_integer(&gemm->params, "threads"), 64);
    assert_string_equal(property_text(&gemm->params, "size"), "6400x6400x6400");
    assert_true(gemm->cost.memory_bytes > cache_bytes);
    assert_near(property_number(&memory->params, "size"), 4 * cache_bytes);
    assert_ptr_equal(cases.cases[gemm->ceiling].workload, workload_named("peak"));
    assert_int_equal(cases.cases[gemm->ceiling].site.threads, 64);
    plan_free(&cases);
    cpu_machine_free(&machine);
}

TEST(peak_compares_cores_and_memory_compares_numa_nodes)
{
    cpu_machine machine = invent(two_sockets);
    skip_under_a_quota(&machine);
    plan cases = default_plan(&machine);
    case_description peak = plan_describe_case(&cases, first_of(&cases, workload_named("peak")));
    case_description memory =
        plan_describe_case(&cases, first_of(&cases, workload_named("memory")));
    assert_int_equal(peak.siblings, SIBLINGS_CORES);
    assert_int_equal(peak.cpu_parts.count, 64);
    assert_int_equal(memory.siblings, SIBLINGS_NUMA_NODES);
    assert_int_equal(memory.cpu_parts.count, 2);
    assert_string_equal(memory.cpu_parts.items[1].name, "NUMA node 1");
    assert_int_equal(memory.cpu_parts.items[1].threads.items[0], 32);
    SCHEMA_FREE(case_description, &memory);
    SCHEMA_FREE(case_description, &peak);
    plan_free(&cases);
    cpu_machine_free(&machine);
}

TEST(a_small_machine_is_checked_without_the_network_that_does_not_fit)
{
    cpu_machine machine = invent("pack:1 l3:1(size=8388608) core:2 pu:1");
    machine.memory.bytes = 400e6;
    plan cases = default_plan(&machine);
    assert_contains(cases.cases[first_of(&cases, workload_named("bert"))].skipped, "of memory");
    assert_null(cases.cases[first_of(&cases, workload_named("resnet50"))].skipped);
    plan_free(&cases);
    cpu_machine_free(&machine);
}

TEST(each_pass_is_a_new_order_that_the_seed_repeats)
{
    planned_case listed[50];
    for (size_t i = 0; i < 50; i++) {
        listed[i].ceiling = i == 7 ? 30 : NO_INDEX;
        listed[i].read_ceiling = NO_INDEX;
    }
    const plan cases = {.cases = listed, .count = 50};
    size_t *orders[] = {plan_order(&cases, 1, 0), plan_order(&cases, 1, 0),
                        plan_order(&cases, 1, 1), plan_order(&cases, 2, 0)};
    uint64_t seen = 0;
    for (size_t i = 0; i < cases.count; i++) {
        seen |= UINT64_C(1) << orders[0][i];
        assert_true(orders[0][i] != 7 || orders[0][i + 1] == 30);
    }
    assert_int_equal(seen, (UINT64_C(1) << 50) - 1);
    assert_memory_equal(orders[0], orders[1], cases.count * sizeof(size_t));
    assert_memory_not_equal(orders[0], orders[2], cases.count * sizeof(size_t));
    assert_memory_not_equal(orders[0], orders[3], cases.count * sizeof(size_t));
    for (size_t i = 0; i < 4; i++) {
        free(orders[i]);
    }
}

TEST(links_join_every_ordered_pair_of_few_hosts_and_take_the_slower_port_as_peak)
{
    const port_info ports[] = {{.gbit = 400, .kind = PORT_INFINIBAND},
                               {.gbit = 200, .kind = PORT_INFINIBAND}};
    participant ranks[] = {{"a", &ports[0]},
                           {"a", &ports[0], .rank = 1, .member = 1, .local_index = 1},
                           {"b", &ports[1], .rank = 2, .member = 2},
                           {"c", .rank = 3, .member = 3}};
    cpu_machine machine = invent("pack:1 core:2 pu:1");
    plan cases = plan_empty(&machine);
    cases.participants = &(participant_table){.cpus = {ranks, COUNT_OF(ranks)}};
    error problem;
    assert_true(plan_add_required(&cases, workload_named("link"), NULL, &problem));
    assert_int_equal(cases.count, 6);
    for (size_t i = 0; i < cases.count; i++) {
        case_description link = plan_describe_case(&cases, i);
        const participant *ends = cases.cases[i].participants.items;
        const bool has_ports = ends[0].port && ends[1].port;
        assert_true(ends[0].rank != 1 && ends[1].rank != 1 && ends[0].rank != ends[1].rank);
        assert_string_equal(link.host, ends[0].host);
        assert_true(link.infiniband == has_ports);
        assert_true(has_ports ? link.peak == 25 : isnan(link.peak));
        SCHEMA_FREE(case_description, &link);
    }
    plan_free(&cases);
    cpu_machine_free(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_fill_cores_before_their_second_hardware_threads),
        cmocka_unit_test(
            links_join_every_ordered_pair_of_few_hosts_and_take_the_slower_port_as_peak),
        cmocka_unit_test(problems_grow_with_the_machine),
        cmocka_unit_test(peak_compares_cores_and_memory_compares_numa_nodes),
        cmocka_unit_test(each_pass_is_a_new_order_that_the_seed_repeats),
        cmocka_unit_test(a_small_machine_is_checked_without_the_network_that_does_not_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
