/* A network that has been planned for a device: weights packed, buffers placed, layers fused. */
#pragma once

#include "backends/device.h"
#include "nets/weights.h"
#include "util/dtype.h"
#include "util/isa.h"

/* All that it points to must outlive the runner. */
typedef struct {
    device *on;
    const network *model;
    const weight_source *weights;
    const float *input;
    dtype type; /* of weights and activations; sums are fp32 */
    isa cap;
} runner_request;

typedef struct runner runner;

typedef struct {
    /* `*opened` is set, and has to be closed, even if this fails. */
    bool (*open)(const runner_request *request, runner **opened, error *problem);
    /* Both may only queue the work. A failure shows at the next `read`. */
    void (*run)(runner *self);
    void (*run_layer)(runner *self, size_t index);
    /* Overwrites all that the layers write. */
    void (*poison)(runner *self);
    /* Waits, and gives what a layer wrote, in the order of network.h, if no later one has run. */
    bool (*read)(runner *self, size_t index, float *values, error *problem);
    /* How a layer is done. */
    const char *(*method)(const runner *self, size_t index);
    void (*describe)(const runner *self, json_t *metrics);
    void (*close)(runner *self);
} runner_ops;

/* Each device's own struct starts with this. */
struct runner {
    const runner_ops *ops;
    runner_request request;
};

extern const runner_ops cpu_runner_ops, cuda_runner_ops;
