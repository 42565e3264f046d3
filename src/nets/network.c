#include "nets/network.h"

#include <math.h>
#include <stdlib.h>

void network_free(network *self)
{
    free(self->layers);
}

size_t weight_rows(const layer *of)
{
    switch (of->kind) {
    case LAYER_CONVOLUTION:
    case LAYER_DENSE:
        return of->out.channels;
    case LAYER_EMBEDDING:
        return VOCABULARY + MOST_POSITIONS;
    default:
        return of->kind == LAYER_NORM;
    }
}

size_t weight_columns(const layer *of)
{
    return of->kind <= LAYER_DENSE ? of->window * of->window * of->in.channels : of->out.channels;
}

size_t bias_count(const layer *of)
{
    return weight_rows(of) > 0 ? of->out.channels : 0;
}

static double elements(tensor_shape shape)
{
    return (double)shape.images * (double)shape.height * (double)shape.width *
           (double)shape.channels;
}

double layer_operations(const layer *of)
{
    if (of->kind == LAYER_ATTENTION) {
        return 4 * elements(of->out) * (double)of->sequence;
    }
    return of->kind <= LAYER_DENSE ? 2 * elements(of->out) * (double)weight_columns(of) : 0;
}

double network_operations(const network *self)
{
    double sum = 0;
    for (size_t i = 0; i < self->count; i++) {
        sum += layer_operations(&self->layers[i]);
    }
    return sum;
}

double network_weight_count(const network *self)
{
    double sum = 0;
    for (const layer *each = self->layers; each < self->layers + self->count; each++) {
        sum += (double)weight_rows(each) * (double)weight_columns(each) + (double)bias_count(each);
    }
    return sum;
}

double slot_elements(const network *self, size_t slot)
{
    double most = slot == INPUT_SLOT ? elements(self->layers[0].in) : 0;
    for (const layer *each = self->layers; each < self->layers + self->count; each++) {
        most = each->to == slot ? fmax(most, elements(each->out)) : most;
    }
    return most;
}

double network_activation_count(const network *self)
{
    double sum = 0;
    for (size_t slot = 0; slot < MOST_SLOTS; slot++) {
        sum += slot_elements(self, slot);
    }
    return sum;
}
