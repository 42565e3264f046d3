#include "backends/monitor.h"

#include "backends/backend.h"
#include "util/clock.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

static const double period_seconds = 0.1;

/* Each GPU has a thread, so that one which is slow to answer does not delay the others' samples. */
typedef struct {
    const health_ops *ops;
    void *sensor;        /* NULL for a GPU that is lost */
    gpu_reading reading; /* since the last monitor_stop() */
    pthread_t thread;
    int stop_descriptor;
    bool running;
} monitored_gpu;

struct monitor {
    LIST(monitored_gpu) gpus;
    int stop_descriptor; /* readable when the threads are to end */
};

bool can_monitor(const gpu_info *gpu)
{
    const back_end *row = back_end_of(gpu);
    return row && row->health && gpu_library_path(gpu, row->health->library);
}

static gpu_reading empty_reading(const char *device_name)
{
    gpu_reading reading = {.device = copy_string(device_name), .driver_errors.whole = true};
    LIST_START(&reading.driver_errors);
    LIST_START(&reading.samples);
    return reading;
}

bool monitor_open(const gpu_list *gpus, monitor **opened, error *problem)
{
    monitor *self = allocate(1, sizeof *self);
    self->stop_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    FOR_EACH (gpu, gpus) {
        monitored_gpu *added = LIST_ADD(&self->gpus);
        *added = (monitored_gpu){.ops = back_end_of(gpu)->health,
                                 .reading = empty_reading(gpu->device),
                                 .stop_descriptor = self->stop_descriptor};
        if (!added->ops->open(gpu, &added->sensor, problem)) {
            monitor_close(self);
            return false;
        }
    }
    *opened = self;
    return true;
}

static void *keep_sampling(void *argument)
{
    monitored_gpu *gpu = argument;
    struct pollfd stop = {.fd = gpu->stop_descriptor, .events = POLLIN};
    double due_seconds = clock_seconds();
    do {
        gpu_sample *sample = SCHEMA_ADD(gpu_sample, &gpu->reading.samples);
        sample->at_seconds = clock_seconds();
        gpu->ops->sample(gpu->sensor, sample);
        gpu->ops->collect_errors(gpu->sensor, &gpu->reading.driver_errors);
        due_seconds = fmax(due_seconds + period_seconds, clock_seconds());
    } while (poll(&stop, 1, (int)fmax(0, 1000 * (due_seconds - clock_seconds()))) <= 0);
    return NULL;
}

void monitor_start(monitor *self)
{
    FOR_EACH_MUTABLE (gpu, &self->gpus) {
        gpu->running = gpu->running || (gpu->sensor && self->stop_descriptor >= 0 &&
                                        !pthread_create(&gpu->thread, NULL, keep_sampling, gpu));
    }
}

static void join_threads(monitor *self)
{
    eventfd_t ignored = 0;
    eventfd_write(self->stop_descriptor, 1);
    FOR_EACH_MUTABLE (gpu, &self->gpus) {
        if (gpu->running) {
            pthread_join(gpu->thread, NULL);
            gpu->running = false;
        }
    }
    eventfd_read(self->stop_descriptor, &ignored);
}

gpu_reading_list monitor_stop(monitor *self)
{
    join_threads(self);
    gpu_reading_list readings = {0};
    FOR_EACH_MUTABLE (gpu, &self->gpus) {
        gpu_reading *reading = &gpu->reading;
        reading->health = SCHEMA_NEW(gpu_health);
        /* The library knew every GPU here when the run began. */
        reading->health->lost = !gpu->sensor;
        if (gpu->sensor) {
            gpu->ops->collect_errors(gpu->sensor, &reading->driver_errors);
            gpu->ops->read_health(gpu->sensor, reading->health);
        }
        *LIST_ADD(&readings) = *reading;
        *reading = empty_reading(reading->device);
    }
    return readings;
}

void monitor_close(monitor *self)
{
    if (!self) {
        return;
    }
    join_threads(self);
    FOR_EACH_MUTABLE (gpu, &self->gpus) {
        if (gpu->sensor) {
            gpu->ops->close(gpu->sensor);
        }
        SCHEMA_FREE(gpu_reading, &gpu->reading);
    }
    close(self->stop_descriptor);
    free(self->gpus.items);
    free(self);
}
