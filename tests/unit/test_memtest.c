/* The memory test's patterns, and what its passes make of each kind of fault. */
#include "backends/cpu/cpu.h"
#include "check.h"
#include "workloads/memtest_host.h"

enum { WORDS = 256, BAD_WORD = 77 };

TEST(each_pattern_has_every_bit_both_ways_and_hands_on_its_data)
{
    for (memtest_pattern asked = PATTERN_ALL; asked <= PATTERN_HOLD; asked++) {
        const size_t count = memtest_step_count(asked);
        uint64_t set = 0;
        uint64_t clear = 0;
        for (size_t i = 0; i < count; i++) {
            const memtest_step step = memtest_step_at(asked, (pass_number){1, 2, 3}, i);
            const memtest_step next =
                memtest_step_at(asked, (pass_number){1, 2, 3 + (i + 1) / count}, (i + 1) % count);
            set |= memtest_word(step.sweep.expected, BAD_WORD);
            clear |= ~memtest_word(step.sweep.expected, BAD_WORD);
            assert_int_equal(memtest_word(step.sweep.written, BAD_WORD),
                             memtest_word(next.sweep.expected, BAD_WORD));
            assert_true(!step.waits || next.waits || i + 1 == count);
        }
        assert_int_equal(set & clear, UINT64_MAX);
    }
}

static uint64_t first_word(memtest_pattern asked, pass_number number)
{
    return memtest_word(memtest_step_at(asked, number, 0).sweep.expected, 0);
}

TEST(the_data_changes_with_the_round_and_the_pass)
{
    for (memtest_pattern asked = PATTERN_ADDRESS; asked <= PATTERN_HOLD; asked++) {
        const uint64_t first = first_word(asked, (pass_number){1, 0, 0});
        assert_int_not_equal(first, first_word(asked, (pass_number){1, 1, 0}));
        assert_int_not_equal(first, first_word(asked, (pass_number){1, 0, 1}));
    }
    assert_int_not_equal(first_word(PATTERN_RANDOM, (pass_number){1}),
                         first_word(PATTERN_RANDOM, (pass_number){2}));
}

TEST(a_bit_walks_one_place_a_word_and_random_bits_are_even)
{
    const memtest_data walking = {0, 0, WORDS_WALKING};
    const memtest_data random = {5, 0, WORDS_RANDOM};
    for (unsigned bit = 0; bit < 64; bit++) {
        size_t ones = 0;
        for (size_t word = 0; word < 10000; word++) {
            ones += memtest_word(random, word) >> bit & 1;
        }
        assert_in_range(ones, 4700, 5300);
        assert_int_equal(memtest_word(walking, 64 + bit), UINT64_C(1) << bit);
    }
}

/* With plain addresses as data, every wrong bit would look like a wrong address line. */
TEST(a_word_names_its_address_and_a_wrong_bit_names_none_within_64_tebibytes)
{
    const memtest_data data = {12345, UINT64_MAX, WORDS_ADDRESS};
    const uint64_t word = UINT64_C(1) << 36;
    assert_int_equal(memtest_owner_of(data, memtest_word(data, word)), word);
    for (unsigned bit = 0; bit < 64; bit++) {
        assert_true(memtest_owner_of(data, memtest_word(data, word) ^ UINT64_C(1) << bit) >> 43);
    }
}

/* A memory in which one read goes wrong, or one cell does. */
typedef struct {
    uint64_t words[WORDS];
    size_t sweeps, bad_sweep;
    bool only_read;
} small_memory;

static double sweep_small(void *memory, const memtest_sweep *sweep, sweep_errors *errors)
{
    small_memory *self = memory;
    const uint64_t flip = ++self->sweeps == self->bad_sweep ? 0x30 : 0;
    self->words[BAD_WORD] ^= self->only_read ? 0 : flip;
    for (size_t i = 0; i < WORDS; i++) {
        const uint64_t found = self->words[i] ^ (self->only_read && i == BAD_WORD ? flip : 0);
        if (sweep->only_writes || found == memtest_word(sweep->expected, i)) {
            self->words[i] = memtest_word(sweep->written, i);
        } else {
            *errors = (sweep_errors){1, i * sizeof found, found, ERRORS_OF_DATA};
        }
    }
    return sizeof self->words;
}

static bool has_small(const void *memory, size_t offset_bytes)
{
    return offset_bytes < sizeof((const small_memory *)memory)->words;
}

static uint64_t read_small(void *memory, size_t offset_bytes)
{
    return ((small_memory *)memory)->words[offset_bytes / sizeof(uint64_t)];
}

static void write_small(void *memory, size_t offset_bytes, uint64_t value)
{
    ((small_memory *)memory)->words[offset_bytes / sizeof value] = value;
}

static memtest_passes make_two_passes(small_memory *memory)
{
    static const memory_access access = {sweep_small, has_small, read_small, write_small};
    memtest_passes passes = {&access, memory, .hold_seconds = 1e-6};
    memtest_fill(&passes);
    for (int pass = 0; pass < 2; pass++) {
        const double moved_bytes = memtest_begin_pass(&passes);
        assert_true(memtest_failed(&passes) || moved_bytes == 2 * 10 * sizeof memory->words);
        memtest_finish_pass(&passes);
    }
    return passes;
}

TEST(a_fault_that_happens_once_is_found_in_whichever_sweep_and_stands)
{
    small_memory healthy = {0};
    const memtest_passes passed = make_two_passes(&healthy);
    assert_false(memtest_failed(&passed));
    assert_int_equal(healthy.sweeps, 1 + 2 * 12);
    for (size_t each = 0; each < 48; each++) {
        small_memory memory = {.bad_sweep = 2 + each / 2, .only_read = each % 2};
        const memtest_passes passes = make_two_passes(&memory);
        error problem;
        assert_true(memtest_failed(&passes));
        assert_int_equal(memory.sweeps, memory.bad_sweep);
        assert_false(memtest_report_fault(&passes, "NUMA node 1", -1, &problem));
        assert_contains(problem.message,
                        "1 word of memory was wrong, at offset 0x268 on NUMA node 1");
        assert_contains(problem.message, memory.only_read
                                             ? "(2 bits differ). It did not repeat, and a second"
                                             : "(2 bits differ). It did not repeat when");
    }
}

typedef struct {
    cpu_placement placement;
    properties params;
    workload_job job;
    host_memory memory;
    memtest_passes passes;
} host_test;

/* The size is no whole number of blocks, and the three threads share a CPU. */
enum { HOST_BYTES = 2 * CLAIM_BLOCK_BYTES + CLAIM_UNIT_BYTES };

static void open_host(host_test *self, isa cap)
{
    cpu_machine machine;
    error problem;
    *self = (host_test){.params = PROPERTIES({"size", scalar_integer(HOST_BYTES)},
                                             {"pattern", scalar_text("inversions")})};
    assert_true(cpu_machine_discover(&machine, &problem));
    for (int thread = 0; thread < 3; thread++) {
        *LIST_ADD(&self->placement.cpus) = machine.slots[0].cpu;
    }
    cpu_machine_free(&machine);
    self->job = (workload_job){.params = &self->params, .cap = cap};
    assert_true(cpu_open(&self->placement, &self->job.on, &problem));
    assert_true(host_memory_open(&self->memory, &self->job, &problem));
    self->passes = memtest_start(&self->job, &host_memory_access, &self->memory);
    while (claim_step(&self->memory.claimed)) {
        memtest_fill(&self->passes);
    }
    assert_int_equal(claimed_bytes(&self->memory.claimed), HOST_BYTES);
}

static void close_host(host_test *self)
{
    host_memory_close(&self->memory);
    self->job.on->ops->close(self->job.on);
    SCHEMA_FREE(cpu_placement, &self->placement);
    properties_free(&self->params);
}

TEST(the_threads_cover_both_ends_of_every_block_in_both_directions)
{
    static const size_t offsets[] = {0, CLAIM_BLOCK_BYTES - 8, CLAIM_BLOCK_BYTES, HOST_BYTES - 8};
    for (size_t each = 0; each < 4; each++) {
        host_test test;
        open_host(&test, each % 2 ? ISA_C : ISA_UNCAPPED);
        const memtest_sweep sweep = {.written.flip = 1, .descending = each / 2};
        for (size_t i = 0; i < COUNT_OF(offsets); i++) {
            test.memory.claimed.start[offsets[i]] = 9;
        }
        sweep_errors errors = {0};
        assert_near(host_memory_access.sweep(&test.memory, &sweep, &errors), HOST_BYTES);
        assert_int_equal(errors.wrong_words, COUNT_OF(offsets));
        assert_true(errors.offset_bytes == 0 && errors.found == 9 && !errors.stopped_early);
        assert_int_equal(test.memory.claimed.start[HOST_BYTES - MEMTEST_LINE_BYTES - 8], 1);
        close_host(&test);
    }
}

TEST(a_dead_module_is_not_counted_to_its_end)
{
    host_test test;
    error problem;
    open_host(&test, ISA_UNCAPPED);
    memset(test.memory.claimed.start, 0xff, HOST_BYTES);
    memtest_begin_pass(&test.passes);
    memtest_report_fault(&test.passes, NULL, -1, &problem);
    assert_contains(problem.message, "at least ");
    assert_contains(problem.message, "(64 bits differ)");
    close_host(&test);
}

static size_t miscompare(const memtest_sweep *sweep, uint64_t *memory, size_t first, size_t count,
                         uint64_t found[MEMTEST_LINE_WORDS])
{
    memtest_sweep wrong = *sweep;
    wrong.expected.flip ^= 1;
    return memtest_c.run(&wrong, memory, first, count, found);
}

TEST(a_core_that_takes_right_data_for_wrong_is_a_fault_of_its_own)
{
    host_test test;
    open_host(&test, ISA_UNCAPPED);
    test.memory.kernel = &(memtest_kernel){"faulty", ISA_C, true, miscompare};
    memtest_begin_pass(&test.passes);
    assert_int_equal(test.passes.fault.errors.kind, ERRORS_OF_CORE);
    close_host(&test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_pattern_has_every_bit_both_ways_and_hands_on_its_data),
        cmocka_unit_test(the_data_changes_with_the_round_and_the_pass),
        cmocka_unit_test(a_bit_walks_one_place_a_word_and_random_bits_are_even),
        cmocka_unit_test(a_word_names_its_address_and_a_wrong_bit_names_none_within_64_tebibytes),
        cmocka_unit_test(a_fault_that_happens_once_is_found_in_whichever_sweep_and_stands),
        cmocka_unit_test(the_threads_cover_both_ends_of_every_block_in_both_directions),
        cmocka_unit_test(a_dead_module_is_not_counted_to_its_end),
        cmocka_unit_test(a_core_that_takes_right_data_for_wrong_is_a_fault_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
