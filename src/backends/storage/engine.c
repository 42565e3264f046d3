#include "backends/storage/engine.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

const io_engine *const io_engines[] = {&uring_engine, &aio_engine, &sync_engine, NULL};
const char *const io_engine_names[] = {"io_uring", "libaio", "sync", NULL};

/* systemd's filters kill by default, so a child tries first. It must leave no core dump. */
bool engine_is_fatal(const io_engine *engine)
{
    if (engine->blocks || prctl(PR_GET_SECCOMP) <= 0) {
        return false;
    }
    const pid_t id = fork();
    if (id == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        uint8_t buffer[1];
        engine->open(1, buffer, sizeof buffer);
        _exit(0);
    }
    int status = 0;
    while (id > 0 && waitpid(id, &status, 0) < 0 && errno == EINTR) {
    }
    return WIFSIGNALED(status);
}
