/* The worker: this program, started afresh to tune cases, time their rounds, or ask a driver.
 *
 * It answers each line of JSON on standard input with one on standard output. A reply has "status",
 * and "reason" unless that is "ok". Both sides are always the same build, so the keys are private
 * to this folder. */
#pragma once

#define WORKER_ARGUMENT "internal-worker"

/* Returns the exit status. */
int worker_main(void);
