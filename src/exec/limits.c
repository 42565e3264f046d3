#include "exec/limits.h"

#include "backends/cpu/cgroup.h"
#include "backends/cpu/procfs.h"
#include "backends/linux/system_root.h"
#include "model/limit.h"
#include "util/suspension.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

enum {
    /* Some programs close every possible descriptor as they start. */
    AMPLE_DESCRIPTORS = 1 << 16,
    /* A driver opens dozens for each GPU. */
    FEW_DESCRIPTORS = 256,
    LEAST_LAUNCHER_DESCRIPTORS = 48,
    USUAL_STACK_BYTES = 8 << 20,
    SMALL_STACK_BYTES = 1 << 20,
    /* Each thread gets a stack of the limit's size. */
    HUGE_STACK_BYTES = 1 << 30,
    /* OpenBLAS tries for ever to map a buffer of up to this size. */
    BUFFER_BYTES = 256 << 20,
};

/* What the system and the libraries say when they are refused. */
static const char *const no_descriptor[] = {"Too many open files", "Error 24", NULL};
static const char *const no_task[] = {"Resource temporarily unavailable", "Thread creation failed",
                                      "pthread_create", NULL};
static const char *const no_memory[] = {
    "out of memory",    "Cannot allocate", "bad_alloc",     "failed to map", "allocation failed",
    "allocation still", "cannot map",      "out_of_memory", "returned NULL", NULL};
static const char *const no_pinning[] = {"ibv_reg_mr", "ibv_create", "memlock", "locked memory",
                                         NULL};
static const char *const no_growth[] = {"File too large", NULL};

static bool says(const char *reason, const char *const *phrases)
{
    while (*phrases && !strcasestr(reason, *phrases)) {
        phrases++;
    }
    return *phrases != NULL;
}

/* Infinite where there is none. */
static double limit_on(unsigned resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY
               ? (double)limit.rlim_cur
               : INFINITY;
}

static void raise_towards(unsigned resource, rlim_t wanted)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur < wanted) {
        limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

double lockable_bytes(void)
{
    return limit_on(RLIMIT_MEMLOCK);
}

void restore_lockable_bytes(double bytes)
{
    struct rlimit limit;
    if (bytes < lockable_bytes() && getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
        limit.rlim_cur = (rlim_t)bytes;
        setrlimit(RLIMIT_MEMLOCK, &limit);
    }
}

void raise_soft_limits(void)
{
    raise_towards(RLIMIT_NOFILE, AMPLE_DESCRIPTORS);
    raise_towards(RLIMIT_NPROC, RLIM_INFINITY);
    raise_towards(RLIMIT_CPU, RLIM_INFINITY);
    raise_towards(RLIMIT_MEMLOCK, RLIM_INFINITY);
    raise_towards(RLIMIT_STACK, USUAL_STACK_BYTES);
}

static cgroup_limits read_cgroup(void)
{
    char *root = system_root();
    const cgroup_limits found = find_cgroup_limits(root);
    free(root);
    return found;
}

static double count_host_kills(void)
{
    char *root = system_root();
    const double count = procfs_number("oom_kill ", "%s/proc/vmstat", root);
    free(root);
    return count;
}

limit_counts read_limit_counts(void)
{
    const cgroup_limits found = read_cgroup();
    return (limit_counts){found.memory_kills, found.refused_tasks, running_seconds(),
                          count_host_kills()};
}

/* As the shell shows it; NULL where there is no such limit. */
static char *name_ulimit(unsigned resource)
{
    static const struct {
        unsigned resource;
        char flag;
        double unit;
        const char *what;
    } ulimits[] = {
        {RLIMIT_NOFILE, 'n', 1, "open files"},
        {RLIMIT_NPROC, 'u', 1, "processes and threads"},
        {RLIMIT_CPU, 't', 1, "seconds of CPU time"},
        {RLIMIT_AS, 'v', 1024, "KiB of address space"},
        {RLIMIT_DATA, 'd', 1024, "KiB of data"},
        {RLIMIT_STACK, 's', 1024, "KiB of stack"},
        {RLIMIT_MEMLOCK, 'l', 1024, "KiB of locked memory"},
        {RLIMIT_FSIZE, 'f', 1024, "KiB in a file"},
    };
    for (size_t i = 0; isfinite(limit_on(resource)) && i < COUNT_OF(ulimits); i++) {
        if (ulimits[i].resource == resource) {
            return format_string("ulimit -%c (%.0f %s)", ulimits[i].flag,
                                 limit_on(resource) / ulimits[i].unit, ulimits[i].what);
        }
    }
    return NULL;
}

static char *name_memory_ulimit(void)
{
    return name_ulimit(limit_on(RLIMIT_DATA) < limit_on(RLIMIT_AS) ? RLIMIT_DATA : RLIMIT_AS);
}

static char *limit_behind_signal(const child_outcome *ended, limit_counts before)
{
    if (ended->code == SIGXCPU ||
        (ended->code == SIGKILL && ended->cpu_seconds >= limit_on(RLIMIT_CPU))) {
        return name_ulimit(RLIMIT_CPU);
    }
    if (ended->code == SIGXFSZ) {
        return name_ulimit(RLIMIT_FSIZE);
    }
    if (ended->code == SIGSEGV && limit_on(RLIMIT_STACK) < SMALL_STACK_BYTES) {
        return name_ulimit(RLIMIT_STACK);
    }
    const cgroup_limits group = read_cgroup();
    if (ended->code == SIGKILL && isfinite(group.memory_bytes) &&
        group.memory_kills > before.memory_kills) {
        return format_string("its cgroup's memory limit (%s)",
                             bytes_label(group.memory_bytes).text);
    }
    return ended->code == SIGKILL && count_host_kills() > before.host_kills
               ? copy_string("the " OOM_KILLER)
               : NULL;
}

static char *limit_behind_hang(const child_outcome *ended)
{
    if (ended->mapped_bytes + BUFFER_BYTES > limit_on(RLIMIT_AS)) {
        return name_ulimit(RLIMIT_AS);
    }
    return ended->data_bytes + BUFFER_BYTES > limit_on(RLIMIT_DATA) ? name_ulimit(RLIMIT_DATA)
                                                                    : NULL;
}

/* A thread is also refused where its stack does not fit. */
static char *limit_on_tasks(limit_counts before)
{
    const cgroup_limits group = read_cgroup();
    if (isfinite(group.tasks) && group.refused_tasks > before.refused_tasks) {
        return format_string("its cgroup's pids.max (%.0f processes and threads)", group.tasks);
    }
    if (isfinite(limit_on(RLIMIT_STACK)) && limit_on(RLIMIT_STACK) >= HUGE_STACK_BYTES) {
        return name_ulimit(RLIMIT_STACK);
    }
    char *memory = name_memory_ulimit();
    char *tasks = name_ulimit(RLIMIT_NPROC);
    char *named = memory && tasks ? format_string("%s or %s", memory, tasks)
                                  : copy_string(memory ? memory : tasks);
    free(memory);
    free(tasks);
    return named ? named : copy_string("a limit on processes, such as a container's pids.max");
}

char *limit_against_driver(void)
{
    return limit_on(RLIMIT_NOFILE) < FEW_DESCRIPTORS ? name_ulimit(RLIMIT_NOFILE)
                                                     : name_memory_ulimit();
}

/* MPI makes files for shared memory. */
char *limit_against_launcher(void)
{
    char *limit = limit_against_driver();
    return limit ? limit : name_ulimit(RLIMIT_FSIZE);
}

bool check_descriptors_for_launcher(error *problem)
{
    const double most = limit_on(RLIMIT_NOFILE);
    return most >= LEAST_LAUNCHER_DESCRIPTORS ||
           FAIL(problem, ERROR_SYSTEM, "mpirun cannot work with %.0f open files", most);
}

size_t most_launchers_at_once(void)
{
    enum { MOST = 128, DESCRIPTORS_EACH = 4, TASKS_EACH = 32 };
    const double by_descriptors =
        (limit_on(RLIMIT_NOFILE) - LEAST_LAUNCHER_DESCRIPTORS) / DESCRIPTORS_EACH;
    const double by_tasks = fmin(limit_on(RLIMIT_NPROC), read_cgroup().tasks) / TASKS_EACH;
    return (size_t)fmax(1, fmin(MOST, fmin(by_descriptors, by_tasks)));
}

char *excuse_lost_rank(const char *reason, limit_counts before)
{
    const bool may_have_struck =
        running_seconds() - before.read_seconds >= 0.9 * limit_on(RLIMIT_CPU);
    char *limit = may_have_struck ? name_ulimit(RLIMIT_CPU) : NULL;
    char *excused = limit ? format_string("%s, perhaps because " HELD_BACK_BY "%s", reason, limit)
                          : copy_string(reason);
    free(limit);
    return excused;
}

static char *limit_behind_words(const char *reason, limit_counts before)
{
    if (says(reason, no_descriptor)) {
        return name_ulimit(RLIMIT_NOFILE);
    }
    if (says(reason, no_task)) {
        return limit_on_tasks(before);
    }
    if (says(reason, no_growth)) {
        return name_ulimit(RLIMIT_FSIZE);
    }
    if (says(reason, no_pinning)) {
        return name_ulimit(RLIMIT_MEMLOCK);
    }
    if (says(reason, no_memory)) {
        return name_memory_ulimit();
    }
    return strstr(reason, GPU_DRIVER_DID_NOT_START) ? limit_against_driver() : NULL;
}

void excuse_by_limit(task_reply *reply, const child_outcome *ended, limit_counts before)
{
    const bool hung = reply->status == REPLY_TIMEOUT && ended && ended->ending == CHILD_TIMED_OUT;
    if (reply->status != REPLY_ERROR && !hung) {
        return;
    }
    const bool signalled = ended && ended->ending == CHILD_SIGNALLED;
    char *limit = signalled ? limit_behind_signal(ended, before) : NULL;
    char *reason = limit ? format_string(HELD_BACK_BY "%s", limit) : NULL;
    if (!limit) {
        limit =
            hung ? limit_behind_hang(ended) : limit_behind_words(or_empty(reply->reason), before);
        reason = limit ? format_string(HELD_BACK_BY "%s: %s", limit, reply->reason) : NULL;
    }
    if (reason) {
        reply->status = REPLY_SKIPPED;
        replace_string(&reply->reason, reason);
    }
    free(reason);
    free(limit);
}

task_reply *reply_to_suspensions(void)
{
    return failed_reply(REPLY_SKIPPED,
                        HELD_BACK_BY "a suspension in every try, as from a CPU limiter");
}
