/* The worker: this program, started afresh to tune cases, time their rounds, or query a driver. It
 * answers each worker_request on standard input with a task_reply on standard output, a line each.
 */
#pragma once

#define WORKER_ARGUMENT "internal-worker"

/* Returns the exit status. */
int worker_main(void);
