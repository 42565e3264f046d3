/* The supervisor's end of truepeak-mpi, whose commands are in src/mpi/main.c. */
#pragma once

#include "cluster/launcher.h"
#include "exec/supervisor.h"

typedef enum {
    HELPER_READY,
    HELPER_STUCK,
    HELPER_ABORTED, /* by MPI itself, as happens to a healthy rank whose peer is gone */
    HELPER_DEAD
} helper_state;

typedef struct {
    const supervisor *boss;
    child *process; /* NULL for one rank alone */
    json_t *facts;  /* "pid" and "library" */
    helper_state state;
    double give_up_seconds; /* by clock_seconds(); 0 until the run is interrupted */
} mpi_helper;

/* Starts MPI, and fails unless it has the launcher's size. It must be closed either way. */
bool helper_open(mpi_helper *self, const supervisor *boss, launcher from, error *problem);
void helper_close(mpi_helper *self);

/* The reply to a command. NULL where none came in time, after which the helper is no more use. */
__attribute__((format(printf, 3, 4))) json_t *helper_call(mpi_helper *self, double deadline_seconds,
                                                          const char *format, ...);

/* Whether the run was interrupted so long ago that nothing more may be waited for. A launcher
 * allows about a second between SIGTERM and SIGKILL. */
bool helper_out_of_grace(mpi_helper *self);
