/* SHA-256 on a GPU: one message for each thread, and enough messages to fill the GPU. */
#include "backends/gpu/patterns.h"
#include "kernels/sha256.h"
#include "model/gpu.h"
#include "workloads/gpu_forms.h"

#include <math.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

/* Only a sample is checked, since the host is hundreds of times slower than the GPU. */
enum { MOST_SAMPLED = 64, MOST_SAMPLED_BYTES = 16 << 20 };

typedef struct {
    gpu_device *on;
    size_t size_bytes;
    size_t room_bytes; /* of one message */
    size_t count;
    gpu_array messages;
    gpu_array digests;
    uint64_t hash; /* of the digests, at the last check */
} sha256_state_on_gpu;

static size_t message_room_bytes(const properties *params)
{
    return (((size_t)property_integer(params, "size") + 8) / SHA256_BLOCK_BYTES + 1) *
           SHA256_BLOCK_BYTES;
}

/* The kernel's registers leave room for half of the threads that a GPU can hold. */
static size_t message_count(const properties *params, const gpu_info *gpu)
{
    const double fitting = gpu_default_bytes(gpu, INFINITY) / (double)message_room_bytes(params);
    return (size_t)fmax(1, fmin(gpu->resident_threads / 2, fitting));
}

static bool complete(properties *params, const case_site *site, error *problem)
{
    (void)site;
    (void)problem;
    property_remove(params, "streams");
    return true;
}

static case_cost cost(const properties *params, const case_site *site)
{
    const double count = (double)message_count(params, site->gpu);
    const double room_bytes = (double)message_room_bytes(params);
    const double sampled_bytes = fmin(count * room_bytes, fmax(room_bytes, MOST_SAMPLED_BYTES));
    return (case_cost){.work = count * property_number(params, "size"),
                       .memory_bytes = sampled_bytes,
                       .gpu_bytes = count * (room_bytes + SHA256_DIGEST_BYTES) + sampled_bytes,
                       .buffer_bytes = count * room_bytes};
}

static case_bound bound(const properties *params, const case_site *site)
{
    (void)params;
    (void)site;
    return (case_bound){0};
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    sha256_state_on_gpu *self = state;
    self->on = (gpu_device *)job->on;
    self->size_bytes = (size_t)property_integer(job->params, "size");
    self->room_bytes = message_room_bytes(job->params);
    self->count = message_count(job->params, job->site.gpu);
    self->messages = gpu_array_allocate(self->on, self->count * self->room_bytes);
    self->digests = gpu_array_allocate(self->on, self->count * SHA256_DIGEST_BYTES);
    gpu_array_fill(&self->messages, CONTENT_BITS, job->seed + job->participant);
    gpu_prepare(self->on, "sha256.cl", "sha256");
    return gpu_finish(self->on, problem) ? 1 : 0;
}

static void poison(void *state)
{
    gpu_array_fill(&((sha256_state_on_gpu *)state)->digests, CONTENT_POISON, 0);
}

static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    const sha256_state_on_gpu *self = state;
    for (size_t call = 0; call < calls; call++) {
        GPU_LAUNCH(self->on, "sha256.cl", "sha256", self->count, self->messages.buffer, self->count,
                   self->size_bytes, self->digests.buffer);
    }
    return (double)calls * (double)self->count * (double)self->size_bytes;
}

/* Whether an evenly spread sample of the messages has the digests that OpenSSL gives. */
static bool sample_agrees(const sha256_state_on_gpu *self)
{
    const size_t sampled =
        (size_t)fmin((double)self->count,
                     fmax(1, fmin(MOST_SAMPLED, MOST_SAMPLED_BYTES / (double)self->room_bytes)));
    const size_t step = sampled > 1 ? (self->count - 1) / (sampled - 1) : 1;
    const gpu_array gathered = gpu_array_allocate(self->on, sampled * self->room_bytes);
    GPU_LAUNCH(self->on, "sha256.cl", "gather", gpu_full_threads(self->on), self->messages.buffer,
               self->count, self->room_bytes / GPU_ITEM_BYTES, step, sampled, gathered.buffer);
    uint8_t *messages = gpu_fetch(self->on, gathered.buffer, sampled * self->room_bytes);
    uint8_t *digests = gpu_fetch(self->on, self->digests.buffer, self->count * SHA256_DIGEST_BYTES);
    bool agrees = true;
    for (size_t i = 0; agrees && i < sampled; i++) {
        uint8_t expected[SHA256_DIGEST_BYTES];
        SHA256(messages + i * self->room_bytes, self->size_bytes, expected);
        agrees = memcmp(expected, digests + i * step * sizeof expected, sizeof expected) == 0;
    }
    free(digests);
    free(messages);
    gpu_array_release(&gathered);
    return agrees;
}

static bool verify(void *state, size_t variant, error *problem)
{
    sha256_state_on_gpu *self = state;
    const bool agrees = sample_agrees(self);
    self->hash = gpu_array_hash(&self->digests);
    run(self, variant, 1);
    const bool repeats = gpu_array_hash(&self->digests) == self->hash;
    return gpu_finish(self->on, problem) &&
           (agrees || FAIL(problem, ERROR_WRONG, "a digest differs from OpenSSL's")) &&
           (repeats ||
            FAIL(problem, ERROR_WRONG, "the same messages gave different digests twice"));
}

static uint64_t fingerprint(const void *state)
{
    return ((const sha256_state_on_gpu *)state)->hash;
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    (void)variant;
    property_set(metrics, "messages",
                 scalar_count((double)((const sha256_state_on_gpu *)state)->count));
}

static void teardown(void *state)
{
    const sha256_state_on_gpu *self = state;
    gpu_array_release(&self->digests);
    gpu_array_release(&self->messages);
}

const workload_form sha256_on_gpu = {
    .complete = complete,
    .cost = cost,
    .bound = bound,
    .needs_long_warm_up = true,
    .state_bytes = sizeof(sha256_state_on_gpu),
    .setup = setup,
    .poison = poison,
    .run = run,
    .verify = verify,
    .fingerprint = fingerprint,
    .describe = describe,
    .teardown = teardown,
};
