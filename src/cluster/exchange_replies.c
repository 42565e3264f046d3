#include "cluster/exchange_replies.h"

#include "cluster/rank.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_NAMED = 4 };

static const json_t *answer_of(const json_t *answers, const json_t *seat)
{
    return json_array_get(answers, (size_t)member_integer(seat, "rank"));
}

/* Those that only timed out were probably waiting for one that failed. */
json_t *first_failure(const json_t *answers, const json_t *seats)
{
    const json_t *culprit = NULL;
    for (size_t i = 0; i < json_array_size(seats); i++) {
        const json_t *answer = answer_of(answers, json_array_get(seats, i));
        if (!member_is(answer, "status", "ok") &&
            (!culprit || (member_is(answer_of(answers, culprit), "status", "timeout") &&
                          !member_is(answer, "status", "timeout")))) {
            culprit = json_array_get(seats, i);
        }
    }
    json_t *failure = culprit ? blame_seat(answer_of(answers, culprit), culprit) : NULL;
    json_object_set_new(failure, "broke", json_true());
    return failure;
}

/* A rank lists its counts by its own seats, which are numbered in a row. For a link only one of
 * them takes part. */
static int64_t wrong_at(const json_t *answers, const json_t *seats, size_t index, bool is_link)
{
    const json_t *seat = json_array_get(seats, index);
    const json_t *counts = json_object_get(answer_of(answers, seat), "wrong");
    size_t place = 0;
    while (place < index && member_integer(json_array_get(seats, index - place - 1), "rank") ==
                                member_integer(seat, "rank")) {
        place++;
    }
    int64_t wrong = 0;
    for (size_t i = 0; i < json_array_size(counts); i++) {
        wrong += is_link || i == place ? json_integer_value(json_array_get(counts, i)) : 0;
    }
    return wrong;
}

static json_t *explain_wrong(const json_t *answers, const json_t *seats, bool is_link)
{
    char *reason = NULL;
    size_t named = 0;
    json_int_t total = 0;
    for (size_t i = 0; i < json_array_size(seats); i++) {
        const int64_t wrong = wrong_at(answers, seats, i, is_link);
        total += wrong;
        if (wrong > 0 && named++ < MOST_NAMED) {
            char *who = seat_label(json_array_get(seats, i));
            append_string(&reason, "%s%s received %lld wrong element%s", reason ? ", " : "", who,
                          (long long)wrong, wrong == 1 ? "" : "s");
            free(who);
        }
    }
    if (named > MOST_NAMED) {
        append_string(&reason, ", and so did %zu more", named - MOST_NAMED);
    }
    json_t *reply = reason ? failed_reply("wrong", reason) : NULL;
    json_object_set_new(reply, "metrics", json_pack("{sI}", "wrong_elements", total));
    free(reason);
    return reply;
}

/* The library's own messages go over TCP too, but they are few beside the payload. */
static const char *name_transport(const json_t *seats, double payload_bytes, double socket_bytes)
{
    bool one_host = true;
    for (size_t i = 1; i < json_array_size(seats); i++) {
        one_host = one_host && member_is(json_array_get(seats, i), "host",
                                         member_text(json_array_get(seats, 0), "host"));
    }
    if (socket_bytes >= payload_bytes / 2) {
        return "tcp";
    }
    return one_host ? "local" : "native";
}

json_t *combine_exchange(const json_t *answers, const planned_case *of, const exchange *what)
{
    const json_t *seats = of->site.seats;
    json_t *failure = first_failure(answers, seats);
    failure = failure ? failure : explain_wrong(answers, seats, what->op == OP_ONE_WAY);
    if (failure) {
        return failure;
    }
    double samples[MOST_EXCHANGE_SAMPLES] = {0};
    size_t sample_count = 0;
    double seconds = 1e-9;
    double socket_bytes = 0;
    for (size_t i = 0; i < json_array_size(seats); i++) {
        const json_t *answer = answer_of(answers, json_array_get(seats, i));
        const json_t *own = json_object_get(answer, "samples");
        seconds = fmax(seconds, member_figure(answer, "seconds"));
        socket_bytes += member_figure(answer, "socket_bytes");
        for (size_t j = 0; j < json_array_size(own) && j < MOST_EXCHANGE_SAMPLES; j++) {
            samples[j] = fmax(samples[j], json_number_value(json_array_get(own, j)));
            sample_count = j + 1;
        }
    }
    const double call_seconds = seconds / (double)what->calls;
    const double call_bytes = fmin((double)exchange_measure(what).block_bytes,
                                   member_figure(json_array_get(answers, 0), "payload_bytes"));
    return json_pack(
        "{ss sf sf sI so ss}", "status", "ok", "seconds", seconds, "value",
        of->cost.work / call_seconds / 1e9, "calls", (json_int_t)what->calls, "samples",
        sample_count ? json_figures(samples, sample_count) : json_figures(&call_seconds, 1),
        "transport", name_transport(seats, call_bytes * (double)what->calls, socket_bytes));
}
