#include "mpi/mailbox.h"

#include "comm/mpi_protocol.h"
#include "mpi/failure.h"
#include "util/alloc.h"
#include "util/clock.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MESSAGE_TAG, PING_TAG };

/* A library may poll its network only once in several probes. */
enum { PROBES_AT_A_TIME = 16 };

static const double barrier_nap_seconds = 20e-6;
static const double shortest_nap_seconds = 100e-6;
static const double longest_nap_seconds = 0.05;
static const double nap_share = 0.125; /* of the wait so far */

bool mailbox_open(mailbox *self, error *problem)
{
    *self = (mailbox){.barrier = MPI_REQUEST_NULL, .supervisor = getppid()};
    return mpi_ok(MPI_Comm_dup(MPI_COMM_WORLD, &self->among), problem);
}

static bool post(mailbox *self, int to, int tag, const char *text, error *problem)
{
    outgoing_message posted = {.text = copy_string(text)};
    if (!mpi_ok(MPI_Isend(posted.text, (int)strlen(text), MPI_CHAR, to, tag, self->among,
                          &posted.request),
                problem)) {
        free(posted.text);
        return false;
    }
    *LIST_ADD(&self->unsent) = posted;
    return true;
}

bool mailbox_send(mailbox *self, int to, const char *text, error *problem)
{
    return post(self, to, MESSAGE_TAG, text, problem);
}

bool mailbox_ping(mailbox *self, int to, error *problem)
{
    return post(self, to, PING_TAG, "", problem);
}

static char *take(const mailbox *self, int tag, int *from)
{
    MPI_Status status;
    int found = 0;
    int length = 0;
    for (int probe = 0; !found && probe < PROBES_AT_A_TIME; probe++) {
        MPI_Iprobe(MPI_ANY_SOURCE, tag, self->among, &found, &status);
    }
    if (!found) {
        return NULL;
    }
    MPI_Get_count(&status, MPI_CHAR, &length);
    char *text = allocate((size_t)length + 1, 1);
    *from = status.MPI_SOURCE;
    MPI_Recv(text, length, MPI_CHAR, *from, tag, self->among, MPI_STATUS_IGNORE);
    return text;
}

static bool is_stopped(pid_t process)
{
    char path[40];
    char line[512] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", (int)process);
    FILE *file = fopen(path, "re");
    const char *after_name = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    if (file) {
        fclose(file);
    }
    return after_name && (after_name[2] == 'T' || after_name[2] == 't');
}

bool mailbox_check_supervisor(const mailbox *self)
{
    const bool stopped = is_stopped(self->supervisor);
    if (stopped) {
        kill(self->supervisor, MISSED_SIGNAL);
    }
    return !stopped;
}

void mailbox_progress(mailbox *self)
{
    int from = 0;
    error ignored;
    for (char *ping = take(self, PING_TAG, &from); ping; ping = take(self, PING_TAG, &from)) {
        if (mailbox_check_supervisor(self)) {
            mailbox_send(self, from, "{\"here\":true}", &ignored);
        }
        free(ping);
    }
    size_t kept = 0;
    FOR_EACH_MUTABLE (each, &self->unsent) {
        int done = 0;
        if (MPI_Test(&each->request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done) {
            free(each->text);
        } else {
            self->unsent.items[kept++] = *each;
        }
    }
    self->unsent.count = kept;
}

static void nap(double seconds)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * seconds)}, NULL);
}

char *mailbox_receive(mailbox *self, double seconds, double waited_seconds, int *from)
{
    const double start_seconds = clock_seconds();
    for (;;) {
        mailbox_progress(self);
        char *text = take(self, MESSAGE_TAG, from);
        const double spent_seconds = clock_seconds() - start_seconds;
        if (text || spent_seconds >= seconds) {
            return text;
        }
        nap(fmin(longest_nap_seconds,
                 fmax(shortest_nap_seconds, nap_share * (waited_seconds + spent_seconds))));
    }
}

bool mailbox_meet(mailbox *self, double seconds)
{
    const double end_seconds = clock_seconds() + seconds;
    if (self->barrier == MPI_REQUEST_NULL) {
        MPI_Ibarrier(self->among, &self->barrier);
    }
    int done = 0;
    while (!done && clock_seconds() < end_seconds) {
        mailbox_progress(self);
        MPI_Test(&self->barrier, &done, MPI_STATUS_IGNORE);
        if (!done) {
            nap(barrier_nap_seconds);
        }
    }
    return done;
}
