/* cmocka, the headers that it needs first, and two assertions that it lacks. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TEST(name) static void name(void **unused __attribute__((unused)))

static inline void check_near(double found, double expected, int line)
{
    if (isnan(found) || fabs(found - expected) > 1e-9 * fabs(expected)) {
        fail_msg("line %d: %.17g is not %.17g", line, found, expected);
    }
}

static inline void check_contains(const char *text, const char *part, int line)
{
    if (!strstr(text, part)) {
        fail_msg("line %d: \"%s\" is not in \"%s\"", line, part, text);
    }
}

/* CI installs every tool, so there a missing one is a failure. */
static inline void skip_without(const char *tool)
{
    if (getenv("TRUEPEAK_TEST_ALL_TOOLS")) {
        fail_msg("it needs %s", tool);
    }
    print_message("it needs %s\n", tool);
    skip();
}

#define assert_near(found, expected) check_near(found, expected, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __LINE__)
