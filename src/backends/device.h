/* The interface between the measuring code and any device. Only workers open a device: the CPU with
 * cpu_open(), and a GPU through its back end's `open`.
 *
 * Work may be asynchronous: a workload's `run` only has to queue it, and the device's own timer
 * says how long it took. */
#pragma once

#include "model/round.h"
#include "util/error.h"

typedef enum { DEVICE_CPU, DEVICE_GPU, DEVICE_KINDS } device_kind;

typedef struct device device;

/* The shortest timings that a device's timer and start-up costs do not distort. */
typedef struct {
    double sample_seconds;
    double trial_seconds; /* of one variant */
    double warm_up_seconds;
} device_pace;

typedef struct {
    device_kind kind;
    device_pace pace;
    void (*close)(device *self);

    void (*start_timer)(device *self);
    /* Waits for all queued work, and returns the seconds since start_timer(): infinite if the
     * device has failed. */
    double (*stop_timer)(device *self);

    /* The rest is NULL on a GPU, which another process monitors. */
    void (*start_watch)(device *self);
    /* Takes a quick reading between two samples, outside their time. */
    void (*read_between)(device *self);
    /* Sets the round's `telemetry` since start_watch(). Where threads worked independently, it also
     * sets `thread_rates`: each thread's part of `work`, a second. */
    void (*stop_watch)(device *self, double work, measurement *round);
} device_ops;

/* Each back end's own struct starts with this. */
struct device {
    const device_ops *ops;
};
