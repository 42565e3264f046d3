/* Gives tasks to workers, which are fresh processes, so that a crash or a hang costs one result. */
#pragma once

#include "exec/timing.h"
#include "plan/plan.h"
#include "util/child.h"

typedef struct {
    int64_t seed;
    isa cap;
    int64_t warmup;          /* calls, or AUTOMATIC */
    int64_t iterations;      /* calls a round, or AUTOMATIC */
    double timeout_seconds;  /* for one worker; 0 to derive it from the work */
    bool hasty;              /* libraries get no rematch */
    bool by_layer;           /* tuning also times each phase of a call */
    const char *output_path; /* where tuning saves the output, or NULL */
} measure_settings;

typedef struct {
    const cpu_machine *machine;
    measure_settings settings;
    char **environment; /* the workers' */
    int signals;        /* readable once the user has asked to stop */
    int image_cache;    /* a file in memory, which workers inherit */
    int operand_file;   /* another, for the operands of a pool's GEMM or of a race */
} supervisor;

/* From here on, SIGINT, SIGTERM and SIGHUP end the task in hand and not the program. */
supervisor supervisor_open(const cpu_machine *machine, measure_settings settings);
void supervisor_close(supervisor *self);

bool supervisor_interrupted(const supervisor *self);

typedef struct {
    const char *name; /* "probe" (is it there, and about how fast), "tune", "heat" (a tuning that
                         skips the proof), "try" (one that adds a sustained round), "round", "soak",
                         or "export" (a race's tensors, into the operand file) */
    const planned_case *of;
    const json_t *params;
    const char *library;  /* or NULL */
    const json_t *choice; /* for a round: from the reply to "tune" */
    double seconds;       /* how long to try variants, or to time */
    double expected_rate; /* in the case's unit, for the deadline; 0 if unknown */
    const char *fallback; /* why the case's outside engine is not to be used, or NULL */
} worker_task;

/* Runs a task in a worker of its own. Always returns a reply. Its "status" is one of a result's, or
 * "interrupted". */
json_t *supervisor_run(const supervisor *self, const worker_task *task);

/* The rest is for workers that stay, and take one request after another. */

json_t *task_request(const supervisor *self, const worker_task *task);

/* Starts `*worker` if it is NULL, and sends it a request, which has "deadline_seconds". */
bool supervisor_send(const supervisor *self, child **worker, const json_t *request, error *problem);

/* The reply in what child_await() gave, or one that says how the worker ended. Frees the output. */
json_t *supervisor_read_reply(const supervisor *self, child_outcome *outcome,
                              double deadline_seconds);

/* All of that, for one request, which it takes. A worker whose reply is not "ok" is dismissed. */
json_t *supervisor_ask(const supervisor *self, child **worker, json_t *request,
                       double deadline_seconds);

json_t *failed_reply(const char *status, const char *reason);

/* The reply for a child that gave none. `who` is such as "the worker". */
json_t *explain_ending(const child_outcome *outcome, const char *who, double deadline_seconds);

/* A failure, with the end of the child's error output added to its reason, which it takes. */
json_t *failure_with_last_words(const char *status, char *reason, const child_outcome *outcome);
