/* What the measuring code needs of any device. Only workers open one.
 *
 * Work may be asynchronous: a workload's `run` only has to queue it, and the device's own timer
 * says how long it took. */
#pragma once

#include "util/error.h"

#include <jansson.h>

typedef enum { DEVICE_CPU, DEVICE_GPU, DEVICE_KINDS } device_kind;

typedef struct device device;

/* How long timings have to be on a device, to rise clear of its timer and its start-up. */
typedef struct {
    double sample_seconds;
    double trial_seconds; /* of one variant */
    double warm_up_seconds;
} device_pace;

typedef struct {
    device_kind kind;
    const char *name;
    device_pace pace;
    /* `placement` says which part of the machine to use; for a GPU it is the card. */
    bool (*open)(const json_t *placement, device **opened, error *problem);
    void (*close)(device *self);

    void (*start_timer)(device *self);
    /* Waits for all queued work, and returns the seconds since start_timer(): infinite if the
     * device has failed. */
    double (*stop_timer)(device *self);

    /* The rest is optional, as GPUs are watched from another process. */
    void (*start_watch)(device *self);
    /* Takes a quick reading between two samples, outside their time. */
    void (*read_between)(device *self);
    /* Adds to `round` what happened since start_watch(): "telemetry", an object of readings, and
     * where the device has parts that worked apart, "lanes", each one's part of `work` a second. */
    void (*stop_watch)(device *self, double work, json_t *round);
} device_ops;

/* Each back end's own struct starts with this. */
struct device {
    const device_ops *ops;
};

extern const device_ops cpu_device_ops, cuda_device_ops, opencl_device_ops;

/* Opens a device of the back end "cpu", "cuda" or "opencl". */
bool device_open(const char *name, const json_t *placement, device **opened, error *problem);
