/* io_uring, through liburing. It needs Linux 5.6. */
#include "backends/storage/engine.h"
#include "util/alloc.h"

#include <errno.h>
#include <liburing.h>
#include <stdlib.h>

typedef struct {
    struct io_uring ring;
    bool has_fixed_buffers;
} uring_queue;

/* From Linux 6.1, completions can wait for `reap` in place of interrupting the thread. */
static int start_ring(struct io_uring *ring, unsigned depth)
{
#ifdef IORING_SETUP_DEFER_TASKRUN
    const unsigned flags =
        IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_DEFER_TASKRUN;
    if (io_uring_queue_init(depth, ring, flags) == 0) {
        return 0;
    }
#endif
    return io_uring_queue_init(depth, ring, 0);
}

/* A filter may allow the call that makes a ring, and forbid the one that uses it. */
static int try_ring(struct io_uring *ring)
{
    if (!(ring->features & IORING_FEAT_RW_CUR_POS)) { /* it came with plain reads and writes */
        return -ENOSYS;
    }
    io_uring_prep_nop(io_uring_get_sqe(ring));
    const int submitted = io_uring_submit_and_wait(ring, 1);
    io_uring_cq_advance(ring, io_uring_cq_ready(ring));
    return submitted < 0 ? submitted : 0;
}

static void close_queue(void *queue)
{
    uring_queue *self = queue;
    io_uring_queue_exit(&self->ring);
    free(self);
}

static void *open_queue(size_t depth, uint8_t *buffers, size_t size_bytes)
{
    uring_queue *self = allocate(1, sizeof *self);
    int status = start_ring(&self->ring, (unsigned)depth);
    if (status < 0) {
        free(self);
        errno = -status;
        return NULL;
    }
    status = try_ring(&self->ring);
    if (status < 0) {
        close_queue(self);
        errno = -status;
        return NULL;
    }
    /* That saves pinning pages for each request, but a low ulimit -l forbids it. */
    const struct iovec all = {buffers, size_bytes};
    self->has_fixed_buffers = io_uring_register_buffers(&self->ring, &all, 1) == 0;
    return self;
}

static void add(void *queue, const io_request *request)
{
    uring_queue *self = queue;
    struct io_uring_sqe *entry = io_uring_get_sqe(&self->ring);
    const unsigned size_bytes = (unsigned)request->size_bytes;
    if (request->writes && self->has_fixed_buffers) {
        io_uring_prep_write_fixed(entry, request->file, request->data, size_bytes, request->offset,
                                  0);
    } else if (request->writes) {
        io_uring_prep_write(entry, request->file, request->data, size_bytes, request->offset);
    } else if (self->has_fixed_buffers) {
        io_uring_prep_read_fixed(entry, request->file, request->data, size_bytes, request->offset,
                                 0);
    } else {
        io_uring_prep_read(entry, request->file, request->data, size_bytes, request->offset);
    }
    entry->user_data = request->slot;
}

static void submit(void *queue)
{
    io_uring_submit(&((uring_queue *)queue)->ring);
}

static void poll_ring(void *queue)
{
    enum { MOST_POLLS = 400000 };
    struct io_uring *ring = &((uring_queue *)queue)->ring;
    struct io_uring_cqe *entry = NULL;
    io_uring_submit(ring);
    for (int i = 0; i < MOST_POLLS && io_uring_peek_batch_cqe(ring, &entry, 1) == 0; i++) {
    }
}

static int reap(void *queue, io_completion *done, size_t most)
{
    struct io_uring *ring = &((uring_queue *)queue)->ring;
    struct io_uring_cqe *entries[MOST_COMPLETIONS];
    unsigned count = 0;
    while (count == 0) {
        const int status = io_uring_submit_and_wait(ring, 1);
        if (status < 0 && status != -EINTR && status != -EAGAIN && status != -EBUSY) {
            return status;
        }
        count = io_uring_peek_batch_cqe(ring, entries, (unsigned)most);
    }
    for (unsigned i = 0; i < count; i++) {
        done[i] = (io_completion){(size_t)entries[i]->user_data, entries[i]->res};
    }
    io_uring_cq_advance(ring, count);
    return (int)count;
}

const io_engine uring_engine = {.name = "io_uring",
                                .open = open_queue,
                                .add = add,
                                .submit = submit,
                                .poll = poll_ring,
                                .reap = reap,
                                .close = close_queue};
