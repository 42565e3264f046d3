/* Starting the ranks for a user who gave --ranks or --hosts. */
#pragma once

#include "exec/supervisor.h"

typedef struct {
    char *program;      /* the mpirun that suits truepeak-mpi */
    bool is_open_mpi;   /* else it takes the flags of MPICH's */
    bool kills_at_once; /* when a rank dies, the others may have no time to say which */
} mpirun;

/* What truepeak-mpi says of its "library"; NULL where it is missing or cannot start. */
json_t *describe_mpi(error *problem);

bool mpirun_find(mpirun *found, error *problem);

/* Takes out of `hosts` (see base/hostlist.h) those on which truepeak cannot be started, and returns
 * them. */
json_t *mpirun_probe(const mpirun *self, const supervisor *boss, json_t *hosts);

/* Runs this program with `arguments` on `hosts` or, if that is empty, here. With `ranks` 0 the
 * hosts say how many. Returns what follows RESULT_MARK on a line of the output, or NULL if none has
 * it. */
json_t *mpirun_launch(const mpirun *self, const supervisor *boss, const json_t *hosts, size_t ranks,
                      char *const *arguments);

#define RESULT_MARK "truepeak-result "
