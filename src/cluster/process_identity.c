#include "cluster/process_identity.h"

#include "util/file.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

process_identity own_identity(int64_t mpi_pid)
{
    char *boot = file_read_system("/proc/sys/kernel/random/boot_id");
    char host[256] = "";
    struct stat space = {0};
    gethostname(host, sizeof host - 1);
    stat("/proc/self/ns/pid", &space);
    const process_identity found = {copy_string(boot ? text_trim(boot) : host),
                                    (int64_t)space.st_ino, getpid(), mpi_pid};
    free(boot);
    return found;
}

/* The kernel's code for the process's state; X where it is gone. */
static int state_of(int64_t process)
{
    char *text = file_read_system("/proc/%lld/stat", (long long)process);
    const char *after_name = text ? strrchr(text, ')') : NULL;
    const int state = after_name && after_name[1] ? after_name[2] : 'X';
    free(text);
    return state;
}

const char *exit_cause(const process_identity *theirs, const process_identity *ours)
{
    if (!text_is(theirs->machine, ours->machine) || theirs->pid_namespace != ours->pid_namespace) {
        return NULL;
    }
    const int state = state_of(theirs->pid);
    if (state == 'X' || state == 'Z') {
        return WAS_KILLED;
    }
    return state == 'T' || state_of(theirs->mpi_pid) == 'T' ? WAS_STOPPED : NULL;
}
