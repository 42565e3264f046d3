/* A product C = A B that ranks share by rows, in a file that a rank's worker and its MPI program
 * both map. Rank 0 holds all of A and C. Every other rank holds its own rows, and all hold B. */
#pragma once

#include <stddef.h>

/* The first of `total` items that falls to `part`, of `parts`. The first parts get the remainder.
 */
static inline size_t share_start(size_t total, size_t parts, size_t part)
{
    return total / parts * part + (part < total % parts ? part : total % parts);
}

static inline size_t share_size(size_t total, size_t parts, size_t part)
{
    return share_start(total, parts, part + 1) - share_start(total, parts, part);
}

typedef struct {
    size_t held_rows;
    size_t b_rows;
    size_t a_row_bytes, b_row_bytes, c_row_bytes;
} row_layout;

/* B comes first. */
typedef struct {
    size_t a, c, end;
} row_offsets;

static inline size_t whole_pages(size_t size_bytes)
{
    return (size_bytes + 4095) / 4096 * 4096;
}

static inline row_offsets offsets_of(row_layout layout)
{
    const size_t a = whole_pages(layout.b_rows * layout.b_row_bytes);
    const size_t c = a + whole_pages(layout.held_rows * layout.a_row_bytes);
    return (row_offsets){a, c, c + whole_pages(layout.held_rows * layout.c_row_bytes)};
}
