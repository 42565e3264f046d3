/* The tests of a soak: `integrity` and `memtest`, which get brief steps between those of a device's
 * load, so that they run while it is hot. Their speed is not judged. */
#pragma once

#include "commands/soak/rounds.h"
#include "exec/executor.h"

/* Of a device's time, for each test. */
#define TEST_SHARE 0.025

typedef struct {
    size_t index; /* of its case */
    open_round round;
    properties metrics;
    double spent_seconds;
    bool has_ended;
} soaked_test;

typedef LIST(soaked_test) soaked_tests;

void soaked_tests_free(soaked_tests *tests);

/* The place of the test that is furthest behind its share of `loaded_seconds`, and by how much; or
 * NO_INDEX. */
size_t test_that_is_due(const soaked_tests *tests, double loaded_seconds, double *owed_seconds);

/* Takes the reply to a step that was given at `asked_seconds`. */
void test_add_step(soaked_test *self, execution *shared, double asked_seconds,
                   const task_reply *reply);

/* Reports each test's steps so far as a round. */
void tests_end_rounds(soaked_tests *tests, execution *shared);
