#include "server.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

long server_setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

int server_gpus(void)
{
    return (int)server_setting("MOCK_GPUS", 8);
}

bool has_fault(int gpu, const char *fault)
{
    static char planted[1024];
    char wanted[64];
    if (!*planted) {
        const char *text = getenv("MOCK_FAULTS");
        snprintf(planted, sizeof planted, ",%s,", text ? text : "");
    }
    if (!planted[2]) {
        return false;
    }
    snprintf(wanted, sizeof wanted, ",%s:%d,", fault, gpu);
    return strstr(planted, wanted) != NULL;
}

int bus_of(int gpu)
{
    return 0xab + gpu;
}

static int open_mark(int gpu, const char *name, int flags)
{
    char path[4096];
    const char *folder = getenv("MOCK_STATE");
    RULE(folder, "the test must set MOCK_STATE");
    snprintf(path, sizeof path, "%s/%s-%d", folder, name, gpu);
    return open(path, flags | O_CLOEXEC, 0600);
}

int set_mark(int gpu, const char *name)
{
    const int file = open_mark(gpu, name, O_WRONLY | O_CREAT | O_APPEND);
    const int count = write(file, "x", 1) == 1 ? (int)lseek(file, 0, SEEK_CUR) : 0;
    close(file);
    return count;
}

bool has_mark(int gpu, const char *name)
{
    const int file = open_mark(gpu, name, O_RDONLY);
    return file >= 0 && close(file) == 0;
}

int take_lock(int gpu, const char *name)
{
    const int file = open_mark(gpu, name, O_RDWR | O_CREAT);
    if (fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0) {
        close(file);
        return -1;
    }
    return file;
}

bool is_locked(int gpu, const char *name)
{
    const int file = open_mark(gpu, name, O_RDWR | O_CREAT);
    struct flock asked = {.l_type = F_WRLCK};
    fcntl(file, F_OFD_GETLK, &asked);
    close(file);
    return asked.l_type != F_UNLCK;
}
