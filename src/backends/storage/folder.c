#include "backends/storage/folder.h"

#include "backends/storage/cache.h"
#include "backends/storage/pattern.h"
#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The largest page. Lustre and ZFS take only whole pages with O_DIRECT. */
enum { PROBE_BYTES = 64 << 10 };

/* Before the first file exists, these say that the folder is a poor choice, and not broken. */
static bool refuse_folder(const char *tried, const char *path, storage_fault *fault)
{
    const int cause = errno;
    static const int choices[] = {ENOENT, ENOTDIR, ELOOP, ENAMETOOLONG, EACCES, EPERM, EROFS};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (cause == choices[i]) {
            return storage_fail(fault, STORAGE_UNTESTABLE,
                                "cannot %s %.400s: %s; name a folder that this user may write to",
                                tried, path, strerror(cause));
        }
    }
    return storage_call_failed(fault, cause, "an attempt to %s %.400s", tried, path);
}

static bool refuse_memory(const storage_folder *folder, const char *what, storage_fault *fault)
{
    return storage_fail(fault, STORAGE_UNTESTABLE,
                        "%.400s is on %s, which is memory and not a disk; name a folder on a disk",
                        folder->path, what);
}

static bool identify(storage_folder *folder, storage_fault *fault)
{
    struct statfs about;
    struct stat status;
    if (fstatfs(folder->descriptor, &about) != 0 || fstat(folder->descriptor, &status) != 0) {
        return refuse_folder("examine", folder->path, fault);
    }
    folder->device = status.st_dev;
    folder->type = file_system_of((uint32_t)about.f_type, folder->device);
    const medium_kind medium =
        folder->type.is_shared ? MEDIUM_DISK : medium_of_folder(folder->path);
    folder->is_cached = medium == MEDIUM_CACHED_FILE;
    return (!folder->type.is_memory || refuse_memory(folder, folder->type.name, fault)) &&
           (medium != MEDIUM_MEMORY || refuse_memory(folder, "a RAM disk", fault));
}

/* A file system may refuse O_DIRECT at once or at the first write, or accept it and cache anyway.
 */
static bool write_probe(storage_folder *folder, int file, char *data)
{
    folder->is_direct = cache_bypass(file, true);
    bool written = write_all(file, data, PROBE_BYTES);
    if (!written && errno == EINVAL && folder->is_direct) {
        folder->is_direct = false;
        written = cache_bypass(file, false) && write_all(file, data, PROBE_BYTES);
    }
    if (!written) {
        return false;
    }
    folder->is_direct = folder->is_direct && cache_resident_bytes(file, PROBE_BYTES) == 0;
    if (folder->type.skips_fsync && !cache_bypass_is_confirmed(file)) {
        folder->is_direct = false;
        folder->is_cached = true;
    }
    return true;
}

/* Pages that stay after fsync() and eviction have no disk to go to. Another CPU may hold a page
 * for a moment, so one attempt is no proof. */
static bool stays_in_memory(int file)
{
    enum { ATTEMPTS = 3, PAUSE_MICROSECONDS = 10000 };
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        cache_evict(file);
        if (cache_resident_bytes(file, PROBE_BYTES) < PROBE_BYTES) {
            return false;
        }
        usleep(PAUSE_MICROSECONDS);
    }
    return true;
}

static bool probe(storage_folder *folder, int file, storage_fault *fault)
{
    char *data = require_memory(aligned_alloc(PROBE_BYTES, PROBE_BYTES));
    pattern_fill(data, PROBE_BYTES, (sector_label){0});
    const int cause = write_probe(folder, file, data) ? 0 : errno;
    free(data);
    if (cause == ESTALE || cause == ENOENT) {
        return storage_fail(fault, STORAGE_UNTESTABLE,
                            "%.400s cannot keep a deleted file open, so a test there could leave "
                            "data behind",
                            folder->path);
    }
    if (cause) {
        return storage_call_failed(fault, cause, "the first write to a test file in %.400s",
                                   folder->path);
    }
    return !folder->type.is_layered ||
           (storage_sync_file(folder, file, fault) &&
            (!stays_in_memory(file) ||
             refuse_memory(folder, "an overlay of tmpfs or ramfs", fault)));
}

bool storage_folder_open(const char *path, storage_folder *folder, storage_fault *fault)
{
    const int descriptor = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) {
        return refuse_folder("open", path, fault);
    }
    *folder = (storage_folder){.path = path, .descriptor = descriptor};
    if (!identify(folder, fault)) {
        return false;
    }
    const int file = scratch_open(&folder->scratch, descriptor);
    if (file < 0) {
        return refuse_folder("create a file in", path, fault);
    }
    const bool ok = probe(folder, file, fault);
    close(file);
    return ok;
}

void storage_folder_close(storage_folder *folder)
{
    if (folder->path) {
        scratch_close(&folder->scratch);
        close(folder->descriptor);
        folder->path = NULL;
    }
}

int storage_create_file(const storage_folder *folder, size_t creator, storage_fault *fault)
{
    const int file = scratch_create(&folder->scratch, creator);
    if (file < 0) {
        storage_call_failed(fault, errno, "creating a test file in %.400s", folder->path);
    } else if (folder->is_direct) {
        cache_bypass(file, true);
    }
    return file;
}

bool storage_sync_file(const storage_folder *folder, int file, storage_fault *fault)
{
    return fsync(file) == 0 ||
           storage_call_failed(fault, errno, "an fsync of a test file in %.400s", folder->path);
}
