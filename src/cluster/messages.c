#include "cluster/messages.h"

#include "cluster/process_identity.h"
#include "comm/mpi_protocol.h"
#include "util/clock.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static const double usual_patience_seconds = 20;

double patience_seconds(const group *self)
{
    const double given_seconds = self->mpi.boss->settings.timeout_seconds;
    return given_seconds > 0 ? fmax(2, given_seconds) : usual_patience_seconds;
}

static label key_of(size_t rank)
{
    label key = {"unknown"};
    if (rank != UNKNOWN_RANK) {
        snprintf(key.text, sizeof key.text, "%zu", rank);
    }
    return key;
}

bool is_lost(const group *self, size_t rank)
{
    return json_object_get(self->losses, key_of(rank).text) != NULL;
}

void lose(group *self, size_t rank, const char *reason)
{
    if (!is_lost(self, rank)) {
        json_object_set_new(self->losses, key_of(rank).text, json_text(reason));
    }
}

void send_letter(group *self, size_t to, const json_t *letter)
{
    char *line = json_line(letter);
    json_t *reply = helper_call(&self->mpi, patience_seconds(self), "send %zu %s", to, line);
    if (member_is(reply, "status", "error")) {
        lose(self, to, "could not be reached");
    }
    json_decref(reply);
    free(line);
}

bool attend(group *self, double seconds, double waited_seconds)
{
    json_t *reply = helper_call(&self->mpi, seconds + patience_seconds(self), "receive %.4f %.6f",
                                seconds, waited_seconds);
    json_t *letter = json_object_get(reply, "letter");
    const size_t from = (size_t)member_integer(reply, "from");
    if (letter) {
        self->heard_seconds[from] = clock_seconds();
    }
    if (json_object_get(letter, "gone")) {
        lose(self, from, WAS_KILLED);
    } else if (json_object_get(letter, "do")) {
        json_array_append(self->letters, letter);
    } else if (json_object_get(letter, "answer") &&
               member_integer(letter, "serial") == self->serial) {
        json_array_set(self->letters, from, json_object_get(letter, "answer"));
    }
    json_decref(reply);
    return letter != NULL;
}

void ping(group *self, size_t to)
{
    json_decref(helper_call(&self->mpi, patience_seconds(self), "ping %zu", to));
}

const char *group_leaders_fate(const group *self)
{
    return member_string(self->losses, key_of(0).text);
}

static sigset_t missed_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, MISSED_SIGNAL);
    return signals;
}

void expect_missed_signal(void)
{
    const sigset_t signals = missed_signal();
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

bool was_missed(void)
{
    const sigset_t signals = missed_signal();
    return sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0;
}
