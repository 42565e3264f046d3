/* A contender that speaks truepeak's own protocol (docs/versus.md). The supervisor times it and
 * checks its output. Between its rounds, all its processes are stopped with SIGSTOP. */
#pragma once

#include "exec/supervisor.h"

/* It starts zeroed. */
typedef struct {
    const supervisor_state *supervisor;
    const planned_case *which;
    const tensor_index *tensors; /* of the supervisor's operand file */
    child *process;
    task_reply *failure; /* the first one; nothing more is sent after it */
    char *settings;      /* what followed its latest "done", or NULL */
    double call_seconds;
    int output_file;
} adapter;

/* These reply as a worker does to tuning and to a round. After a reply that is not ok, the
 * contender's processes are gone. `tensors` must outlive the adapter. */
task_reply *adapter_start(adapter *self, const supervisor_state *supervisor,
                          const planned_case *which, const tensor_index *tensors);
task_reply *adapter_round(adapter *self, double seconds);

/* Ends their processes, and zeroes them. Some may never have been started. */
void adapters_stop(adapter *all, size_t count);

/* The protocol's first line, which describes the job. The caller frees it. */
char *write_job(const adapter *self);

/* Compares the contender's output with truepeak's own, which has been verified. Fails with
 * ERROR_WRONG. */
bool check_answer(const adapter *self, double *relative_error, error *problem);
