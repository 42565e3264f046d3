/* One step of an exchange: the leader's request, and every rank's part in it. */
#include "backends/cpu/watch.h"
#include "backends/linux/port_traffic.h"
#include "cluster/exchanges.h"
#include "util/random.h"
#include "workloads/codec_axes.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

rank_request *exchange_requests(const rank_state *self, collective_step step, bool on_gpu,
                                double usual_seconds)
{
    return group_requests(
        &self->team,
        (rank_request){.kind = REQUEST_EXCHANGE,
                       .exchange = {.collective.step = step, .on_gpu = on_gpu},
                       .seconds = supervisor_deadline(self->supervisor, ceil(usual_seconds)),
                       .inside_mpi = !on_gpu});
}

/* Writes to the operand file, which truepeak-mpi inherits. Seeded input differs between ranks. */
static bool write_gradient(const rank_state *self, const properties *params, error *problem)
{
    const int file = self->supervisor->operand_file;
    const size_t count = codec_count(params);
    const size_t bytes = count * sizeof(float);
    float *values = ftruncate(file, (off_t)bytes) == 0 ? mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                                              MAP_SHARED | MAP_POPULATE, file, 0)
                                                       : MAP_FAILED;
    if (values == MAP_FAILED) {
        return FAIL(problem, ERROR_UNSUPPORTED, "no room for the gradient: %s", strerror(errno));
    }
    const bool ok = gradient_fill(property_text(params, "input"),
                                  (uint64_t)self->supervisor->settings.seed + self->team.rank, 1,
                                  values, count, problem);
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

static task_reply *load_gradient(rank_state *self, const exchange_part *part, double seconds)
{
    const properties *params = &part->codec_params;
    const measure_settings *given = &self->supervisor->settings;
    error problem;
    if (!write_gradient(self, params, &problem)) {
        return failed_reply(REPLY_SKIPPED, problem.message);
    }
    const truepeak_settings s = codec_settings(params, given->cap, (uint64_t)given->seed);
    return reply_copy(
        helper_call(&self->team.mpi, seconds,
                    "load %d %d %zu %" PRIu64 " %d %d %u %u %u %u %d %d %" PRIu64 " %a %a %a",
                    self->supervisor->operand_file, part->measures_codec, codec_count(params),
                    hash_of(property_text(params, "input")), (int)s.method, (int)s.vectors,
                    s.threads, s.bits, s.rank, s.columns, s.stochastic, s.feedback, s.seed, s.ratio,
                    s.threshold, fmax(0, property_number(params, "max_error"))));
}

static task_reply *take_part(rank_state *self, const exchange_part *part, double seconds,
                             codec_report *codec)
{
    mpi_helper *mpi = &self->team.mpi;
    const bool timed = part->collective.step == COLLECTIVE_EXCHANGE;
    if (part->on_gpu) {
        return supervisor_ask(
            self->supervisor, &self->collective_worker,
            &(worker_request){.kind = TASK_COLLECTIVE,
                              .collective = (collective_request *)&part->collective,
                              .deadline_seconds = seconds});
    }
    if (!part->codec_params.items) {
        return helper_exchange(mpi, seconds, timed, part->collective.exchange);
    }
    if (!timed) {
        return load_gradient(self, part, seconds);
    }
    task_reply *reply =
        reply_copy(helper_call(mpi, seconds, "swap %zu %zu", part->warmup, part->calls));
    *codec = SCHEMA_COPY(codec_report, &mpi->last.codec);
    return reply;
}

static void meet_and_take_part(rank_state *self, const rank_request *request, rank_answer *answer)
{
    const exchange_part *part = &request->exchange;
    /* The ranks first meet outside the library, where one that is missing can still be named. */
    if (part->collective.step == COLLECTIVE_EXCHANGE &&
        isnan(group_meet(&self->team, request->seconds))) {
        reply_move(&answer->reply, failed_reply(REPLY_LOST, "not every rank reached the barrier"));
        return;
    }
    if (part->collective.step == COLLECTIVE_NAME) {
        child_stop(&self->collective_worker, 1);
    }
    if (part->takes_part) {
        reply_move(&answer->reply, take_part(self, part, request->seconds, &answer->codec));
    }
}

/* The counters are read outside the barrier, so that they delay no rank. */
static void take_part_watched(rank_state *self, const rank_request *request, rank_answer *answer)
{
    const child *worker =
        request->exchange.on_gpu ? self->collective_worker : self->team.mpi.process;
    const cpu_placement placement = {cpu_machine_share(self->supervisor->machine, 0, 1)};
    cpu_counters before = cpu_counters_of("", worker ? child_id(worker) : 0, &placement);
    meet_and_take_part(self, request, answer);
    cpu_counters after = cpu_counters_of("", before.process, &placement);
    answer->reply.measured.telemetry = cpu_counters_compare("", &placement, &before, &after);
    cpu_counters_free(&after);
    cpu_counters_free(&before);
    free(placement.cpus.items);
}

void handle_exchange(rank_state *self, const rank_request *request, rank_answer *answer)
{
    const exchange_part *part = &request->exchange;
    const bool counts = part->counts_traffic && part->collective.step == COLLECTIVE_EXCHANGE;
    port_traffic_list before = counts ? read_traffic() : (port_traffic_list){0};
    (part->watches_cpu ? take_part_watched : meet_and_take_part)(self, request, answer);
    if (counts && reply_ok(&answer->reply)) {
        answer->traffic = traffic_since(&before);
    }
    traffic_free(&before);
}
