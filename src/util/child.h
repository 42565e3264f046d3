/* Running another program, to its end or a question at a time, under a deadline, leaving no process
 * behind. Deadlines leave out the time for which this process is suspended. */
#pragma once

#include "util/error.h"
#include "util/list.h"
#include "util/progress.h"

#include <stddef.h>

typedef struct {
    const char *path;
    char *const *arguments;   /* NULL-terminated, with the program's name first */
    char *const *environment; /* NULL-terminated */
    const char *input;        /* its standard input */
    double deadline_seconds;
    int cancel_descriptor; /* the child is stopped when this can be read; -1 for none */
    /* For MPI and its launcher: standard error is ours, output has no limit, and the child gets
     * SIGTERM, not SIGKILL, if we die. */
    bool trusted;
    /* For a child that may block in the kernel, where no signal ends it. It inherits only its three
     * streams, and gets only a moment to leave or to die. */
    bool may_stick;
    /* For a child whose own children leave its process group. It has no terminal, and its whole
     * session is killed when it ends. */
    bool leads_session;
    const char *folder;     /* to run in, or NULL */
    const index_list *cpus; /* those that it may use, or NULL */
    progress *bar;          /* to keep up to date while we wait for it, or NULL */
} child_request;

typedef enum {
    CHILD_ANSWERED,
    CHILD_EXITED,
    CHILD_SIGNALLED,
    CHILD_TIMED_OUT,
    CHILD_FLOODED, /* it printed more than is kept */
    CHILD_CANCELLED
} child_ending;

typedef struct {
    child_ending ending;
    int code;             /* the exit status, or the signal */
    char *output;         /* standard output, up to 16 MiB; the caller frees it */
    char error_tail[400]; /* the end of standard error */
    double peak_memory_bytes;
    double cpu_seconds;
    double mapped_bytes, data_bytes; /* of one that timed out; NAN where unknown */
} child_outcome;

/* The child gets a process group of its own, which is killed when it ends, and it dies if this
 * process does. Fails only where it could not be started. */
bool child_run(const child_request *request, child_outcome *outcome, error *problem);

typedef struct child child;

/* Starts a child that answers each line of input with a line of output. The request's input and
 * deadline are not used. NULL where it could not be started. */
child *child_start(const child_request *request, error *problem);

void child_ask(child *process, const char *line, double deadline_seconds);

/* Waits until one of the children that were asked has answered, ended or passed its deadline, and
 * returns its index. Entries may be NULL. Unless it answered, that child is no more use. */
size_t child_await(child *const *children, size_t count, int cancel_descriptor,
                   child_outcome *outcome);

/* The same for at most `seconds`. Returns `count` if there is no outcome by then. */
size_t child_await_for(child *const *children, size_t count, double seconds, int cancel_descriptor,
                       child_outcome *outcome);

/* Moves the deadline of a child that was asked, to `seconds` from now. */
void child_set_deadline(child *process, double seconds);

/* After child_ask(): waits up to `seconds` for the child's next line, and leaves it running if none
 * comes or the wait is cancelled. Only CHILD_ANSWERED comes with output. */
child_outcome child_listen(child *process, double seconds, int cancel_descriptor);

/* Does nothing to a child that has ended. */
void child_signal(const child *process, int number);

/* The id of the child and of its process group; 0 once it has ended. */
int child_id(const child *process);

/* Ends their input, gives them a moment to leave, and frees them. Sets the entries to NULL. */
void child_stop(child **children, size_t count);
