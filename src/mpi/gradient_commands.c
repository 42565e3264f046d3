/* Reads the arguments of the commands for gradients, and writes their replies. */
#include "mpi/gradients.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>

static uint64_t next_number(char **rest)
{
    return strtoull(*rest, rest, 10);
}

bool command_load(gradient_state *state, char *rest, error *problem)
{
    const int descriptor = (int)next_number(&rest);
    const bool measures = next_number(&rest);
    gradient_case wanted = {.count = next_number(&rest)};
    truepeak_settings *settings = &wanted.settings;
    wanted.input = next_number(&rest);
    *settings = truepeak_default_settings((truepeak_method)next_number(&rest));
    settings->vectors = (truepeak_vectors)next_number(&rest);
    settings->threads = (uint32_t)next_number(&rest);
    settings->bits = (uint32_t)next_number(&rest);
    settings->rank = (uint32_t)next_number(&rest);
    settings->columns = (uint32_t)next_number(&rest);
    settings->stochastic = next_number(&rest);
    settings->feedback = next_number(&rest);
    settings->seed = next_number(&rest);
    settings->ratio = strtod(rest, &rest);
    settings->threshold = strtof(rest, &rest);
    wanted.max_error = strtod(rest, &rest);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    settings->worker = (uint32_t)rank;
    settings->workers = (uint32_t)size;
    return gradient_load(state, &wanted, descriptor, measures, problem);
}

static void add_parts(const gradient_state *state, const truepeak_times *sums, double calls,
                      FILE *reply)
{
    fprintf(reply,
            ",\"parts\":{\"encode_seconds\":%.6e,\"wire_seconds\":%.6e,\"decode_seconds\":%.6e",
            sums->encode_seconds / calls, sums->wire_seconds / calls, sums->decode_seconds / calls);
    if (state->codec) {
        fprintf(reply,
                ",\"alone_encode_seconds\":%.6e,\"alone_decode_seconds\":%.6e,\"alone_add_"
                "seconds\":%.6e",
                state->alone.encode_seconds, state->alone.decode_seconds, state->alone.add_seconds);
    }
    fprintf(reply, "}");
}

bool command_swap(gradient_state *state, char *rest, FILE *reply, error *problem)
{
    const size_t warmup = next_number(&rest);
    const size_t calls = next_number(&rest);
    gradient_outcome outcome = {0};
    if (!gradient_time(state, warmup, calls, &outcome, problem)) {
        return false;
    }
    fprintf(reply, ",\"seconds\":%.9e,\"wrong\":[%zu],\"socket_bytes\":%.0f,\"payload_bytes\":%zu",
            outcome.seconds, outcome.wrong, outcome.socket_bytes, outcome.times.payload_bytes);
    add_parts(state, &outcome.times, (double)calls, reply);
    if (!state->codec) {
        const truepeak_settings *used = outcome.used;
        fprintf(reply, ",\"used\":{\"method\":\"%s\",\"ratio\":%g,\"bits\":%u,\"rank\":%u}",
                truepeak_method_name(used->method), used->ratio, used->bits, used->rank);
    } else if (isfinite(state->alone.error)) {
        fprintf(reply, ",\"accumulated_error\":%.6e", state->alone.error);
    }
    return true;
}
