/* The one type of reply, from a worker, an external program, truepeak-mpi or another rank.
 * A function that returns a `task_reply *` returns a new one, which reply_free() frees. */
#pragma once

#include "backends/backend_table.h"
#include "exec/timing.h"
#include "model/folder.h"
#include "model/run.h"
#include "util/child.h"

typedef enum {
    REPLY_NONE, /* nothing has been answered */
    REPLY_OK,
    REPLY_WRONG,
    REPLY_ERROR,
    REPLY_TIMEOUT,
    REPLY_SKIPPED,
    REPLY_INTERRUPTED, /* the user stopped the run */
    REPLY_LOST,        /* a rank or its MPI program gave no answer */
} reply_status;

/* "ok", "wrong" and so on. The name of REPLY_NONE is NULL. */
extern const char *const reply_status_names[];

/* How the rounds of a case are to be run. */
typedef struct {
    tuned_choice choice;
    const char *library;       /* or NULL */
    const char *external_test; /* the test of the external program that times the case, or NULL */
    properties params;         /* unknown, unless they replace the case's own */
    double value;              /* the rate seen, in the case's unit */
    double work;               /* of one call with `params`, after a search; otherwise NAN */
    size_t rounds;             /* that the case has had */
} tuning;

typedef LIST(tuning) tuning_list;

/* How far a worker that works in steps has come. A soak's calls and telemetry are in `measured`. */
typedef struct {
    double work;
    double seconds;       /* of a soak's timed products, or until a contender answered */
    double ended_seconds; /* by clock_seconds() */

    /* Of a soak. */
    index_list set_counts;             /* in the first reply: each case's sets of operands */
    double busy_seconds, idle_seconds; /* by a GPU's own clock */
    size_t pulses;
    size_t place; /* with a failure: of the case that failed, among the worker's own */
} work_report;

typedef struct {
    const char *reason; /* unless the status is ok */
    /* With the status ok and nothing else: why the case's external program cannot be used. */
    const char *fallback;
    properties metrics; /* from tuning; a failure may have some too */

    /* Each kind of request fills one of these. */
    tuning tuned;
    tuning_list shares; /* of a pool: one for each participant, then one for the first alone */
    measurement measured;
    work_report progress;
    tensor_index *exported;
    gpu_discovery *discovered;
    gpu_reading_list readings;
    collective_reply collective;
    run *node; /* the sealed run of a node's own tests */
    snapshot *inspected;
    host_info *described;
    folder_info *folder;

    reply_status status;
    bool continues; /* the worker has more to read, and waits for a next step */
    bool abandoned; /* the case was skipped because its devices had been given up */
} task_reply;

typedef LIST(task_reply) reply_list;
extern const schema tuning_schema, task_reply_schema;

task_reply *ok_reply(void);

/* Copies `reason`, with its secrets redacted. It may be NULL. */
task_reply *failed_reply(reply_status status, const char *reason);

/* Both take NULL. */
task_reply *reply_copy(const task_reply *reply);
void reply_free(task_reply *reply);

/* Moves `reply` into `*place`, and frees what that held. */
void reply_move(task_reply *place, task_reply *reply);

/* False for NULL. */
static inline bool reply_ok(const task_reply *reply)
{
    return reply && reply->status == REPLY_OK;
}

/* The reply for a child that gave none. `who` names it, as in "the worker". */
task_reply *explain_ending(const child_outcome *outcome, const char *who, double deadline_seconds);

/* Whether that is the reply for a child that SIGKILL or SIGTERM ended. */
bool reply_tells_of_kill(const task_reply *reply);

/* A failure whose reason ends with the last of the child's error output. Takes `reason`. */
task_reply *failure_with_last_words(reply_status status, char *reason,
                                    const child_outcome *outcome);
