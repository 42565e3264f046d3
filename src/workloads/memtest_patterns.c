#include "workloads/memtest_patterns.h"

#include "util/alloc.h"
#include "util/random.h"

const char *const memtest_pattern_names[] = {"all",    "address", "inversions", "walking",
                                             "random", "hold",    NULL};

enum { INVERTED = 1, DESCENDING = 2, WAITS = 4 };

typedef struct {
    memtest_pattern pattern;
    word_kind kind;
    unsigned manner;
} step_row;

/* Each pattern has every bit of every word both set and clear. The addresses come first, since only
 * they can say which two addresses are one. */
static const step_row rows[] = {
    {PATTERN_ADDRESS, WORDS_ADDRESS},
    {PATTERN_ADDRESS, WORDS_ADDRESS, INVERTED | DESCENDING},

    {PATTERN_INVERSIONS, WORDS_CONSTANT},
    {PATTERN_INVERSIONS, WORDS_CONSTANT, INVERTED | DESCENDING},
    {PATTERN_INVERSIONS, WORDS_CONSTANT},

    {PATTERN_WALKING, WORDS_WALKING},
    {PATTERN_WALKING, WORDS_WALKING, INVERTED},

    {PATTERN_RANDOM, WORDS_RANDOM},
    {PATTERN_RANDOM, WORDS_RANDOM, INVERTED},

    {PATTERN_HOLD, WORDS_RANDOM},
    {PATTERN_HOLD, WORDS_RANDOM, INVERTED | WAITS},
    {PATTERN_HOLD, WORDS_RANDOM, WAITS},
};

/* The words of moving inversions, one a pass. Any two bits of a word differ in one of them. */
static const uint64_t backgrounds[] = {
    0,
    0x5555555555555555U,
    0x3333333333333333U,
    0x0f0f0f0f0f0f0f0fU,
    0x00ff00ff00ff00ffU,
    0x0000ffff0000ffffU,
    0x00000000ffffffffU,
};

size_t memtest_step_count(memtest_pattern asked)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        count += asked == PATTERN_ALL || rows[i].pattern == asked;
    }
    return count;
}

static const step_row *row_at(memtest_pattern asked, size_t index)
{
    const step_row *first = rows;
    while (asked != PATTERN_ALL && first->pattern != asked) {
        first++;
    }
    return first + index;
}

static memtest_data data_of(const step_row *row, pass_number number)
{
    const uint64_t of_round = random_stream(number.seed, number.round).state;
    const uint64_t of_pass = random_stream(of_round, number.pass).state;
    memtest_data data = {.first = random_stream(of_pass, row->pattern).state,
                         .flip = row->manner & INVERTED ? UINT64_MAX : 0,
                         .kind = row->kind};
    /* These two take their values in turn, so that a round of enough passes has them all. */
    if (row->kind == WORDS_CONSTANT) {
        data.flip ^= backgrounds[(number.round + number.pass) % COUNT_OF(backgrounds)];
    } else if (row->kind == WORDS_WALKING) {
        data.first = number.seed + number.round + number.pass;
    }
    return data;
}

memtest_step memtest_step_at(memtest_pattern asked, pass_number number, size_t index)
{
    const step_row *row = row_at(asked, index);
    const size_t next = (index + 1) % memtest_step_count(asked);
    const pass_number of_next = {number.seed, number.round, number.pass + (next == 0)};
    return (memtest_step){.sweep = {data_of(row, number), data_of(row_at(asked, next), of_next),
                                    .descending = row->manner & DESCENDING},
                          .pattern = row->pattern,
                          .waits = row->manner & WAITS};
}

uint64_t memtest_owner_of(memtest_data data, uint64_t value)
{
    /* Newton's method doubles the right bits of an inverse modulo 2^64, and three are right. */
    uint64_t inverse = MEMTEST_STEP;
    for (int turn = 0; turn < 5; turn++) {
        inverse *= 2 - MEMTEST_STEP * inverse;
    }
    return ((value ^ data.flip) - data.first) * inverse;
}
