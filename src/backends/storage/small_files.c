#include "backends/storage/small_files.h"

#include "backends/storage/cache.h"

#include <math.h>

static bool move_file(io_queue *queue, const file_set *file, bool writes)
{
    block_pass pass = {file, {.count = 1, .end_seconds = INFINITY}, .writes = writes};
    return move_blocks(queue, &pass);
}

/* Without O_DIRECT, only an fsync sends the data to the storage and lets its pages go. The
 * read takes the slot's other buffer, which holds nothing of this file. */
static bool cycle_file(io_queue *queue, file_set *file)
{
    file->files[0] = storage_create_file(file->folder, queue->number, &queue->fault);
    if (file->files[0] < 0) {
        return false;
    }
    file->count = 1;
    bool ok = move_file(queue, file, true);
    if (ok && !file->folder->is_direct) {
        ok = file_set_sync(file, &queue->fault);
        cache_evict(file->files[0]);
    }
    ok = ok && move_file(queue, file, false);
    file_set_close(file);
    return ok;
}

bool cycle_small_files(io_queue *queue, void *context)
{
    small_file_pass *pass = context;
    const size_t size_bytes = queue->set->block_bytes;
    file_set file = {pass->folder, size_bytes, size_bytes};
    bool ok = true;
    uint64_t index = 0;
    while (ok && !queue->set->failed && work_claim(&pass->files, 1, &index) > 0) {
        file.stamp = pass->stamp + index;
        ok = cycle_file(queue, &file);
    }
    return ok;
}
