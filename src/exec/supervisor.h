/* Gives tasks to workers. A worker is a fresh process, so a crash or a hang costs one result. */
#pragma once

#include "exec/limits.h"
#include "exec/request.h"
#include "plan/plan.h"

typedef struct {
    int64_t seed;
    int64_t warmup;          /* calls, or AUTOMATIC */
    int64_t iterations;      /* calls a round, or AUTOMATIC */
    double timeout_seconds;  /* for one worker; 0 to derive it from the work */
    const char *output_path; /* where tuning saves the output, or NULL */
    isa cap;
    bool quick;    /* tuning tries each library only once */
    bool by_layer; /* tuning also times each phase of a call */
} measure_settings;

typedef struct {
    const cpu_machine *machine;
    measure_settings settings;
    char **environment;         /* the workers' */
    int signals;                /* readable once the user has asked to stop */
    int image_cache;            /* a file in memory for compiled kernels, which workers inherit */
    int operand_file;           /* another, for operands that several processes share */
    limit_counts limits_struck; /* before the run */
    double lockable_bytes;      /* the user's limit on locked memory, which a job would have */
    progress *bar;              /* it shows nothing until a run starts it */
} supervisor_state;

/* From here on, SIGINT, SIGTERM and SIGHUP end the current task and not the program. */
supervisor_state supervisor_open(const cpu_machine *machine, measure_settings settings);
void supervisor_close(supervisor_state *self);

bool supervisor_interrupted(const supervisor_state *self);

/* The value of --timeout if there is one, and otherwise `usual_seconds`. */
double supervisor_deadline(const supervisor_state *self, double usual_seconds);

/* A task on a case. It borrows all that it points to, and members that do not apply stay zero. */
typedef struct {
    task_kind kind;
    const planned_case *of;
    const properties *params;
    const char *library;
    const tuning *tuned;     /* NULL for a task that tunes */
    double seconds;          /* how long to try variants, or to time */
    double expected_rate;    /* in the case's unit, for the deadline */
    double deadline_seconds; /* 0 to derive it from the work */
    const char *visible;     /* UUIDs of the GPUs that the worker sees; NULL for the usual ones */
    size_t participant, held_rows; /* in a pool; see workload_job */
    bool avoids_external;          /* the case's external program has been given up */
} worker_task;

/* A round of a case as it was tuned. With another `kind`, it is a soak or an export. */
worker_task round_task(const planned_case *which, const tuning *tuned, double seconds);

/* Runs a task in a worker of its own, and again if the run was suspended meanwhile. */
task_reply *supervisor_run(const supervisor_state *self, const worker_task *task);

/* Sends a request to a worker that stays between requests, and starts `*worker` if it is NULL. */
bool supervisor_send(const supervisor_state *self, child **worker, const worker_request *request,
                     error *problem);

/* The same, and waits for the reply. A worker whose reply is not ok is stopped. */
task_reply *supervisor_ask(const supervisor_state *self, child **worker,
                           const worker_request *request);

/* For a caller that starts a worker and waits for it. The second frees the outcome's output. */
child_request worker_program(const supervisor_state *self);
task_reply *read_worker_outcome(const supervisor_state *self, child_outcome *outcome,
                                double deadline_seconds);

/* Workers that stay between requests, and work at the same time. */
typedef struct {
    const supervisor_state *supervisor;
    child **workers;          /* NULL for one that is not running */
    double *deadline_seconds; /* of each one's request; NAN where no reply is due */
    size_t count;
} worker_set;

worker_set worker_set_open(const supervisor_state *supervisor, size_t count);

/* Stops the workers, and zeroes the set. */
void worker_set_close(worker_set *self);

/* Sends a task to one worker, and starts it if need be. Returns NULL, or why it could not start. */
task_reply *worker_set_send(worker_set *self, size_t at, const worker_task *task);

/* Gives a running worker of TASK_SOAK or TASK_SHARE its next step. */
void worker_set_continue(worker_set *self, size_t at, next_step step, double deadline_seconds);

/* Whether a reply is due from that worker. */
bool worker_set_is_busy(const worker_set *self, size_t at);

/* Waits for the next reply, and sets `*at` to its worker. NULL where no reply is due. A worker
 * whose reply is not ok is stopped. */
task_reply *worker_set_await(worker_set *self, size_t *at);
