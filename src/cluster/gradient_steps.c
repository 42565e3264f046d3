#include "cluster/gradient_steps.h"

#include "util/json.h"
#include "util/random.h"
#include "workloads/codec_axes.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Into the file in memory that truepeak-mpi inherits. Seeded input differs from rank to rank. */
static bool write_gradient(const rank_state *self, const json_t *params, error *problem)
{
    const int file = self->boss->operand_file;
    const size_t count = codec_count(params);
    const size_t bytes = count * sizeof(float);
    float *values = ftruncate(file, (off_t)bytes) == 0 ? mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                                              MAP_SHARED | MAP_POPULATE, file, 0)
                                                       : MAP_FAILED;
    if (values == MAP_FAILED) {
        return FAIL(problem, ERROR_UNSUPPORTED, "no room for the gradient: %s", strerror(errno));
    }
    const bool ok = gradient_fill(member_text(params, "input"),
                                  (uint64_t)self->boss->settings.seed + self->team.rank, 1, values,
                                  count, problem);
    munmap(values, bytes);
    return ok;
}

static uint64_t hash_of(const char *text)
{
    random_source source = {0};
    for (; *text; text++) {
        source = random_stream(source.state, (unsigned char)*text);
    }
    return source.state;
}

json_t *take_gradient_step(rank_state *self, const json_t *order)
{
    const json_t *own = json_object_get(order, "own");
    const json_t *params = json_object_get(own, "params");
    const double seconds = member_figure(order, "seconds");
    if (member_is(order, "step", "exchange")) {
        return helper_call(&self->team.mpi, seconds, "swap %" PRId64 " %" PRId64,
                           member_integer(own, "warmup"), member_integer(own, "calls"));
    }
    error problem;
    if (!write_gradient(self, params, &problem)) {
        return failed_reply("skipped", problem.message);
    }
    const truepeak_settings s =
        codec_settings(params, self->boss->settings.cap, (uint64_t)self->boss->settings.seed);
    return helper_call(&self->team.mpi, seconds,
                       "load %d %d %zu %" PRIu64 " %d %d %u %u %u %u %d %d %" PRIu64 " %a %a %a",
                       self->boss->operand_file, json_is_true(json_object_get(own, "measures")),
                       codec_count(params), hash_of(member_text(params, "input")), (int)s.method,
                       (int)s.vectors, s.threads, s.bits, s.rank, s.columns, s.stochastic,
                       s.feedback, s.seed, s.ratio, s.threshold,
                       fmax(0, member_figure(params, "max_error")));
}

static double seconds_alone(const json_t *answer)
{
    const json_t *parts = json_object_get(answer, "parts");
    return member_figure(parts, "alone_encode_seconds") +
           member_figure(parts, "alone_decode_seconds");
}

/* An exchange goes at the pace of that rank. */
static const json_t *slowest_alone(const json_t *answers)
{
    const json_t *slowest = json_array_get(answers, 0);
    for (size_t i = 1; i < json_array_size(answers); i++) {
        const json_t *each = json_array_get(answers, i);
        slowest = seconds_alone(each) > seconds_alone(slowest) ? each : slowest;
    }
    return slowest;
}

void add_gradient_figures(const json_t *answers, const json_t *params, json_t *round)
{
    const json_t *answer = slowest_alone(answers);
    const json_t *used = json_object_get(answer, "used");
    json_t *metrics =
        json_pack("{sO*}", "accumulated_error", json_object_get(answer, "accumulated_error"));
    json_object_update(round, json_object_get(answer, "parts"));
    if (used) {
        const truepeak_settings settings = codec_settings(used, ISA_UNCAPPED, 0);
        json_object_set_new(round, "choice", level_name(&settings));
    } else {
        describe_payload(codec_count(params), member_figure(answer, "payload_bytes"), metrics);
    }
    json_object_set_new(round, "metrics", metrics);
}
