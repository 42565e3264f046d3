/* What truepeak and truepeak-mpi must agree on, since a site may build them apart. The commands are
 * in mpi/main.c. */
#pragma once

enum { MPI_PROTOCOL = 2 };

#define MPI_PROGRAM "truepeak-mpi"
#define MPI_SERVE_ARGUMENT "--serve"
#define MPI_DESCRIBE_ARGUMENT "--describe"

/* What a supervisor is sent when truepeak-mpi finds it stopped. Once it is woken, it has no other
 * way to learn that it was the one missing. */
#define MISSED_SIGNAL SIGUSR2
