/* truepeak's all-reduce beside a bare loop of MPI_Allreduce, in turns, inside one launch.
 *
 * Usage: mpirun all_reduce BYTES PAIRS. It prints both times in microseconds, a pair a line. */
#include "comm/rows.h"
#include "mpi/collectives.h"

#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double round_seconds = 0.03;

static double slowest(double seconds)
{
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static double time_ours(const exchange *what, const exchange_memory *memory)
{
    exchange_outcome outcome;
    error problem;
    if (!exchange_over_mpi(what, MPI_COMM_WORLD, memory, &outcome, &problem) || outcome.wrong > 0) {
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return slowest(outcome.timing.seconds) / (double)what->calls;
}

/* On the same buffers, so that neither side has luckier pages. */
static double time_bare(const exchange *what, const exchange_memory *memory)
{
    const int count = (int)(what->size_bytes / sizeof(float));
    void *output = memory->start + whole_pages(what->size_bytes);
    for (size_t i = 0; i < what->warmup; i++) {
        MPI_Allreduce(memory->start, output, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    const double start_seconds = MPI_Wtime();
    for (size_t i = 0; i < what->calls; i++) {
        MPI_Allreduce(memory->start, output, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    }
    return slowest(MPI_Wtime() - start_seconds) / (double)what->calls;
}

int main(int count, char **arguments)
{
    int rank = 0;
    int size = 0;
    exchange_memory memory = {0};
    error problem;
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    exchange what = {OP_ALL_REDUCE,
                     DTYPE_FP32,
                     .size_bytes = count == 3 ? strtoul(arguments[1], NULL, 10) : 0,
                     .members = (size_t)size,
                     .warmup = 3,
                     .calls = 3};
    if (count != 3 || !exchange_reserve(&memory, &what, &problem)) {
        MPI_Abort(MPI_COMM_WORLD, 2);
        return 2;
    }
    what.calls = (size_t)ceil(round_seconds / time_ours(&what, &memory));
    what.warmup = what.calls / 4 + 1;
    for (long pair = strtol(arguments[2], NULL, 10); pair > 0; pair--) {
        const double ours = time_ours(&what, &memory);
        const double bare = time_bare(&what, &memory);
        if (rank == 0) {
            printf("%g %g\n", 1e6 * ours, 1e6 * bare);
        }
    }
    exchange_release(&memory);
    return MPI_Finalize();
}
