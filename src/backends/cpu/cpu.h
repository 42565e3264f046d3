/* The CPU as a device: a team of threads, each pinned to a CPU of its own. */
#pragma once

#include "backends/cpu/placement.h"
#include "backends/device.h"
#include "util/isa.h"

/* Starts a thread on each of the placement's CPUs. The placement must outlive the device. */
bool cpu_open(const cpu_placement *placement, device **opened, error *problem);

/* A process has one pool of threads. Where it has several devices open, call this before using one
 * after another. */
bool cpu_resume(device *self, error *problem);

typedef void cpu_step(void *argument, size_t thread);

/* Fails with ERROR_UNSUPPORTED where the CPU, within `cap`, has no instructions for the type. */
bool cpu_computes_in(dtype type, isa cap, error *problem);

/* Always fails with that error, which says whether the cap is the cause. */
bool cpu_lacks_type(dtype type, bool by_cap, error *problem);

size_t cpu_threads(const device *self);

/* The operating system's number for a thread's CPU. */
unsigned cpu_of_thread(const device *self, size_t thread);

/* Runs `step` once on every thread, and waits. */
void cpu_launch(device *self, cpu_step *step, void *argument);

/* Runs `step` on every thread, at least once, until one thread has made `steps`. No thread idles
 * while another works, so slow and fast cores give their sum and not a multiple of the slowest.
 * Returns the steps of all threads together, and keeps each thread's rate for stop_watch(). */
double cpu_repeat(device *self, cpu_step *step, void *argument, size_t steps);

/* Call this before loading or calling a library that starts threads. They inherit the caller's
 * binding, and must not all run on its one CPU. */
void cpu_make_room_for_library(device *self);

/* Gives each thread that a library has started a CPU of its own. */
void cpu_pin_library_threads(device *self);

/* A thread's part of `count` items starts here, and ends where the next thread's starts. */
size_t cpu_share(const device *self, size_t count, size_t thread);
