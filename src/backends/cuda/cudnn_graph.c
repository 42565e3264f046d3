#include "backends/cuda/cudnn_graph.h"

#include <stdlib.h>

enum { MOST_ENGINES = 16 };

static bool succeeded(cudnn_descriptors *self, const char *call, cudnnStatus_t status)
{
    self->failed = !cudnn_check(self->library, call, status, &self->failure);
    return !self->failed;
}

#define CALL(name, ...) (!self->failed && succeeded(self, #name, self->library->name(__VA_ARGS__)))

static cudnnBackendDescriptor_t create(cudnn_descriptors *self, cudnnBackendDescriptorType_t type)
{
    cudnnBackendDescriptor_t made = NULL;
    if (CALL(cudnnBackendCreateDescriptor, type, &made)) {
        *LIST_ADD(&self->made) = made;
    }
    return made;
}

cudnnBackendDescriptor_t cudnn_make(cudnn_descriptors *self, cudnnBackendDescriptorType_t type,
                                    const cudnn_attribute *attributes, size_t count)
{
    cudnnBackendDescriptor_t made = create(self, type);
    for (const cudnn_attribute *each = attributes; each < attributes + count; each++) {
        (void)(each->count > 0 && CALL(cudnnBackendSetAttribute, made, each->name, each->type,
                                       each->count, each->values));
    }
    return CALL(cudnnBackendFinalize, made) ? made : NULL;
}

void cudnn_free_descriptors(const cudnn_descriptors *self)
{
    for (size_t left = self->made.count; left > 0; left--) {
        self->library->cudnnBackendDestroyDescriptor(self->made.items[left - 1]);
    }
    free((void *)self->made.items);
}

/* Returns the number of engines, of which the likeliest is first. */
static size_t propose(cudnn_descriptors *self, cudnnBackendDescriptor_t graph,
                      const cudnn_target *target, cudnnBackendHeurMode_t mode,
                      cudnnBackendDescriptor_t *engines)
{
    int64_t count = 0;
    cudnnBackendDescriptor_t heuristics = CUDNN_MAKE(
        self, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
        cudnn_link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, &graph),
        {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode}, target->of_heuristics);
    (void)CALL(cudnnBackendGetAttribute, heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
               CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, NULL);
    const int64_t wanted = count < MOST_ENGINES ? count : MOST_ENGINES;
    for (int64_t i = 0; i < wanted; i++) {
        engines[i] = create(self, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    }
    return wanted > 0 && CALL(cudnnBackendGetAttribute, heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                              CUDNN_TYPE_BACKEND_DESCRIPTOR, wanted, &count, (void *)engines)
               ? (size_t)(count < wanted ? count : wanted)
               : 0;
}

static cudnnBackendDescriptor_t plan_engine(cudnn_descriptors *self,
                                            cudnnBackendDescriptor_t engine,
                                            const cudnn_target *target, size_t *workspace_bytes)
{
    int64_t bytes = 0;
    int64_t count = 0;
    cudnnBackendDescriptor_t plan =
        CUDNN_MAKE(self, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                   cudnn_link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, &engine), target->of_plan);
    (void)CALL(cudnnBackendGetAttribute, plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
               CUDNN_TYPE_INT64, 1, &count, &bytes);
    *workspace_bytes = (size_t)bytes;
    return self->failed ? NULL : plan;
}

cudnnBackendDescriptor_t cudnn_plan_graph(cudnn_descriptors *self, cudnnBackendDescriptor_t graph,
                                          const cudnn_target *target, size_t most_bytes,
                                          size_t *workspace_bytes)
{
    static const cudnnBackendHeurMode_t modes[] = {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK};
    if (self->failed) {
        return NULL;
    }
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        cudnnBackendDescriptor_t engines[MOST_ENGINES] = {0};
        self->failed = false;
        const size_t count = propose(self, graph, target, modes[mode], engines);
        for (size_t i = 0; i < count; i++) {
            self->failed = false;
            cudnnBackendDescriptor_t plan = plan_engine(self, engines[i], target, workspace_bytes);
            if (plan && *workspace_bytes <= most_bytes) {
                return plan;
            }
        }
    }
    self->failed = true;
    error_set(&self->failure, ERROR_UNSUPPORTED, "it has no engine for this shape on this GPU");
    return NULL;
}
