#include "backends/storage/storage_test.h"

#include "backends/storage/cache.h"
#include "backends/storage/pattern.h"
#include "backends/storage/room.h"
#include "backends/storage/small_files.h"
#include "util/clock.h"

#include <math.h>
#include <time.h>
#include <unistd.h>

static const double pass_seconds = 0.5;

/* The bounds of a size that is left to us. */
static const uint64_t smallest_room_bytes = 16 << 20;
static const uint64_t least_pass_bytes = 64 << 20;
static const uint64_t most_pass_bytes = UINT64_C(2) << 30;
/* The page cache takes writes at any speed, so the time does not bound those. */
static const uint64_t most_buffered_bytes = 512 << 20;

enum {
    LEAST_PASS_BLOCKS = 256,
    /* A parallel file system may keep a file on one server. And every request takes its file's
     * lock, which holds back the many CPUs behind a deep queue. */
    SEVERAL_FILES = 16,
    DEEP_QUEUE = 1024,
    /* How the files of a read are written. */
    FILL_BLOCK_BYTES = 1 << 20,
    FILL_BUFFER_BYTES = 32 << 20,
};

static uint64_t count_blocks(uint64_t size_bytes, uint64_t block_bytes)
{
    return (size_bytes + block_bytes - 1) / block_bytes;
}

static uint64_t lesser(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

static size_t stripe_bytes_of(const storage_settings *settings)
{
    return count_blocks(FILL_BLOCK_BYTES, settings->block_bytes) * settings->block_bytes;
}

static size_t fill_depth_of(const storage_settings *settings)
{
    return count_blocks(FILL_BUFFER_BYTES, stripe_bytes_of(settings));
}

double storage_buffer_bytes(const storage_settings *settings)
{
    return SLOT_BUFFERS * fmax((double)settings->depth * (double)settings->block_bytes,
                               (double)(fill_depth_of(settings) * stripe_bytes_of(settings)));
}

static work_counter all_blocks(uint64_t size_bytes, size_t block_bytes)
{
    return (work_counter){.count = count_blocks(size_bytes, block_bytes), .end_seconds = INFINITY};
}

static work_counter blocks_in_time(uint64_t size_bytes, size_t block_bytes)
{
    return (work_counter){count_blocks(size_bytes, block_bytes),
                          lesser(LEAST_PASS_BLOCKS, count_blocks(least_pass_bytes, block_bytes)),
                          clock_seconds() + pass_seconds};
}

static work_counter blocks_to_write(const storage_test *self, size_t block_bytes)
{
    return (self->settings.size_bytes ? all_blocks : blocks_in_time)(self->room_bytes, block_bytes);
}

static bool create_files(storage_test *self)
{
    return file_set_create(&self->files, self->file_count, self->room_bytes,
                           random_next(&self->stamps), &self->fault);
}

static bool write_files(storage_test *self, queue_set *queues)
{
    block_pass pass = {&self->files, blocks_to_write(self, queues->block_bytes), .writes = true};
    if (!queue_set_run(queues, move_blocks, &pass, &self->fault)) {
        return false;
    }
    self->size_bytes = lesser(self->room_bytes, work_claimed(&pass.blocks) * queues->block_bytes);
    self->files.size_bytes = self->size_bytes;
    const double began_seconds = clock_seconds();
    const bool ok = file_set_sync(&self->files, &self->fault);
    self->fsync_seconds = clock_seconds() - began_seconds;
    return ok;
}

static void evict_files(storage_test *self)
{
    const double stayed_bytes = (double)file_set_evict(&self->files);
    self->stayed_cached = self->stayed_cached || stayed_bytes > 0.05 * (double)self->size_bytes;
}

static bool read_files(storage_test *self)
{
    block_pass pass = {&self->files, all_blocks(self->size_bytes, self->queues.block_bytes),
                       .leaves_last_blocks = self->settings.op == STORAGE_READ};
    self->read_bytes += (double)self->size_bytes;
    return queue_set_run(&self->queues, move_blocks, &pass, &self->fault);
}

/* No block is read twice, so that no cache gains from an earlier read. */
static bool read_at_random(storage_test *self, double *reads)
{
    const size_t block_bytes = self->queues.block_bytes;
    block_pass pass = {&self->files, blocks_in_time(self->size_bytes, block_bytes),
                       .shuffle = random_next(&self->stamps) | 1};
    const bool ok = queue_set_run(&self->queues, move_blocks, &pass, &self->fault);
    *reads = (double)work_claimed(&pass.blocks);
    self->read_bytes += fmin(*reads * (double)block_bytes, (double)self->size_bytes);
    return ok;
}

static bool cycle_files(storage_test *self, double *files)
{
    const size_t block_bytes = self->queues.block_bytes;
    small_file_pass pass = {&self->folder, blocks_in_time(self->room_bytes, block_bytes),
                            random_next(&self->stamps)};
    const bool ok = queue_set_run(&self->queues, cycle_small_files, &pass, &self->fault);
    *files = (double)work_claimed(&pass.files);
    self->size_bytes = work_claimed(&pass.files) * block_bytes;
    self->read_bytes += (double)self->size_bytes;
    return ok;
}

static size_t file_count_of(const storage_settings *settings, bool is_shared)
{
    if (settings->op == STORAGE_SMALL_FILES) {
        return settings->depth;
    }
    const size_t usual = is_shared || settings->depth >= DEEP_QUEUE ? SEVERAL_FILES : 1;
    return settings->files ? settings->files : usual;
}

/* Small files need room for a whole pass too, since their space may come back only after it. */
static bool reserve_room(storage_test *self)
{
    const storage_settings *settings = &self->settings;
    const bool is_shared = self->folder.type.is_shared;
    const uint64_t unit_bytes =
        settings->op == STORAGE_SMALL_FILES ? settings->block_bytes : SECTOR_BYTES;
    const uint64_t asked_bytes = settings->size_bytes ? settings->size_bytes : smallest_room_bytes;
    const uint64_t least_bytes = count_blocks(asked_bytes, unit_bytes) * unit_bytes;
    const uint64_t most_bytes = self->folder.is_direct ? most_pass_bytes : most_buffered_bytes;
    self->file_count = file_count_of(settings, is_shared);
    const room_request wanted = {least_bytes, settings->size_bytes ? least_bytes : most_bytes,
                                 self->file_count,
                                 is_shared && settings->ranks ? settings->ranks : 1};
    return find_room(&self->folder, wanted, &self->room_bytes, &self->fault);
}

/* Without O_DIRECT, libaio does a request's work before it returns, so threads serve better. */
static bool open_queues(storage_test *self, device *on, size_t block_bytes, size_t depth)
{
    const bool blocks = self->settings.op == STORAGE_SMALL_FILES || !self->folder.is_direct;
    const io_engine *usual = blocks ? &sync_engine : NULL;
    return queue_set_open(&self->queues, on, self->settings.engine ? self->settings.engine : usual,
                          block_bytes, depth, &self->fault);
}

static bool prepare_reads(storage_test *self, device *on)
{
    const storage_settings *settings = &self->settings;
    const bool ok = open_queues(self, on, stripe_bytes_of(settings), fill_depth_of(settings)) &&
                    create_files(self) && write_files(self, &self->queues);
    queue_set_close(&self->queues);
    if (settings->op == STORAGE_RANDOM_READ) {
        file_set_expect_random_reads(&self->files);
    }
    evict_files(self);
    return ok;
}

/* The seed alone would repeat data, and a lost write could then read back as right. */
static random_source unique_stamps(uint64_t seed)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t moment = (uint64_t)now.tv_sec << 30 | (uint64_t)now.tv_nsec;
    return random_stream(random_stream(seed, moment).state, (uint64_t)getpid());
}

bool storage_test_open(storage_test *self, device *on, const storage_settings *settings)
{
    const storage_op op = settings->op;
    self->settings = *settings;
    self->stamps = unique_stamps(settings->seed);
    self->files = (file_set){&self->folder, stripe_bytes_of(settings)};
    const bool ok = storage_folder_open(settings->path, &self->folder, &self->fault) &&
                    reserve_room(self) &&
                    (op == STORAGE_SMALL_FILES ||
                     (op == STORAGE_WRITE ? create_files(self) : prepare_reads(self, on))) &&
                    open_queues(self, on, settings->block_bytes, settings->depth);
    self->device_bytes_before = device_read_bytes();
    return ok;
}

void storage_test_close(storage_test *self)
{
    queue_set_close(&self->queues);
    file_set_close(&self->files);
    storage_folder_close(&self->folder);
    properties_free(&self->fault.figures);
}

bool storage_test_pass(storage_test *self, double *done)
{
    const storage_op op = self->settings.op;
    if (op == STORAGE_RANDOM_READ || op == STORAGE_SMALL_FILES) {
        return op == STORAGE_RANDOM_READ ? read_at_random(self, done) : cycle_files(self, done);
    }
    const bool ok = op == STORAGE_WRITE ? write_files(self, &self->queues) : read_files(self);
    *done = (double)self->size_bytes;
    return ok;
}

/* The old files' space may come back late, or other jobs may have taken it. */
static bool replace_files(storage_test *self)
{
    const room_request again = {self->room_bytes, self->room_bytes, self->file_count, 1};
    file_set_close(&self->files);
    return find_room(&self->folder, again, &self->room_bytes, &self->fault) && create_files(self);
}

bool storage_test_finish_pass(storage_test *self)
{
    if (!queue_set_run(&self->queues, check_last_blocks, &self->files, &self->fault)) {
        return false;
    }
    evict_files(self);
    queue_set_clear(&self->queues);
    return self->settings.op != STORAGE_WRITE || (read_files(self) && replace_files(self));
}

/* What no eviction prevents. A buffered read brings its whole page in, with the blocks beside it.
 * ZFS writes a file's first block through its cache even with O_DIRECT. */
static bool is_bound_to_cache(const storage_test *self)
{
    const storage_folder *folder = &self->folder;
    const storage_op op = self->settings.op;
    return folder->is_cached ||
           (op == STORAGE_RANDOM_READ && !folder->is_direct &&
            self->settings.block_bytes < (size_t)getpagesize()) ||
           (op == STORAGE_SMALL_FILES && folder->type.skips_fsync);
}

const char *storage_test_page_cache(const storage_test *self)
{
    const storage_folder *folder = &self->folder;
    if (self->stayed_cached || is_bound_to_cache(self)) {
        return "used";
    }
    const double device_bytes = device_read_bytes() - self->device_bytes_before;
    return !folder->type.has_own_cache && device_bytes >= 0.95 * self->read_bytes ? "bypassed"
                                                                                  : "unproven";
}
