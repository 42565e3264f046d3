/* Linux AIO, through libaio. Container runtimes that forbid io_uring allow it. */
#include "backends/storage/engine.h"
#include "util/alloc.h"

#include <errno.h>
#include <libaio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    io_context_t context;
    struct iocb *slots;
    struct iocb **waiting; /* added, and not yet taken by the kernel */
    size_t waiting_count;
    size_t in_flight;
} aio_queue;

static void *open_queue(size_t depth, uint8_t *buffers, size_t size_bytes)
{
    (void)buffers;
    (void)size_bytes;
    io_context_t context = NULL;
    const int status = io_setup((int)depth, &context);
    if (status < 0) {
        errno = -status;
        return NULL;
    }
    aio_queue *self = allocate(1, sizeof *self);
    *self = (aio_queue){context, allocate(depth, sizeof(struct iocb)),
                        (struct iocb **)allocate(depth, sizeof(struct iocb *))};
    return self;
}

static void add(void *queue, const io_request *request)
{
    aio_queue *self = queue;
    struct iocb *slot = &self->slots[request->slot];
    (request->writes ? io_prep_pwrite : io_prep_pread)(
        slot, request->file, request->data, request->size_bytes, (long long)request->offset);
    self->waiting[self->waiting_count++] = slot;
}

static void drop_waiting(aio_queue *self, size_t count)
{
    self->waiting_count -= count;
    memmove((void *)self->waiting, (const void *)(self->waiting + count),
            self->waiting_count * sizeof(struct iocb *));
}

/* Returns 0, or minus the errno for which the kernel refuses the first that still waits. */
static int submit_waiting(aio_queue *self)
{
    while (self->waiting_count > 0) {
        const int taken = io_submit(self->context, (long)self->waiting_count, self->waiting);
        if (taken <= 0) {
            return taken < 0 ? taken : -EAGAIN;
        }
        self->in_flight += (size_t)taken;
        drop_waiting(self, (size_t)taken);
    }
    return 0;
}

static void submit(void *queue)
{
    submit_waiting(queue);
}

static int reap(void *queue, io_completion *done, size_t most)
{
    aio_queue *self = queue;
    const int refusal = submit_waiting(self);
    if (refusal < 0 && (refusal != -EAGAIN || self->in_flight == 0)) {
        done[0] = (io_completion){(size_t)(self->waiting[0] - self->slots), refusal};
        drop_waiting(self, 1);
        return 1;
    }
    struct io_event events[MOST_COMPLETIONS];
    int count = 0;
    while (count == 0 || count == -EINTR) {
        count = io_getevents(self->context, 1, (long)most, events, NULL);
    }
    for (int i = 0; i < count; i++) {
        done[i] = (io_completion){(size_t)(events[i].obj - self->slots), (int64_t)events[i].res};
        self->in_flight--;
    }
    return count;
}

static void close_queue(void *queue)
{
    aio_queue *self = queue;
    io_destroy(self->context);
    free((void *)self->waiting);
    free(self->slots);
    free(self);
}

const io_engine aio_engine = {.name = "libaio",
                              .open = open_queue,
                              .add = add,
                              .submit = submit,
                              .reap = reap,
                              .close = close_queue};
