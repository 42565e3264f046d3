/* A codec's speed, size and error on one tensor. The rate counts the bytes of input encoded. */
#include "backends/cpu/pages.h"
#include "compress/rehearsal.h"
#include "util/units.h"
#include "workloads/codec_axes.h"
#include "workloads/codec_check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const impl_names[] = {"fast", "reference", NULL};

static const axis axes[] = {
    CODEC_AXES("4096x4096"),
    {.name = "feedback",
     .kind = AXIS_SWITCH,
     .fallback = "off",
     .help = "add what one step lost to the next"},
    {.name = "impl",
     .kind = AXIS_CHOICE,
     .choices = impl_names,
     .fallback = "fast",
     .help = "the reference is plain C on one thread"},
    {.name = "link",
     .kind = AXIS_RATE,
     .fallback = "1Gbit",
     .help = "adaptive: the bandwidth of the link to adapt to"},
    {.name = "latency",
     .kind = AXIS_LATENCY,
     .fallback = "50us",
     .help = "adaptive: the latency of that link"},
    {.name = "workers", .kind = AXIS_COUNT, .most = 1 << 20, .fallback = "8", .help = "adaptive"},
    MAX_ERROR_AXIS,
    THREADS_AXIS,
    {0},
};

/* Codecs are tried on at most MOST_TRIED values: past the caches, time is proportional to size. */
enum { MOST_TRIED = 1 << 23, HEADER_CHECKSUM_OFFSET = 24 };

typedef struct {
    const workload_job *job;
    truepeak_settings settings;
    truepeak_codec *codec;
    size_t count;
    float *input, *corrected, *decoded;
    unsigned char *payload;
    size_t capacity, payload_bytes;
    double relative_error;
    double predicted_seconds; /* of an exchange, for "adaptive" */
    truepeak_status status;   /* the first failure since poison() */
    bool was_decoded;
} compress_state;

static bool complete(properties *params, const case_site *site, error *problem)
{
    (void)site;
    return complete_codec(params, "4096x4096", problem);
}

static case_cost cost(const properties *params, const case_site *site)
{
    (void)site;
    return codec_cost(params, 0);
}

static properties ceiling(const properties *params, const case_site *site)
{
    (void)site;
    const int64_t threads = property_integer(params, "threads");
    const double bytes = fmax((double)codec_count(params) * sizeof(float), 64 * (double)threads);
    return PROPERTIES({"op", scalar_text("read")}, {"size", scalar_count(bytes)},
                      {"threads", scalar_integer(threads)});
}

/* The adapter only chooses and never encodes, so it is created for a tensor of one value. */
static bool choose_codec(compress_state *self, error *problem)
{
    const properties *params = self->job->params;
    const size_t tried = self->count < MOST_TRIED ? self->count : MOST_TRIED;
    const double scale = (double)self->count / (double)tried;
    truepeak_option options[TRUEPEAK_MOST_OPTIONS];
    const size_t count = truepeak_list_options(&self->settings, options);
    truepeak_link link;
    truepeak_adapter *adapter = NULL;
    bool ok = parse_link_rate(property_text(params, "link"), &link.bytes_per_second, problem) &&
              parse_latency(property_text(params, "latency"), &link.latency_seconds, problem) &&
              codec_ok(truepeak_measure_options(options, count, self->input, tried), problem);
    for (truepeak_option *each = options; ok && each < options + count; each++) {
        *each = (truepeak_option){each->settings,
                                  scale * each->encode_seconds,
                                  scale * each->decode_seconds,
                                  scale * each->add_seconds,
                                  scale * each->payload_bytes,
                                  each->error};
    }
    ok = ok &&
         codec_ok(truepeak_adapter_create(options, count, 1, property_number(params, "max_error"),
                                          &adapter),
                  problem) &&
         codec_ok(truepeak_adapter_observe(adapter, NULL, link, NULL), problem);
    if (ok) {
        self->settings = options[truepeak_adapter_choice(adapter)].settings;
        self->predicted_seconds =
            truepeak_predict_seconds(&options[truepeak_adapter_choice(adapter)], link);
    }
    truepeak_adapter_destroy(adapter);
    return ok;
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    compress_state *self = state;
    *self = (compress_state){job, codec_settings(job->params, job->cap, job->seed),
                             .count = codec_count(job->params)};
    const size_t bytes = self->count * sizeof(float);
    self->input = cpu_allocate_pages(bytes, problem);
    self->decoded = self->input ? cpu_allocate_pages(bytes, problem) : NULL;
    if (!self->decoded ||
        !gradient_fill(property_text(job->params, "input"), job->seed, job->site.threads,
                       self->input, self->count, problem) ||
        (is_adaptive(job->params) && !choose_codec(self, problem))) {
        return 0;
    }
    self->settings.workers = 1;
    if (!codec_ok(truepeak_codec_create(&self->settings, self->count, &self->codec), problem) ||
        !codec_ok(truepeak_settle(self->codec, self->input), problem) ||
        !add_residual(self->codec, self->input, self->count, &self->corrected, problem)) {
        return 0;
    }
    self->capacity = truepeak_payload_capacity(self->codec);
    self->payload = cpu_allocate_pages(self->capacity, problem);
    return self->payload != NULL;
}

/* Repeats the same step, so that every round has the same work and the same output. */
static double encode(void *state, size_t variant, size_t calls)
{
    compress_state *self = state;
    (void)variant;
    for (size_t call = 0; call < calls && self->status == TRUEPEAK_OK; call++) {
        truepeak_take_back(self->codec);
        self->status = truepeak_encode(self->codec, self->input, self->count, self->payload,
                                       self->capacity, &self->payload_bytes);
    }
    return self->status == TRUEPEAK_OK ? (double)(calls * self->count * sizeof(float)) : 0;
}

static double decode(void *state, size_t variant, size_t calls)
{
    compress_state *self = state;
    (void)variant;
    for (size_t call = 0; call < calls && self->status == TRUEPEAK_OK; call++) {
        self->status = truepeak_decode(self->codec, self->payload, self->payload_bytes,
                                       self->decoded, self->count);
    }
    self->was_decoded = true;
    return self->status == TRUEPEAK_OK ? (double)(calls * self->count * sizeof(float)) : 0;
}

/* Encodes once first, so that a call too long for a warm-up does not time its page faults. */
static void poison(void *state)
{
    compress_state *self = state;
    if (self->payload_bytes == 0 && self->settings.form == TRUEPEAK_FAST) {
        encode(state, 0, 1);
    }
    memset(self->payload, 0xff, self->payload_bytes ? self->payload_bytes : self->capacity);
    memset(self->decoded, 0xff, self->count * sizeof(float));
    self->was_decoded = false;
}

static bool verify(void *state, size_t variant, error *problem)
{
    compress_state *self = state;
    if (!self->was_decoded) {
        decode(state, variant, 1);
    }
    return codec_ok(self->status, problem) &&
           check_decoded(&self->settings, self->corrected ? self->corrected : self->input,
                         self->decoded, 1, self->count, &self->relative_error, problem);
}

static uint64_t fingerprint(const void *state)
{
    uint64_t checksum = 0;
    memcpy(&checksum, ((const compress_state *)state)->payload + HEADER_CHECKSUM_OFFSET,
           sizeof checksum);
    return checksum;
}

static properties settled(const void *state)
{
    const compress_state *self = state;
    properties params = properties_copy(self->job->params);
    if (is_adaptive(&params)) {
        properties level = level_params(&self->settings);
        properties_update(&params, &level);
        properties_free(&level);
    }
    return params;
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    const compress_state *self = state;
    double accumulated = NAN;
    (void)variant;
    describe_payload(self->count, (double)self->payload_bytes, metrics);
    property_set(metrics, "relative_error", scalar_real(self->relative_error));
    if (self->settings.feedback) {
        truepeak_accumulated_error(&self->settings, self->input, self->count, &accumulated);
        property_set(metrics, "accumulated_error", scalar_real(accumulated));
    }
    if (is_adaptive(self->job->params)) {
        char *choice = level_name(&self->settings);
        property_set(metrics, "choice", scalar_text(choice));
        free(choice);
        property_set(metrics, "predicted_seconds", scalar_real(self->predicted_seconds));
    }
}

static void teardown(void *state)
{
    const compress_state *self = state;
    truepeak_codec_destroy(self->codec);
    cpu_release_pages(self->input, self->count * sizeof(float));
    cpu_release_pages(self->corrected, self->count * sizeof(float));
    cpu_release_pages(self->decoded, self->count * sizeof(float));
    cpu_release_pages(self->payload, self->capacity);
}

static const workload_form on_cpu = {
    .complete = complete,
    .cost = cost,
    .state_bytes = sizeof(compress_state),
    .setup = setup,
    .poison = poison,
    .run = encode,
    .run_back = decode,
    .settled = settled,
    .verify = verify,
    .fingerprint = fingerprint,
    .describe = describe,
    .teardown = teardown,
};

const workload compress_workload = {
    .name = "compress",
    .summary = "a gradient codec's speed, payload and error, counting the bytes of input encoded",
    .unit = "GB/s",
    .axes = axes,
    .ceiling = ceiling,
    .traits = {.compares_codecs = true},
    .bound_by_reading = true,
    .optional_if_large = true,
    .brief_rounds = true,
    .forms = {[DEVICE_CPU] = &on_cpu},
};
