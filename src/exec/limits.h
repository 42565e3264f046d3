/* The limits on truepeak's own processes: ulimits, and those of its cgroup. */
#pragma once

#include "exec/reply.h"

/* How often the cgroup's limits have struck; NAN where that is unknown. */
typedef struct {
    double memory_kills, refused_tasks;
    double read_seconds; /* by running_seconds() */
    double host_kills;   /* of any process, for want of memory */
} limit_counts;

limit_counts read_limit_counts(void);

/* The soft limit on locked memory; infinite where there is none. */
double lockable_bytes(void);

/* Puts that limit back to what it was before raise_soft_limits(). NAN leaves it as it is. */
void restore_lockable_bytes(double bytes);

/* Raises the soft limits on descriptors, processes, CPU time, locked memory and a small stack, as
 * far as the hard ones allow. Those on memory and on file size protect others, and stay. */
void raise_soft_limits(void);

/* Where a limit explains an error or a hang, makes the reply a skip whose reason names that limit.
 * `ended` is NULL for a child that could not be started, and `before` is from the start of the run.
 */
void excuse_by_limit(task_reply *reply, const child_outcome *ended, limit_counts before);

/* Names a limit that is too low for a GPU's driver, whose errors would not say so; otherwise NULL.
 * The caller frees it. */
char *limit_against_driver(void);

/* The same for mpirun and the MPI library. */
char *limit_against_launcher(void);

/* Fails, naming the limit, where mpirun would run out of descriptors. It may then never end. */
bool check_descriptors_for_launcher(error *problem);

/* How many launchers may run side by side, within the limits on open files and on processes. */
size_t most_launchers_at_once(void);

/* A copy of why a rank was lost. It names the limit on CPU time if the run has lasted that long,
 * since a rank spins while it is in MPI. */
char *excuse_lost_rank(const char *reason, limit_counts before);

/* How often in a row work is done again because a suspension fell into it. */
enum { MOST_REPEATS = 8 };

/* The skip that takes the place of such work after that. */
task_reply *reply_to_suspensions(void);
