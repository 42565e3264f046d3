/* For LD_PRELOAD: every folder is on NFS. With SERVED_HERE, a folder keeps the inode that it has
 * without this library. With SERVER_FAILS, a test file's fsync fails once run/journal.jsonl has a
 * round of a client alone. */
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

int fstat(int file, struct stat *status)
{
    __typeof__(fstat) *real = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "fstat");
    const int outcome = real(file, status);
    if (outcome == 0 && fcntl(file, F_GETFL) & O_PATH && !getenv("SERVED_HERE")) {
        status->st_ino++;
    }
    return outcome;
}

static bool has_run_alone(void)
{
    FILE *journal = fopen("run/journal.jsonl", "r");
    char *line = NULL;
    size_t bytes = 0;
    bool found = false;
    while (journal && !found && getline(&line, &bytes, journal) > 0) {
        found = strstr(line, "\"alone\"") != NULL;
    }
    free(line);
    if (journal) {
        fclose(journal);
    }
    return found;
}

int fsync(int file)
{
    struct stat status;
    if (getenv("SERVER_FAILS") && fstat(file, &status) == 0 && status.st_nlink == 0 &&
        has_run_alone()) {
        errno = EIO;
        return -1;
    }
    return (int)syscall(SYS_fsync, file);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
