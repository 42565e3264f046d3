/* pread() and pwrite(), which work everywhere. Its queue holds one request, and any thread may use
 * it. */
#include "backends/storage/engine.h"
#include "util/alloc.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static void *open_queue(size_t depth, uint8_t *buffers, size_t size_bytes)
{
    (void)depth;
    (void)buffers;
    (void)size_bytes;
    return allocate(1, sizeof(io_request));
}

static void add(void *queue, const io_request *request)
{
    *(io_request *)queue = *request;
}

/* The call is made in `reap`, which waits anyway. */
static void submit(void *queue)
{
    (void)queue;
}

static int reap(void *queue, io_completion *done, size_t most)
{
    (void)most;
    const io_request *request = queue;
    const off_t offset = (off_t)request->offset;
    const ssize_t moved = request->writes
                              ? pwrite(request->file, request->data, request->size_bytes, offset)
                              : pread(request->file, request->data, request->size_bytes, offset);
    done[0] = (io_completion){request->slot, moved < 0 ? -errno : moved};
    return 1;
}

const io_engine sync_engine = {.name = "sync",
                               .blocks = true,
                               .open = open_queue,
                               .add = add,
                               .submit = submit,
                               .reap = reap,
                               .close = free};
