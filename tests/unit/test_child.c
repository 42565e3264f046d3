/* Running child processes. */
#include "check.h"
#include "util/alloc.h"
#include "util/child.h"

#include <stdlib.h>
#include <unistd.h>

static child_outcome run_shell(const char *script, const char *input, double deadline_seconds,
                               int cancel)
{
    char *const arguments[] = {"sh", "-c", (char *)script, NULL};
    const child_request request = {"/bin/sh", arguments, environ, input, deadline_seconds, cancel};
    child_outcome outcome;
    error problem;
    assert_true(child_run(&request, &outcome, &problem));
    return outcome;
}

TEST(large_input_and_output_pass_without_deadlock)
{
    enum { BYTES = 1 << 20 };
    char *input = memset(allocate(BYTES + 1, 1), 'x', BYTES);
    const child_outcome outcome = run_shell("cat; exit 7", input, 60, -1);
    assert_int_equal(outcome.ending, CHILD_EXITED);
    assert_int_equal(outcome.code, 7);
    assert_int_equal(strlen(outcome.output), BYTES);
    free(outcome.output);
    free(input);
}

TEST(the_end_of_standard_error_is_kept)
{
    const child_outcome outcome = run_shell("seq 100000 >&2; kill -9 $$", "never read", 60, -1);
    assert_int_equal(outcome.ending, CHILD_SIGNALLED);
    assert_int_equal(outcome.code, 9);
    assert_contains(outcome.error_tail, "99999\n100000\n");
    free(outcome.output);
}

TEST(a_flood_still_meets_its_deadline)
{
    const child_outcome outcome = run_shell("yes >&2", "", 0.1, -1);
    assert_int_equal(outcome.ending, CHILD_TIMED_OUT);
    free(outcome.output);
}

TEST(a_grandchild_that_keeps_the_pipes_does_not_hold_up_the_result)
{
    const child_outcome outcome = run_shell("sleep 100 & echo done", "", 60, -1);
    assert_int_equal(outcome.ending, CHILD_EXITED);
    assert_string_equal(outcome.output, "done\n");
    free(outcome.output);
}

TEST(a_readable_descriptor_cancels)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "x", 1), 1);
    const child_outcome outcome = run_shell("sleep 100", "", 60, ends[0]);
    assert_int_equal(outcome.ending, CHILD_CANCELLED);
    free(outcome.output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_input_and_output_pass_without_deadlock),
        cmocka_unit_test(the_end_of_standard_error_is_kept),
        cmocka_unit_test(a_flood_still_meets_its_deadline),
        cmocka_unit_test(a_grandchild_that_keeps_the_pipes_does_not_hold_up_the_result),
        cmocka_unit_test(a_readable_descriptor_cancels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
