#include "backends/storage/room.h"

#include "util/units.h"

#include <fcntl.h>
#include <math.h>
#include <sys/prctl.h>
#include <sys/quota.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* It came with Linux 5.14, and has this number on every architecture that we run on. */
#ifndef SYS_quotactl_fd
#define SYS_quotactl_fd 443
#endif

static const double usual_share = 0.25;
static const double largest_share = 0.9;
static const double least_spare_bytes = 16 << 20;

/* Passing a soft limit starts a grace period, and may send mail, so it counts as a limit. */
static double left_under(uint64_t soft, uint64_t hard, double unit, uint64_t used)
{
    const uint64_t limit = soft ? soft : hard;
    return limit ? fmax(0, (double)limit * unit - (double)used) : INFINITY;
}

/* statvfs() already allows for a project's quota. A seccomp filter might kill us for this call. */
static void apply_quota(int folder, int type, unsigned id, storage_room *room)
{
    enum { QUOTA_BLOCK_BYTES = 1024 };
    struct dqblk quota = {0};
    const unsigned command = (unsigned)Q_GETQUOTA << SUBCMDSHIFT | (unsigned)type;
    if (prctl(PR_GET_SECCOMP) <= 0 && syscall(SYS_quotactl_fd, folder, command, id, &quota) == 0) {
        room->bytes = fmin(room->bytes, left_under(quota.dqb_bsoftlimit, quota.dqb_bhardlimit,
                                                   QUOTA_BLOCK_BYTES, quota.dqb_curspace));
        room->files = fmin(room->files, left_under(quota.dqb_isoftlimit, quota.dqb_ihardlimit, 1,
                                                   quota.dqb_curinodes));
    }
}

/* A total of 0 means that the file system does not count. */
static storage_room read_room(int folder)
{
    struct statvfs about = {0};
    fstatvfs(folder, &about);
    storage_room room = {about.f_blocks ? (double)about.f_bavail * (double)about.f_frsize
                                        : INFINITY,
                         about.f_files ? (double)about.f_favail : INFINITY};
    apply_quota(folder, USRQUOTA, geteuid(), &room);
    apply_quota(folder, GRPQUOTA, getegid(), &room);
    return room;
}

static double usable_bytes(storage_room room, size_t sharers)
{
    return fmin(largest_share * room.bytes, room.bytes - least_spare_bytes) / (double)sharers;
}

static bool refuse_bytes(storage_room room, room_request wanted, const char *path,
                         storage_fault *fault)
{
    const double needed_bytes = (double)wanted.least_bytes * (double)wanted.sharers;
    const double fitting_mib = floor(usable_bytes(room, wanted.sharers) / 0x1p20);
    char ranks[48] = "";
    char advice[48] = "";
    if (wanted.sharers > 1) {
        snprintf(ranks, sizeof ranks, " for %zu ranks", wanted.sharers);
    }
    if (fitting_mib >= 1) {
        snprintf(advice, sizeof advice, "; at most size=%.0fM fits", fitting_mib);
    }
    property_set(&fault->figures, "free_bytes", scalar_integer((int64_t)room.bytes));
    property_set(&fault->figures, "needed_bytes", scalar_real(needed_bytes));
    return storage_fail(
        fault, STORAGE_FULL, "only %s is free in %.400s, so writing %s%s could fill it%s",
        bytes_label(room.bytes).text, path, bytes_label(needed_bytes).text, ranks, advice);
}

bool grant_room(storage_room room, room_request wanted, const char *path, uint64_t *bytes,
                storage_fault *fault)
{
    const double sharers = (double)wanted.sharers;
    if ((double)wanted.least_bytes > usable_bytes(room, wanted.sharers)) {
        return refuse_bytes(room, wanted, path, fault);
    }
    if ((double)wanted.files * sharers > largest_share * room.files) {
        property_set(&fault->figures, "free_inodes", scalar_integer((int64_t)room.files));
        return storage_fail(fault, STORAGE_FULL,
                            "only %.0f more files fit in %.400s, and the test needs %.0f",
                            room.files, path, (double)wanted.files * sharers);
    }
    const double usual_bytes = fmin(usual_share * room.bytes / sharers, (double)wanted.most_bytes);
    const uint64_t whole_bytes = (uint64_t)usual_bytes >> 20 << 20; /* suits any O_DIRECT */
    *bytes = whole_bytes > wanted.least_bytes ? whole_bytes : wanted.least_bytes;
    return true;
}

/* Many file systems free the last round's files in the background. */
bool find_room(const storage_folder *folder, room_request wanted, uint64_t *bytes,
               storage_fault *fault)
{
    enum { MOST_PAUSES = 40, PAUSE_MICROSECONDS = 250000 };
    storage_room room = read_room(folder->descriptor);
    for (int pauses = 0;
         pauses < MOST_PAUSES && (double)wanted.least_bytes > usable_bytes(room, wanted.sharers);
         pauses++) {
        const double before_bytes = room.bytes;
        usleep(PAUSE_MICROSECONDS);
        room = read_room(folder->descriptor);
        if (room.bytes < before_bytes + least_spare_bytes) {
            break;
        }
    }
    return grant_room(room, wanted, folder->path, bytes, fault);
}
