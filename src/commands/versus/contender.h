/* A framework or a program, in one mode, that `versus` compares with the others. */
#pragma once

#include "util/schema.h"

typedef enum {
    PROTOCOL_OWN,     /* truepeak's own workers */
    PROTOCOL_ADAPTER, /* see adapter.h */
    PROTOCOL_HODU,    /* see hodu.h */
} contender_protocol;

typedef struct {
    const char *name;
    const char *mode;
    string_list command; /* its first word is a path */
    const char *missing; /* why it cannot run, or NULL */

    /* For a built-in adapter: its modules in loading order, and the packages for pip. */
    const char *modules, *packages;

    /* For one of hodu's crates: the folder that holds the crates, and the binary's name. */
    const char *crates, *bin;

    contender_protocol protocol;
    bool required;       /* it may not be skipped */
    bool favoured;       /* it is the baseline of each matchup that it finishes */
    bool caches_in_fp16; /* whatever the decoder's type */
} contender;

typedef LIST(contender) contender_list;
extern const schema contender_schema;
