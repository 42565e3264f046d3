/* Inside a group: sends messages between ranks, and records lost ranks. */
#pragma once

#include "cluster/group.h"

#define SLICE_SECONDS 0.1
/* The other ranks outlive an interruption by this much, so that the leader can tell which rank
 * ended first. */
#define LINGER_MILLISECONDS 1500

/* For how long a rank may give no sign of life. */
double silence_timeout_seconds(const group *self);

/* The first reason for a rank is kept. `rank` is NO_INDEX where it is unknown. */
void record_loss(group *self, size_t rank, const char *reason);

/* NULL for a rank that is not lost. */
const char *loss_reason(const group *self, size_t rank);

void send_message(group *self, size_t to, rank_message message);
void ping(group *self, size_t to);

/* Handles one message, and returns whether one came within `seconds`. The caller's whole wait has
 * lasted `waited_seconds` so far. */
bool receive_message(group *self, double seconds, double waited_seconds);

/* Blocks MISSED_SIGNAL, so that found_stopped() can collect it. */
void expect_missed_signal(void);

/* Whether truepeak-mpi has found this process stopped since the last call. */
bool found_stopped(void);

/* Has this rank carry out a request. The caller frees the answer. */
rank_answer answer_request(const group *self, const rank_request *request);
