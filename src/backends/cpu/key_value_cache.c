#include "backends/cpu/key_value_cache.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/pages.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

enum { POISON_BYTE = 0x7b }; /* gives a huge, finite number in every type */

head_cache cache_head(const key_value_cache *self, size_t block, size_t sequence, size_t head)
{
    const cache_shape *shape = &self->shape;
    const size_t index = (block * shape->batch + sequence) * shape->kv_heads + head;
    return (head_cache){self->kernel, shape->head_size, shape->positions,
                        self->pages + index * self->head_bytes};
}

/* A thread touches first about what it reads when decoding, so that it lies on its NUMA node. */
static void clear_share(void *argument, size_t thread)
{
    const key_value_cache *self = argument;
    const size_t bytes = self->size_bytes / self->shape.blocks;
    const size_t first = cpu_share(self->on, bytes, thread);
    for (size_t block = 0; block < self->shape.blocks; block++) {
        memset(self->pages + block * bytes + first, 0,
               cpu_share(self->on, bytes, thread + 1) - first);
    }
}

bool cache_open(key_value_cache *self, device *on, const decoder_kernel *kernel, cache_shape shape,
                error *problem)
{
    const size_t threads = cpu_threads(on);
    const size_t most_parts = TASKS_A_THREAD * threads;
    *self = (key_value_cache){on, kernel, shape};
    const size_t rows = smaller(sharing_of(self) * shape.positions, MOST_QUERY_ROWS);
    self->head_bytes = head_cache_bytes(kernel, shape.head_size, shape.positions);
    self->size_bytes = shape.blocks * shape.batch * shape.kv_heads * self->head_bytes;
    self->thread_scratch_bytes = rows * softmax_bytes(shape.head_size) +
                                 attention_scratch_bytes(kernel, shape.head_size, rows);
    self->scratch_bytes = threads * self->thread_scratch_bytes + most_parts * part_bytes_of(self);
    self->counters = allocate((1 + most_parts) * COUNTER_STRIDE, sizeof *self->counters);
    self->pages = cpu_allocate_exact_pages(self->size_bytes, problem);
    self->scratch = self->pages ? cpu_allocate_exact_pages(self->scratch_bytes, problem) : NULL;
    if (!self->scratch) {
        return false;
    }
    cpu_launch(on, clear_share, self);
    return true;
}

void cache_close(key_value_cache *self)
{
    cpu_release_pages(self->pages, self->size_bytes);
    cpu_release_pages(self->scratch, self->scratch_bytes);
    free(self->counters);
    *self = (key_value_cache){0};
}

typedef struct {
    const key_value_cache *cache;
    size_t position;
} poisoning;

static void poison_share(void *argument, size_t thread)
{
    const key_value_cache *self = ((const poisoning *)argument)->cache;
    const size_t position = ((const poisoning *)argument)->position;
    const size_t heads = self->size_bytes / self->head_bytes;
    const size_t page_end =
        smaller(count_parts(position, PAGE_TOKENS) * PAGE_TOKENS, self->shape.positions);
    const size_t kept = head_cache_bytes(self->kernel, self->shape.head_size, page_end);
    float poison[MOST_HEAD_CHANNELS];
    memset(poison, POISON_BYTE, sizeof poison);
    const size_t end = cpu_share(self->on, heads, thread + 1);
    for (size_t head = cpu_share(self->on, heads, thread); head < end; head++) {
        const head_cache own = cache_head(self, 0, 0, head);
        for (size_t at = position; at < page_end; at++) {
            cache_store(&own, at, poison, poison);
        }
        memset(own.pages + kept, POISON_BYTE, self->head_bytes - kept);
    }
}

void cache_poison(const key_value_cache *self, size_t position)
{
    cpu_launch(self->on, poison_share, &(poisoning){self, position});
}

typedef struct {
    const key_value_cache *cache;
    const cache_rows *rows;
    bool stores;
} copying;

static void copy_share(void *argument, size_t thread)
{
    const copying *task = argument;
    const key_value_cache *self = task->cache;
    const cache_rows *rows = task->rows;
    const size_t heads = self->shape.kv_heads;
    const size_t size = self->shape.head_size;
    const size_t count = rows->sequences * heads * rows->count;
    const size_t end = cpu_share(self->on, count, thread + 1);
    for (size_t i = cpu_share(self->on, count, thread); i < end; i++) {
        const size_t token = i % rows->count;
        const size_t head = i / rows->count % heads;
        const size_t sequence = i / rows->count / heads;
        const size_t at = ((sequence * rows->count + token) * heads + head) * size *
                          dtype_bytes(self->kernel->type);
        const head_cache own = cache_head(self, rows->block, rows->first_sequence + sequence, head);
        if (task->stores) {
            cache_store(&own, rows->position + token, rows->keys + at, rows->values + at);
        } else {
            cache_load(&own, rows->position + token, rows->keys + at, rows->values + at);
        }
    }
}

void cache_write(const key_value_cache *self, const cache_rows *from)
{
    cpu_launch(self->on, copy_share, &(copying){self, from, true});
}

void cache_read(const key_value_cache *self, const cache_rows *into)
{
    cpu_launch(self->on, copy_share, &(copying){self, into, false});
}
