/* The time of each layer of a network, from --layers. */
#pragma once

#include "util/schema.h"

/* The metric that holds a layer_time_list; see property_decode_list(). */
#define LAYERS_METRIC "layers"

typedef struct {
    const char *name;
    const char *kind;   /* such as "3x3 convolution" */
    const char *method; /* how the device performs it */
    double operations;
    double seconds;
} layer_time;

typedef LIST(layer_time) layer_time_list;
extern const schema layer_time_schema;
