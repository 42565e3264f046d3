/* Lines of text between the ranks' supervisors, and a barrier. Nothing here spins or waits for
 * good: the cores are being measured, and any rank may have died. */
#pragma once

#include "util/error.h"

#include <mpi.h>
#include <stddef.h>
#include <sys/types.h>

typedef struct {
    MPI_Request request;
    char *text;
} letter;

typedef struct {
    MPI_Comm among;
    MPI_Request barrier; /* MPI_REQUEST_NULL unless this rank has come to one */
    letter *unsent;
    size_t unsent_count;
    pid_t supervisor;
} mailbox;

bool mailbox_open(mailbox *self, error *problem);

/* Fails where a rank cannot be reached at all. */
bool mailbox_send(mailbox *self, int to, const char *text, error *problem);

/* Asks whether a rank is alive. One that is sends {"here":true}, with no help from its supervisor.
 */
bool mailbox_ping(mailbox *self, int to, error *problem);

/* False if the supervisor is stopped, and then it is sent MISSED_SIGNAL. */
bool mailbox_check_supervisor(const mailbox *self);

/* Answers pings, and moves letters on. Call it now and then. */
void mailbox_attend(mailbox *self);

/* Waits up to `seconds`. The longer the whole wait has lasted, `waited_seconds` before this call,
 * the less often it wakes. NULL, or text that the caller frees. */
char *mailbox_receive(mailbox *self, double seconds, double waited_seconds, int *from);

/* Comes to the barrier, unless it is there, and waits up to `seconds` for all the others. */
bool mailbox_meet(mailbox *self, double seconds);
