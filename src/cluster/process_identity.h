/* Identifies the processes of a rank, so that a rank on the same machine can see why it is silent.
 */
#pragma once

#include <stdint.h>

#define WAS_KILLED "was killed, or crashed"
#define WAS_STOPPED "was stopped"
#define STOPPED_ANSWERING "stopped answering"

typedef struct {
    const char *machine; /* the same for all containers on one machine */
    int64_t pid_namespace;
    int64_t pid, mpi_pid;
} process_identity;

/* The caller frees `machine`. */
process_identity own_identity(int64_t mpi_pid);

/* WAS_KILLED or WAS_STOPPED. NULL where the rank is running, or its processes cannot be seen. */
const char *exit_cause(const process_identity *theirs, const process_identity *ours);
