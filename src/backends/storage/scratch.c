#include "backends/storage/scratch.h"

#include "backends/cpu/procfs.h"
#include "util/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A name has this, the start of the kernel's boot id, a random number, and the creator. */
#define NAME_START ".truepeak-"
#define EIGHT_DIGITS "[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]"

enum {
    BOOT_DIGITS = 8,
    ABANDONED_SECONDS = 3600,
    MOST_SWEPT_ENTRIES = 100000, /* listing a larger folder would slow every round */
};

typedef struct {
    char text[48];
} file_name;

static file_name name_of(const scratch_space *self, size_t creator)
{
    file_name name;
    snprintf(name.text, sizeof name.text, "%s-%02u", self->prefix, (unsigned)creator);
    return name;
}

static void choose_prefix(scratch_space *self)
{
    uint32_t numbers[2] = {(uint32_t)time(NULL), (uint32_t)getpid()};
    if (getrandom(numbers, sizeof numbers, GRND_NONBLOCK) < 0) {
        numbers[0] ^= (uint32_t)clock();
    }
    char *boot = file_read_system("/proc/sys/kernel/random/boot_id");
    snprintf(self->prefix, sizeof self->prefix, NAME_START "%08x-%08x",
             boot ? (unsigned)strtoul(boot, NULL, 16) : numbers[0], numbers[1]);
    free(boot);
}

/* A live process of this host loses nothing if its file is unlinked for it. One on another NFS
 * client would lose the file, so another host's name must be old. */
static bool is_left_over(const scratch_space *self, const char *name)
{
    struct stat status;
    return fnmatch(NAME_START EIGHT_DIGITS "-" EIGHT_DIGITS "-[0-9][0-9]", name, 0) == 0 &&
           fstatat(self->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(status.st_mode) && status.st_size == 0 && status.st_uid == geteuid() &&
           (strncmp(name, self->prefix, strlen(NAME_START) + BOOT_DIGITS) == 0 ||
            time(NULL) - status.st_mtime > ABANDONED_SECONDS);
}

static void remove_left_overs(const scratch_space *self)
{
    const int listed = openat(self->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = listed < 0 ? NULL : fdopendir(listed);
    if (!entries) {
        return;
    }
    const struct dirent *each = NULL;
    for (size_t seen = 0; seen < MOST_SWEPT_ENTRIES && (each = readdir(entries)); seen++) {
        if (is_left_over(self, each->d_name)) {
            unlinkat(self->folder, each->d_name, 0);
        }
    }
    closedir(entries);
}

/* The socket ends only when the last thread of its parent has, so no file appears afterwards. */
static _Noreturn void become_helper(const scratch_space *self, int socket,
                                    const index_list *inherited)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "truepeak-sweep");
    FOR_EACH (descriptor, inherited) {
        if ((int)*descriptor != socket && (int)*descriptor != self->folder) {
            close((int)*descriptor);
        }
    }
    char byte = 0;
    if (write(socket, &byte, 1) == 1 && read(socket, &byte, 1) != 1) {
        for (size_t creator = 0; creator < MOST_CREATORS; creator++) {
            unlinkat(self->folder, name_of(self, creator).text, 0);
        }
    }
    _exit(0);
}

/* Returns once the helper has left this process's group and session. */
static bool start_helper(scratch_space *self)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return false;
    }
    const index_list inherited = procfs_list_ids("/proc/self/fd");
    const pid_t id = fork();
    if (id == 0) {
        close(ends[0]);
        become_helper(self, ends[1], &inherited);
    }
    free(inherited.items);
    close(ends[1]);
    char byte = 0;
    const bool started = id > 0 && read(ends[0], &byte, 1) == 1;
    if (started) {
        self->helper = id;
        self->helper_socket = ends[0];
    } else {
        close(ends[0]);
        errno = EAGAIN;
    }
    return started;
}

int scratch_open(scratch_space *self, int folder)
{
    self->folder = folder;
    const int file = scratch_create(self, 0);
    if (file >= 0 || (errno != EOPNOTSUPP && errno != EISDIR && errno != EINVAL)) {
        return file;
    }
    choose_prefix(self);
    remove_left_overs(self);
    return start_helper(self) ? scratch_create(self, 0) : -1;
}

int scratch_create(const scratch_space *self, size_t creator)
{
    const int flags = O_RDWR | O_EXCL | O_CLOEXEC;
    if (!scratch_uses_names(self)) {
        return openat(self->folder, ".", flags | O_TMPFILE, 0600);
    }
    const file_name name = name_of(self, creator);
    const int file = openat(self->folder, name.text, flags | O_CREAT, 0600);
    if (file < 0 || unlinkat(self->folder, name.text, 0) == 0 || errno == ENOENT) {
        return file;
    }
    /* Some file systems remove a file only once it is closed. */
    const int cause = errno;
    close(file);
    unlinkat(self->folder, name.text, 0);
    errno = cause == EBUSY || cause == ETXTBSY ? EOPNOTSUPP : cause;
    return -1;
}

void scratch_close(scratch_space *self)
{
    if (self->helper > 0) {
        send(self->helper_socket, "", 1, MSG_NOSIGNAL);
        close(self->helper_socket);
        waitpid(self->helper, NULL, 0);
    }
    *self = (scratch_space){0};
}
