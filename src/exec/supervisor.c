#include "exec/supervisor.h"

#include "util/suspension.h"
#include "util/text.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Workers do not inherit variables that would override truepeak's own placement of threads. */
static bool is_withheld(const char *entry)
{
    static const char *const prefixes[] = {
        "OMP_", "GOMP_", "KMP_", "HWLOC_SYNTHETIC=", "HWLOC_XMLFILE=", "HWLOC_THISSYSTEM="};
    return text_starts_with_any(entry, prefixes, COUNT_OF(prefixes)) ||
           is_back_end_variable(VARIABLES_WITHHELD, entry);
}

static char **worker_environment(void)
{
    LIST(char *) entries = {0};
    for (char **entry = environ; *entry; entry++) {
        if (!is_withheld(*entry)) {
            *LIST_ADD(&entries) = *entry;
        }
    }
    *LIST_ADD(&entries) = NULL;
    return entries.items;
}

static int catch_stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    /* Leave an ignored SIGHUP alone, for nohup: a blocked signal arrives even if it is ignored. */
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN) {
        sigaddset(&signals, SIGHUP);
    }
    const int descriptor = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (descriptor >= 0) {
        sigprocmask(SIG_BLOCK, &signals, NULL);
    }
    return descriptor;
}

supervisor_state supervisor_open(const cpu_machine *machine, measure_settings settings)
{
    /* If a parent left SIGCHLD ignored, the workers' exit statuses would be lost. */
    signal(SIGCHLD, SIG_DFL);
    const double lockable = lockable_bytes();
    raise_soft_limits();
    watch_for_suspension();
    const int image_cache = memfd_create("truepeak-kernels", 0);
    fcntl(image_cache, F_SETFL, O_APPEND);
    return (supervisor_state){machine,
                              settings,
                              worker_environment(),
                              catch_stop_signals(),
                              image_cache,
                              memfd_create("truepeak-operands", 0),
                              read_limit_counts(),
                              lockable,
                              allocate(1, sizeof(progress))};
}

void supervisor_close(supervisor_state *self)
{
    free((void *)self->environment);
    free(self->bar);
    const int descriptors[] = {self->signals, self->image_cache, self->operand_file};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        if (descriptors[i] >= 0) {
            close(descriptors[i]);
        }
    }
}

bool supervisor_interrupted(const supervisor_state *self)
{
    return poll(&(struct pollfd){.fd = self->signals, .events = POLLIN}, 1, 0) > 0;
}

double supervisor_deadline(const supervisor_state *self, double usual_seconds)
{
    return self->settings.timeout_seconds > 0 ? self->settings.timeout_seconds : usual_seconds;
}
