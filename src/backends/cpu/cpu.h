/* The CPU as a device: a team of threads, called lanes, each pinned to a CPU of its own. */
#pragma once

#include "backends/device.h"
#include "util/isa.h"

typedef void cpu_step(void *argument, size_t lane);

/* Fails with ERROR_UNSUPPORTED where the CPU, within `cap`, has no instructions for the type. */
bool cpu_computes_in(dtype type, isa cap, error *problem);

/* Fails in that way, and says whether the cap is the cause. */
bool cpu_lacks_type(dtype type, bool by_cap, error *problem);

size_t cpu_lanes(const device *self);

/* The operating system's number for a lane's CPU. */
unsigned cpu_of_lane(const device *self, size_t lane);

/* Runs `step` once on every lane, and waits. */
void cpu_launch(device *self, cpu_step *step, void *argument);

/* Runs `step` on every lane, at least once, until one lane has made `steps`. No lane idles while
 * another works, so slower and faster cores show their sum and not a multiple of the slowest.
 * Returns the steps of all lanes together, and keeps each lane's rate for stop_watch(). */
double cpu_repeat(device *self, cpu_step *step, void *argument, size_t steps);

/* Call before loading or calling a library that starts threads: they inherit the caller's binding,
 * and must not all land on its one CPU. */
void cpu_make_room_for_library(device *self);

/* Gives each thread that a library has started a CPU of its own. */
void cpu_pin_library_threads(device *self);

/* A lane's part of `count` items is from cpu_share(count, lane) up to cpu_share(count, lane + 1).
 */
size_t cpu_share(const device *self, size_t count, size_t lane);
