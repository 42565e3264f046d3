/* What truepeak and truepeak-mpi must agree on, since a site may build them apart. The commands are
 * in mpi/main.c. */
#pragma once

enum { MPI_PROTOCOL = 2 };

#define MPI_PROGRAM "truepeak-mpi"
#define MPI_SERVE_ARGUMENT "--serve"
#define MPI_DESCRIBE_ARGUMENT "--describe"

/* truepeak-mpi sends this signal to a supervisor that it finds stopped. When that supervisor
 * continues, it has no other way to learn that the other ranks were waiting for it. */
#define MISSED_SIGNAL SIGUSR2
