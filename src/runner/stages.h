/* The measuring loop. A stage is a series of passes with one rule for stopping. A pass gives one
 * round to each open case and to its ceilings, in a shuffled order. */
#pragma once

#include "exec/executor.h"

#define USUAL_ROUND_SECONDS 0.07

typedef struct {
    size_t rounds;         /* the most that a case gets, counting earlier stages */
    double end_seconds;    /* start no pass that would end later than this, ... */
    size_t assured_rounds; /* ... unless a case has fewer rounds than this */
    bool until_precise;    /* stop sooner once the interval's half-width is under 1% */
} stop_rule;

/* STOP_NONE if the case needs another round. `next_end_seconds` is when the next pass would end. */
stop_reason reason_to_stop(const result *each, const stop_rule *rule, double next_end_seconds);

typedef struct {
    index_list cases; /* to open; read only when the stage begins */
    /* With `rounds` 0 there is no rule: the caller ends the stage, and shows the progress. */
    stop_rule until;
    /* A command's executor, or NULL. It comes before the built-in ones in taking cases, and is
     * closed when the stage ends. */
    const executor *own;
    size_t part, parts; /* for the progress bar, in a run of like stages: which, and of how many */
    bool prepares;      /* the cases are prepared in turn before the first pass */
    bool interleaved;   /* a batch runs at its first case's place in the order, and not last */
} stage;

/* A case goes to the first that takes it, and batches run in this order. */
enum {
    OWN_EXECUTOR,
    CPU_EXECUTOR,
    GPU_EXECUTOR,
    HOST_COLLECTIVE_EXECUTOR,
    DISTRIBUTED_EXECUTOR,
    EXECUTORS
};

typedef struct {
    executor executors[EXECUTORS];
    stage current;
    bool *open;    /* by case: it needs more rounds in this stage */
    bool *in_pass; /* by case: it is open, or is the ceiling of one that is */
    size_t pass;   /* counted through all stages */
    size_t first_pass;
    size_t due_rounds, begun_rounds; /* of this pass */
    size_t suspensions;              /* of the run, when work on a case last began */
} stage_state;

/* Runs passes with rounds of about `round_seconds`, until no case is open. */
void run_stage(runner *self, const stage *wanted, double round_seconds);

/* The same in steps. run_pass() first closes the cases that have had enough. It returns false, and
 * runs nothing, if none is left or the run has broken off. */
void begin_stage(runner *self, const stage *wanted);
bool run_pass(runner *self, double round_seconds);
void end_stage(runner *self);

/* Between two passes: gives a round to each of these cases, which need not be open. */
void run_cases(runner *self, const index_list *cases, double round_seconds);

/* For a stage with no rule. `share` is from 0 to 1. */
void show_activity(const runner *self, double share, const char *activity);

/* For runner_open() and runner_close(). The first also sets the execution's sink. */
void stages_open(runner *self);
void stages_close(runner *self);

/* Applies an event to the run, and saves it. */
void record_event(runner *self, const event *happened);
