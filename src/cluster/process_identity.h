/* Looking at the processes of ranks on this machine, to learn what became of them. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#define WAS_KILLED "was killed, or crashed"
#define WAS_STOPPED "was stopped"
#define STOPPED_ANSWERING "stopped answering"

/* {"machine", "pid_space", "pid", "mpi_pid"}. Containers on one machine have the same "machine". */
json_t *own_whereabouts(int64_t mpi_pid);

/* What is wrong with a rank, as "was stopped"; NULL if nothing is, or it cannot be seen. */
const char *fate_of(const json_t *theirs, const json_t *ours);
