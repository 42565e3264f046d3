/* For LD_PRELOAD: storage that goes wrong at FAULT_OFFSET of each file that has no name.
 * STORAGE_FAULT lists the faults, with commas between.
 *
 * Stored data, at an fsync:  flip, swap (with the first sector), lose (1 KiB), truncate
 * An fsync:                  fsync-eio, fsync-enospc, hang (after it creates the file "hung")
 * Any engine:                short (it moves at most 12 KiB, and says so)
 * pwrite() and pread():      lie (about a short write), stall, write-eio, write-enospc, read-eio,
 *                            misread (once), unfilled (a read skips 256 bytes), write-canceled
 * The file system:           no-direct, no-tmpfile, hang-named (with a name just created),
 *                            old-zfs, new-zfs (it has direct I/O), nearly-full (100 MiB is free)
 * The machine:               large-pages (64 KiB, and O_DIRECT takes only whole ones) */
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libaio.h>
#include <liburing.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

enum { FAULT_OFFSET = (1 << 20) + 8192 + 3072, SECTOR = 4096, SHORT_BYTES = 12 << 10 };
enum { LARGE_PAGE = 64 << 10 };

static bool has_fault(const char *name)
{
    const char *all = getenv("STORAGE_FAULT");
    char list[128];
    char word[32];
    snprintf(list, sizeof list, ",%s,", all ? all : "");
    snprintf(word, sizeof word, ",%s,", name);
    return strstr(list, word) != NULL;
}

static bool is_test_file(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 0;
}

static bool is_hit(int file, size_t size, off_t offset)
{
    return offset <= FAULT_OFFSET && FAULT_OFFSET < offset + (off_t)size && is_test_file(file);
}

static int fail_with(int cause)
{
    errno = cause;
    return -1;
}

static _Noreturn void hang(void)
{
    close(creat("hung", 0600));
    sleep(120);
    _exit(1);
}

/* The damage goes to the disk, through a descriptor of its own. */
static void damage(int file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const int own = open(path, O_RDWR | O_CLOEXEC);
    const off_t start = (off_t)FAULT_OFFSET / SECTOR * SECTOR;
    unsigned char sector[SECTOR];
    if (syscall(SYS_pread64, own, sector, SECTOR, has_fault("swap") ? 0 : start) == SECTOR) {
        sector[FAULT_OFFSET % SECTOR] ^= has_fault("flip") ? 0x10 : 0;
        memset(sector + FAULT_OFFSET % SECTOR, 0, has_fault("lose") ? 1024 : 0);
        syscall(SYS_pwrite64, own, sector, SECTOR, start);
    }
    close(own);
}

int fsync(int file)
{
    struct stat status;
    if (is_test_file(file) && fstat(file, &status) == 0 && status.st_size > FAULT_OFFSET) {
        if (has_fault("hang")) {
            hang();
        }
        if (has_fault("fsync-eio") || has_fault("fsync-enospc")) {
            return fail_with(has_fault("fsync-eio") ? EIO : ENOSPC);
        }
        if (has_fault("flip") || has_fault("swap") || has_fault("lose")) {
            damage(file);
        }
        if (has_fault("truncate") && ftruncate(file, 3 << 19) != 0) {
            abort();
        }
    }
    return (int)syscall(SYS_fsync, file);
}

static size_t shortened(size_t size)
{
    return has_fault("short") && size > SHORT_BYTES ? SHORT_BYTES : size;
}

static bool splits_a_page(int file, const void *data, size_t size)
{
    return ((uintptr_t)data | size) % LARGE_PAGE && has_fault("large-pages") &&
           is_test_file(file) && syscall(SYS_fcntl, file, F_GETFL) & O_DIRECT;
}

ssize_t write(int file, const void *data, size_t size)
{
    return splits_a_page(file, data, size) ? fail_with(EINVAL)
                                           : syscall(SYS_write, file, data, size);
}

ssize_t pwrite(int file, const void *data, size_t size, off_t offset)
{
    if (is_hit(file, size, offset)) {
        if (has_fault("write-canceled")) {
            return fail_with(ECANCELED);
        }
        if (has_fault("write-eio") || has_fault("write-enospc")) {
            return fail_with(has_fault("write-eio") ? EIO : ENOSPC);
        }
        if (has_fault("lie") || has_fault("stall")) {
            const off_t part = (FAULT_OFFSET - offset) / SECTOR * SECTOR;
            const ssize_t written = syscall(SYS_pwrite64, file, data, part, offset);
            return has_fault("lie") ? (ssize_t)size : written;
        }
    }
    return syscall(SYS_pwrite64, file, data, shortened(size), offset);
}

ssize_t pread(int file, void *data, size_t size, off_t offset)
{
    static _Atomic bool has_misread;
    const bool hit = is_hit(file, size, offset);
    if (hit && has_fault("read-eio")) {
        return fail_with(EIO);
    }
    if (splits_a_page(file, data, size)) {
        return fail_with(EINVAL);
    }
    unsigned char before[256];
    const bool skips = hit && has_fault("unfilled");
    if (skips) {
        memcpy(before, (char *)data + (FAULT_OFFSET - offset), sizeof before);
    }
    const ssize_t got = syscall(SYS_pread64, file, data, shortened(size), offset);
    if (skips) {
        memcpy((char *)data + (FAULT_OFFSET - offset), before, sizeof before);
    }
    if (hit && has_fault("misread") && !has_misread) {
        has_misread = true;
        ((unsigned char *)data)[FAULT_OFFSET - offset] ^= 1;
    }
    return got;
}

static void find_next(const char *name, void *function)
{
    void *address = dlsym(RTLD_NEXT, name);
    memcpy(function, (const void *)&address, sizeof address);
}

static void shorten_entries(const struct io_uring *ring)
{
    for (unsigned at = ring->sq.sqe_head; at != ring->sq.sqe_tail; at++) {
        struct io_uring_sqe *entry = &ring->sq.sqes[at & *ring->sq.kring_mask];
        entry->len = (unsigned)shortened(entry->len);
    }
}

int io_uring_submit(struct io_uring *ring)
{
    return io_uring_submit_and_wait(ring, 0);
}

int io_uring_submit_and_wait(struct io_uring *ring, unsigned count)
{
    __typeof__(io_uring_submit_and_wait) *next = NULL;
    find_next("io_uring_submit_and_wait", (void *)&next);
    shorten_entries(ring);
    return next(ring, count);
}

int io_submit(io_context_t context, long count, struct iocb *requests[])
{
    for (long i = 0; i < count; i++) {
        requests[i]->u.c.nbytes = shortened(requests[i]->u.c.nbytes);
    }
    const long taken = syscall(SYS_io_submit, context, count, requests);
    return taken < 0 ? -errno : (int)taken;
}

int getpagesize(void)
{
    return has_fault("large-pages") ? LARGE_PAGE : (int)sysconf(_SC_PAGESIZE);
}

int fstatfs(int file, struct statfs *about)
{
    const int status = (int)syscall(SYS_fstatfs, file, about);
    if (has_fault("old-zfs") || has_fault("new-zfs")) {
        about->f_type = 0x2fc12fc1;
    }
    return status;
}

int fstatvfs(int file, struct statvfs *about)
{
    __typeof__(fstatvfs) *next = NULL;
    find_next("fstatvfs", (void *)&next);
    const int status = next(file, about);
    if (has_fault("nearly-full")) {
        about->f_bavail = (100 << 20) / about->f_frsize;
    }
    return status;
}

int statx(int folder, const char *name, int flags, unsigned mask, struct statx *status)
{
    enum { DIRECT_ALIGNMENT_MASK = 0x2000 };
    const int result = (int)syscall(SYS_statx, folder, name, flags, mask, status);
    if (has_fault("old-zfs")) {
        status->stx_mask &= ~(unsigned)DIRECT_ALIGNMENT_MASK;
    } else if (has_fault("new-zfs")) {
        status->stx_mask |= DIRECT_ALIGNMENT_MASK;
    }
    return result;
}

int fcntl(int file, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    const long argument = va_arg(arguments, long);
    va_end(arguments);
    if (command == F_SETFL && argument & O_DIRECT && has_fault("no-direct")) {
        return fail_with(EINVAL);
    }
    return (int)syscall(SYS_fcntl, file, command, argument);
}

int openat(int folder, const char *name, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    const bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    const int mode = is_unnamed || flags & O_CREAT ? va_arg(arguments, int) : 0;
    va_end(arguments);
    if (is_unnamed && has_fault("no-tmpfile")) {
        return fail_with(EOPNOTSUPP);
    }
    const int file = (int)syscall(SYS_openat, folder, name, flags, mode);
    if (file >= 0 && flags & O_CREAT && strstr(name, ".truepeak-") == name &&
        has_fault("hang-named")) {
        hang();
    }
    return file;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
