#include "workloads/decoder_context.h"

#include "nets/decoder_shapes.h"
#include "util/random.h"
#include "util/word_hash.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A span's keys and values are copies of parts of two pools, from any of STARTS places. */
enum { STARTS = 1 << 14, SPAN_ELEMENTS = 1 << 17 };

static const double most_hashed_bytes = 0x1p28;

/* Trained models' values are small too. Large ones could overflow fp16 in a later layer. */
static const float key_deviation = 1;
static const float value_deviation = 0.125F;

typedef struct {
    decoder_engine *engine;
    dtype held;
    size_t width;       /* of one position */
    size_t span_length; /* in positions */
    size_t stride;      /* from one hashed sequence to the next */
    char *keys, *values;
    random_source places;
} context_walk;

static context_walk start_walk(decoder_engine *engine, size_t length)
{
    const decoder_request *request = &engine->request;
    const decoder_shape *shape = &request->model->shape;
    const size_t width = decoder_cache_width(shape);
    const double batch = (double)request->batch;
    const double bytes =
        decoder_cache_bytes(shape, request->weights->type) * (double)length * batch;
    return (context_walk){engine, decoder_activation_type(request->weights->type), width,
                          (SPAN_ELEMENTS + width - 1) / width,
                          (size_t)fmin(batch, ceil(bytes / most_hashed_bytes))};
}

static void hash_span(const context_walk *self, const cache_span *span, const void *keys,
                      const void *values, uint64_t *hash)
{
    const size_t bytes = span->count * self->width * dtype_bytes(self->held);
    *hash = hash_words(hash_words(*hash, keys, bytes), values, bytes);
}

/* `hash` is NULL for a sequence that is not hashed. */
typedef bool span_visitor(context_walk *self, const cache_span *span, uint64_t *hash,
                          error *problem);

static bool write_span(context_walk *self, const cache_span *span, uint64_t *hash, error *problem)
{
    const uint64_t place = random_next(&self->places);
    const void *keys = self->keys + place % STARTS * dtype_bytes(self->held);
    const void *values = self->values + (place >> 32) % STARTS * dtype_bytes(self->held);
    if (hash) {
        hash_span(self, span, keys, values, hash);
    }
    return self->engine->ops->write_cache(self->engine, span, keys, values, problem);
}

static bool read_span(context_walk *self, const cache_span *span, uint64_t *hash, error *problem)
{
    if (!hash) {
        return true;
    }
    const bool ok =
        self->engine->ops->read_cache(self->engine, span, self->keys, self->values, problem);
    hash_span(self, span, self->keys, self->values, hash);
    return ok;
}

/* Frees the walk's buffers. */
static bool walk(context_walk *self, size_t length, span_visitor *visit, uint64_t *hashes,
                 error *problem)
{
    const decoder_request *request = &self->engine->request;
    bool ok = true;
    for (size_t block = 0; ok && block < request->model->shape.blocks; block++) {
        hashes[block] = 1;
        for (size_t sequence = 0; ok && sequence < request->batch; sequence++) {
            uint64_t *hash = (sequence + block) % self->stride == 0 ? &hashes[block] : NULL;
            for (size_t done = 0; ok && done < length; done += self->span_length) {
                const size_t count =
                    length - done < self->span_length ? length - done : self->span_length;
                ok = visit(self, &(cache_span){block, sequence, done, count}, hash, problem);
            }
        }
    }
    free(self->keys);
    free(self->values);
    return ok;
}

bool seed_context(decoder_engine *engine, size_t length, uint64_t seed, uint64_t *hashes,
                  error *problem)
{
    context_walk self = start_walk(engine, length);
    const size_t count =
        (self.span_length * self.width + STARTS) / SCALE_GROUP * SCALE_GROUP + SCALE_GROUP;
    self.places = random_stream(seed, 2);
    self.keys = draw_pool(self.held, random_next(&self.places), count, key_deviation).values;
    self.values = draw_pool(self.held, random_next(&self.places), count, value_deviation).values;
    return walk(&self, length, write_span, hashes, problem);
}

bool hash_context(decoder_engine *engine, size_t length, uint64_t *hashes, error *problem)
{
    context_walk self = start_walk(engine, length);
    self.keys = allocate(self.span_length * self.width, dtype_bytes(self.held));
    self.values = allocate(self.span_length * self.width, dtype_bytes(self.held));
    return walk(&self, length, read_span, hashes, problem);
}
