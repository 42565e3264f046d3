#include "backends/cpu/bus_errors.h"

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>

typedef struct {
    sigjmp_buf escape;
    uintptr_t start;
    size_t size_bytes;
    const void *volatile address;
} guard;

/* A signal handler takes no argument of ours. */
static _Thread_local guard *volatile own_guard;

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    guard *current = own_guard;
    /* A signal that another process sent has a code of 0 or less, and no address. */
    if (current && info->si_code > 0 &&
        (uintptr_t)info->si_addr - current->start < current->size_bytes) {
        current->address = info->si_addr;
        siglongjmp(current->escape, 1);
    }
    signal(number, SIG_DFL);
    raise(number);
}

void watch_for_bus_errors(void)
{
    const struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
}

const void *catch_bus_error(const void *memory, size_t size_bytes, void (*work)(void *argument),
                            void *argument)
{
    guard current = {.start = (uintptr_t)memory, .size_bytes = size_bytes};
    if (sigsetjmp(current.escape, 1) == 0) {
        own_guard = &current;
        work(argument);
    }
    own_guard = NULL;
    return current.address;
}
