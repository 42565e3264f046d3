/* Which devices a run is to measure. */
#pragma once

#include "plan/plan.h"

enum { MOST_DEVICE_INDEX = 1023 };

typedef enum { BACK_END_CUDA, BACK_END_OPENCL, BACK_ENDS } gpu_back_end;

/* "cuda" and "opencl". */
extern const char *const back_end_names[];

/* What --device asks for. */
typedef struct {
    bool cpu;
    bool metal;            /* which `versus` answers with a row that is skipped */
    bool present_gpus;     /* whichever there are, if any */
    bool some_gpu;         /* and there has to be one */
    bool whole[BACK_ENDS]; /* every device of that back end */
    bool named[BACK_ENDS][MOST_DEVICE_INDEX + 1];
    bool surveyed[BACK_ENDS]; /* whether that takes a survey of the back end */
} device_request;

bool read_device_request(const char *list, device_request *request, error *problem);

/* Reads --expect, such as "gpus=8", into an object. */
bool read_expected_counts(const char *list, json_t *counts, error *problem);

/* What the machine has. A survey that was not made is NULL. */
typedef struct {
    json_t *surveys[BACK_ENDS];
    json_t *on_bus;      /* from find_accelerators() */
    const char *visible; /* CUDA_VISIBLE_DEVICES, or NULL */
} gpu_inventory;

void gpu_inventory_free(gpu_inventory *inventory);

typedef struct {
    json_t *cards;
    /* {"device", "reason"} for each that is present or was asked for, and cannot be measured. */
    json_t *untested;
    /* For the judge: "shown", how many GPUs the drivers show; "hidden", a sentence on those that
     * are kept from us on purpose; and "none", if GPUs were looked for and there are none. */
    json_t *census;
} device_choice;

device_choice choose_devices(const device_request *request, const gpu_inventory *inventory);
void device_choice_free(device_choice *chosen);

/* Adds to the untested what a check would leave out on the chosen cards: a part that lacks its
 * library, or a whole card for which the plan has no case. */
void add_gaps(device_choice *chosen, const plan *cases);
