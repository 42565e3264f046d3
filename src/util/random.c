#include "util/random.h"

#include <math.h>
#include <string.h>

double random_normal(random_source *source)
{
    const double radius = sqrt(-2 * log(random_uniform(source)));
    return radius * cos(2 * M_PI * random_uniform(source));
}

void random_bytes(random_source *source, uint8_t *bytes, size_t count)
{
    size_t done = 0;
    uint64_t bits = random_next(source);
    for (; done + sizeof bits <= count; done += sizeof bits) {
        memcpy(bytes + done, &bits, sizeof bits);
        bits = random_next(source);
    }
    memcpy(bytes + done, &bits, count - done);
}

void random_shuffle(random_source *source, size_t *items, size_t count)
{
    for (size_t left = count; left > 1; left--) {
        const size_t chosen = random_next(source) % left;
        const size_t item = items[chosen];
        items[chosen] = items[left - 1];
        items[left - 1] = item;
    }
}
