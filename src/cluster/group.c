#include "cluster/group.h"

#include "cluster/messages.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/json.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

bool group_open(group *self, const supervisor *boss, launcher from, error *problem)
{
    *self = (group){.rank = from.rank,
                    .size = from.size,
                    .losses = json_object(),
                    .letters = json_array(),
                    .heard_seconds = allocate(from.size, sizeof(double))};
    if (from.size > 1) {
        expect_missed_signal();
        /* That is how MPICH's launcher says that another rank has died. */
        signal(SIGUSR1, SIG_IGN);
    }
    const bool ok = helper_open(&self->mpi, boss, from, problem);
    self->rank = ok ? (size_t)member_integer(self->mpi.facts, "rank") : from.rank;
    self->mpi.state = ok ? HELPER_READY : HELPER_DEAD;
    return ok;
}

bool group_broken(const group *self)
{
    return json_object_size(self->losses) > 0 || self->jammed || self->mpi.state != HELPER_READY ||
           supervisor_interrupted(self->mpi.boss);
}

double group_meet(group *self, double seconds)
{
    if (self->size == 1) {
        return clock_seconds();
    }
    for (const double end_seconds = clock_seconds() + seconds;
         !group_broken(self) && clock_seconds() < end_seconds; attend(self, 0, 0)) {
        json_t *reply = helper_call(&self->mpi, patience_seconds(self), "meet %.3f", SLICE_SECONDS);
        const double met_seconds = member_figure(reply, "met");
        json_decref(reply);
        if (!isnan(met_seconds)) {
            return met_seconds;
        }
    }
    self->jammed = true;
    return NAN;
}

void group_close(group *self, int exit_code)
{
    if (!group_broken(self)) {
        json_t *order = json_pack("{ss}", "do", "leave");
        for (size_t rank = 1; self->rank == 0 && rank < self->size; rank++) {
            send_letter(self, rank, order);
        }
        json_decref(order);
        json_decref(helper_call(&self->mpi, patience_seconds(self), "leave"));
    } else if (self->mpi.state == HELPER_READY && self->size > 1 &&
               (self->rank == 0 || !supervisor_interrupted(self->mpi.boss))) {
        json_decref(helper_call(&self->mpi, LINGER_MILLISECONDS / 1000.0, "abort %d", exit_code));
        if (self->rank > 0) {
            poll(NULL, 0, LINGER_MILLISECONDS);
        }
    }
    helper_close(&self->mpi);
    json_decref(self->greetings);
    json_decref(self->losses);
    json_decref(self->letters);
    free(self->heard_seconds);
}
