#include "backends/cuda/monitor.h"

#include "backends/cuda/nvml.h"
#include "model/gpu.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/json.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

static const double period_seconds = 0.1;

/* Each card has a thread, so that one which is slow to answer does not thin out the others. */
typedef struct {
    const monitor *owner;
    const char *device;
    nvmlDevice_t handle;
    nvmlEventSet_t events;
    pthread_t thread;
    bool running;
    json_t *samples;
    json_t *xids;
} watched_card;

struct monitor {
    nvml library;
    int stop_descriptor; /* readable when the threads are to end */
    watched_card *cards;
    size_t count;
};

bool monitor_open(const json_t *cards, monitor **opened, error *problem)
{
    nvml library;
    if (!nvml_open(card_library(json_array_get(cards, 0), "nvml"), &library, problem)) {
        return false;
    }
    monitor *self = *opened = allocate(1, sizeof *self);
    *self =
        (monitor){library, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                  allocate(json_array_size(cards), sizeof *self->cards), json_array_size(cards)};
    for (size_t i = 0; i < self->count; i++) {
        const json_t *card = json_array_get(cards, i);
        nvmlDevice_t handle = nvml_find(&library, member_text(card, "pci"));
        self->cards[i] = (watched_card){.owner = self,
                                        .device = member_text(card, "device"),
                                        .handle = handle,
                                        .events = handle ? nvml_listen(&library, handle) : NULL,
                                        .samples = json_array(),
                                        .xids = json_array()};
    }
    return true;
}

static void *keep_sampling(void *argument)
{
    const watched_card *card = argument;
    struct pollfd stop = {.fd = card->owner->stop_descriptor, .events = POLLIN};
    double due_seconds = clock_seconds();
    do {
        const double now_seconds = clock_seconds();
        json_t *sample = nvml_sample(&card->owner->library, card->handle);
        json_object_set_new(sample, "at", json_real(now_seconds));
        json_array_append_new(card->samples, sample);
        nvml_collect_xids(&card->owner->library, card->events, card->xids);
        due_seconds = fmax(due_seconds + period_seconds, clock_seconds());
    } while (poll(&stop, 1, (int)fmax(0, 1000 * (due_seconds - clock_seconds()))) <= 0);
    return NULL;
}

void monitor_start(monitor *self)
{
    for (watched_card *card = self->cards; card < self->cards + self->count; card++) {
        card->running =
            card->running || (card->handle && self->stop_descriptor >= 0 &&
                              !pthread_create(&card->thread, NULL, keep_sampling, card));
    }
}

static void join_threads(monitor *self)
{
    eventfd_t ignored = 0;
    eventfd_write(self->stop_descriptor, 1);
    for (watched_card *card = self->cards; card < self->cards + self->count; card++) {
        if (card->running) {
            pthread_join(card->thread, NULL);
            card->running = false;
        }
    }
    eventfd_read(self->stop_descriptor, &ignored);
}

json_t *monitor_stop(monitor *self)
{
    join_threads(self);
    json_t *reports = json_array();
    for (watched_card *card = self->cards; card < self->cards + self->count; card++) {
        nvml_collect_xids(&self->library, card->events, card->xids);
        /* Every card here was known to NVML when the run began. */
        json_t *health = card->handle ? nvml_health(&self->library, card->handle)
                                      : json_pack("{sb}", "lost", true);
        json_object_set_new(health, "xids_watched", json_boolean(card->events));
        json_array_append_new(reports,
                              json_pack("{ss so so so}", "device", card->device, "health", health,
                                        "xids", card->xids, "samples", card->samples));
        card->samples = json_array();
        card->xids = json_array();
    }
    return reports;
}

void monitor_close(monitor *self)
{
    join_threads(self);
    for (size_t i = 0; i < self->count; i++) {
        json_decref(self->cards[i].samples);
        json_decref(self->cards[i].xids);
    }
    close(self->stop_descriptor);
    free(self->cards);
    free(self);
}
