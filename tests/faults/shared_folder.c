/* For LD_PRELOAD: every folder is on NFS. With CLIENT_DELAY_MS, each fsync takes that much longer,
 * as it would for a slow client. */
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <dlfcn.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int fstatfs(int file, struct statfs *about)
{
    enum { NFS_MAGIC = 0x6969 };
    __typeof__(fstatfs) *real = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "fstatfs");
    const int status = real(file, about);
    about->f_type = NFS_MAGIC;
    return status;
}

int fsync(int file)
{
    const char *delay = getenv("CLIENT_DELAY_MS");
    poll(NULL, 0, delay ? (int)strtol(delay, NULL, 10) : 0);
    return (int)syscall(SYS_fsync, file);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
