/* Placing threads and sizing problems on machines that hwloc makes up. */
#include "check.h"
#include "plan/profile.h"
#include "util/json.h"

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

TEST(threads_fill_cores_before_their_second_hardware_threads)
{
    cpu_machine machine = invent("pack:1 core:2 pu:2");
    json_t *two = cpu_placement(&machine, machine.slots, 2);
    json_t *three = cpu_placement(&machine, machine.slots, 3);
    json_t *expected = json_loads("[[0, 2], [1, 3], [0, 2, 1], [3]]", 0, NULL);
    assert_true(json_equal(json_object_get(two, "cpus"), json_array_get(expected, 0)));
    assert_true(json_equal(json_object_get(two, "shared"), json_array_get(expected, 1)));
    assert_true(json_equal(json_object_get(three, "cpus"), json_array_get(expected, 2)));
    assert_true(json_equal(json_object_get(three, "shared"), json_array_get(expected, 3)));
    json_decref(expected);
    json_decref(three);
    json_decref(two);
    cpu_machine_free(&machine);
}

TEST(problems_grow_with_the_machine)
{
    cpu_machine machine = invent(two_sockets);
    skip_under_a_quota(&machine);
    plan cases = default_plan(&machine);
    const planned_case *gemm = &cases.cases[first_of(&cases, &gemm_workload)];
    const planned_case *memory = &cases.cases[first_of(&cases, &memory_workload)];
    const double cache_bytes = (8 * 32 + 64) * 0x1p20;
    assert_int_equal(member_integer(gemm->params, "threads"), 64);
    assert_string_equal(member_text(gemm->params, "size"), "6400x6400x6400");
    assert_true(gemm->cost.memory_bytes > cache_bytes);
    assert_near(member_figure(memory->params, "size"), 4 * cache_bytes);
    assert_ptr_equal(cases.cases[gemm->ceiling].workload, &peak_workload);
    assert_int_equal(cases.cases[gemm->ceiling].site.threads, 64);
    plan_free(&cases);
    cpu_machine_free(&machine);
}

TEST(peak_compares_cores_and_memory_compares_numa_nodes)
{
    cpu_machine machine = invent(two_sockets);
    skip_under_a_quota(&machine);
    plan cases = default_plan(&machine);
    json_t *peak = plan_describe_case(&cases, first_of(&cases, &peak_workload));
    json_t *memory = plan_describe_case(&cases, first_of(&cases, &memory_workload));
    const json_t *second_node = json_array_get(json_object_get(memory, "parts"), 1);
    assert_int_equal(json_array_size(json_object_get(peak, "parts")), 64);
    assert_int_equal(json_array_size(json_object_get(memory, "parts")), 2);
    assert_string_equal(member_text(second_node, "name"), "NUMA node 1");
    assert_int_equal(json_integer_value(json_array_get(json_object_get(second_node, "lanes"), 0)),
                     32);
    json_decref(memory);
    json_decref(peak);
    plan_free(&cases);
    cpu_machine_free(&machine);
}

TEST(a_small_machine_is_checked_without_the_network_that_does_not_fit)
{
    cpu_machine machine = invent("pack:1 l3:1(size=8388608) core:2 pu:1");
    machine.memory.bytes = 400e6;
    plan cases = default_plan(&machine);
    assert_contains(cases.cases[first_of(&cases, &bert_workload)].skipped, "of memory");
    assert_null(cases.cases[first_of(&cases, &resnet50_workload)].skipped);
    plan_free(&cases);
    cpu_machine_free(&machine);
}

TEST(each_pass_is_a_new_order_that_the_seed_repeats)
{
    planned_case listed[50];
    for (size_t i = 0; i < 50; i++) {
        listed[i].ceiling = i == 7 ? 30 : NO_CASE;
        listed[i].read_ceiling = NO_CASE;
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_fill_cores_before_their_second_hardware_threads),
        cmocka_unit_test(problems_grow_with_the_machine),
        cmocka_unit_test(peak_compares_cores_and_memory_compares_numa_nodes),
        cmocka_unit_test(each_pass_is_a_new_order_that_the_seed_repeats),
        cmocka_unit_test(a_small_machine_is_checked_without_the_network_that_does_not_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
