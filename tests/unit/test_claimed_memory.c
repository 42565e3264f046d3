/* How much memory a test takes under cgroups, on NUMA nodes and beside others. The kernel's files
 * are made up, and the memory is never touched. */
#include "backends/cpu/claimed_memory.h"
#include "check.h"
#include "tree_builder.h"

#include <stdarg.h>

static const double mib = 0x1p20;

__attribute__((format(printf, 3, 4))) static void put_as(const char *root, const char *name,
                                                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    put(root, name, text);
    free(text);
}

static void put_host(const char *root, double free_mib)
{
    put_as(root, "proc/meminfo",
           "MemTotal: 2048000 kB\nMemAvailable: %.0f kB\nSwapFree: 99999999 kB\n", 1024 * free_mib);
}

/* 1% of the host's 2,000 MiB, and a quarter. */
static const double host_reserve_mib = 520;

static claimed_memory open_claim(const char *root, size_t threads, memory_amount wanted)
{
    claimed_memory claimed;
    error problem;
    assert_true(claim_open(&claimed, root, &(index_list){(size_t[]){0, 1, 2, 3}, threads}, wanted,
                           &problem));
    return claimed;
}

/* Nothing that it takes shows in the files. */
static double claim_mib(const char *root, memory_amount wanted)
{
    claimed_memory claimed = open_claim(root, 2, wanted);
    while (claim_step(&claimed)) {
    }
    const double taken = (double)claimed_bytes(&claimed) / mib;
    claim_close(&claimed);
    return taken;
}

TREE_TEST(a_share_is_of_what_is_free_and_leaves_the_reserve_whatever_the_swap)
{
    put_host(*root, 800);
    assert_near(claim_mib(*root, (memory_amount){.share = 0.25}), 200);
    assert_near(claim_mib(*root, (memory_amount){.share = 1}), 800 - host_reserve_mib);
    assert_near(claim_mib(*root, (memory_amount){.bytes = 4096}), 1.0 / 256);
    assert_near(claim_mib(*root, (memory_amount){.bytes = 900 * mib}), 800 - host_reserve_mib);
}

static double possible_mib(const char *root, memory_amount wanted)
{
    claimed_memory claimed = open_claim(root, 2, wanted);
    const double possible = claimed.possible_bytes / mib;
    claim_close(&claimed);
    return possible;
}

TREE_TEST(what_is_possible_does_not_depend_on_what_is_free)
{
    put_host(*root, 600);
    assert_near(possible_mib(*root, (memory_amount){.share = 0.25}), 500);
    assert_near(possible_mib(*root, (memory_amount){.share = 1}), 2000 - host_reserve_mib);
    assert_near(possible_mib(*root, (memory_amount){.bytes = mib}), 1);
}

TREE_TEST(strict_overcommit_limits_a_share)
{
    put(*root, "proc/meminfo",
        "MemTotal: 2048000 kB\nMemAvailable: 1024000 kB\nCommitLimit: 1024000 kB\n"
        "Committed_AS: 409600 kB\n");
    put(*root, "proc/sys/vm/overcommit_memory", "0\n");
    assert_near(claim_mib(*root, (memory_amount){.share = 1}), 1000 - host_reserve_mib);
    put(*root, "proc/sys/vm/overcommit_memory", "2\n");
    assert_near(claim_mib(*root, (memory_amount){.share = 1}), 600 - host_reserve_mib);
}

TREE_TEST(a_host_with_only_its_reserve_left_gives_nothing)
{
    claimed_memory claimed;
    error problem;
    put_host(*root, host_reserve_mib);
    assert_false(claim_open(&claimed, *root, &(index_list){(size_t[]){0}, 1},
                            (memory_amount){.share = 0.5}, &problem));
    assert_int_equal(problem.kind, ERROR_UNSUPPORTED);
    assert_contains(problem.message, "only 520 MiB of memory is free");
    claim_close(&claimed);
}

/* Each limit is 400 MiB, with a reserve of 104. */
TREE_TEST(a_limit_of_version_2_counts_at_any_level)
{
    put_host(*root, 1900);
    put(*root, "proc/self/cgroup", "0::/jobs/one/step\n");
    put(*root, "proc/self/mountinfo", "30 1 0:26 / /cg rw - cgroup2 cgroup2 rw\n");
    put(*root, "cg/jobs/one/step/memory.max", "max\n");
    assert_near(claim_mib(*root, (memory_amount){.share = 0.25}), 475);
    put_as(*root, "cg/jobs/memory.max", "%.0f\n", 400 * mib);
    put_as(*root, "cg/jobs/memory.current", "%.0f\n", 100 * mib);
    assert_near(claim_mib(*root, (memory_amount){.share = 0.25}), 75);
    assert_near(claim_mib(*root, (memory_amount){.share = 1}), 196);
    assert_near(possible_mib(*root, (memory_amount){.share = 1}), 296);
    put_as(*root, "cg/jobs/one/memory.high", "%.0f\n", 200 * mib);
    assert_near(claim_mib(*root, (memory_amount){.share = 1}), 96);
}

TREE_TEST(a_limit_of_version_1_counts_at_any_level_and_with_swap)
{
    put_host(*root, 1900);
    put(*root, "proc/self/cgroup", "4:memory:/slurm/job\n0::/\n");
    put(*root, "proc/self/mountinfo", "3 1 0:3 / /cg rw - cgroup cgroup rw,memory\n");
    put(*root, "cg/slurm/job/memory.limit_in_bytes", "9223372036854771712\n");
    put_as(*root, "cg/slurm/memory.limit_in_bytes", "%.0f\n", 400 * mib);
    put_as(*root, "cg/slurm/memory.usage_in_bytes", "%.0f\n", 100 * mib);
    assert_near(claim_mib(*root, (memory_amount){.share = 1}), 196);
    put_as(*root, "cg/slurm/memory.memsw.limit_in_bytes", "%.0f\n", 400 * mib);
    put_as(*root, "cg/slurm/memory.memsw.usage_in_bytes", "%.0f\n", 150 * mib);
    assert_near(claim_mib(*root, (memory_amount){.share = 1}), 146);
}

/* All read the same free memory before any of them takes its step, which is the worst order. */
TREE_TEST(eight_tests_that_each_want_it_all_leave_the_reserve_nearly_whole)
{
    claimed_memory claims[8];
    double free_mib = 800;
    put_host(*root, free_mib);
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        claims[i] = open_claim(*root, 1, (memory_amount){.share = 1});
    }
    for (bool grew = true; grew;) {
        grew = false;
        free_mib = 800;
        for (size_t i = 0; i < COUNT_OF(claims); i++) {
            grew = claim_step(&claims[i]) || grew;
            free_mib -= (double)claimed_bytes(&claims[i]) / mib;
        }
        put_host(*root, free_mib);
    }
    assert_in_range((size_t)free_mib, (size_t)host_reserve_mib - 16, (size_t)host_reserve_mib + 2);
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        claim_close(&claims[i]);
    }
}

TREE_TEST(memory_that_others_need_later_is_given_back)
{
    put_host(*root, 1000);
    claimed_memory claimed = open_claim(*root, 2, (memory_amount){.bytes = 400 * mib});
    while (claim_step(&claimed)) {
    }
    put_host(*root, host_reserve_mib / 2);
    claim_give_back(&claimed);
    assert_near((double)claimed_bytes(&claimed), 400 * mib);
    put_host(*root, host_reserve_mib - 301);
    claim_give_back(&claimed);
    assert_near((double)claimed_bytes(&claimed), 98 * mib);
    assert_non_null(claimed_area_at(&claimed, (size_t)(98 * mib) - 1));
    assert_null(claimed_area_at(&claimed, (size_t)(98 * mib)));
    claim_close(&claimed);
}

/* It has 400 MiB, of which 104 are its reserve. */
static void put_node(const char *root, int numa, const char *cpus, double free_mib)
{
    char *meminfo = format_string("sys/devices/system/node/node%d/meminfo", numa);
    char *list = format_string("sys/devices/system/node/node%d/cpulist", numa);
    put_as(
        root, meminfo,
        "Node %d MemTotal: 409600 kB\nNode %d MemFree: %.0f kB\nNode %d Inactive(file): 1024 kB\n",
        numa, numa, 1024 * (free_mib - 1), numa);
    put(root, list, cpus);
    free(list);
    free(meminfo);
}

static void put_nodes(const char *root)
{
    put_host(root, 1900);
    put(root, "sys/devices/system/node/has_memory", "0-1,5\n");
    put_node(root, 0, "0,2\n", 304);
    put_node(root, 1, "1\n", 154);
    put_node(root, 5, "\n", 400);
}

/* CPU 3 is on a node with no memory, and node 5 has no CPU. */
TREE_TEST(each_node_gives_what_it_has_free_to_its_own_threads)
{
    put_nodes(*root);
    claimed_memory claimed = open_claim(*root, 4, (memory_amount){.share = 1});
    while (claim_step(&claimed)) {
    }
    assert_int_equal(claimed.areas.count, 2);
    assert_memory_equal(claimed.area_of_thread, ((size_t[]){0, 1, 0, 0}), 4 * sizeof(size_t));
    assert_near((double)claimed.areas.items[0].size_bytes, 200 * mib);
    assert_near((double)claimed.areas.items[1].size_bytes, 50 * mib);
    assert_int_equal(claimed_area_at(&claimed, (size_t)(200 * mib))->numa, 1);
    claim_close(&claimed);
}

TREE_TEST(a_node_that_fills_meanwhile_stops_and_the_other_goes_on)
{
    put_nodes(*root);
    claimed_memory claimed = open_claim(*root, 2, (memory_amount){.share = 1});
    put_node(*root, 0, "0,2\n", 104);
    while (claim_step(&claimed)) {
    }
    assert_near((double)claimed_bytes(&claimed), 50 * mib);
    assert_near(claimed.wanted_bytes, 250 * mib);
    claim_close(&claimed);
}

TREE_TEST(a_cpuset_keeps_a_test_to_its_nodes)
{
    put_nodes(*root);
    put(*root, "proc/self/status", "Name:\ttest\nMems_allowed_list:\t1\nother: 0\n");
    assert_near(claim_mib(*root, (memory_amount){.share = 1}), 50);
    assert_near(possible_mib(*root, (memory_amount){.share = 1}), 296);
}

#define WITH_TREE(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_TREE(a_share_is_of_what_is_free_and_leaves_the_reserve_whatever_the_swap),
        WITH_TREE(what_is_possible_does_not_depend_on_what_is_free),
        WITH_TREE(strict_overcommit_limits_a_share),
        WITH_TREE(a_host_with_only_its_reserve_left_gives_nothing),
        WITH_TREE(a_limit_of_version_2_counts_at_any_level),
        WITH_TREE(a_limit_of_version_1_counts_at_any_level_and_with_swap),
        WITH_TREE(eight_tests_that_each_want_it_all_leave_the_reserve_nearly_whole),
        WITH_TREE(memory_that_others_need_later_is_given_back),
        WITH_TREE(each_node_gives_what_it_has_free_to_its_own_threads),
        WITH_TREE(a_node_that_fills_meanwhile_stops_and_the_other_goes_on),
        WITH_TREE(a_cpuset_keeps_a_test_to_its_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
