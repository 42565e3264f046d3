#include "cluster/process_identity.h"

#include "util/file.h"
#include "util/json.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

json_t *own_whereabouts(int64_t mpi_pid)
{
    char *boot = file_read_system("/proc/sys/kernel/random/boot_id");
    char host[256] = "";
    struct stat space = {0};
    gethostname(host, sizeof host - 1);
    stat("/proc/self/ns/pid", &space);
    json_t *found =
        json_pack("{so sI si sI}", "machine", json_text(boot ? text_trim(boot) : host), "pid_space",
                  (json_int_t)space.st_ino, "pid", (int)getpid(), "mpi_pid", (json_int_t)mpi_pid);
    free(boot);
    return found;
}

/* The kernel's letter, and X for a process that is gone. */
static int state_of(int64_t process)
{
    char *text = file_read_system("/proc/%lld/stat", (long long)process);
    const char *after_name = text ? strrchr(text, ')') : NULL;
    const int state = after_name && after_name[1] ? after_name[2] : 'X';
    free(text);
    return state;
}

const char *fate_of(const json_t *theirs, const json_t *ours)
{
    if (!member_is(theirs, "machine", member_text(ours, "machine")) ||
        member_integer(theirs, "pid_space") != member_integer(ours, "pid_space")) {
        return NULL;
    }
    const int state = state_of(member_integer(theirs, "pid"));
    if (state == 'X' || state == 'Z') {
        return WAS_KILLED;
    }
    return state == 'T' || state_of(member_integer(theirs, "mpi_pid")) == 'T' ? WAS_STOPPED : NULL;
}
