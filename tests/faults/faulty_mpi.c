/* Preloaded into truepeak-mpi, it spoils the data of the rank FAULTY_MPI_RANK, or holds each rank
 * in its first link until all ranks are in one. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* Adds a byte to the file FAULTY_MPI_BARRIER, and waits until every rank has. */
static void wait_for_all_ranks(MPI_Comm among)
{
    static bool arrived;
    const char *path = getenv("FAULTY_MPI_BARRIER");
    FILE *file = path && !arrived ? fopen(path, "a") : NULL;
    if (!file) {
        return;
    }
    arrived = true;
    fputc('.', file);
    fclose(file);
    int ranks = 0;
    REAL(MPI_Comm_size)(among, &ranks);
    for (struct stat status; stat(path, &status) == 0 && status.st_size < ranks;) {
        usleep(1000);
    }
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* The two ends of a link synchronise with this call. */
int MPI_Sendrecv(const void *input, int count, MPI_Datatype type, int to, int tag, void *output,
                 int output_count, MPI_Datatype output_type, int from, int output_tag,
                 MPI_Comm among, MPI_Status *status)
{
    wait_for_all_ranks(among);
    return REAL(MPI_Sendrecv)(input, count, type, to, tag, output, output_count, output_type, from,
                              output_tag, among, status);
}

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
