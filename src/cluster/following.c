/* The other ranks' side of a group: waiting for orders, and watching the leader. */
#include "cluster/messages.h"
#include "cluster/process_identity.h"
#include "util/clock.h"
#include "util/json.h"

#include <math.h>
#include <poll.h>

/* `excused_seconds` is for how long the leader may be unable to answer. */
static json_t *await_order(group *self, double excused_seconds)
{
    const double patience = patience_seconds(self);
    const double began_seconds = clock_seconds();
    double next_ping_seconds = began_seconds + patience / 4;
    while (json_array_size(self->letters) == 0 && json_object_size(self->losses) == 0 &&
           self->mpi.state == HELPER_READY && !supervisor_interrupted(self->mpi.boss)) {
        if (attend(self, SLICE_SECONDS, clock_seconds() - began_seconds) ||
            clock_seconds() < next_ping_seconds) {
            continue;
        }
        if (clock_seconds() >
            fmax(self->heard_seconds[0], began_seconds + excused_seconds) + patience) {
            lose(self, 0, STOPPED_ANSWERING);
        }
        ping(self, 0);
        next_ping_seconds = clock_seconds() + patience / 4;
    }
    json_t *order = json_incref(json_array_get(self->letters, 0));
    json_array_remove(self->letters, 0);
    return order;
}

/* A rank that is stuck in MPI is most likely waiting for another, which the leader will name. */
static bool break_off(group *self, error *problem)
{
    if (self->mpi.state == HELPER_STUCK) {
        poll(&(struct pollfd){.fd = self->mpi.boss->signals, .events = POLLIN}, 1,
             (int)(1000 * fmin(3600, 2 * patience_seconds(self))));
    }
    while (!is_lost(self, 0) && attend(self, 0, 0)) {
    }
    if (supervisor_interrupted(self->mpi.boss) && !is_lost(self, 0)) {
        poll(NULL, 0, LINGER_MILLISECONDS);
        return true;
    }
    if (!is_lost(self, 0)) {
        return FAIL(problem, ERROR_SYSTEM, "rank %zu: truepeak-mpi %s", self->rank,
                    self->mpi.state == HELPER_STUCK ? "is stuck" : "has ended");
    }
    return FAIL(problem, ERROR_SYSTEM, "rank 0 %s", group_leaders_fate(self));
}

bool group_follow(group *self, error *problem)
{
    double excused_seconds = 0;
    for (json_t *order = await_order(self, 0); order; order = await_order(self, excused_seconds)) {
        if (member_is(order, "do", "leave")) {
            json_decref(order);
            return true;
        }
        json_t *letter = json_pack("{sO so}", "serial", json_object_get(order, "serial"), "answer",
                                   self->perform(self->context, order));
        send_letter(self, 0, letter);
        excused_seconds = json_object_get(order, "inside_mpi") == json_true()
                              ? member_figure(order, "seconds")
                              : 0;
        json_decref(letter);
        json_decref(order);
    }
    return break_off(self, problem);
}
