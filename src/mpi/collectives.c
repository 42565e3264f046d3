#include "mpi/collectives.h"

#include "comm/rows.h"
#include "mpi/failure.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* A fast link is filled only with several messages in flight. */
enum { MOST_IN_FLIGHT = 8, WINDOW_BYTES = 64 << 20, DATA_TAG = 0, BARRIER_TAG = 1 };

typedef struct {
    const exchange *what;
    MPI_Comm among;
    MPI_Datatype type;
    exchange_sizes sizes;
    unsigned char *input, *output;
    size_t outputs; /* side by side, one for each message in flight */
    size_t written; /* of those, since they were poisoned */
    int rank;
    int code; /* the first error */
} member;

static size_t count_outputs(const exchange *what)
{
    const size_t fit = WINDOW_BYTES / exchange_measure(what).bytes;
    return what->op != OP_ONE_WAY || fit == 0 ? 1 : fit < MOST_IN_FLIGHT ? fit : MOST_IN_FLIGHT;
}

void exchange_release(exchange_memory *memory)
{
    if (memory->start) {
        munmap(memory->start, memory->size_bytes);
    }
    *memory = (exchange_memory){0};
}

bool exchange_reserve(exchange_memory *memory, const exchange *what, error *problem)
{
    const size_t size_bytes = (1 + count_outputs(what)) * whole_pages(exchange_measure(what).bytes);
    if (size_bytes <= memory->size_bytes) {
        return true;
    }
    exchange_release(memory);
    void *start =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return FAIL(problem, ERROR_UNSUPPORTED, "cannot allocate %zu MiB: %s; try a smaller size",
                    size_bytes >> 20, strerror(errno));
    }
    madvise(start, size_bytes, MADV_HUGEPAGE);
    memset(start, 0, size_bytes);
    *memory = (exchange_memory){start, size_bytes};
    return true;
}

/* MPI has no half types. They are only moved, so any type of their size will do. */
static MPI_Datatype mpi_type(dtype type)
{
    switch (type) {
    case DTYPE_FP64:
        return MPI_DOUBLE;
    case DTYPE_FP32:
        return MPI_FLOAT;
    case DTYPE_INT32:
        return MPI_INT32_T;
    case DTYPE_INT8:
        return MPI_INT8_T;
    default:
        return MPI_UINT16_T;
    }
}

static void fill(void *state)
{
    const member *self = state;
    exchange_fill(self->what, (size_t)self->rank, self->input);
}

static void poison(void *state)
{
    member *self = state;
    memset(self->output, 0xff, self->outputs * self->sizes.output_bytes);
    self->written = 0;
}

static int pass_round_the_ring(const member *self)
{
    const int count = (int)self->sizes.count;
    const int members = (int)self->what->members;
    const int next = (self->rank + 1) % members;
    const int previous = (self->rank + members - 1) % members;
    return self->what->in_place
               ? MPI_Sendrecv_replace(self->output, count, self->type, next, DATA_TAG, previous,
                                      DATA_TAG, self->among, MPI_STATUS_IGNORE)
               : MPI_Sendrecv(self->input, count, self->type, next, DATA_TAG, self->output, count,
                              self->type, previous, DATA_TAG, self->among, MPI_STATUS_IGNORE);
}

static inline int call_once(const member *self)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how MPI defines it. */
    const void *input = self->what->in_place ? MPI_IN_PLACE : self->input;
    const int count = (int)self->sizes.count;
    switch (self->what->op) {
    case OP_ALL_REDUCE:
        return MPI_Allreduce(input, self->output, count, self->type, MPI_SUM, self->among);
    case OP_ALL_GATHER:
        return MPI_Allgather(input, count, self->type, self->output, count, self->type,
                             self->among);
    case OP_REDUCE_SCATTER:
        return MPI_Reduce_scatter_block(input, self->output, count, self->type, MPI_SUM,
                                        self->among);
    case OP_ALL_TO_ALL:
        return MPI_Alltoall(input, count, self->type, self->output, count, self->type, self->among);
    case OP_BROADCAST:
        return MPI_Bcast(self->rank == 0 ? self->input : self->output, count, self->type, 0,
                         self->among);
    case OP_REDUCE:
        return MPI_Reduce(self->rank == 0 ? input : self->input,
                          self->rank == 0 ? self->output : NULL, count, self->type, MPI_SUM, 0,
                          self->among);
    default:
        return pass_round_the_ring(self);
    }
}

static void call_collective(void *state, size_t calls)
{
    member *self = state;
    for (size_t call = 0; call < calls && self->code == MPI_SUCCESS; call++) {
        self->code = call_once(self);
    }
    self->written = 1;
}

static void collective_is_done(void *state)
{
    (void)state; /* MPI's calls are blocking */
}

static void meet_all(void *state)
{
    member *self = state;
    self->code = self->code == MPI_SUCCESS ? MPI_Barrier(self->among) : self->code;
}

static void stream_one_way(void *state, size_t calls)
{
    member *self = state;
    const int count = (int)self->sizes.count;
    MPI_Request requests[MOST_IN_FLIGHT];
    for (size_t call = 0; call < calls + self->outputs && self->code == MPI_SUCCESS; call++) {
        const size_t slot = call % self->outputs;
        if (call >= self->outputs) {
            self->code = MPI_Wait(&requests[slot], MPI_STATUS_IGNORE);
        }
        if (call >= calls || self->code != MPI_SUCCESS) {
            continue;
        }
        self->code =
            (size_t)self->rank == self->what->from
                ? MPI_Isend(self->input, count, self->type, (int)self->what->to, DATA_TAG,
                            self->among, &requests[slot])
                : MPI_Irecv(self->output + slot * self->sizes.output_bytes, count, self->type,
                            (int)self->what->from, DATA_TAG, self->among, &requests[slot]);
        self->written = slot + 1 > self->written ? slot + 1 : self->written;
    }
}

/* This also serves as the wait, since a send returns once it is buffered, long before a slow link
 * has carried it. */
static void meet_partner(void *state)
{
    member *self = state;
    const int partner = (int)(self->what->from + self->what->to) - self->rank;
    if (self->code == MPI_SUCCESS) {
        self->code = MPI_Sendrecv(NULL, 0, MPI_BYTE, partner, BARRIER_TAG, NULL, 0, MPI_BYTE,
                                  partner, BARRIER_TAG, self->among, MPI_STATUS_IGNORE);
    }
}

bool exchange_over_mpi(const exchange *what, MPI_Comm among, const exchange_memory *memory,
                       exchange_outcome *outcome, error *problem)
{
    static const exchange_engine of_all = {fill, poison, call_collective, collective_is_done,
                                           meet_all};
    static const exchange_engine of_two = {fill, poison, stream_one_way, meet_partner,
                                           meet_partner};
    member self = {what,          among,         mpi_type(what->type), exchange_measure(what),
                   memory->start, memory->start, count_outputs(what),  .code = MPI_SUCCESS};
    MPI_Comm_rank(among, &self.rank);
    if (!what->in_place) {
        self.output += whole_pages(self.sizes.bytes);
    } else if (what->op == OP_ALL_GATHER) {
        self.input += (size_t)self.rank * self.sizes.block_bytes;
    }
    const double sent_before = socket_bytes_sent();
    exchange_time(what, what->op == OP_ONE_WAY ? &of_two : &of_all, &self, &outcome->timing);
    outcome->socket_bytes = socket_bytes_sent() - sent_before;
    outcome->wrong = 0;
    for (size_t i = 0; i < self.written; i++) {
        outcome->wrong += exchange_count_wrong(what, (size_t)self.rank,
                                               self.output + i * self.sizes.output_bytes);
    }
    return mpi_ok(self.code, problem);
}
