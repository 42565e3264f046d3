/* How powersgd folds a tensor into a matrix. */
#pragma once

#include "truepeak/compress.h"

#include <math.h>

static inline size_t matrix_width(const truepeak_settings *settings, size_t count)
{
    const size_t side = (size_t)ceil(sqrt((double)count));
    const size_t usual = side > 64 ? (side + 63) / 64 * 64 : side;
    const size_t wanted = settings->columns ? settings->columns : usual;
    return wanted < count ? wanted : count;
}
