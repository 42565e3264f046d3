/* Inside a worker: what it keeps from one task to the next, its line to the supervisor, and the
 * tasks on a case. */
#pragma once

#include "exec/request.h"

/* It starts zeroed, but for the descriptor. */
typedef struct {
    LIST(gpu_device *) gpus; /* they stay open, since opening one costs more than a round */
    communicator *communicator;
    monitor *monitor;
    properties dead_programs; /* external programs that are missing or hung, with the reason */
    int reply_descriptor;
    bool warm; /* a long warm-up has run since the GPUs were opened */
} worker_state;

/* Opens the GPU, unless it is open. The first one also binds the process to its local CPUs. */
bool worker_open_gpu(worker_state *self, const gpu_info *gpu, int image_cache, device **opened,
                     error *problem);
void worker_close_gpus(worker_state *self);

/* Sends a reply, frees it, and waits for the next step. The task is to end unless that has a
 * positive member. */
next_step await_next_step(const worker_state *self, task_reply *reply);

/* The same in parts, for a task that works on meanwhile. */
bool send_reply(const worker_state *self, task_reply *reply);
bool next_step_has_come(void);
next_step read_next_step(void);

/* A case that is set up on its device. */
typedef struct {
    workload_job job;
    subject timed;
    size_t variants;
} open_case;

/* `opened` starts zeroed, must not move, and must be closed even if this fails. */
bool case_open(worker_state *worker, const workload *work, const case_request *request,
               open_case *opened, error *problem);

/* After the case has failed: adds what its workload knows of that to the reply's metrics. */
void case_add_fault(const open_case *opened, task_reply *reply);
void case_close(open_case *opened);

/* `reply` starts as ok_reply(). */
bool perform_task(worker_state *worker, const worker_request *request, task_reply *reply,
                  error *problem);

/* TASK_INSPECT and TASK_DESCRIBE, in the same way. */
bool serve_source(const worker_state *worker, const worker_request *request, task_reply *reply,
                  error *problem);
bool serve_description(task_reply *reply, error *problem);
