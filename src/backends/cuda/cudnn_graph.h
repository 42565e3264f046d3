/* Makes the descriptors of cuDNN's graph API. Only cudnn_plan_graph() needs a GPU. */
#pragma once

#include "backends/cuda/cudnn.h"
#include "util/list.h"

/* Owns descriptors. After a failure it makes no more, and gives NULL. */
typedef struct {
    const cudnn *library;
    LIST(cudnnBackendDescriptor_t) made;
    bool failed;
    error failure;
} cudnn_descriptors;

typedef struct {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count; /* with 0, the attribute is left unset */
    const void *values;
} cudnn_attribute;

/* Creates a descriptor, sets its attributes and finalises it. */
cudnnBackendDescriptor_t cudnn_make(cudnn_descriptors *self, cudnnBackendDescriptorType_t type,
                                    const cudnn_attribute *attributes, size_t count);

#define CUDNN_MAKE(self, type, ...)                                                                \
    cudnn_make(self, type, (const cudnn_attribute[]){__VA_ARGS__},                                 \
               sizeof((cudnn_attribute[]){__VA_ARGS__}) / sizeof(cudnn_attribute))

/* An attribute that is another descriptor, or is left unset if that is NULL. */
static inline cudnn_attribute cudnn_link(cudnnBackendAttributeName_t name,
                                         const cudnnBackendDescriptor_t *descriptor)
{
    return (cudnn_attribute){name, CUDNN_TYPE_BACKEND_DESCRIPTOR, *descriptor != NULL, descriptor};
}

void cudnn_free_descriptors(const cudnn_descriptors *self);

/* What a plan is made for. In use that is a handle, but cuDNN also takes a GPU's description. */
typedef struct {
    cudnn_attribute of_heuristics, of_plan;
} cudnn_target;

/* The plan of the first engine that takes the graph, so that every worker gets the same bits.
 * Engines that need more workspace than `most_bytes` are passed over. */
cudnnBackendDescriptor_t cudnn_plan_graph(cudnn_descriptors *self, cudnnBackendDescriptor_t graph,
                                          const cudnn_target *target, size_t most_bytes,
                                          size_t *workspace_bytes);
