/* Inside a group: letters between ranks, and the note of those that are lost. */
#pragma once

#include "cluster/group.h"

#define UNKNOWN_RANK SIZE_MAX
#define SLICE_SECONDS 0.1
/* The others outlive an interruption by this much, so that the leader can tell who went first. */
#define LINGER_MILLISECONDS 1500

/* For how long a rank may give no sign of life. */
double patience_seconds(const group *self);

/* The first reason stands. */
void lose(group *self, size_t rank, const char *reason);
bool is_lost(const group *self, size_t rank);

void send_letter(group *self, size_t to, const json_t *letter);
void ping(group *self, size_t to);

/* Takes one letter, if any comes within `seconds`, after a wait of `waited_seconds` so far. */
bool attend(group *self, double seconds, double waited_seconds);

/* Lets MISSED_SIGNAL be asked for, and asks: was this rank found stopped since the last time? */
void expect_missed_signal(void);
bool was_missed(void);
