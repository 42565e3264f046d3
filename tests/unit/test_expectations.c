/* Peaks, floors and verdicts for processors that are made up, from the plan to the judge. */
#include "check.h"
#include "checks/judge.h"
#include "model/record.h"
#include "plan/profile.h"
#include "util/embedded.h"
#include "util/json.h"
#include "util/yaml_reader.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const large_server =
    "pack:2 [numa] l3:12(size=33554432) l2:8(size=1048576) l1d:1(size=32768) core:1 pu:2";

static const cpu_identity genoa = {"AuthenticAMD", "AMD EPYC 9654 96-Core Processor", 25, 17, 2400};

static cpu_machine invent(const char *topology, cpu_identity identity, memory_modules modules)
{
    cpu_machine machine;
    error problem;
    setenv("HWLOC_SYNTHETIC", topology, 1);
    assert_true(cpu_machine_discover(&machine, &problem));
    if (!isnan(machine.quota_cores)) {
        cpu_machine_free(&machine);
        skip();
    }
    machine.memory.bytes = 0x1p40;
    machine.identity = identity;
    machine.modules = modules;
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

static void apply(run *whole, const char *kind, json_t *event)
{
    error problem;
    json_object_set_new(event, "event", json_string(kind));
    assert_true(run_apply(whole, event, &problem));
    json_decref(event);
}

typedef struct {
    const char *fp64_library; /* its version */
    double fp64_share;        /* of all the cores' ceiling */
    double second_node_share; /* of its own ceiling, in a product there */
} server;

static const double clock_mhz = 2700;

static double invented_rate(const plan *cases, size_t index, server is)
{
    const planned_case *each = &cases->cases[index];
    if (each->workload == &gemm_workload && each->ceiling != NO_CASE) {
        double share = member_is(each->params, "dtype", "fp64") ? is.fp64_share : 0.8;
        share = member_integer(each->params, "numa") == 1 ? is.second_node_share : share;
        json_t *ceiling = plan_describe_case(cases, each->ceiling);
        share *= member_figure(ceiling, "operations_a_cycle");
        json_decref(ceiling);
        return share * clock_mhz / 1000;
    }
    json_t *description = plan_describe_case(cases, index);
    const double peak = member_figure(description, "operations_a_cycle") * clock_mhz / 1000;
    json_decref(description);
    return isnan(peak) ? 700 : peak;
}

static json_t *check_large_server(server is)
{
    cpu_machine machine = invent(large_server, genoa, (memory_modules){0});
    plan cases = default_plan(&machine);
    run whole = {0};
    apply(&whole, "start", json_pack("{si s{} sb}", "format", 1, "manifest", "judges_speed", true));
    for (size_t i = 0; i < cases.count; i++) {
        const planned_case *each = &cases.cases[i];
        const bool is_fp64 =
            each->workload == &gemm_workload && member_is(each->params, "dtype", "fp64");
        const double rate = invented_rate(&cases, i, is);
        apply(&whole, "case", plan_describe_case(&cases, i));
        if (each->skipped) {
            apply(&whole, "failure", json_pack("{si ss}", "case", (int)i, "status", "skipped"));
            continue;
        }
        apply(&whole, "tuned",
              json_pack("{si s{ss*}}", "case", (int)i, "metrics", "library_version",
                        is_fp64 ? is.fp64_library : NULL));
        for (int pass = 0; pass < 6; pass++) {
            apply(&whole, "round",
                  json_pack("{si si si sf s{sf si}}", "case", (int)i, "pass", pass, "at", pass,
                            "value", rate, "telemetry", "clock", clock_mhz, "run_queue_wait", 0));
        }
    }
    apply(&whole, "finish", json_pack("{sb si}", "complete", true, "at", 9));
    judge_run(&whole);
    json_t *record = record_from_run(&whole);
    run_free(&whole);
    plan_free(&cases);
    cpu_machine_free(&machine);
    return record;
}

static const char *message_of(const json_t *record, const char *code)
{
    const json_t *findings = json_object_get(record, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        if (member_is(json_array_get(findings, i), "code", code)) {
            return member_text(json_array_get(findings, i), "message");
        }
    }
    return "";
}

#define DEBIAN_OPENBLAS "OpenBLAS 0.3.21 NO_LAPACKE DYNAMIC_ARCH NO_AFFINITY Zen MAX_THREADS=64"

TEST(a_server_of_192_cores_passes_with_a_blas_of_64_threads)
{
    json_t *record = check_large_server((server){DEBIAN_OPENBLAS, 0.8 * 64 / 192, 0.8});
    assert_string_equal(member_text(record, "verdict"), "pass");
    assert_contains(message_of(record, "library-threads"), "threads=192 ran on 64 threads");
    const json_t *results = json_object_get(record, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *each = json_array_get(results, i);
        const bool computes =
            member_is(each, "workload", "peak") || member_is(each, "workload", "gemm");
        if (member_is(each, "status", "ok") &&
            (computes || member_is(each, "workload", "memory"))) {
            assert_true(member_figure(each, "floor") > 0);
            assert_true(!computes || member_figure(json_object_get(each, "peak"), "value") > 0);
        }
    }
    json_decref(record);
}

TEST(the_same_rate_fails_from_a_blas_that_had_every_core)
{
    json_t *record = check_large_server((server){"BLIS 0.9.0", 0.8 * 64 / 192, 0.8});
    assert_string_equal(member_text(record, "verdict"), "fail");
    assert_contains(message_of(record, "below-floor"), "dtype=fp64");
    json_decref(record);
}

TEST(a_blas_of_64_threads_still_has_a_floor)
{
    json_t *record = check_large_server((server){DEBIAN_OPENBLAS, 0.3 * 64 / 192, 0.8});
    assert_string_equal(member_text(record, "verdict"), "fail");
    json_decref(record);
}

TEST(a_numa_node_that_multiplies_slowly_is_named)
{
    json_t *record = check_large_server((server){DEBIAN_OPENBLAS, 0.8 * 64 / 192, 0.45});
    assert_string_equal(member_text(record, "verdict"), "fail");
    assert_contains(message_of(record, "below-floor"), "threads=96 numa=1");
    json_decref(record);
}

TEST(a_numa_node_keeps_to_its_own_cores_and_caches)
{
    cpu_machine machine = invent(large_server, genoa, (memory_modules){0});
    plan cases = default_plan(&machine);
    size_t on_second = 0;
    for (const planned_case *each = cases.cases; each < cases.cases + cases.count; each++) {
        if (member_integer(each->params, "numa") == 1) {
            json_t *placement = case_placement(&machine, each);
            const json_t *cpus = json_object_get(placement, "cpus");
            assert_int_equal(json_array_size(cpus), 96);
            assert_int_equal(json_integer_value(json_array_get(cpus, 0)), 192);
            assert_int_equal(json_integer_value(json_array_get(cpus, 95)), 382);
            assert_near(each->site.caches.bytes[2], 12 * 0x1p25);
            json_decref(placement);
            on_second++;
        }
    }
    assert_int_equal(on_second, 2); /* the product and its ceiling */
    plan_free(&cases);
    cpu_machine_free(&machine);
}

static json_t *describe_memory(const char *topology, cpu_identity identity, memory_modules modules)
{
    cpu_machine machine = invent(topology, identity, modules);
    plan cases = default_plan(&machine);
    size_t index = 0;
    while (cases.cases[index].workload != &memory_workload) {
        index++;
    }
    json_t *description = plan_describe_case(&cases, index);
    plan_free(&cases);
    cpu_machine_free(&machine);
    return description;
}

TEST(memory_has_the_peak_of_its_channels_and_a_floor_that_few_cores_can_reach)
{
    const struct {
        const char *topology;
        size_t modules;
        double peak, floor;
    } machines[] = {
        {large_server, 24, 921.6, 0.35 * 921.6},
        {large_server, 48, 921.6, 0.35 * 921.6}, /* two on each channel */
        {large_server, 8, 307.2, 0.35 * 307.2},
        {"pack:1 l3:1(size=33554432) core:16 pu:1", 12, 460.8, 32},
        {large_server, 0, NAN, 100},
        {"pack:1 l3:1(size=33554432) core:2 pu:2", 0, NAN, 3},
    };
    for (size_t i = 0; i < sizeof machines / sizeof *machines; i++) {
        const size_t count = machines[i].modules;
        json_t *memory = describe_memory(machines[i].topology, genoa,
                                         (memory_modules){count, 64 * (double)count, 4800});
        assert_near(fmax(0, member_figure(memory, "peak")), fmax(0, machines[i].peak));
        assert_near(member_figure(memory, "floor"), machines[i].floor);
        json_decref(memory);
    }
}

static core_rate rate_of(cpu_identity identity, bool efficiency_core, dtype type, const char *name)
{
    const peak_kernel *kernel = &(peak_kernel){name, type};
    processor found = processor_find(&identity);
    core_rate rate = processor_core_rate(&found, efficiency_core, &kernel, 1);
    rate.core_name = rate.core_name ? "known" : "estimate";
    processor_free(&found);
    return rate;
}

TEST(a_processor_gets_the_operations_of_its_own_core)
{
    const struct {
        cpu_identity is;
        bool efficiency_core;
        dtype type;
        const char *kernel;
        double operations;
        const char *source;
    } rows[] = {
        {{"GenuineIntel", "Xeon(R) CPU E5-2680 v3", 6, 63}, false, DTYPE_FP64, "avx2", 16, "known"},
        {{"GenuineIntel", "Xeon(R) Gold 6248", 6, 85}, false, DTYPE_FP32, "avx512", 64, "known"},
        {{"GenuineIntel", "Xeon(R) Gold 5218", 6, 85}, false, DTYPE_FP32, "avx512", 32, "known"},
        {{"GenuineIntel", "Xeon(R) Gold 5222", 6, 85}, false, DTYPE_FP32, "avx512", 64, "known"},
        {{"GenuineIntel", "Xeon(R) Processor", 6, 143}, false, DTYPE_BF16, "amx", 1024, "known"},
        {{"GenuineIntel", "Core(TM) i9-13900K", 6, 183}, false, DTYPE_FP32, "avx2", 32, "known"},
        {{"GenuineIntel", "Core(TM) i9-13900K", 6, 183}, true, DTYPE_FP32, "avx2", 16, "known"},
        {{"AuthenticAMD", "EPYC 7742", 23, 49}, false, DTYPE_INT8, "avx2", 32, "known"},
        {genoa, true, DTYPE_FP32, "avx512", 32, "known"},
        {{"AuthenticAMD", "EPYC 9755", 26, 2}, false, DTYPE_FP32, "avx512", 64, "known"},
        {{"0x41", "", 8, 0xd0c}, false, DTYPE_FP32, "neon", 16, "known"},
        {{"0x41", "", 8, 0xd4f}, false, DTYPE_INT8, "neon-i8mm", 256, "known"},
        {{"AuthenticAMD", "EPYC 7551", 23, 1}, false, DTYPE_FP32, "avx2", 16, "estimate"},
        {genoa, false, DTYPE_FP64, "c", 2, "estimate"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        const core_rate rate =
            rate_of(rows[i].is, rows[i].efficiency_core, rows[i].type, rows[i].kernel);
        assert_near(rate.operations, rows[i].operations);
        assert_string_equal(rate.core_name, rows[i].source);
    }
}

TEST(every_row_names_a_core_and_every_kernel_has_an_estimate)
{
    static const char *const keys[] = {
        "core",  "efficiency_core", "vendor",      "family",    "models",
        "named", "channels",        "clock_floor", "least_mhz", NULL};
    node_tree table;
    error problem;
    assert_true(node_tree_parse(embedded_file("processors.yaml"), &table, &problem));
    const node *rows = find_value(table.root, "processors");
    for (size_t i = 0; i < rows->count; i++) {
        const node *found[sizeof keys / sizeof *keys] = {0};
        assert_true(sort_keys(&(reader){0}, rows->items[i], keys, found, &problem));
        assert_true(found[2] && found[3] && found[4]);
        assert_non_null(find_value(find_value(table.root, "cores"), found[0]->text));
        assert_true(!found[1] || find_value(find_value(table.root, "cores"), found[1]->text));
    }
    node_tree_free(&table);
    for (const peak_kernel *const *list = peak_kernels; *list; list++) {
        for (const peak_kernel *each = *list; each->name; each++) {
            assert_true(rate_of((cpu_identity){""}, false, each->type, each->name).operations > 0);
        }
    }
}

TEST(a_workload_with_no_threads_axis_runs_on_one)
{
    static const axis no_threads[] = {
        {.name = "size", .kind = AXIS_BYTES, .fallback = "1K"},
        {.name = "streams", .kind = AXIS_COUNT, .most = 1, .fallback = "1"},
        {0}};
    workload alone = sha256_workload;
    alone.axes = no_threads;
    cpu_machine machine = invent(large_server, genoa, (memory_modules){0});
    plan cases = plan_empty(&machine);
    json_t *values = json_object();
    error problem;
    assert_true(plan_add(&cases, &alone, values, no_rules(), &problem));
    assert_true(plan_add(&cases, &sha256_workload, values, no_rules(), &problem));
    assert_int_equal(cases.cases[0].site.threads, 1);
    assert_near(cases.cases[0].site.caches.bytes[2], 0x1p25);
    assert_int_equal(cases.cases[1].site.threads, 192);
    json_decref(values);
    plan_free(&cases);
    cpu_machine_free(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_server_of_192_cores_passes_with_a_blas_of_64_threads),
        cmocka_unit_test(the_same_rate_fails_from_a_blas_that_had_every_core),
        cmocka_unit_test(a_blas_of_64_threads_still_has_a_floor),
        cmocka_unit_test(a_numa_node_that_multiplies_slowly_is_named),
        cmocka_unit_test(a_numa_node_keeps_to_its_own_cores_and_caches),
        cmocka_unit_test(memory_has_the_peak_of_its_channels_and_a_floor_that_few_cores_can_reach),
        cmocka_unit_test(a_processor_gets_the_operations_of_its_own_core),
        cmocka_unit_test(every_row_names_a_core_and_every_kernel_has_an_estimate),
        cmocka_unit_test(a_workload_with_no_threads_axis_runs_on_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
