#include "mpi/operands.h"

#include "mpi/failure.h"
#include "util/alloc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

bool product_map(shared_product *self, int descriptor, error *problem)
{
    void *start = mmap(NULL, offsets_of(self->layout).end, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_POPULATE, descriptor, 0);
    self->start = start == MAP_FAILED ? NULL : start;
    return self->start ||
           FAIL(problem, ERROR_UNSUPPORTED, "cannot map the operands: %s", strerror(errno));
}

void product_unmap(shared_product *self)
{
    if (self->start) {
        munmap(self->start, offsets_of(self->layout).end);
    }
    self->start = NULL;
}

/* A type for one row, so that MPI's int counts do not overflow. The caller frees the type. */
static MPI_Datatype row_type(size_t row_bytes)
{
    MPI_Datatype type;
    MPI_Type_contiguous((int)row_bytes, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
}

/* Rank 0's own rows come first, so they stay where they are. */
static int move_rows(const shared_product *self, MPI_Comm among, bool outward)
{
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(among, &rank);
    MPI_Comm_size(among, &size);
    int *counts = allocate((size_t)size, sizeof *counts);
    int *starts = allocate((size_t)size, sizeof *starts);
    for (size_t i = 0; i < (size_t)size; i++) {
        counts[i] = (int)share_size(self->rows, (size_t)size, i);
        starts[i] = (int)share_start(self->rows, (size_t)size, i);
    }
    const row_offsets offsets = offsets_of(self->layout);
    void *matrix = self->start + (outward ? offsets.a : offsets.c);
    void *own = rank == 0 ? MPI_IN_PLACE : matrix; /* NOLINT(performance-no-int-to-ptr) */
    MPI_Datatype row = row_type(outward ? self->layout.a_row_bytes : self->layout.c_row_bytes);
    const int code =
        outward ? MPI_Scatterv(matrix, counts, starts, row, own, counts[rank], row, 0, among)
                : MPI_Gatherv(own, counts[rank], row, matrix, counts, starts, row, 0, among);
    MPI_Type_free(&row);
    free(starts);
    free(counts);
    return code;
}

bool product_scatter(const shared_product *self, MPI_Comm among, error *problem)
{
    MPI_Datatype row = row_type(self->layout.b_row_bytes);
    const int code = MPI_Bcast(self->start, (int)self->layout.b_rows, row, 0, among);
    MPI_Type_free(&row);
    return mpi_ok(code, problem) && mpi_ok(move_rows(self, among, true), problem);
}

bool product_gather(const shared_product *self, MPI_Comm among, error *problem)
{
    return mpi_ok(move_rows(self, among, false), problem);
}
