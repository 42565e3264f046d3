/* A soak's worker, which holds all the cases of one device and works on them in steps.
 *
 * Its first reply has `progress.set_counts`. Each next_step then names a case and a time. The reply
 * has that case's work and seconds in `progress`, and its calls and telemetry in `measured`. A
 * failure has the case in `progress.place`.
 *
 * The cases of the load come first, and then the tests: workloads of whole passes, which get brief
 * steps between those of the load. A test that cannot go on, through no fault of the device, says
 * why in the `reason` of a reply that is ok. */
#pragma once

#include "exec/supervisor.h"
#include "exec/tasks.h"

/* Whether the case is an all-reduce whose worker can hold the GPUs together with those of the load.
 */
bool runs_beside_load(const plan *cases, const planned_case *which);

/* In the supervisor: as worker_set_send(), for tasks of TASK_SOAK. The first has the deadline. */
task_reply *worker_set_send_soak(worker_set *self, size_t at, const worker_task *tasks,
                                 size_t count);

/* In the worker: makes and checks calls for as long as the supervisor asks. */
bool serve_soak(worker_state *worker, const worker_request *request, task_reply *reply,
                error *problem);

/* A worker's cases. */
typedef struct {
    const case_request *asked;
    open_case *opened;
    error *refusals; /* of each test that could not be set up; otherwise the message is empty */
    size_t load_count;
    size_t failed; /* after an error: the case that it is about */
} soaked_cases;

/* Makes at least one pass of the test that the step names, and fills the reply. */
bool soak_test(soaked_cases *cases, next_step step, task_reply *reply, error *problem);

/* The soak of a GPU, once the cases are open. */
bool soak_gpu(const worker_state *worker, soaked_cases *cases, error *problem);
