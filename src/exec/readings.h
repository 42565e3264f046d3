/* Reads the GPUs' health and telemetry, through a worker, while other processes load them. */
#pragma once

#include "exec/executor.h"

/* Starts `*worker` if need be, collects its readings as monitor_stop() gives them, and leaves it
 * sampling if `sample` is set. `*readings`, which the caller frees, is empty where this fails or no
 * GPU can be monitored. `gpus` may be NULL. */
bool ask_monitor(const supervisor_state *supervisor, child **worker, const gpu_list *gpus,
                 bool sample, gpu_reading_list *readings, error *problem);

/* Reports what has been read since the last call, and starts or stops the sampling. */
void take_readings(execution *shared, bool sample);

/* The memory that a process holds on a GPU; NAN where the driver does not say. */
double gpu_bytes_held(execution *shared, const gpu_info *gpu, int process);

/* A time from clock_seconds(), as seconds into the run, to the millisecond. */
double run_time(const execution *shared, double clock_time);
