/* A run, from its first event to its saved verdict. Between runner_open() and runner_close(), a
 * pacing function runs the stages (see stages.h). */
#pragma once

#include "backends/cpu/other_processes.h"
#include "checks/comparison.h"
#include "cluster/rank.h"
#include "model/store.h"
#include "runner/loading.h"
#include "runner/snapshots.h"
#include "runner/stages.h"

#define NOT_IN_LAUNCH "is in Slurm's allocation, but had no rank"

/* It owns nothing that it points to. */
typedef struct {
    char *const *arguments; /* the command line, for the manifest */
    const judging_rules *judging;
    const untested_list *untested;
    device_inventory inventory;
    baseline against;
    const char *fail_on;            /* or NULL */
    const string_list *ignored;     /* the values of --ignore */
    const run_inspector *inspector; /* NULL for a run that takes no snapshots */
    size_t rounds;
    double budget_seconds; /* infinite for none */
    rank_state *rank;      /* the leader, which distributed cases need; or NULL */

    /* With several ranks. */
    double node_budget_seconds; /* for each host's own tests; 0 for none */
    double expected_nodes;      /* or NAN */
    const string_list *expected_hosts;

    bool judges_speed;
    bool until_precise; /* a case may stop before `rounds` */
    bool strict_budget; /* it may cut a pass short, and leave a case without an interval */
    bool is_node;       /* of a cluster's run, which is compared with the baseline as a whole */
    bool quiet;
} runner_settings;

struct runner {
    execution execution;
    const runner_settings *settings;
    store *saved;
    run measured;
    reply_list nodes; /* with each host's own run, in the manifest's order; see nodes.h */
    stage_state loop;
    process_times processes; /* as they were at the start */
    bool abandoned;          /* the leader went away before the end */
};

/* Runs the stages of a run. */
typedef void pacing(runner *self);

/* The usual pacing: the nodes' own tests, one stage for all cases, the retests, and the cases
 * with a duration. */
pacing pace_with_retests;

/* Records the start of a run. The arguments must last until runner_close(). */
runner *runner_open(const supervisor_state *supervisor, const plan *cases,
                    const runner_settings *settings, store *saved);

/* Records the end, judges and saves the run, and frees the runner. Returns the sealed run. */
run runner_close(runner *self);

bool has_several_ranks(const runner *self);
