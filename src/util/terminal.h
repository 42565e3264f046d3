/* The width of a terminal, and whether it takes colour. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum { NARROWEST_TERMINAL = 20 };

typedef struct {
    size_t width; /* in columns; 0 for no limit */
    bool colour;
} terminal;

/* The terminal that `stream` is attached to. It honours COLUMNS, NO_COLOR and TERM=dumb. */
terminal terminal_of(FILE *stream);
