/* A wrong answer among the threads of `integrity`, and whom the evidence blames. */
#pragma once

#include "kernels/integrity.h"
#include "util/list.h"

typedef enum {
    BLAMES_EACH,      /* each of the threads was wrong */
    BLAMES_ONE_OF,    /* at least one was, and nothing tells which */
    BLAMES_REFERENCE, /* all threads agree, and only the reference differs */
} integrity_blame;

typedef struct {
    index_list threads; /* empty where there is no fault; the fault owns it */
    const char *instructions, *operation;
    /* The rest is of the first thread. */
    uint64_t expected, found; /* the first word that differs */
    double wrong_checks, checks;
    double operations; /* that those checks covered */
    integrity_unit unit;
    integrity_blame blame;
} integrity_fault;
