/* Runs a neural network on one device, with its weights packed, buffers placed and layers fused. */
#pragma once

#include "backends/device.h"
#include "nets/weights.h"
#include "util/dtype.h"
#include "util/isa.h"

/* All that it points to must outlive the engine. */
typedef struct {
    device *on;
    const network *model;
    const weight_source *weights;
    const float *input;
    dtype type; /* of weights and activations; sums are fp32 */
    isa cap;
} network_request;

typedef struct network_engine network_engine;

typedef struct {
    /* `*opened` is set, and has to be closed, even if this fails. */
    bool (*open)(const network_request *request, network_engine **opened, error *problem);
    /* Both may only queue the work. A failure shows at the next `read`. */
    void (*run)(network_engine *self);
    void (*run_layer)(network_engine *self, size_t index);
    /* Overwrites all that the layers write. */
    void (*poison)(network_engine *self);
    /* Waits, and gives a layer's output in the order of network.h. No later layer may have run. */
    bool (*read)(network_engine *self, size_t index, float *values, error *problem);
    /* The name of the method that computes a layer. */
    const char *(*method)(const network_engine *self, size_t index);
    void (*describe)(const network_engine *self, properties *metrics);
    void (*close)(network_engine *self);
} network_engine_ops;

/* Each device's own struct starts with this. */
struct network_engine {
    const network_engine_ops *ops;
    network_request request;
};

/* A GPU's is in its back end's row. */
extern const network_engine_ops cpu_network_ops;
