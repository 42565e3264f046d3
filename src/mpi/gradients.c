#include "mpi/gradients.h"

#include "comm/exchange.h"
#include "compress/method.h"
#include "compress/rehearsal.h"
#include "mpi/failure.h"
#include "util/clock.h"

#include <math.h>
#include <unistd.h>

enum { SEGMENTS = 256, STEPS_TO_ADAPT = 24 };

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the signature. */
static void add_bf16(void *from, void *into, int *count, MPI_Datatype *type)
{
    (void)type;
    truepeak_add_terms(TRUEPEAK_BF16_TERMS, into, from, (size_t)*count);
}

static bool sum_over_mpi(void *context, void *terms, size_t count, truepeak_terms type)
{
    const bool halves = type == TRUEPEAK_BF16_TERMS;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how MPI defines it. */
    return MPI_Allreduce(MPI_IN_PLACE, terms, (int)count, halves ? MPI_UINT16_T : MPI_FLOAT,
                         halves ? *(MPI_Op *)context : MPI_SUM, MPI_COMM_WORLD) == MPI_SUCCESS;
}

static bool gather_over_mpi(void *context, const void *own, size_t bytes, void *all)
{
    (void)context;
    return MPI_Allgather(own, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD) ==
           MPI_SUCCESS;
}

static bool sum_alone(void *context, void *terms, size_t count, truepeak_terms type)
{
    (void)terms;
    (void)count;
    (void)type;
    return context != NULL;
}

static bool gather_alone(void *context, const void *own, size_t bytes, void *all)
{
    for (size_t i = 0; i < ((const truepeak_settings *)context)->workers; i++) {
        memcpy((char *)all + i * bytes, own, bytes);
    }
    return true;
}

static bool succeeded(truepeak_status status, error *problem)
{
    const bool unfit = status == TRUEPEAK_NO_MEMORY || status == TRUEPEAK_NOT_FINITE;
    return status == TRUEPEAK_OK || FAIL(problem, unfit ? ERROR_UNSUPPORTED : ERROR_SYSTEM, "%s",
                                         truepeak_status_text(status));
}

static bool read_gradient(gradient_state *self, size_t count, int descriptor, error *problem)
{
    const size_t bytes = count * sizeof(float);
    if (count != self->loaded.count || !self->gradient || !self->sum) {
        truepeak_unmap(self->gradient, self->loaded.count * sizeof(float));
        truepeak_unmap(self->sum, self->loaded.count * sizeof(float));
        self->gradient = truepeak_map(bytes);
        self->sum = truepeak_map(bytes);
    }
    self->loaded.count = count;
    return succeeded(self->gradient && self->sum ? TRUEPEAK_OK : TRUEPEAK_NO_MEMORY, problem) &&
           (pread(descriptor, self->gradient, bytes, 0) == (ssize_t)bytes ||
            FAIL(problem, ERROR_SYSTEM, "cannot read the gradient from the supervisor"));
}

static truepeak_status make_adapter(gradient_state *self)
{
    const gradient_case *wanted = &self->loaded;
    const gradient_case *kept = &self->adapting;
    if (self->adapter && kept->count == wanted->count && kept->max_error == wanted->max_error &&
        kept->settings.threads == wanted->settings.threads &&
        kept->settings.columns == wanted->settings.columns && kept->input == wanted->input) {
        return TRUEPEAK_OK;
    }
    truepeak_adapter_destroy(self->adapter);
    self->adapter = NULL;
    self->adapting = *wanted;
    self->has_adapted = false;
    const size_t count = truepeak_list_options(&wanted->settings, self->options);
    const truepeak_status status =
        truepeak_measure_options(self->options, count, self->gradient, wanted->count);
    return status == TRUEPEAK_OK ? truepeak_adapter_create(self->options, count, wanted->count,
                                                           wanted->max_error, &self->adapter)
                                 : status;
}

/* One exchange with no link touches all the memory, which spares a slow link a warm-up. */
static truepeak_status make_codec(gradient_state *self, bool measures)
{
    const size_t count = self->loaded.count;
    const truepeak_group alone = {sum_alone, gather_alone, &self->loaded.settings};
    truepeak_status status = truepeak_time_option(&self->alone, self->gradient, count);
    if (status == TRUEPEAK_OK && measures) {
        status = truepeak_accumulated_error(&self->loaded.settings, self->gradient, count,
                                            &self->alone.error);
    }
    status = status ? status : truepeak_codec_create(&self->loaded.settings, count, &self->codec);
    status = status ? status : truepeak_settle(self->codec, self->gradient);
    return status ? status
                  : truepeak_exchange(self->codec, &alone, self->gradient, self->sum, count, NULL);
}

bool gradient_load(gradient_state *self, const gradient_case *wanted, int descriptor, bool measures,
                   error *problem)
{
    truepeak_codec_destroy(self->codec);
    self->codec = NULL;
    if (!read_gradient(self, wanted->count, descriptor, problem)) {
        return false;
    }
    self->loaded = *wanted;
    self->alone = (truepeak_option){wanted->settings, .error = NAN};
    return succeeded(wanted->max_error > 0 ? make_adapter(self) : make_codec(self, measures),
                     problem);
}

/* A tensor's digest: for each segment, its sum under random signs, and its sum of squares. */
typedef struct {
    double sums[SEGMENTS], squares[SEGMENTS];
} digest;

static void add_to_digest(digest *self, const float *values, size_t count, double factor)
{
    for (size_t segment = 0; values && segment < SEGMENTS; segment++) {
        double sum = 0;
        double squares = 0;
        for (size_t i = count * segment / SEGMENTS; i < count * (segment + 1) / SEGMENTS; i++) {
            const double value =
                float_of(bits_of(values[i]) ^ ((uint32_t)i * CHECKSUM_STEP & ~KEY_MASK));
            sum += value;
            squares += value * value;
        }
        self->sums[segment] += factor * sum;
        self->squares[segment] += squares;
    }
}

static truepeak_codec *codec_in_use(const gradient_state *self)
{
    return self->codec ? self->codec : truepeak_adapter_codec(self->adapter);
}

/* What a rank sent is its gradient and its old residual, less its new one. */
static size_t count_wrong(const gradient_state *self, digest *sent, const truepeak_settings *used)
{
    const size_t count = self->loaded.count;
    const double tolerance =
        used->method == TRUEPEAK_BF16 ? 0.02 * sqrt(used->workers) : 1e-5 * sqrt(used->workers);
    digest received = {0};
    add_to_digest(sent, self->gradient, count, 1);
    add_to_digest(sent, truepeak_residual(codec_in_use(self)), count, -1);
    add_to_digest(&received, self->sum, count, 1);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    MPI_Allreduce(MPI_IN_PLACE, sent, 2 * SEGMENTS, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    size_t wrong = 0;
    for (size_t i = 0; i < SEGMENTS; i++) {
        wrong += !(fabs(received.sums[i] - sent->sums[i]) <= tolerance * sqrt(sent->squares[i]));
    }
    return wrong;
}

/* As in training, the gradient has just been written, and is exchanged in place. A fixed codec
 * makes the same step each time. `sent` may be NULL. */
static truepeak_status exchange_once(gradient_state *self, const truepeak_group *group,
                                     gradient_outcome *outcome, digest *sent)
{
    const size_t count = self->loaded.count;
    truepeak_times times = {0};
    if (self->codec) {
        truepeak_take_back(self->codec);
    }
    if (sent) {
        add_to_digest(sent, truepeak_residual(codec_in_use(self)), count, 1);
    }
    /* The copy comes after the barrier: straight after one, Open MPI over TCP often sends the two
     * directions one after the other. */
    MPI_Barrier(MPI_COMM_WORLD);
    memcpy(self->sum, self->gradient, count * sizeof(float));
    const double began_seconds = clock_seconds();
    const truepeak_status status =
        self->codec ? truepeak_exchange(self->codec, group, self->sum, self->sum, count, &times)
                    : truepeak_adapter_exchange(self->adapter, group, self->sum, self->sum, count,
                                                NULL, &times);
    outcome->seconds += clock_seconds() - began_seconds;
    outcome->used = self->codec ? &self->loaded.settings
                                : &self->options[truepeak_adapter_choice(self->adapter)].settings;
    outcome->times.encode_seconds += times.encode_seconds;
    outcome->times.wire_seconds += times.wire_seconds;
    outcome->times.decode_seconds += times.decode_seconds + times.add_seconds;
    outcome->times.payload_bytes = times.payload_bytes;
    /* Wait, so that a rank that is done takes no memory bandwidth from one that is still timed. */
    MPI_Barrier(MPI_COMM_WORLD);
    return status;
}

bool gradient_time(gradient_state *self, size_t warmup, size_t calls, gradient_outcome *outcome,
                   error *problem)
{
    MPI_Op bf16_sum;
    if (!mpi_ok(MPI_Op_create(add_bf16, 1, &bf16_sum), problem)) {
        return false;
    }
    const truepeak_group group = {sum_over_mpi, gather_over_mpi, &bf16_sum};
    warmup += self->codec || self->has_adapted ? 0 : STEPS_TO_ADAPT;
    self->has_adapted = self->has_adapted || !self->codec;
    digest sent = {0};
    truepeak_status status = TRUEPEAK_OK;
    double sent_before = 0;
    /* A rank that met a corrupt payload goes on, since the others would wait for it. */
    for (size_t call = 0; call < warmup + calls && status != TRUEPEAK_LINK_FAILED; call++) {
        if (call == 0 || call == warmup) {
            *outcome = (gradient_outcome){0};
            sent_before = socket_bytes_sent();
        }
        const truepeak_status now =
            exchange_once(self, &group, outcome, call + 1 == warmup + calls ? &sent : NULL);
        status = now == TRUEPEAK_OK ? status : now;
    }
    outcome->socket_bytes = socket_bytes_sent() - sent_before;
    MPI_Op_free(&bf16_sum);
    if (status != TRUEPEAK_LINK_FAILED) {
        outcome->wrong = count_wrong(self, &sent, outcome->used) + (status == TRUEPEAK_CORRUPT);
    }
    return status == TRUEPEAK_CORRUPT || succeeded(status, problem);
}
