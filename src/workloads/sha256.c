/* SHA-256 throughput. Each thread hashes `streams` independent messages at a time. */
#include "kernels/sha256.h"
#include "backends/cpu/cpu.h"
#include "backends/cpu/pages.h"
#include "util/json.h"
#include "util/random.h"
#include "workloads/workload.h"

#include <openssl/sha.h>
#include <string.h>

static const axis axes[] = {
    {.name = "size", .kind = AXIS_BYTES, .fallback = "16KiB", .help = "one message"},
    {.name = "streams",
     .kind = AXIS_COUNT,
     .most = 4096,
     .fallback = "16",
     .help = "CPU only: messages that each thread interleaves"},
    THREADS_AXIS,
    {0},
};

enum { MOST_VARIANTS = 8 };

typedef struct {
    const workload_job *job;
    size_t size_bytes;
    size_t streams;
    size_t stride_bytes;
    lane_blocks lanes; /* each holds its messages, their digests, and whether one was wrong */
    /* NULL stands for OpenSSL, whose single stream is the fastest without SHA instructions. */
    const sha256_kernel *variants[MOST_VARIANTS];
    const sha256_kernel *running;
    const sha256_kernel *single; /* for the messages that are left over from whole groups */
} sha256_job;

/* An odd number of blocks, so that the messages do not compete for the same cache sets. */
static size_t stride_bytes(const json_t *params)
{
    const size_t blocks = (size_t)member_integer(params, "size") / SHA256_BLOCK_BYTES + 1;
    return (blocks | 1) * SHA256_BLOCK_BYTES;
}

static double lane_bytes(const json_t *params)
{
    return member_figure(params, "streams") * (double)(stride_bytes(params) + SHA256_DIGEST_BYTES) +
           1;
}

static case_cost cost(const json_t *params, const case_site *site)
{
    const double threads = (double)site->threads;
    return (case_cost){.work = threads * member_figure(params, "streams") *
                               member_figure(params, "size"),
                       .memory_bytes = threads * lane_bytes(params)};
}

static uint8_t *message_at(const sha256_job *self, size_t lane, size_t stream)
{
    return (uint8_t *)lane_block(&self->lanes, lane) + stream * self->stride_bytes;
}

static uint8_t *digest_at(const sha256_job *self, size_t lane, size_t stream)
{
    return message_at(self, lane, self->streams) + stream * SHA256_DIGEST_BYTES;
}

static uint8_t *wrong_flag(const sha256_job *self, size_t lane)
{
    return digest_at(self, lane, self->streams);
}

static void fill_lane(void *state, size_t lane)
{
    const sha256_job *self = state;
    random_source source = random_stream(self->job->seed + self->job->seat, lane);
    random_bytes(&source, message_at(self, lane, 0), self->streams * self->stride_bytes);
}

static size_t list_variants(sha256_job *self)
{
    size_t count = 0;
    for (const sha256_kernel *const *at = sha256_kernels; *at && !self->single; at++) {
        if (isa_usable((*at)->needs, self->job->cap) &&
            isa_usable((*at)->also_needs, self->job->cap) && (*at)->lanes <= self->streams) {
            self->variants[count++] = *at;
            self->single = (*at)->lanes == 1 ? *at : NULL;
        }
    }
    if (self->job->cap == ISA_UNCAPPED) {
        self->variants[count++] = NULL;
    }
    return count;
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    sha256_job *self = state;
    self->job = job;
    self->size_bytes = (size_t)member_integer(job->params, "size");
    self->streams = (size_t)member_integer(job->params, "streams");
    self->stride_bytes = stride_bytes(job->params);
    if (!lane_blocks_allocate(&self->lanes, job->on, (size_t)lane_bytes(job->params), problem)) {
        return 0;
    }
    cpu_launch(job->on, fill_lane, self);
    return list_variants(self);
}

static void poison_lane(void *state, size_t lane)
{
    const sha256_job *self = state;
    memset(digest_at(self, lane, 0), 0xff, self->streams * SHA256_DIGEST_BYTES);
}

static void poison(void *state)
{
    cpu_launch(((sha256_job *)state)->job->on, poison_lane, state);
}

/* Returns how many messages it hashed. */
static size_t hash_with(const sha256_kernel *kernel, const sha256_job *self, const uint8_t *first,
                        uint8_t *digests)
{
    if (!kernel) {
        SHA256(first, self->size_bytes, digests);
        return 1;
    }
    sha256_hash(kernel, first, self->stride_bytes, self->size_bytes, digests);
    return kernel->lanes;
}

static void step(void *state, size_t lane)
{
    const sha256_job *self = state;
    for (size_t done = 0; done < self->streams;) {
        const bool whole_group = !self->running || done + self->running->lanes <= self->streams;
        done += hash_with(whole_group ? self->running : self->single, self,
                          message_at(self, lane, done), digest_at(self, lane, done));
    }
}

static double run(void *state, size_t variant, size_t calls)
{
    sha256_job *self = state;
    self->running = self->variants[variant];
    return (double)(self->streams * self->size_bytes) *
           cpu_repeat(self->job->on, step, self, calls);
}

/* OpenSSL checks our kernels, and our plain C checks OpenSSL. */
static void check_lane(void *state, size_t lane)
{
    const sha256_job *self = state;
    *wrong_flag(self, lane) = false;
    for (size_t stream = 0; stream < self->streams; stream++) {
        uint8_t expected[SHA256_DIGEST_BYTES];
        hash_with(self->running ? NULL : &sha256_c, self, message_at(self, lane, stream), expected);
        *wrong_flag(self, lane) |=
            memcmp(expected, digest_at(self, lane, stream), sizeof expected) != 0;
    }
}

static const char *variant_name(const sha256_job *self, size_t variant)
{
    return self->variants[variant] ? self->variants[variant]->name : "openssl";
}

static bool verify(void *state, size_t variant, error *problem)
{
    const sha256_job *self = state;
    cpu_launch(self->job->on, check_lane, state);
    for (size_t lane = 0; lane < self->job->site.threads; lane++) {
        if (*wrong_flag(self, lane)) {
            return FAIL(problem, ERROR_WRONG, "the %s kernel gave a wrong digest on cpu %u",
                        variant_name(self, variant), cpu_of_lane(self->job->on, lane));
        }
    }
    return true;
}

static bool prove(void *state, size_t variant, error *problem)
{
    const sha256_job *self = state;
    const sha256_kernel *kernel = self->variants[variant];
    return sha256_passes_nist_vectors(kernel ? kernel : &sha256_c) ||
           FAIL(problem, ERROR_WRONG, "the %s kernel fails NIST's test vectors",
                variant_name(self, variant));
}

static void describe(const void *state, size_t variant, json_t *metrics)
{
    const sha256_kernel *kernel = ((const sha256_job *)state)->variants[variant];
    json_object_set_new(metrics, "kernel", json_string(variant_name(state, variant)));
    json_object_set_new(metrics, "isa", json_text(kernel ? isa_name(kernel->needs) : NULL));
}

static void teardown(void *state)
{
    lane_blocks_release(&((sha256_job *)state)->lanes);
}

static const workload_form on_cpu = {
    .cost = cost,
    .state_bytes = sizeof(sha256_job),
    .setup = setup,
    .poison = poison,
    .run = run,
    .verify = verify,
    .prove = prove,
    .describe = describe,
    .teardown = teardown,
};

const workload sha256_workload = {
    .name = "sha256",
    .summary = "hashing, one message at a time or several interleaved",
    .unit = "GB/s",
    .axes = axes,
    .sharing = SHARING_POOL,
    .forms = {[DEVICE_CPU] = &on_cpu, [DEVICE_GPU] = &sha256_on_gpu},
};
