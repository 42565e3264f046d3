/* Reads GPUs' health while other processes load them. The monitor has a worker of its own for the
 * whole run, so it sees a driver error that kills the worker which caused it. */
#pragma once

#include "model/gpu.h"

/* A back end's management library. A sensor is its own state for one GPU. A reading that the
 * library does not give stays unknown. */
typedef struct {
    const char *library; /* its name among a GPU's libraries: "nvml" */
    const char *tool;    /* the vendor's program that numbers GPUs as the library does */
    /* Sets `*sensor` to NULL, and succeeds, where the library no longer knows the GPU. */
    bool (*open)(const gpu_info *gpu, void **sensor, error *problem);
    void (*sample)(const void *sensor, gpu_sample *sample);
    void (*read_health)(const void *sensor, gpu_health *health);
    /* Appends the number of each driver error that has arrived since the last call. */
    void (*collect_errors)(const void *sensor, number_list *errors);
    void (*close)(void *sensor);
} health_ops;

typedef struct monitor monitor;

/* Whether discovery found a management library that knows the GPU. */
bool can_monitor(const gpu_info *gpu);

/* can_monitor() must hold for each GPU. The monitor keeps no pointer into `gpus`. */
bool monitor_open(const gpu_list *gpus, monitor **opened, error *problem);

/* Does nothing to NULL. */
void monitor_close(monitor *self);

/* Samples each GPU ten times a second, until monitor_stop(). */
void monitor_start(monitor *self);

/* A reading of each GPU, with the errors and samples since the last call. A sample's time is from
 * clock_seconds(). It may be called without monitor_start(). The caller frees the list. */
gpu_reading_list monitor_stop(monitor *self);
