/* Every flag. The parser, the help, the manual page and the completions all read this one table. */
#pragma once

#include "cli/options.h"

typedef enum {
    TAKES_NOTHING,
    TAKES_TEXT,
    TAKES_TEXTS,  /* the flag may be given again */
    TAKES_FOLDER, /* which must exist */
    TAKES_COUNT,
    TAKES_TIME,
    TAKES_SHARE,
    TAKES_FORMAT,
    TAKES_ISA
} option_kind;

typedef struct {
    const char *name;
    const char *value_name;
    unsigned commands;
    option_kind kind;
    size_t offset;
    int64_t least, most;
    const char *help;
} option;

/* It ends with a row that has no name. A flag may have a row for each of its meanings. */
extern const option option_table[];

enum { MOST_OPTIONS = 80 };
