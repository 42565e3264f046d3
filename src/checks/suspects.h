/* The results that should be measured again before they are judged. */
#pragma once

#include "model/run.h"

typedef enum {
    SUSPECT_NEAR_FLOOR,       /* its rounds fall on both sides of its floor */
    SUSPECT_NEAR_CLOCK_FLOOR, /* its clock does */
    SUSPECT_SLOW_CPU_PART,    /* a core or NUMA node lags its siblings */
    SUSPECT_SLOW_DRIVE,
    SUSPECT_SLOW_GPU,    /* a GPU or one of its links lags its siblings */
    SUSPECT_SLOW_ROUNDS, /* a part is very slow in some rounds, and its siblings are not */
    SUSPECT_STEAL_TIME,  /* a retest may outlast it */
    SUSPECT_SLOW_LINK,   /* a link between hosts lags the others */
    SUSPECT_SLOW_HOST,   /* it lags the same case on other hosts */
    SUSPECT_SLOWER,      /* than its baseline; the runner adds these itself */
} suspect_reason;

typedef struct {
    size_t result; /* an index into the run's results */
    suspect_reason reason;
    /* The retest's rounds are judged by themselves. Before the retest, record the number of rounds
     * as METRIC_ROUNDS_BEFORE_RETEST. */
    bool retest_judged_apart;
} suspect;

typedef LIST(suspect) suspect_list;

/* A retest measures up to so many links between hosts one at a time, and more in so many batches.
 */
enum { RETEST_BATCHES = 48 };

/* Lists a result at most once. For a run that is being measured, the list is empty unless the run
 * judges speed. For a sealed run of several hosts, it has the results that lag the fleet; record
 * the retest of each as METRIC_RETEST. The caller frees `items`. */
suspect_list find_suspects(const run *whole);
