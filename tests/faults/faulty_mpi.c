/* Preloaded into truepeak-mpi, it spoils the data of the rank FAULTY_MPI_RANK. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Looked up at the call, since every other process of the launch loads this too, and has no MPI. */
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static bool is_faulty(MPI_Comm among)
{
    const char *wanted = getenv("FAULTY_MPI_RANK");
    int rank = 0;
    REAL(MPI_Comm_rank)(among, &rank);
    return wanted && rank == strtol(wanted, NULL, 10);
}

static bool is_double(MPI_Datatype type)
{
    int bytes = 0;
    REAL(MPI_Type_size)(type, &bytes);
    return bytes == sizeof(double);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int MPI_Allreduce(const void *input, void *output, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm among)
{
    const int code = REAL(MPI_Allreduce)(input, output, count, type, op, among);
    if (is_faulty(among) && count >= 8 && !is_double(type)) {
        memset((float *)output + count - 3, 0, 3 * sizeof(float));
    }
    return code;
}

/* The rank's last row never arrives. */
int MPI_Gatherv(const void *input, int count, MPI_Datatype type, void *output, const int *counts,
                const int *starts, MPI_Datatype output_type, int root, MPI_Comm among)
{
    return REAL(MPI_Gatherv)(input, count - is_faulty(among), type, output, counts, starts,
                             output_type, root, among);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
