/* Carries lines of text between the ranks' supervisors, and provides a barrier. Nothing here spins,
 * since the cores are being measured. Every wait has a deadline, since any rank may have died. */
#pragma once

#include "util/error.h"
#include "util/list.h"

#include <mpi.h>
#include <stddef.h>
#include <sys/types.h>

typedef struct {
    MPI_Request request;
    char *text;
} outgoing_message;

typedef struct {
    MPI_Comm among;
    MPI_Request barrier; /* MPI_REQUEST_NULL unless this rank has reached one */
    LIST(outgoing_message) unsent;
    pid_t supervisor;
} mailbox;

bool mailbox_open(mailbox *self, error *problem);

/* Fails where a rank cannot be reached at all. */
bool mailbox_send(mailbox *self, int to, const char *text, error *problem);

/* Asks whether a rank is alive. One that is sends {"here":true}, with no help from its supervisor.
 */
bool mailbox_ping(mailbox *self, int to, error *problem);

/* If the supervisor is stopped, sends it MISSED_SIGNAL and returns false. */
bool mailbox_check_supervisor(const mailbox *self);

/* Answers pings, and advances the messages that are being sent. Call it regularly. */
void mailbox_progress(mailbox *self);

/* Waits up to `seconds` for a message, and returns NULL or its text, which the caller frees. It
 * polls less often the longer the whole wait has lasted: `waited_seconds` before this call. */
char *mailbox_receive(mailbox *self, double seconds, double waited_seconds, int *from);

/* Enters the barrier, unless it is in it, and waits up to `seconds` for all the other ranks. */
bool mailbox_meet(mailbox *self, double seconds);
