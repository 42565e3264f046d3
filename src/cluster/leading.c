/* The leader's side of a group: giving orders, and finding out who is lost. */
#include "cluster/messages.h"
#include "cluster/process_identity.h"
#include "util/clock.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

#define UNNAMED_LOSS                                                                               \
    "kept the others waiting inside MPI, where it cannot be told from the rest. Look for a "       \
    "firewall or a dead link with `truepeak run link`; if the fabric is only slow, raise "         \
    "--timeout"

#define ENDED_BY_MPI                                                                               \
    "died or was cut off, and MPI ended the rest before they could say which; its own message may"

static bool is_awaited(const group *self, size_t rank)
{
    return json_array_get(self->letters, rank) == json_null() && !is_lost(self, rank);
}

static void call_the_roll(group *self, double given_seconds, order_terms terms)
{
    const double patience = patience_seconds(self);
    for (size_t rank = 1; rank < self->size; rank++) {
        const double quiet_since_seconds =
            fmax(self->heard_seconds[rank], given_seconds + (terms.inside_mpi ? terms.seconds : 0));
        if (!is_awaited(self, rank)) {
            continue;
        }
        if (clock_seconds() > quiet_since_seconds + patience) {
            lose(self, rank, STOPPED_ANSWERING);
        } else if (clock_seconds() > given_seconds + terms.seconds + 2 * patience) {
            lose(self, rank, "did not finish its work in time");
        } else {
            ping(self, rank);
        }
    }
}

/* The others' answers are worth having after a loss, unless they need the lost rank to give them.
 */
static void collect(group *self, double given_seconds, order_terms terms)
{
    const double began_seconds = clock_seconds();
    const double between_calls_seconds = patience_seconds(self) / 8;
    double next_call_seconds = began_seconds + between_calls_seconds;
    for (size_t rank = 1; rank < self->size; rank++) {
        self->heard_seconds[rank] = began_seconds;
    }
    for (size_t first = 1; first < self->size && self->mpi.state == HELPER_READY &&
                           !helper_out_of_grace(&self->mpi) &&
                           !(terms.inside_mpi && json_object_size(self->losses) > 0);) {
        if (!is_awaited(self, first)) {
            first++;
        } else if (!attend(self, SLICE_SECONDS, clock_seconds() - began_seconds) &&
                   clock_seconds() >= next_call_seconds) {
            call_the_roll(self, given_seconds, terms);
            next_call_seconds = clock_seconds() + between_calls_seconds;
        }
    }
}

json_t *group_order(group *self, json_t *order, json_t *parts, order_terms terms)
{
    const bool possible = !group_broken(self);
    const double given_seconds = clock_seconds();
    self->missed = was_missed() || self->missed;
    json_array_clear(self->letters);
    json_object_update_new(order,
                           json_pack("{sI sf sb}", "serial", (json_int_t)++self->serial, "seconds",
                                     terms.seconds, "inside_mpi", terms.inside_mpi));
    for (size_t rank = 0; rank < self->size; rank++) {
        json_array_append_new(self->letters, json_null());
    }
    for (size_t rank = self->size; possible && rank-- > 0;) {
        json_object_del(order, "own");
        json_object_set(order, "own", json_array_get(parts, rank));
        if (rank > 0) {
            send_letter(self, rank, order);
        } else {
            json_array_set_new(self->letters, 0, self->perform(self->context, order));
            collect(self, given_seconds, terms);
        }
    }
    self->missed = self->missed && group_broken(self);
    json_t *answers = json_copy(self->letters);
    for (size_t rank = 0; rank < self->size; rank++) {
        if (json_array_get(answers, rank) == json_null()) {
            json_array_set_new(answers, rank, failed_reply("lost", "the launch broke off"));
        }
    }
    json_decref(parts);
    json_decref(order);
    return answers;
}

/* What can be seen of a process is surer than silence, which a rank shares with those that wait for
 * it. */
static void look_for_culprits(group *self)
{
    json_t *suspected = self->losses;
    self->losses = json_object();
    for (size_t rank = 0; rank < json_array_size(self->greetings); rank++) {
        const char *fate =
            fate_of(json_array_get(self->greetings, rank), json_array_get(self->greetings, 0));
        if (fate) {
            lose(self, rank, fate);
        }
    }
    if (was_missed() || self->missed) {
        json_object_clear(self->losses);
        lose(self, 0, WAS_STOPPED);
    } else if (json_object_size(self->losses) == 0) {
        json_object_update(self->losses, suspected);
    }
    json_decref(suspected);
}

json_t *group_losses(group *self)
{
    json_t *list = json_array();
    if (self->size == 1 || !group_broken(self)) {
        return list;
    }
    while (!helper_out_of_grace(&self->mpi) && attend(self, SLICE_SECONDS, 0)) {
    }
    look_for_culprits(self);
    if (json_object_size(self->losses) == 0 && !supervisor_interrupted(self->mpi.boss)) {
        if (self->mpi.state == HELPER_DEAD) {
            lose(self, 0, "lost its MPI program");
        } else {
            lose(self, UNKNOWN_RANK,
                 self->mpi.state == HELPER_ABORTED ? ENDED_BY_MPI : UNNAMED_LOSS);
        }
    }
    const char *key = NULL;
    json_t *reason = NULL;
    json_object_foreach (self->losses, key, reason) {
        json_t *rank = *key == 'u' ? json_null() : json_integer(strtol(key, NULL, 10));
        json_array_append_new(list, json_pack("{so sO}", "rank", rank, "reason", reason));
    }
    return list;
}
