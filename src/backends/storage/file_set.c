#include "backends/storage/file_set.h"

#include "backends/storage/cache.h"
#include "util/units.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

file_place file_set_place(const file_set *self, uint64_t position)
{
    if (self->count == 1) {
        return (file_place){0, position};
    }
    const uint64_t stripe = position / self->stripe_bytes;
    return (file_place){stripe % self->count,
                        stripe / self->count * self->stripe_bytes + position % self->stripe_bytes};
}

static uint64_t file_bytes(const file_set *self, size_t file)
{
    const uint64_t row_bytes = self->count * self->stripe_bytes;
    const uint64_t last_row_bytes = self->size_bytes % row_bytes;
    const uint64_t start = file * self->stripe_bytes;
    const uint64_t rest = last_row_bytes > start ? last_row_bytes - start : 0;
    return self->size_bytes / row_bytes * self->stripe_bytes +
           (rest < self->stripe_bytes ? rest : self->stripe_bytes);
}

/* Writes that extend a file take turns, so it gets its length first. A shared file system may
 * allocate by writing zeros, and is not asked to. */
static bool give_length(const file_set *self, size_t file, storage_fault *fault)
{
    const off_t length = (off_t)file_bytes(self, file);
    const bool allocates = length > 0 && !self->folder->type.is_shared;
    if (allocates && fallocate(self->files[file], 0, 0, length) == 0) {
        return true;
    }
    if ((!allocates || errno == EOPNOTSUPP || errno == ENOSYS) &&
        ftruncate(self->files[file], length) == 0) {
        return true;
    }
    if (errno == EFBIG) {
        return storage_fail(fault, STORAGE_UNTESTABLE,
                            "a file of %s is more than ulimit -f or %.400s allows; try a smaller "
                            "size, or more files",
                            bytes_label((double)length).text, self->folder->path);
    }
    return storage_call_failed(fault, errno, "allocating %s for a test file in %.400s",
                               bytes_label((double)length).text, self->folder->path);
}

bool file_set_create(file_set *self, size_t count, uint64_t size_bytes, uint64_t stamp,
                     storage_fault *fault)
{
    self->size_bytes = size_bytes;
    self->stamp = stamp;
    while (self->count < count) {
        const int file = storage_create_file(self->folder, 0, fault);
        if (file < 0) {
            return false;
        }
        self->files[self->count++] = file;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = give_length(self, i, fault);
    }
    return ok;
}

bool file_set_sync(const file_set *self, storage_fault *fault)
{
    bool ok = true;
    for (size_t i = 0; ok && i < self->count; i++) {
        ok = storage_sync_file(self->folder, self->files[i], fault);
    }
    return ok;
}

uint64_t file_set_evict(const file_set *self)
{
    uint64_t stayed_bytes = 0;
    for (size_t i = 0; i < self->count; i++) {
        cache_evict(self->files[i]);
        stayed_bytes += cache_resident_bytes(self->files[i], file_bytes(self, i));
    }
    return stayed_bytes;
}

void file_set_expect_random_reads(const file_set *self)
{
    for (size_t i = 0; i < self->count; i++) {
        posix_fadvise(self->files[i], 0, 0, POSIX_FADV_RANDOM);
    }
}

void file_set_close(file_set *self)
{
    while (self->count > 0) {
        close(self->files[--self->count]);
    }
}
