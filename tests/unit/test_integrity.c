/* Plants faults in the cores of a team and in a GPU's tallies, and checks who is blamed. The teams'
 * threads all run on one CPU, so any machine can have any number of them. */
#include "backends/cpu/cpu.h"
#include "check.h"
#include "workloads/integrity_gpu_tests.h"
#include "workloads/integrity_tallies.h"
#include "workloads/integrity_team.h"

#include <omp.h>
#include <sched.h>

enum { MILLION = 1000000, MOST_THREADS = 3 };

static struct {
    int thread;
    const integrity_kernel *kernel;
    size_t operations, period;
    integrity_kernel wrapped;
} planted;

static void plant(int thread, size_t period)
{
    planted.thread = thread;
    planted.period = period;
    planted.operations = 0;
}

/* 1 if the wrong operation is among these. */
static uint64_t wrong_bit(size_t operations)
{
    if (omp_get_thread_num() != planted.thread) {
        return 0;
    }
    planted.operations += operations;
    const bool is_wrong = planted.operations >= planted.period;
    planted.operations %= planted.period;
    return is_wrong;
}

/* test_integrity_kernels.c shows that one wrong result changes the digest. */
static void run_wrongly(const integrity_operands *in, integrity_scratch *scratch,
                        integrity_digest *digest)
{
    planted.kernel->run(in, scratch, digest);
    digest->words[5] ^= wrong_bit(integrity_operations[planted.kernel->operation].results);
}

static uint64_t write_wrongly(_Atomic uint64_t *word, uint64_t value)
{
    return atomic_access.write(word, value ^ wrong_bit(1));
}

static uint64_t read_wrongly(const _Atomic uint64_t *word)
{
    return atomic_access.read(word) ^ wrong_bit(1);
}

static uint64_t return_wrongly(_Atomic uint64_t *word, uint64_t value)
{
    return atomic_access.write(word, value) ^ wrong_bit(1);
}

/* Runs a pass, until a set fails. */
static integrity_fault run_team(integrity_team *team, size_t threads)
{
    const size_t cpu = (size_t)sched_getcpu();
    const cpu_placement placement = {{(size_t[MOST_THREADS]){cpu, cpu, cpu}, threads}};
    device *on = NULL;
    error problem;
    assert_true(cpu_open(&placement, &on, &problem) && integrity_team_open(team, on, &problem));
    integrity_fault fault = {0};
    for (uint64_t seed = 1; seed <= team->pass.sets && fault.threads.count == 0; seed++) {
        fault = integrity_team_run(team, seed);
    }
    integrity_team_close(team);
    on->ops->close(on);
    return fault;
}

static void assert_blames(integrity_fault fault, size_t thread, integrity_unit unit)
{
    assert_int_equal(fault.threads.count, 1);
    assert_true(fault.threads.items && fault.threads.items[0] == thread);
    assert_int_equal(fault.blame, BLAMES_EACH);
    assert_int_equal(fault.unit, unit);
    assert_true(fault.found != fault.expected);
    free(fault.threads.items);
}

static void assert_placed_in_each_kernel(pass_size pass)
{
    const integrity_kernel *kernels[MOST_INTEGRITY_KERNELS];
    const size_t count = integrity_usable_kernels(ALL_UNITS, ISA_UNCAPPED, kernels);
    for (size_t i = 0; i < count; i++) {
        planted.kernel = kernels[i];
        planted.wrapped = *kernels[i];
        planted.wrapped.run = run_wrongly;
        plant((int)(i % 2), MILLION);
        integrity_team team = {{&planted.wrapped}, 1, pass};
        assert_blames(run_team(&team, 2), i % 2, integrity_operations[kernels[i]->operation].unit);
    }
}

TEST(a_core_that_is_wrong_once_in_a_million_is_placed_in_each_kernel)
{
    assert_placed_in_each_kernel(integrity_pass_size(0, 1));
}

TEST(a_quota_shortens_a_pass_and_that_core_is_still_placed)
{
    const pass_size usual = integrity_pass_size(0, 1);
    const pass_size quarter = integrity_pass_size(0, 0.25);
    const pass_size one_core_of_512 = integrity_pass_size(0, 1.0 / 512);
    assert_true(4 * quarter.sets == usual.sets && quarter.cycles == usual.cycles);
    assert_int_equal(integrity_pass_size(7, 0.25).sets, 7);
    assert_true(4 * integrity_pass_size(7, 0.25).cycles == usual.cycles);
    assert_int_equal(one_core_of_512.sets, 1);
    assert_placed_in_each_kernel(one_core_of_512);
}

TEST(healthy_cores_agree_in_everything)
{
    integrity_team team = {.pass = {2, 1}, .access = &atomic_access};
    team.kernel_count = integrity_usable_kernels(ALL_UNITS, ISA_UNCAPPED, team.kernels);
    assert_int_equal(run_team(&team, 3).threads.count, 0);
}

TEST(a_bad_core_in_the_exchange_does_not_get_its_partner_blamed)
{
    const word_access faulty[] = {{write_wrongly, atomic_access.read},
                                  {atomic_access.write, read_wrongly},
                                  {return_wrongly, atomic_access.read}};
    for (size_t i = 0; i < 2 * COUNT_OF(faulty); i++) {
        const size_t threads = 2 + i % 2;
        const size_t wrong = i / 2 % threads;
        plant((int)wrong, MILLION);
        integrity_team team = {
            {integrity_c}, 1, {integrity_pass_size(0, 1).sets, 1}, &faulty[i / 2]};
        assert_blames(run_team(&team, threads), wrong, UNIT_ATOMIC);
    }
}

TEST(a_word_that_one_core_always_misreads_takes_a_third_to_place)
{
    const word_access faulty = {atomic_access.write, read_wrongly};
    plant(1, 1);
    assert_blames(run_team(&(integrity_team){{integrity_c}, 1, {1, 1}, &faulty}, 3), 1,
                  UNIT_ATOMIC);
    const integrity_fault fault = run_team(&(integrity_team){{integrity_c}, 1, {1, 1}, &faulty}, 2);
    assert_int_equal(fault.blame, BLAMES_ONE_OF);
    assert_int_equal(fault.threads.count, 2);
    free(fault.threads.items);
}

/* Of 100 runs. The right digest is 7. */
static kernel_tally saw(uint64_t reference, uint64_t differing, size_t differing_runs)
{
    return (kernel_tally){{{reference}}, {{differing}}, 100, differing_runs};
}

static integrity_fault vote_of_two(kernel_tally first, kernel_tally second)
{
    return integrity_vote(integrity_c, (kernel_tally[]){first, second}, 2);
}

TEST(two_cpus_are_enough_even_where_the_reference_is_what_is_wrong)
{
    const kernel_tally right = saw(7, 0, 0);
    const kernel_tally faults[] = {saw(7, 9, 1), saw(7, 9, 100), saw(9, 7, 100), saw(9, 8, 100)};
    assert_int_equal(vote_of_two(right, right).threads.count, 0);
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        assert_blames(vote_of_two(faults[i], right), 0, UNIT_INTEGER);
        assert_blames(vote_of_two(right, faults[i]), 1, UNIT_INTEGER);
    }
    const integrity_fault fault = vote_of_two(saw(9, 7, 100), right);
    assert_int_equal(fault.expected, 7);
    assert_int_equal(fault.found, 9);
    free(fault.threads.items);
}

TEST(a_core_that_agrees_with_its_own_wrong_reference_is_outvoted)
{
    const kernel_tally tallies[] = {saw(9, 0, 0), saw(7, 0, 0), saw(7, 0, 0)};
    assert_blames(integrity_vote(integrity_c, tallies, 3), 0, UNIT_INTEGER);
    const integrity_fault tie = integrity_vote(integrity_c, tallies, 2);
    assert_int_equal(tie.blame, BLAMES_ONE_OF);
    assert_int_equal(tie.threads.count, 2);
    free(tie.threads.items);
}

TEST(cores_that_all_differ_alike_from_the_reference_are_not_blamed)
{
    const integrity_fault alike = vote_of_two(saw(7, 9, 100), saw(7, 9, 100));
    const integrity_fault apart = vote_of_two(saw(7, 9, 100), saw(7, 8, 100));
    assert_int_equal(alike.blame, BLAMES_REFERENCE);
    assert_int_equal(apart.blame, BLAMES_EACH);
    free(alike.threads.items);
    free(apart.threads.items);
}

/* Each lane's digest is 1, so a warp's sum over 2 repeats is 64. */
static void assert_gpu_verdict(multiprocessor_tally fifth, multiprocessor_tally ninth,
                               size_t wrong_slots, bool outvotes_reference)
{
    static multiprocessor_tally tallies[TALLY_SLOTS];
    uint64_t expected[WARP_LANES];
    for (size_t lane = 0; lane < WARP_LANES; lane++) {
        expected[lane] = 1;
    }
    tallies[5] = fifth;
    tallies[9] = ninth;
    const tally_verdict verdict = judge_tallies(tallies, 2, expected);
    assert_int_equal(verdict.wrong_slots.count, wrong_slots);
    assert_int_equal(verdict.outvotes_reference, outvotes_reference);
    assert_true(wrong_slots == 0 || verdict.wrong_slots.items[wrong_slots - 1] == 9);
    free(verdict.wrong_slots.items);
}

TEST(multiprocessors_are_compared_with_the_reference_and_with_each_other)
{
    typedef multiprocessor_tally tally;
    const tally right = {64, 0, 128};
    assert_gpu_verdict(right, (tally){32, 0, 64}, 0, false);
    assert_gpu_verdict(right, (tally){32, 1, 65}, 1, false);
    assert_gpu_verdict(right, (tally){32, 0, 65}, 1, false); /* it missed its own error */
    assert_gpu_verdict(right, (tally){32, 2, 64}, 1, false); /* two errors cancel in the sum */
    assert_gpu_verdict(right, (tally){32, 64, 99}, 1, false);
    assert_gpu_verdict((tally){32, 1, 65}, (tally){32, 1, 65}, 2, false);
    assert_gpu_verdict((tally){64, 128, 7}, (tally){32, 64, 99}, 2, false);
    assert_gpu_verdict((tally){64, 128, 198}, (tally){32, 64, 99}, 2, true);
}

/* The mock GPUs are too small to show this. A T4 has the fewest threads, and the lowest clock. */
TEST(one_pass_gives_each_multiprocessor_five_million_operations_of_each_test)
{
    const gpu_info gpu = {.compute_units = 40, .resident_threads = 40 * 1024, .clock_mhz = 585};
    const double threads = (double)gpu_test_threads(&gpu) / gpu.compute_units;
    for (size_t test = 0; test < GPU_TESTS; test++) {
        const size_t checks = gpu_set_count(&(properties){0}, &gpu) * gpu_test_repeats(&gpu, test);
        assert_true(threads * (double)checks * gpu_check_operations(test) >= 5 * MILLION);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_core_that_is_wrong_once_in_a_million_is_placed_in_each_kernel),
        cmocka_unit_test(a_quota_shortens_a_pass_and_that_core_is_still_placed),
        cmocka_unit_test(healthy_cores_agree_in_everything),
        cmocka_unit_test(a_bad_core_in_the_exchange_does_not_get_its_partner_blamed),
        cmocka_unit_test(a_word_that_one_core_always_misreads_takes_a_third_to_place),
        cmocka_unit_test(two_cpus_are_enough_even_where_the_reference_is_what_is_wrong),
        cmocka_unit_test(a_core_that_agrees_with_its_own_wrong_reference_is_outvoted),
        cmocka_unit_test(cores_that_all_differ_alike_from_the_reference_are_not_blamed),
        cmocka_unit_test(multiprocessors_are_compared_with_the_reference_and_with_each_other),
        cmocka_unit_test(one_pass_gives_each_multiprocessor_five_million_operations_of_each_test),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
