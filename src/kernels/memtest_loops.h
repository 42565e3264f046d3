/* The loop of every memtest kernel. The file that includes this first defines a type `words`, a
 * vector of 64-bit integers, and these operations on it:
 *
 *   words multiply_halves(words each)     the low 32 bits of each times its high 32 bits
 *   bool any_bit(words each)
 *   void store_words(uint64_t *to, words value)
 *   void finish_stores(void)
 */
#pragma once

#include "kernels/memtest.h"

#include <string.h>

#define INLINED static inline __attribute__((always_inline))

enum {
    LANES = sizeof(words) / sizeof(uint64_t),
    VECTORS = MEMTEST_LINE_WORDS / LANES,
    PREFETCH_LINES = 96,
};

typedef struct {
    words counters[VECTORS];
    words flip;
} generator;

INLINED generator start_generator(memtest_data data, size_t line)
{
    generator made = {.flip = (words){0} + data.flip};
    for (size_t word = 0; word < MEMTEST_LINE_WORDS; word++) {
        made.counters[word / LANES][word % LANES] =
            data.first + (line * MEMTEST_LINE_WORDS + word) * MEMTEST_STEP;
    }
    return made;
}

/* As memtest_word(). It then moves on by `step`. */
INLINED words generate(generator *self, word_kind kind, size_t vector, uint64_t step)
{
    const words counter = self->counters[vector];
    self->counters[vector] += step;
    switch (kind) {
    case WORDS_CONSTANT:
        return self->flip;
    case WORDS_ADDRESS:
        return self->flip ^ counter;
    case WORDS_WALKING:
        return self->flip ^ ((words){0} + 1) << (counter & 63);
    default:
        return self->flip ^ multiply_halves(counter) ^ counter >> 17 ^ counter << 46;
    }
}

typedef struct {
    const memtest_sweep *sweep;
    uint64_t *memory;
    size_t first, count;
    uint64_t *found;
} sweep_task;

/* The kinds and `checks` are constants wherever this is inlined, so the loop has no switch. */
INLINED size_t sweep_lines(sweep_task task, bool checks, word_kind old_kind, word_kind new_kind)
{
    const bool descending = task.sweep->descending;
    const size_t start = descending ? task.first + task.count - 1 : task.first;
    const ptrdiff_t stride = descending ? -MEMTEST_LINE_WORDS : MEMTEST_LINE_WORDS;
    const uint64_t step = (uint64_t)stride * MEMTEST_STEP;
    generator expected = start_generator(task.sweep->expected, start);
    generator written = start_generator(task.sweep->written, start);
    uint64_t *const first_line = task.memory + start * MEMTEST_LINE_WORDS;
    for (size_t done = 0; done < task.count; done++) {
        uint64_t *line = first_line + (ptrdiff_t)done * stride;
        if (checks) {
            words read[VECTORS];
            words differences = {0};
            if (done + PREFETCH_LINES < task.count) {
                __builtin_prefetch(line + PREFETCH_LINES * stride);
            }
#pragma GCC unroll 4
            for (size_t i = 0; i < VECTORS; i++) {
                /* Volatile, so that `found` gets these very bits, and not a second read's. */
                read[i] = ((const volatile words *)line)[i];
                differences |= read[i] ^ generate(&expected, old_kind, i, step);
            }
            if (__builtin_expect(any_bit(differences), false)) {
                for (size_t i = 0; i < VECTORS; i++) {
                    const words each = read[i];
                    memcpy(task.found + i * LANES, &each, sizeof each);
                }
                return done;
            }
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < VECTORS; i++) {
            store_words(line + i * LANES, generate(&written, new_kind, i, step));
        }
    }
    return task.count;
}

INLINED size_t sweep_writing(sweep_task task, bool checks, word_kind old_kind)
{
    switch (task.sweep->written.kind) {
    case WORDS_CONSTANT:
        return sweep_lines(task, checks, old_kind, WORDS_CONSTANT);
    case WORDS_ADDRESS:
        return sweep_lines(task, checks, old_kind, WORDS_ADDRESS);
    case WORDS_WALKING:
        return sweep_lines(task, checks, old_kind, WORDS_WALKING);
    default:
        return sweep_lines(task, checks, old_kind, WORDS_RANDOM);
    }
}

INLINED size_t sweep_checking(sweep_task task)
{
    switch (task.sweep->expected.kind) {
    case WORDS_CONSTANT:
        return sweep_writing(task, true, WORDS_CONSTANT);
    case WORDS_ADDRESS:
        return sweep_writing(task, true, WORDS_ADDRESS);
    case WORDS_WALKING:
        return sweep_writing(task, true, WORDS_WALKING);
    default:
        return sweep_writing(task, true, WORDS_RANDOM);
    }
}

/* NOLINTBEGIN(readability-non-const-parameter): both are written through `task`. */
static size_t run_sweep(const memtest_sweep *sweep, uint64_t *memory, size_t first, size_t count,
                        uint64_t found[MEMTEST_LINE_WORDS])
{
    if (count == 0) {
        return 0;
    }
    const sweep_task task = {sweep, memory, first, count, found};
    const size_t right =
        sweep->only_writes ? sweep_writing(task, false, WORDS_CONSTANT) : sweep_checking(task);
    finish_stores();
    return right;
}
/* NOLINTEND(readability-non-const-parameter) */
