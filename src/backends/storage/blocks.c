#include "backends/storage/blocks.h"

#include "backends/storage/corruption.h"
#include "backends/storage/pattern.h"
#include "util/clock.h"
#include "util/random.h"
#include "util/units.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

enum {
    /* Requests go to the kernel together until they add up to this. */
    BATCH_BYTES = 128 << 10,
    DIRECT_ALIGNMENT = 512,
    MOST_STALLS = 8,
};

size_t work_claim(work_counter *self, size_t most, uint64_t *first)
{
    if (isfinite(self->end_seconds) &&
        atomic_load_explicit(&self->next, memory_order_relaxed) >= self->least &&
        clock_seconds() >= self->end_seconds) {
        return 0;
    }
    *first = atomic_fetch_add_explicit(&self->next, most, memory_order_relaxed);
    const uint64_t left = *first < self->count ? self->count - *first : 0;
    return left < most ? left : most;
}

uint64_t work_claimed(const work_counter *self)
{
    const uint64_t next = self->next;
    return next < self->count ? next : self->count;
}

/* Each step maps the numbers under a power of two onto themselves. Repeating the whole until the
 * result is under `count` does the same for those. */
uint64_t shuffled_index(uint64_t index, uint64_t count, uint64_t key)
{
    enum { STEPS = 3 };
    const int bits = 64 - __builtin_clzll((count - 1) | 1);
    const uint64_t mask = UINT64_MAX >> (64 - bits);
    do {
        random_source keys = {key};
        for (int step = 0; step < STEPS; step++) {
            const uint64_t factor = random_next(&keys);
            index = (index * (factor | 1) + (factor >> 32)) & mask;
            index ^= index >> (bits + 1) / 2;
        }
    } while (index >= count);
    return index;
}

static uint8_t *next_buffer(const io_queue *queue, size_t slot)
{
    const size_t block_bytes = queue->set->block_bytes;
    uint8_t *first = queue->buffers + SLOT_BUFFERS * slot * block_bytes;
    return queue->slots[slot].data == first ? first + block_bytes : first;
}

static void request_rest(io_queue *queue, const block_pass *pass, size_t slot)
{
    const queue_slot *own = &queue->slots[slot];
    const file_place place = file_set_place(pass->files, own->position);
    queue->set->engine->add(queue->handle,
                            &(io_request){.data = own->data + own->done_bytes,
                                          .size_bytes = own->size_bytes - own->done_bytes,
                                          .offset = place.offset + own->done_bytes,
                                          .slot = slot,
                                          .file = pass->files->files[place.file],
                                          .writes = pass->writes});
}

static void start_block(io_queue *queue, const block_pass *pass, size_t slot, uint64_t index)
{
    const size_t block_bytes = queue->set->block_bytes;
    const uint64_t block =
        pass->shuffle ? shuffled_index(index, pass->blocks.count, pass->shuffle) : index;
    const uint64_t position = block * block_bytes;
    const uint64_t left_bytes = pass->files->size_bytes - position;
    const size_t size_bytes = left_bytes < block_bytes ? left_bytes : block_bytes;
    queue->slots[slot] = (queue_slot){next_buffer(queue, slot), position, size_bytes};
    if (pass->writes) {
        pattern_fill(queue->slots[slot].data, size_bytes,
                     (sector_label){pass->files->stamp, position});
    }
    request_rest(queue, pass, slot);
}

static void report_request(io_queue *queue, const block_pass *pass, const queue_slot *own,
                           int64_t result)
{
    const file_place place = file_set_place(pass->files, own->position);
    const uint64_t offset = place.offset + own->done_bytes;
    const size_t size_bytes = own->size_bytes - own->done_bytes;
    storage_fault *fault = &queue->fault;
    const place_name where = name_place(pass->files, (file_place){place.file, offset}, fault);
    const label size = bytes_label((double)size_bytes);
    property_set(&fault->figures, "request_bytes", scalar_integer((int64_t)size_bytes));
    if (result == -EINVAL && pass->files->folder->is_direct) {
        storage_fail(fault, STORAGE_UNTESTABLE,
                     "%.400s takes no request of %s with O_DIRECT; try a block and a size that are "
                     "multiples of 64K",
                     pass->files->folder->path, size.text);
        return;
    }
    if (result < 0) {
        storage_call_failed(fault, (int)-result, "a %s of %s at %s",
                            pass->writes ? "write" : "read", size.text, where.text);
        return;
    }
    property_set(&fault->figures, "moved_bytes", scalar_integer(result));
    if (pass->writes) {
        storage_fail(fault, STORAGE_IO_ERROR,
                     "a write of %s at %s took only %" PRId64 " bytes, %d times in a row",
                     size.text, where.text, result, MOST_STALLS);
    } else {
        storage_fail(fault, STORAGE_CORRUPT,
                     "a read of %s at %s gave only %" PRId64 " bytes, so the rest of what was "
                     "written there is lost",
                     size.text, where.text, result);
    }
}

typedef enum { REQUEST_DONE, REQUEST_CONTINUED, REQUEST_FAILED } request_outcome;

/* A call that moves only a part, and says so, is continued from where O_DIRECT allows. */
static request_outcome complete(io_queue *queue, const block_pass *pass, io_completion done)
{
    queue_slot *own = &queue->slots[done.slot];
    if (done.result == (int64_t)(own->size_bytes - own->done_bytes)) {
        return REQUEST_DONE;
    }
    const size_t alignment = pass->files->folder->is_direct ? DIRECT_ALIGNMENT : 1;
    const size_t moved_bytes = done.result > 0 ? (size_t)done.result / alignment * alignment : 0;
    own->done_bytes += moved_bytes;
    own->stalls = moved_bytes > 0 ? 0 : own->stalls + 1;
    if ((done.result < 0 && done.result != -EINTR && done.result != -EAGAIN) ||
        own->stalls == MOST_STALLS) {
        report_request(queue, pass, own, done.result);
        return REQUEST_FAILED;
    }
    request_rest(queue, pass, done.slot);
    return REQUEST_CONTINUED;
}

/* Starts requests in the first `*idle` of the free slots. Returns false once the work has run out.
 */
static bool fill_queue(io_queue *queue, block_pass *pass, size_t batch, size_t *idle)
{
    while (*idle > 0) {
        uint64_t first = 0;
        const size_t count = work_claim(&pass->blocks, *idle < batch ? *idle : batch, &first);
        if (count == 0) {
            return false;
        }
        for (size_t i = 0; i < count; i++) {
            start_block(queue, pass, queue->free_slots[--*idle], first + i);
        }
        queue->set->engine->submit(queue->handle);
    }
    return true;
}

static bool check_blocks(io_queue *queue, const file_set *files, const queue_slot *blocks,
                         size_t count)
{
    for (const queue_slot *each = blocks; each < blocks + count; each++) {
        if (!pattern_matches(each->data, each->size_bytes,
                             (sector_label){files->stamp, each->position})) {
            report_corruption(files, each->position, each->data, each->size_bytes, &queue->fault);
            return false;
        }
    }
    return true;
}

bool check_last_blocks(io_queue *queue, void *context)
{
    for (queue_slot *each = queue->slots; each < queue->slots + queue->depth; each++) {
        if (each->is_unchecked && !check_blocks(queue, context, each, 1)) {
            return false;
        }
        each->is_unchecked = false;
    }
    return true;
}

/* A thread that sleeps wakes too late to keep a queue of small requests full. Only one spins, and
 * only for a local disk, since the kernel needs CPUs to decrypt or to serve a network. */
static bool should_poll(const io_queue *queue, const block_pass *pass)
{
    const queue_set *set = queue->set;
    return set->engine->poll && pass->shuffle && queue->number == 0 && set->count > 1 &&
           !pass->files->folder->type.is_shared;
}

/* After a fault it still waits for the requests in flight, since they use the buffers. */
bool move_blocks(io_queue *queue, void *context)
{
    block_pass *pass = context;
    const queue_set *set = queue->set;
    const size_t batch = set->block_bytes < BATCH_BYTES ? BATCH_BYTES / set->block_bytes : 1;
    _Static_assert(BATCH_BYTES / SECTOR_BYTES <= MOST_COMPLETIONS, "a batch is reaped at once");
    size_t idle = 0;
    for (; idle < queue->depth; idle++) {
        queue->free_slots[idle] = idle;
    }
    bool ok = true;
    bool goes_on = fill_queue(queue, pass, batch, &idle);
    while (idle < queue->depth) {
        io_completion done[MOST_COMPLETIONS];
        if (should_poll(queue, pass)) {
            set->engine->poll(queue->handle);
        }
        const int count = set->engine->reap(queue->handle, done, batch);
        if (count < 0) {
            return ok && storage_fail(&queue->fault, STORAGE_UNTESTABLE,
                                      "%s failed with errno %d; try another engine",
                                      set->engine->name, -count);
        }
        queue_slot arrived[MOST_COMPLETIONS];
        size_t arrivals = 0;
        for (int i = 0; i < count; i++) {
            const request_outcome outcome = ok ? complete(queue, pass, done[i]) : REQUEST_FAILED;
            ok = outcome != REQUEST_FAILED;
            if (outcome == REQUEST_DONE && pass->leaves_last_blocks && !goes_on) {
                queue->slots[done[i].slot].is_unchecked = true;
            } else if (outcome == REQUEST_DONE && !pass->writes) {
                arrived[arrivals++] = queue->slots[done[i].slot];
            }
            if (outcome != REQUEST_CONTINUED) {
                queue->free_slots[idle++] = done[i].slot;
            }
        }
        goes_on = goes_on && ok && !set->failed && fill_queue(queue, pass, batch, &idle);
        ok = ok && check_blocks(queue, pass->files, arrived, arrivals);
    }
    return ok;
}
