/* Starts the ranks for a user who gave --ranks or --hosts. */
#pragma once

#include "exec/supervisor.h"
#include "util/hostlist.h"

typedef struct {
    char *program;      /* the mpirun that suits truepeak-mpi */
    bool is_open_mpi;   /* otherwise it takes the flags of MPICH's */
    bool kills_at_once; /* when a rank dies, the others may have no time to say which */
} mpirun;

/* The name and version of truepeak-mpi's MPI library, which the caller frees. NULL where that
 * program is missing or cannot start. */
char *describe_mpi(error *problem);

bool mpirun_find(mpirun *found, error *problem);

/* Removes from `hosts` those on which truepeak cannot be started. Returns their names, which the
 * caller frees. */
string_list mpirun_probe(const mpirun *self, const supervisor_state *supervisor, host_list *hosts);

/* What a rank reports to the process that started the launch. It has one of its three parts. */
typedef struct {
    run *finished;           /* sealed */
    const char *leader_loss; /* from another rank: why rank 0 was lost */
    const char *problem;     /* why there is no run */
    error_kind problem_kind;
} launch_report;

extern const schema launch_report_schema;

/* Runs this program with `arguments` on `hosts` or, if that is empty, on this host. With `ranks` 0,
 * the hosts give the count. Returns the first report of any rank, with its run resolved, or NULL.
 * The caller frees it with SCHEMA_DELETE. */
launch_report *mpirun_launch(const mpirun *self, const supervisor_state *supervisor,
                             const host_list *hosts, size_t ranks, char *const *arguments);

/* In a rank: prints the report for mpirun_launch(). */
void mpirun_report(const launch_report *report);
