#include "exec/gpu_workers.h"

#include "util/alloc.h"
#include "util/clock.h"
#include "util/json.h"

#include <stdlib.h>
#include <string.h>

#define IDLE SIZE_MAX

typedef struct {
    const json_t *card; /* NULL for the one that takes the pairs */
    json_t *visible;    /* the UUIDs of its cards, as keys */
    size_t *queue;      /* its tasks that have not begun, in order */
    size_t waiting;
    size_t running; /* a task, or IDLE */
    double began_seconds;
    double deadline_seconds;
} seat;

typedef struct {
    const supervisor *boss;
    const worker_task *tasks;
    const crew_listener *listener;
    seat *seats;
    child **workers; /* by seat */
    size_t seat_count;
} crew;

static void enlist(crew *self, size_t index)
{
    const case_site *site = &self->tasks[index].of->site;
    const json_t *card = site->peer ? NULL : site->card;
    size_t at = 0;
    while (at < self->seat_count && self->seats[at].card != card) {
        at++;
    }
    if (at == self->seat_count) {
        self->seats = grow(self->seats, self->seat_count, sizeof *self->seats);
        self->seats[self->seat_count++] = (seat){card, json_object(), .running = IDLE};
    }
    seat *own = &self->seats[at];
    own->queue = grow(own->queue, own->waiting, sizeof *own->queue);
    own->queue[own->waiting++] = index;
    json_object_set_new(own->visible, member_string(site->card, "uuid"), json_null());
    json_object_set_new(own->visible, member_string(site->peer, "uuid"), json_null());
}

static bool uses_host_link(const worker_task *task)
{
    const case_site *site = &task->of->site;
    return form_at(task->of->workload, site)->bound(task->params, site).link == LINK_HOST;
}

/* Cards on one NUMA node share its memory, and often a PCIe switch. Where the nodes are unknown,
 * all do. One card may be there twice: under both back ends, or in slices. */
static bool conflict(const worker_task *one, const worker_task *other)
{
    const json_t *card = one->of->site.card;
    const json_t *other_card = other->of->site.card;
    const bool apart = member_figure(card, "numa") < member_figure(other_card, "numa") ||
                       member_figure(card, "numa") > member_figure(other_card, "numa");
    const bool both_cpus = json_is_true(json_object_get(card, "is_cpu")) &&
                           json_is_true(json_object_get(other_card, "is_cpu"));
    return both_cpus ||
           (member_string(card, "pci") && member_is(other_card, "pci", member_text(card, "pci"))) ||
           (!apart && uses_host_link(one) && uses_host_link(other));
}

static bool can_start(const crew *self, size_t index)
{
    for (const seat *other = self->seats; other < self->seats + self->seat_count; other++) {
        if (other->running != IDLE && conflict(&self->tasks[index], &self->tasks[other->running])) {
            return false;
        }
    }
    return true;
}

static void start(crew *self, size_t at, size_t index)
{
    seat *own = &self->seats[at];
    json_t *request = task_request(self->boss, &self->tasks[index]);
    char *visible = NULL;
    for (void *entry = json_object_iter(own->visible); entry;
         entry = json_object_iter_next(own->visible, entry)) {
        append_item(&visible, ",", json_object_iter_key(entry));
    }
    json_object_set_new(request, "visible", json_text(visible));
    own->began_seconds = clock_seconds();
    own->deadline_seconds = member_figure(request, "deadline_seconds");
    error problem;
    if (supervisor_send(self->boss, &self->workers[at], request, &problem)) {
        own->running = index;
    } else {
        json_t *reply = failed_reply("error", problem.message);
        self->listener->finish(self->listener->context, index, reply, 0);
        json_decref(reply);
    }
    free(visible);
    json_decref(request);
}

/* Gives an idle seat the first of its tasks that can start. Returns whether it is now busy. */
static bool occupy(crew *self, size_t at)
{
    seat *own = &self->seats[at];
    for (size_t i = 0;
         own->running == IDLE && i < own->waiting && !supervisor_interrupted(self->boss);) {
        const size_t index = own->queue[i];
        if (!can_start(self, index)) {
            i++;
            continue;
        }
        memmove(own->queue + i, own->queue + i + 1, (--own->waiting - i) * sizeof *own->queue);
        if (self->listener->begin(self->listener->context, index)) {
            start(self, at, index);
        }
    }
    return own->running != IDLE;
}

static void collect(crew *self)
{
    child_outcome outcome;
    const size_t at = child_await(self->workers, self->seat_count, self->boss->signals, &outcome);
    seat *own = &self->seats[at];
    json_t *reply = supervisor_read_reply(self->boss, &outcome, own->deadline_seconds);
    if (!member_is(reply, "status", "ok")) {
        child_dismiss(&self->workers[at], 1);
    }
    self->listener->finish(self->listener->context, own->running, reply,
                           clock_seconds() - own->began_seconds);
    own->running = IDLE;
    json_decref(reply);
}

static void run_stage(crew self, size_t count, bool pairs)
{
    for (size_t i = 0; i < count; i++) {
        if ((self.tasks[i].of->site.peer != NULL) == pairs) {
            enlist(&self, i);
        }
    }
    self.workers = (child **)allocate(self.seat_count, sizeof(child *));
    for (;;) {
        bool busy = false;
        for (size_t at = 0; at < self.seat_count; at++) {
            busy = occupy(&self, at) || busy;
        }
        if (!busy) {
            break;
        }
        collect(&self);
    }
    child_dismiss(self.workers, self.seat_count);
    for (size_t at = 0; at < self.seat_count; at++) {
        json_decref(self.seats[at].visible);
        free(self.seats[at].queue);
    }
    free((void *)self.workers);
    free(self.seats);
}

void crew_run(const supervisor *boss, const worker_task *tasks, size_t count,
              const crew_listener *listener)
{
    run_stage((crew){boss, tasks, listener}, count, false);
    run_stage((crew){boss, tasks, listener}, count, true);
}
