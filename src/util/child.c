#include "util/child.h"

#include "util/alloc.h"
#include "util/file.h"
#include "util/suspension.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LARGEST_OUTPUT_BYTES = 16 << 20, STREAMS = 3, EXEC_FAILED = 127 };

/* How long a child gets to end once its input has ended, and once it has been killed. */
typedef struct {
    double leaving_seconds, dying_seconds;
} end_timeouts;

static const end_timeouts usual_timeouts = {5, 10};
static const end_timeouts brief_timeouts = {0.5, 0.05};

struct child {
    pid_t id;             /* 0 once it is reaped */
    int streams[STREAMS]; /* our ends of its standard streams; -1 once closed */
    bool converses;       /* its input stays open, and a line of output is an answer */
    char *input;          /* NULL unless we are waiting for it */
    size_t sent_bytes;
    double deadline_seconds; /* by running_seconds() */
    child_outcome outcome;   /* so far */
    size_t room_bytes;       /* for its output */
    size_t output_bytes;
    size_t searched_bytes; /* of those, which are known to hold no end of line */
    end_timeouts timeouts;
    progress *bar;
    bool trusted, leads_session;
};

static void close_stream(int *descriptor)
{
    if (*descriptor >= 0) {
        close(*descriptor);
        *descriptor = -1;
    }
}

static bool keep_to(const index_list *cpus)
{
    enum { MOST_CPUS = 8192 };
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE] = {0};
    FOR_EACH (cpu, cpus) {
        CPU_SET_S(*cpu, sizeof sets, sets);
    }
    return sched_setaffinity(0, sizeof sets, sets) == 0;
}

/* Whoever started this program may be waiting for one of them to close. */
static void withhold_descriptors(void)
{
    DIR *all = opendir("/proc/self/fd");
    if (!all) {
        return;
    }
    for (const struct dirent *each = readdir(all); each; each = readdir(all)) {
        const int descriptor = (int)strtol(each->d_name, NULL, 10);
        if (descriptor >= STREAMS) {
            fcntl(descriptor, F_SETFD, FD_CLOEXEC);
        }
    }
    closedir(all);
}

static _Noreturn void become_child(const child_request *request, const int *streams, pid_t parent)
{
    const struct rlimit no_core_file = {0, 0};
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setrlimit(RLIMIT_CORE, &no_core_file);
    if (request->leads_session) {
        setsid();
    } else {
        setpgid(0, 0);
    }
    prctl(PR_SET_PDEATHSIG, request->trusted ? SIGTERM : SIGKILL);
    if (getppid() == parent) {
        for (int i = 0; i < (request->trusted ? STDERR_FILENO : STREAMS); i++) {
            dup2(streams[i], i);
        }
        if (request->may_stick) {
            withhold_descriptors();
        }
        if ((!request->folder || chdir(request->folder) == 0) &&
            (!request->cpus || keep_to(request->cpus))) {
            execve(request->path, request->arguments, request->environment);
        }
        dprintf(STDERR_FILENO, "cannot start %s: %s", request->path, strerror(errno));
    }
    _exit(EXEC_FAILED);
}

static bool start(const child_request *request, child *process, error *problem)
{
    int theirs[STREAMS] = {-1, -1, -1};
    bool ok = true;
    for (int i = 0; ok && i < STREAMS; i++) {
        /* Input is a socket, which can be written with no SIGPIPE when the child has gone. */
        int ends[2] = {-1, -1};
        ok = (i == STDIN_FILENO ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                                : pipe2(ends, O_CLOEXEC)) == 0 &&
             fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0;
        process->streams[i] = ends[0];
        theirs[i] = ends[1];
    }
    const pid_t parent = getpid();
    process->id = ok ? fork() : -1;
    if (process->id == 0) {
        become_child(request, theirs, parent);
    }
    if (process->id < 0) {
        ok = FAIL(problem, ERROR_SYSTEM, "cannot start a process: %s", strerror(errno));
    } else if (!request->leads_session) {
        setpgid(process->id, process->id);
    }
    for (int i = 0; i < STREAMS; i++) {
        close_stream(&theirs[i]);
    }
    return ok;
}

static void send_input(child *process)
{
    int *stream = &process->streams[STDIN_FILENO];
    const char *unsent = process->input + process->sent_bytes;
    const ssize_t sent =
        *stream < 0 || !*unsent ? 0 : send(*stream, unsent, strlen(unsent), MSG_NOSIGNAL);
    process->sent_bytes += sent > 0 ? (size_t)sent : 0;
    if ((!process->input[process->sent_bytes] && !process->converses) ||
        (sent < 0 && errno != EAGAIN)) {
        close_stream(stream);
    }
}

static void keep_tail(child_outcome *outcome, const char *bytes, size_t count)
{
    const size_t room = sizeof outcome->error_tail - 1;
    const size_t added = count < room ? count : room;
    const size_t length = strlen(outcome->error_tail);
    const size_t kept = length < room - added ? length : room - added;
    memmove(outcome->error_tail, outcome->error_tail + length - kept, kept);
    memcpy(outcome->error_tail + kept, bytes + count - added, added);
    outcome->error_tail[kept + added] = '\0';
}

static void receive(child *process, int stream)
{
    child_outcome *outcome = &process->outcome;
    if (process->streams[stream] < 0) {
        return;
    }
    /* All that a pipe holds, which a low ulimit -s has no room for. */
    enum { PIPE_BYTES = 1 << 16 };
    char *bytes = resize(NULL, PIPE_BYTES);
    const ssize_t got = read(process->streams[stream], bytes, PIPE_BYTES);
    if (got <= 0) {
        if (got == 0 || errno != EAGAIN) {
            close_stream(&process->streams[stream]);
        }
    } else if (stream == STDERR_FILENO) {
        keep_tail(outcome, bytes, (size_t)got);
    } else {
        if (process->output_bytes + (size_t)got >= process->room_bytes) {
            process->room_bytes = 2 * (process->output_bytes + (size_t)got);
            outcome->output = resize(outcome->output, process->room_bytes);
        }
        memcpy(outcome->output + process->output_bytes, bytes, (size_t)got);
        process->output_bytes += (size_t)got;
        outcome->output[process->output_bytes] = '\0';
    }
    free(bytes);
}

static bool has_line(child *process)
{
    const char *start = process->outcome.output;
    const char *end = memchr(start + process->searched_bytes, '\n',
                             process->output_bytes - process->searched_bytes);
    process->searched_bytes = end ? (size_t)(end - start) : process->output_bytes;
    return end != NULL;
}

/* Leaves the child unreaped, so that its id cannot be reused before its group is killed. */
static bool has_ended(const child *process)
{
    siginfo_t news = {0};
    return waitid(P_PID, (id_t)process->id, &news, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           news.si_pid != 0;
}

/* Moves what can be moved, and returns whether there is an outcome. */
static bool attend(child *process)
{
    const bool ended = has_ended(process);
    send_input(process);
    receive(process, STDOUT_FILENO);
    receive(process, STDERR_FILENO);
    if (process->converses && has_line(process)) {
        process->outcome.ending = CHILD_ANSWERED;
        return true;
    }
    if (!process->trusted && process->output_bytes > LARGEST_OUTPUT_BYTES) {
        process->outcome.ending = CHILD_FLOODED;
        return true;
    }
    process->outcome.ending = ended ? CHILD_EXITED : CHILD_TIMED_OUT;
    return ended || running_seconds() >= process->deadline_seconds;
}

static bool is_awaited(const child *process)
{
    return process && process->input;
}

/* Sleeps for up to `seconds`, until there may be news, and returns whether that is a cancellation.
 * It wakes seldom, since a child may be timing itself, until one is on its way out. */
static bool nap(child *const *children, size_t count, double seconds, int cancel_descriptor)
{
    struct pollfd *watched = allocate(STREAMS * count + 1, sizeof *watched);
    size_t used = 0;
    seconds = fmin(seconds, 1);
    watched[used++] = (struct pollfd){.fd = cancel_descriptor, .events = POLLIN};
    for (size_t i = 0; i < count; i++) {
        const child *process = children[i];
        if (!is_awaited(process)) {
            continue;
        }
        progress_refresh(process->bar);
        const int input = process->input[process->sent_bytes] ? process->streams[STDIN_FILENO] : -1;
        watched[used++] = (struct pollfd){.fd = input, .events = POLLOUT};
        watched[used++] = (struct pollfd){.fd = process->streams[STDOUT_FILENO], .events = POLLIN};
        watched[used++] = (struct pollfd){.fd = process->streams[STDERR_FILENO], .events = POLLIN};
        seconds = fmin(seconds, process->streams[STDOUT_FILENO] < 0
                                    ? 0.001
                                    : process->deadline_seconds - running_seconds());
    }
    poll_watchfully(watched, used, seconds);
    const bool cancelled = watched[0].revents & POLLIN;
    free(watched);
    return cancelled;
}

/* What ulimit -t is held against: a count of ticks, which on a busy machine is well over the time
 * that wait4() reports. Linux derives that clock's id from the process's. NAN where it is unknown.
 */
static double charged_cpu_seconds(pid_t id)
{
    struct timespec charged;
    return clock_gettime(-8 * (id + 1), &charged) == 0
               ? (double)charged.tv_sec + 1e-9 * (double)charged.tv_nsec
               : NAN;
}

static void kill_session(pid_t leader)
{
    DIR *all = opendir("/proc");
    if (!all) {
        return;
    }
    for (const struct dirent *each = readdir(all); each; each = readdir(all)) {
        const pid_t id = (pid_t)strtol(each->d_name, NULL, 10);
        if (id > 0 && getsid(id) == leader) {
            kill(id, SIGKILL);
        }
    }
    closedir(all);
}

static void reap(child *process)
{
    child_outcome *outcome = &process->outcome;
    char *sizes = outcome->ending == CHILD_TIMED_OUT
                      ? file_read_system("/proc/%d/status", (int)process->id)
                      : NULL;
    outcome->mapped_bytes = 1024 * system_number(sizes, "VmSize:");
    outcome->data_bytes = 1024 * system_number(sizes, "VmData:");
    free(sizes);
    kill(-process->id, SIGKILL);
    kill(process->id, SIGKILL);
    if (process->leads_session) {
        kill_session(process->id);
    }
    /* A process stuck inside a driver may never die; it must not take the run with it. */
    const double deadline = running_seconds() + process->timeouts.dying_seconds;
    while (!has_ended(process) && running_seconds() < deadline) {
        poll(NULL, 0, 1);
    }
    outcome->cpu_seconds = charged_cpu_seconds(process->id);
    int status = 0;
    struct rusage usage = {0};
    wait4(process->id, &status, WNOHANG, &usage);
    process->id = 0;
    outcome->peak_memory_bytes = 1024.0 * (double)usage.ru_maxrss;
    outcome->code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    if (outcome->ending == CHILD_EXITED && WIFSIGNALED(status)) {
        outcome->ending = CHILD_SIGNALLED;
    }
}

child *child_start(const child_request *request, error *problem)
{
    child *process = allocate(1, sizeof *process);
    *process = (child){.streams = {-1, -1, -1}, .converses = true, .trusted = request->trusted};
    process->leads_session = request->leads_session;
    process->bar = request->bar;
    process->timeouts = request->may_stick ? brief_timeouts : usual_timeouts;
    if (!start(request, process, problem)) {
        process->id = 0;
        child_stop(&process, 1);
    }
    return process;
}

void child_set_deadline(child *process, double seconds)
{
    process->deadline_seconds = running_seconds() + seconds;
}

void child_ask(child *process, const char *line, double deadline_seconds)
{
    free(process->input);
    free(process->outcome.output);
    process->input = copy_string(line);
    process->sent_bytes = 0;
    child_set_deadline(process, deadline_seconds);
    process->outcome = (child_outcome){.output = allocate(1, 1)};
    process->room_bytes = 1;
    process->output_bytes = 0;
    process->searched_bytes = 0;
}

static void conclude(child *process, child_outcome *outcome)
{
    if (process->outcome.ending != CHILD_ANSWERED) {
        reap(process);
    }
    *outcome = process->outcome;
    free(process->input);
    process->input = NULL;
    process->outcome.output = NULL;
}

static char *take_line(child *process)
{
    char *rest = process->outcome.output;
    const size_t taken_bytes = process->searched_bytes + 1;
    char *line = memcpy(allocate(taken_bytes + 1, 1), rest, taken_bytes);
    process->output_bytes -= taken_bytes;
    process->searched_bytes = 0;
    memmove(rest, rest + taken_bytes, process->output_bytes + 1);
    return line;
}

child_outcome child_listen(child *process, double seconds, int cancel_descriptor)
{
    child_set_deadline(process, seconds);
    while (!attend(process)) {
        if (nap(&process, 1, INFINITY, cancel_descriptor)) {
            return (child_outcome){.ending = CHILD_CANCELLED};
        }
    }
    child_outcome outcome = {.ending = process->outcome.ending};
    if (outcome.ending == CHILD_ANSWERED) {
        outcome.output = take_line(process);
    } else if (outcome.ending == CHILD_EXITED) {
        conclude(process, &outcome);
        free(outcome.output);
        outcome.output = NULL;
    }
    return outcome;
}

void child_signal(const child *process, int number)
{
    if (process && process->id) {
        kill(process->id, number);
    }
}

int child_id(const child *process)
{
    return process ? process->id : 0;
}

size_t child_await_for(child *const *children, size_t count, double seconds, int cancel_descriptor,
                       child_outcome *outcome)
{
    const double end_seconds = running_seconds() + seconds;
    for (bool cancelled = false;;) {
        for (size_t i = 0; i < count; i++) {
            if (is_awaited(children[i]) && (cancelled || attend(children[i]))) {
                children[i]->outcome.ending =
                    cancelled ? CHILD_CANCELLED : children[i]->outcome.ending;
                conclude(children[i], outcome);
                return i;
            }
        }
        const double left_seconds = end_seconds - running_seconds();
        if (left_seconds <= 0) {
            return count;
        }
        cancelled = nap(children, count, left_seconds, cancel_descriptor);
    }
}

size_t child_await(child *const *children, size_t count, int cancel_descriptor,
                   child_outcome *outcome)
{
    return child_await_for(children, count, INFINITY, cancel_descriptor, outcome);
}

void child_stop(child **children, size_t count)
{
    size_t leaving = 0;
    for (size_t i = 0; i < count; i++) {
        if (children[i] && children[i]->id) {
            children[i]->converses = false;
            child_ask(children[i], "", children[i]->timeouts.leaving_seconds);
            leaving++;
        }
    }
    for (; leaving > 0; leaving--) {
        child_outcome outcome = {0};
        child_await(children, count, -1, &outcome);
        free(outcome.output);
    }
    for (size_t i = 0; i < count; i++) {
        for (int stream = 0; children[i] && stream < STREAMS; stream++) {
            close_stream(&children[i]->streams[stream]);
        }
        free(children[i]);
        children[i] = NULL;
    }
}

bool child_run(const child_request *request, child_outcome *outcome, error *problem)
{
    child *process = child_start(request, problem);
    *outcome = (child_outcome){0};
    if (!process) {
        return false;
    }
    process->converses = false;
    child_ask(process, request->input, request->deadline_seconds);
    child_await(&process, 1, request->cancel_descriptor, outcome);
    child_stop(&process, 1);
    return true;
}
