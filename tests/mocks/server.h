/* A mock GPU server, shared by the mocks of NVIDIA's libraries. Its GPUs are tiny and
 * slow, their clock is invented, and no figure of theirs means anything.
 *
 * The environment describes it:
 *   MOCK_STATE       a folder in which its processes leave marks for each other
 *   MOCK_GPUS       how many, 8 by default
 *   MOCK_FAULTS      such as "slow:3,x4:5": a fault, and the GPU by its place on the bus
 *                    A reading is planted by the key of its fact, as in "fabric_state=2:3". With
 *                    "later-" before the key, it holds once the GPU is warm. "all" is every GPU.
 *   MOCK_DRIVER_VERSION      as NVML gives it, such as "550.54.15"; older ones lack some calls
 *   MOCK_NVML_HANGS          nvmlInit never returns
 *   MOCK_START_MILLISECONDS  how long nvmlInit takes for each GPU, as without persistence mode
 *   MOCK_NAME, MOCK_CAPABILITY, MOCK_DRIVER, MOCK_MEMORY, MOCK_NETWORK
 *   MOCK_INIT_ERROR, MOCK_NVML_ERROR   what cuInit and nvmlInit return
 *   MOCK_XID, MOCK_XID_LINE  the number that the fault "xid" raises, and its line in the log
 *   MOCK_CUDNN               its version, such as 91000
 *   MOCK_ONLY_GRAPHS         timed work that is not in a graph breaks a rule
 *   MOCK_OLD_PTX             the driver refuses NVRTC's PTX
 *   MOCK_NVRTC_TARGETS       such as "90,100,101"
 *   MOCK_SHAREABLE           a GPU takes two processes, and not one
 *   MOCK_INTEGRATED          its memory is the host's
 *   MOCK_WAKE_MICROSECONDS   how long the host takes to wake from a wait, on the invented clock
 * A caller that breaks a documented rule is aborted, with the rule as its last words. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_GPUS = 16, NVLINKS = 18 };

#define RULE(holds, rule)                                                                          \
    ((holds) ? (void)0 : (fprintf(stderr, "broken rule: %s\n", rule), abort()))

long server_setting(const char *name, long otherwise);
int server_gpus(void);
bool has_fault(int gpu, const char *fault);
long planted_reading(int gpu, const char *key, long otherwise);

int bus_of(int gpu);

/* Marks last for the run. Setting one returns how often it has been set. */
int set_mark(int gpu, const char *name);
bool has_mark(int gpu, const char *name);

/* A lock lasts until its descriptor is closed. Taking one that another holds gives -1. */
int take_lock(int gpu, const char *name);
bool is_locked(int gpu, const char *name);
