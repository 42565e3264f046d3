/* Every memtest kernel against memtest_word(). It needs no library, so it also runs cross-built. */
#include "kernels/memtest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINES = 120, FIRST = 3, COUNT = 111, WORDS = LINES * MEMTEST_LINE_WORDS };

#define GUARD UINT64_C(0xa5a5a5a5a5a5a5a5)

#define REQUIRE(holds)                                                                             \
    ((holds) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #holds), abort()))

static _Alignas(MEMTEST_LINE_BYTES) uint64_t memory[WORDS];

static bool lines_hold(size_t first, size_t end, memtest_data data)
{
    bool same = true;
    for (size_t i = first * MEMTEST_LINE_WORDS; i < end * MEMTEST_LINE_WORDS; i++) {
        same = same && memory[i] == memtest_word(data, i);
    }
    return same;
}

static void fill(const memtest_kernel *kernel, memtest_data data)
{
    uint64_t found[MEMTEST_LINE_WORDS];
    const memtest_sweep sweep = {.written = data, .only_writes = true};
    memset(memory, 0xa5, sizeof memory);
    REQUIRE(kernel->run(&sweep, memory, FIRST, COUNT, found) == COUNT);
    REQUIRE(lines_hold(FIRST, FIRST + COUNT, data));
}

static void sweep_right_memory(const memtest_kernel *kernel, const memtest_sweep *sweep)
{
    const memtest_data guard = {.flip = GUARD, .kind = WORDS_CONSTANT};
    uint64_t found[MEMTEST_LINE_WORDS];
    fill(kernel, sweep->expected);
    REQUIRE(kernel->run(sweep, memory, FIRST, 0, found) == 0);
    REQUIRE(kernel->run(sweep, memory, FIRST, COUNT, found) == COUNT);
    memtest_evict(memory, sizeof memory);
    REQUIRE(lines_hold(FIRST, FIRST + COUNT, sweep->written));
    REQUIRE(lines_hold(0, FIRST, guard) && lines_hold(FIRST + COUNT, LINES, guard));
}

/* `bit` is one of the line's 512. */
static void sweep_wrong_memory(const memtest_kernel *kernel, const memtest_sweep *sweep, size_t bit)
{
    const size_t line = FIRST + bit % COUNT;
    uint64_t *wrong = memory + line * MEMTEST_LINE_WORDS;
    uint64_t found[MEMTEST_LINE_WORDS];
    fill(kernel, sweep->expected);
    wrong[bit / 64] ^= UINT64_C(1) << bit % 64;
    const size_t right = kernel->run(sweep, memory, FIRST, COUNT, found);
    REQUIRE(right == (sweep->descending ? FIRST + COUNT - 1 - line : line - FIRST));
    REQUIRE(memcmp(found, wrong, sizeof found) == 0);
    wrong[bit / 64] ^= UINT64_C(1) << bit % 64;
    REQUIRE(lines_hold(line, line + 1, sweep->expected));
    REQUIRE(lines_hold(FIRST, line, sweep->descending ? sweep->expected : sweep->written));
    REQUIRE(
        lines_hold(line + 1, FIRST + COUNT, sweep->descending ? sweep->written : sweep->expected));
}

int main(void)
{
    for (const memtest_kernel *const *kernel = memtest_kernels; *kernel; kernel++) {
        for (unsigned each = 0; isa_usable((*kernel)->needs, ISA_UNCAPPED) && each < 32; each++) {
            const memtest_sweep sweep = {
                {0xfedcba9876543210U * each, 0x1234, (word_kind)(each % 4)},
                {77 + each, UINT64_MAX, (word_kind)(each / 4 % 4)},
                .descending = each >= 16};
            sweep_right_memory(*kernel, &sweep);
            for (size_t bit = 0; bit < (size_t)8 * MEMTEST_LINE_BYTES; bit += each % 5 ? 37 : 1) {
                sweep_wrong_memory(*kernel, &sweep, bit);
            }
        }
    }
    return 0;
}
