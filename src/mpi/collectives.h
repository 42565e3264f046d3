/* Exchanges through MPI, on the host's memory. */
#pragma once

#include "comm/exchange.h"
#include "util/error.h"

#include <mpi.h>

/* It is kept between rounds, so that it stays registered with the network adapter. It starts
 * zeroed. */
typedef struct {
    unsigned char *start;
    size_t size_bytes;
} exchange_memory;

typedef struct {
    exchange_timing timing;
    size_t wrong;        /* elements */
    double socket_bytes; /* that this process sent over TCP meanwhile */
} exchange_outcome;

/* Allocates the exchange's memory. This is a separate step, since a member that failed during an
 * exchange would leave the others waiting. */
bool exchange_reserve(exchange_memory *memory, const exchange *what, error *problem);
void exchange_release(exchange_memory *memory);

/* Times and checks an exchange whose members are the ranks of `among`. */
bool exchange_over_mpi(const exchange *what, MPI_Comm among, const exchange_memory *memory,
                       exchange_outcome *outcome, error *problem);
