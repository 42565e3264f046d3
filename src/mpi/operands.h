/* Moves a shared product's matrices between the ranks' files; see comm/rows.h. */
#pragma once

#include "comm/rows.h"
#include "util/error.h"

#include <mpi.h>

typedef struct {
    unsigned char *start; /* NULL until the file is mapped */
    row_layout layout;
    size_t rows; /* of the whole product */
} shared_product;

bool product_map(shared_product *self, int descriptor, error *problem);
void product_unmap(shared_product *self);

/* Sends B to every rank, and to each its rows of A. */
bool product_scatter(const shared_product *self, MPI_Comm among, error *problem);

/* Brings each rank's rows of C to rank 0. */
bool product_gather(const shared_product *self, MPI_Comm among, error *problem);
