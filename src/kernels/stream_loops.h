/* The loops of every stream kernel. The file that includes this first defines a type `line`,
 * which holds one cache line in registers, and these operations on it:
 *
 *   line line_load(const double *from)        line line_splat(double value)
 *   line line_add_bits(line a, line b)        line line_triad(line b, line scalar, line c)
 *   void line_store(double *to, line value)   void line_store_non_temporal(double *to, line value)
 *   void finish_non_temporal(void)
 */
#pragma once

#include "kernels/stream.h"

#include <string.h>

#define INLINED static inline __attribute__((always_inline))

enum {
    SUMS = 4,
    PREFETCH_DOUBLES = 16 * LINE_DOUBLES,
};

INLINED void move_line(const stream_task *task, stream_op op, stream_style style, size_t index,
                       line scalar, line *sum)
{
    const size_t at = index * LINE_DOUBLES;
    line value = scalar;
    if (op != STREAM_WRITE) {
        if (style.order == STREAM_TWO_PARTS) {
            __builtin_prefetch(task->b + at + PREFETCH_DOUBLES);
        }
        value = line_load(task->b + at);
    }
    if (op == STREAM_TRIAD) {
        if (style.order == STREAM_TWO_PARTS) {
            __builtin_prefetch(task->c + at + PREFETCH_DOUBLES);
        }
        value = line_triad(value, scalar, line_load(task->c + at));
    }
    if (op == STREAM_READ) {
        *sum = line_add_bits(*sum, value);
    } else if (style.non_temporal) {
        line_store_non_temporal(task->a + at, value);
    } else {
        line_store(task->a + at, value);
    }
}

INLINED uint64_t add_up(const line *sums)
{
    _Alignas(LINE_BYTES) double stored[LINE_DOUBLES];
    uint64_t words[LINE_DOUBLES];
    line_store(stored,
               line_add_bits(line_add_bits(sums[0], sums[1]), line_add_bits(sums[2], sums[3])));
    memcpy(words, stored, sizeof words);
    uint64_t total = 0;
    for (size_t i = 0; i < LINE_DOUBLES; i++) {
        total += words[i];
    }
    return total;
}

INLINED void sweep(const stream_task *task, stream_op op, stream_style style, line scalar,
                   line *sums)
{
    const size_t parts = style.order == STREAM_SIX_PARTS   ? 6
                         : style.order == STREAM_TWO_PARTS ? 2
                                                           : 1;
    const size_t run = parts < SUMS ? SUMS / parts : 1; /* lines of one part in an iteration */
    /* Parts are an odd number of runs apart, so that they fall in different cache sets. */
    size_t turns = task->lines / (parts * run);
    turns -= parts > 1 && turns > 0 && turns % 2 == 0;
    for (size_t turn = 0; turn < turns; turn++) {
#pragma GCC unroll 6
        for (size_t i = 0; i < parts * run; i++) {
            const size_t index = (i / run * turns + turn) * run + i % run;
            move_line(task, op, style, index, scalar, &sums[i % SUMS]);
        }
    }
    for (size_t index = turns * parts * run; index < task->lines; index++) {
        move_line(task, op, style, index, scalar, &sums[0]);
    }
    if (style.non_temporal) {
        finish_non_temporal();
    }
}

/* `op` and `style` are constants wherever this is inlined, so no branch is left in the loop. */
INLINED uint64_t move_all(const stream_task *shared, stream_op op, stream_style style)
{
    const stream_task task = *shared; /* a copy that no store can alias */
    const line scalar = line_splat(task.scalar);
    const line zero = line_splat(0);
    line sums[SUMS] = {zero, zero, zero, zero};
    for (size_t i = 0; i < task.sweeps; i++) {
        sweep(&task, op, style, scalar, sums);
        __asm__ volatile("" ::: "memory"); /* so that no sweep is merged with the next */
    }
    return op == STREAM_READ ? add_up(sums) : 0;
}

INLINED uint64_t move_in_style(const stream_task *task, stream_op op, stream_style style)
{
    if (op == STREAM_READ && style.order == STREAM_SIX_PARTS) {
        return move_all(task, op, (stream_style){false, STREAM_SIX_PARTS});
    }
    if (style.order == STREAM_TWO_PARTS) {
        return style.non_temporal ? move_all(task, op, (stream_style){true, STREAM_TWO_PARTS})
                                  : move_all(task, op, (stream_style){false, STREAM_TWO_PARTS});
    }
    return style.non_temporal ? move_all(task, op, (stream_style){true, STREAM_IN_ORDER})
                              : move_all(task, op, (stream_style){false, STREAM_IN_ORDER});
}

static uint64_t run_stream(const stream_task *task, stream_style style)
{
    switch (task->op) {
    case STREAM_READ:
        return move_in_style(task, STREAM_READ, style);
    case STREAM_WRITE:
        return move_in_style(task, STREAM_WRITE, style);
    case STREAM_COPY:
        return move_in_style(task, STREAM_COPY, style);
    default:
        return move_in_style(task, STREAM_TRIAD, style);
    }
}
