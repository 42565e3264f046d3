/* Reading /proc and /sys, on made-up trees. */
#include "backends/cpu/cgroup.h"
#include "backends/cpu/identity.h"
#include "backends/cpu/modules.h"
#include "backends/cpu/watch.h"
#include "backends/linux/accelerators.h"
#include "check.h"
#include "plan/devices.h"
#include "tree_builder.h"
#include "util/alloc.h"
#include "util/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

TREE_TEST(version_2_takes_the_tightest_level)
{
    put(*root, "proc/self/cgroup", "0::/jobs/one\n");
    put(*root, "proc/self/mountinfo",
        "30 1 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
    put(*root, "proc/meminfo", "MemTotal: 99999999 kB\nMemAvailable:    8000000 kB\n");
    put(*root, "cg/jobs/one/cpu.max", "max 100000\n");
    put(*root, "cg/jobs/cpu.max", "250000 100000\n");
    put(*root, "cg/jobs/cpu.stat", "nr_throttled 3\nthrottled_usec 1500000\n");
    put(*root, "cg/jobs/one/memory.max", "max\n");
    put(*root, "cg/jobs/memory.max", "4000000000\n");
    put(*root, "cg/jobs/memory.current", "3000000000\n");
    put(*root, "cg/jobs/memory.stat", "anon 1\ninactive_file 1500000000\nactive_file 500000000\n");
    assert_near(cgroup_quota_cores(*root), 2.5);
    assert_near(cgroup_throttled_seconds(*root), 1.5);
    assert_near(find_free_memory(*root).bytes, 3e9);
    assert_true(find_free_memory(*root).set_by_cgroup);
}

TREE_TEST(version_1_inside_a_container)
{
    put(*root, "proc/self/cgroup",
        "5:cpuset:/\n4:memory:/docker/ab\n3:cpu,cpuacct:/docker/ab\n0::/\n");
    put(*root, "proc/self/mountinfo",
        "1 1 0:1 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
        "2 1 0:2 /docker/ab /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
        "3 1 0:3 /docker/ab /cg/memory rw - cgroup cgroup rw,memory\n");
    put(*root, "proc/meminfo", "MemAvailable: 1000 kB\n");
    put(*root, "cg/cpu/cpu.cfs_quota_us", "50000\n");
    put(*root, "cg/cpu/cpu.cfs_period_us", "100000\n");
    put(*root, "cg/memory/memory.limit_in_bytes", "9223372036854771712\n");
    put(*root, "cg/memory/memory.usage_in_bytes", "5\n");
    assert_near(cgroup_quota_cores(*root), 0.5);
    assert_near(find_free_memory(*root).bytes, 1024000);
    assert_false(find_free_memory(*root).set_by_cgroup);
    put(*root, "cg/cpu/cpu.cfs_quota_us", "-1\n");
    assert_true(isnan(cgroup_quota_cores(*root)));
}

static cpu_sample compare_across(const char *root, void (*change)(const char *root))
{
    const cpu_placement placement = {{(size_t[]){0, 1}, 2}, {(size_t[]){10, 11}, 2}};
    cpu_counters before = cpu_counters_read(root, &placement);
    change(root);
    cpu_counters after = cpu_counters_read(root, &placement);
    before.at_seconds = 0;
    after.at_seconds = 1;
    const cpu_sample readings = cpu_counters_compare(root, &placement, &before, &after);
    cpu_counters_free(&after);
    cpu_counters_free(&before);
    return readings;
}

static void let_others_in(const char *root)
{
    put(root, "proc/stat",
        "cpu  9 9 9 9 9 9 9 999\ncpu0 90 0 0 0 0 0 0 15\ncpu1 90 0 0 0 0 0 0 35\n"
        "cpu10 3 0 0 97 0 0 0 0\ncpu11 60 10 10 20 0 0 0 0\n");
    put(root, "proc/self/task/7/schedstat", "9 1000100 9\n");
    put(root, "proc/self/task/8/schedstat", "9 500000100 9\n");
}

TREE_TEST(waiting_steal_and_a_busy_sibling_are_shares_of_the_round)
{
    put(*root, "proc/stat",
        "cpu  0 0 0 0 0 0 0 0\ncpu0 0 0 0 0 0 0 0 5\ncpu1 0 0 0 0 0 0 0 5\n"
        "cpu10 0 0 0 0 0 0 0 0\ncpu11 0 0 0 0 0 0 0 0\n");
    put(*root, "proc/self/task/7/schedstat", "1 100 1\n");
    put(*root, "proc/self/task/8/schedstat", "1 100 1\n");
    put(*root, "proc/self/task/8/stat",
        "8 (a b) c) R 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 "
        "31 32 33 34 35 36 37 38 1 40\n");
    const cpu_sample readings = compare_across(*root, let_others_in);
    assert_near(readings.signals[CPU_RUN_QUEUE_WAIT], 0.5);
    assert_near(readings.signals[CPU_RUN_QUEUE_WAIT_WHERE], 1);
    assert_near(readings.signals[CPU_STEAL], 0.2);
    assert_near(readings.signals[CPU_SIBLING_BUSY], 0.8);
    assert_near(readings.signals[CPU_SIBLING_BUSY_WHERE], 11);
}

static void let_two_threads_share_a_core(const char *root)
{
    put(root, "proc/self/task/7/schedstat", "700000001 300000100 9\n");
    put(root, "proc/self/task/8/schedstat", "100000001 400000100 9\n");
}

TREE_TEST(waiting_for_a_thread_of_our_own_is_no_contention)
{
    static const char *const on_cpu_1 =
        "8 (a) R 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 "
        "33 34 35 36 37 38 1 40\n";
    put(*root, "proc/self/task/7/schedstat", "1 100 1\n");
    put(*root, "proc/self/task/8/schedstat", "1 100 1\n");
    put(*root, "proc/self/task/7/stat", on_cpu_1);
    put(*root, "proc/self/task/8/stat", on_cpu_1);
    const cpu_sample readings = compare_across(*root, let_two_threads_share_a_core);
    assert_near(readings.signals[CPU_RUN_QUEUE_WAIT], 0.2);
}

static void change_nothing(const char *root)
{
    (void)root;
}

TREE_TEST(what_the_kernel_does_not_say_is_unknown_and_not_zero)
{
    put(*root, "proc/self/task/7/schedstat", "0 0 0\n");
    const cpu_sample readings = compare_across(*root, change_nothing);
    assert_true(isnan(readings.signals[CPU_RUN_QUEUE_WAIT]));
    assert_true(isnan(readings.signals[CPU_STEAL]));
    assert_true(isnan(readings.signals[CPU_THROTTLED]));
    assert_true(isnan(cgroup_quota_cores(*root)));
    assert_true(isinf(find_free_memory(*root).bytes));
}

static device_choice choose(const char *list, const char *root, gpu_discovery under_cuda)
{
    device_request request;
    error problem;
    gpu_inventory inventory = {.found[BACK_END_CUDA] = SCHEMA_COPY(gpu_discovery, &under_cuda),
                               .on_bus = find_accelerators(root)};
    assert_true(read_device_request(list, &request, &problem) && request.cpu);
    const device_choice chosen = choose_devices(&request, &inventory);
    gpu_inventory_free(&inventory);
    return chosen;
}

TREE_TEST(a_gpu_on_the_bus_counts_as_untested_unless_only_the_cpu_is_asked_for)
{
    const gpu_discovery no_driver = {.problem = "install the driver"};
    put(*root, "sys/bus/pci/devices/0000:17:00.0/vendor", "0x10de\n");
    put(*root, "sys/bus/pci/devices/0000:17:00.0/class", "0x030200\n");
    put(*root, "sys/bus/pci/devices/0000:05:00.0/vendor", "0x10de\n"); /* an NVSwitch */
    put(*root, "sys/bus/pci/devices/0000:05:00.0/class", "0x068000\n");
    put(*root, "sys/bus/pci/devices/0000:03:00.0/vendor", "0x1a03\n"); /* the console */
    put(*root, "sys/bus/pci/devices/0000:03:00.0/class", "0x030000\n");
    device_choice chosen = choose("all", *root, no_driver);
    assert_int_equal(chosen.untested.count, 1);
    assert_string_equal(chosen.untested.items[0].device, "pci:0000:17:00.0");
    assert_contains(chosen.untested.items[0].reason, "install the driver");
    device_choice_free(&chosen);
    chosen = choose("cpu", *root, no_driver);
    assert_int_equal(chosen.untested.count, 0);
    device_choice_free(&chosen);
}

TREE_TEST(a_container_passes_without_the_hosts_other_gpus_but_not_with_an_unbound_one)
{
    gpu_info gpu = {.device = "cuda:0", .pci = "0000:17:00.0"};
    const gpu_discovery one_gpu = {.gpus = {&gpu, 1}};
    put(*root, "sys/bus/pci/devices/0000:17:00.0/vendor", "0x10de\n");
    put(*root, "sys/bus/pci/devices/0000:17:00.0/class", "0x030200\n");
    put(*root, "sys/bus/pci/devices/0000:18:00.0/vendor", "0x10de\n");
    put(*root, "sys/bus/pci/devices/0000:18:00.0/class", "0x030200\n");
    device_choice chosen = choose("all", *root, one_gpu);
    assert_string_equal(chosen.untested.items[0].device, "pci:0000:18:00.0");
    device_choice_free(&chosen);

    char *link = format_string("%s/sys/bus/pci/devices/0000:18:00.0/driver", (char *)*root);
    assert_int_equal(symlink("../../drivers/nvidia", link), 0);
    free(link);
    chosen = choose("all", *root, one_gpu);
    assert_int_equal(chosen.gpus.count, 1);
    assert_int_equal(chosen.untested.count, 0);
    assert_contains(chosen.inventory.hidden, "1 more");
    device_choice_free(&chosen);
}

TREE_TEST(an_x86_guest_has_its_nominal_clock_from_the_time_stamp_counter)
{
    put(*root, "proc/cpuinfo",
        "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel name\t: Xeon\n"
        "model\t\t: 143\ncpu MHz\t\t: 800.000\nflags\t\t: fpu hypervisor avx2\nbogomips\t: "
        "4000.00\n");
    const cpu_identity guest = read_cpu_identity(*root, 3);
    assert_string_equal(guest.vendor, "GenuineIntel");
    assert_string_equal(guest.name, "Xeon");
    assert_true(guest.family == 6 && guest.model == 143 && guest.is_virtual);
    assert_near(guest.nominal_mhz, 2000);
    put(*root, "sys/devices/system/cpu/cpu3/acpi_cppc/nominal_freq", "0\n");
    assert_near(read_cpu_identity(*root, 3).nominal_mhz, 2000);
    put(*root, "sys/devices/system/cpu/cpu3/cpufreq/base_frequency", "1700000\n");
    assert_near(read_cpu_identity(*root, 3).nominal_mhz, 1700);
}

TREE_TEST(arms_timer_is_not_its_clock)
{
    put(*root, "proc/cpuinfo",
        "processor\t: 0\nBogoMIPS\t: 2100.00\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
        "CPU part\t: 0xd40\n");
    const cpu_identity found = read_cpu_identity(*root, 0);
    assert_string_equal(found.vendor, "0x41");
    assert_true(found.family == 8 && found.model == 0xd40 && !found.is_virtual);
    assert_true(isnan(found.nominal_mhz));
    put(*root, "sys/devices/system/cpu/cpu0/acpi_cppc/nominal_freq", "2600\n");
    assert_near(read_cpu_identity(*root, 0).nominal_mhz, 2600);
}

static void put_smbios_slot(const char *root, int slot, unsigned size, unsigned megatransfers)
{
    char *name = format_string("sys/firmware/dmi/entries/17-%d/raw", slot);
    char *path = format_string("%s/%s", root, name);
    unsigned char raw[0x28] = {17,
                               sizeof raw,
                               [0x08] = 80,
                               [0x0a] = 64,
                               [0x0c] = size & 0xff,
                               (unsigned char)(size >> 8),
                               [0x15] = 0xe0,
                               0x15,
                               [0x20] = megatransfers & 0xff,
                               (unsigned char)(megatransfers >> 8)};
    error problem;
    put(root, name, "");
    assert_true(file_write_output(path, &(struct iovec){raw, sizeof raw}, 1, &problem));
    free(path);
    free(name);
}

TREE_TEST(modules_count_at_their_configured_speed_and_empty_slots_do_not)
{
    assert_int_equal(read_memory_modules(*root).count, 0);
    put_smbios_slot(*root, 0, 0x7fff, 4800);
    put_smbios_slot(*root, 1, 0, 4800);
    put_smbios_slot(*root, 2, 16384, 4400);
    memory_modules found = read_memory_modules(*root);
    assert_true(found.count == 2 && found.width_bits == 128 && found.megatransfers == 4400);
    put(*root, "run/udev/data/+dmi:id",
        "E:MEMORY_DEVICE_0_PRESENT=0\nE:MEMORY_DEVICE_0_CONFIGURED_SPEED_MTS=1600\n"
        "E:MEMORY_DEVICE_1_DATA_WIDTH=64\nE:MEMORY_DEVICE_1_SIZE=34359738368\n"
        "E:MEMORY_DEVICE_1_SPEED_MTS=3200\nE:MEMORY_DEVICE_1_CONFIGURED_SPEED_MTS=2933\n");
    found = read_memory_modules(*root);
    assert_true(found.count == 1 && found.width_bits == 64 && found.megatransfers == 2933);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(version_2_takes_the_tightest_level, make_root, remove_root),
        cmocka_unit_test_setup_teardown(
            an_x86_guest_has_its_nominal_clock_from_the_time_stamp_counter, make_root, remove_root),
        cmocka_unit_test_setup_teardown(arms_timer_is_not_its_clock, make_root, remove_root),
        cmocka_unit_test_setup_teardown(
            modules_count_at_their_configured_speed_and_empty_slots_do_not, make_root, remove_root),
        cmocka_unit_test_setup_teardown(version_1_inside_a_container, make_root, remove_root),
        cmocka_unit_test_setup_teardown(waiting_steal_and_a_busy_sibling_are_shares_of_the_round,
                                        make_root, remove_root),
        cmocka_unit_test_setup_teardown(waiting_for_a_thread_of_our_own_is_no_contention, make_root,
                                        remove_root),
        cmocka_unit_test_setup_teardown(what_the_kernel_does_not_say_is_unknown_and_not_zero,
                                        make_root, remove_root),
        cmocka_unit_test_setup_teardown(
            a_gpu_on_the_bus_counts_as_untested_unless_only_the_cpu_is_asked_for, make_root,
            remove_root),
        cmocka_unit_test_setup_teardown(
            a_container_passes_without_the_hosts_other_gpus_but_not_with_an_unbound_one, make_root,
            remove_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
