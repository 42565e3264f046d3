/* The options that an adapter chooses among, their measured costs, and their predicted times. */
#include "compress/method.h"
#include "compress/rehearsal.h"

#include <math.h>

enum { TURNS = 3, TRIALS = 2 };

size_t truepeak_list_options(const truepeak_settings *base,
                             truepeak_option options[TRUEPEAK_MOST_OPTIONS])
{
    static const struct {
        truepeak_method method;
        uint32_t depth;
        double ratio;
    } levels[] = {
        {TRUEPEAK_NONE},
        {TRUEPEAK_BF16},
        {TRUEPEAK_QUANTIZE, 8},
        {TRUEPEAK_QUANTIZE, 4},
        {TRUEPEAK_TERNARY},
        {TRUEPEAK_SIGN},
        {TRUEPEAK_TOPK, 0, 0.1},
        {TRUEPEAK_TOPK, 0, 0.01},
        {TRUEPEAK_TOPK, 0, 0.001},
        {TRUEPEAK_RANDOMK, 0, 0.1},
        {TRUEPEAK_RANDOMK, 0, 0.01},
        {TRUEPEAK_POWERSGD, 4},
    };
    const size_t count = sizeof levels / sizeof *levels;
    for (size_t i = 0; i < count; i++) {
        truepeak_settings settings = *base;
        settings.method = levels[i].method;
        settings.ratio = levels[i].ratio > 0 ? levels[i].ratio : base->ratio;
        settings.bits = settings.method == TRUEPEAK_QUANTIZE ? levels[i].depth : base->bits;
        settings.rank = settings.method == TRUEPEAK_POWERSGD ? levels[i].depth : base->rank;
        settings.feedback = settings.method != TRUEPEAK_NONE && settings.method != TRUEPEAK_BF16;
        options[i] = (truepeak_option){settings, NAN, NAN, NAN, NAN, NAN};
    }
    return count;
}

static double total_seconds(const truepeak_option *option)
{
    return option->encode_seconds + option->decode_seconds + option->add_seconds;
}

/* The first trial touches fresh memory, and does not count. */
truepeak_status truepeak_time_option(truepeak_option *option, const float *gradient, size_t count)
{
    rehearsal stage;
    truepeak_status status = truepeak_open_rehearsal(&stage, &option->settings, gradient, count);
    *option = (truepeak_option){option->settings, .error = option->error};
    for (size_t trial = 0; status == TRUEPEAK_OK && trial <= TRIALS; trial++) {
        const double weight = trial > 0 ? 1.0 / TRIALS : 0;
        truepeak_times times = {0};
        status = truepeak_rehearse(&stage, &times);
        option->encode_seconds += weight * times.encode_seconds;
        option->decode_seconds += weight * times.decode_seconds;
        option->add_seconds += weight * times.add_seconds;
        option->payload_bytes = (double)times.payload_bytes;
    }
    truepeak_close_rehearsal(&stage);
    return status;
}

/* Keeps each option's best time, since a disturbance can only make it slower. */
truepeak_status truepeak_measure_options(truepeak_option *options, size_t option_count,
                                         const float *gradient, size_t count)
{
    truepeak_status status = TRUEPEAK_OK;
    for (int turn = 0; turn < TURNS; turn++) {
        for (size_t i = 0; status == TRUEPEAK_OK && i < option_count; i++) {
            truepeak_option now = options[i];
            status = truepeak_time_option(&now, gradient, count);
            if (turn == 0 || total_seconds(&now) < total_seconds(&options[i])) {
                options[i] = now;
            }
        }
    }
    for (size_t i = 0; status == TRUEPEAK_OK && i < option_count; i++) {
        status =
            truepeak_accumulated_error(&options[i].settings, gradient, count, &options[i].error);
    }
    return status;
}

truepeak_cost truepeak_option_cost(const truepeak_option *option)
{
    const method_form *form = truepeak_method_forms[option->settings.method];
    const double workers = option->settings.workers;
    const double own_seconds = option->encode_seconds + option->decode_seconds;
    if (form->terms) {
        const double others = (workers - 1) / workers;
        return (truepeak_cost){own_seconds + others * option->add_seconds,
                               2 * (workers - 1) * (double)form->sums,
                               2 * others * option->payload_bytes, true};
    }
    return (truepeak_cost){own_seconds + (workers - 1) * option->add_seconds,
                           (workers - 1) * (form->size_varies ? 2 : 1),
                           (workers - 1) * option->payload_bytes, false};
}

double truepeak_predict_seconds(const truepeak_option *option, truepeak_link link)
{
    const truepeak_cost cost = truepeak_option_cost(option);
    return cost.codec_seconds + cost.messages * link.latency_seconds +
           cost.wire_bytes / link.bytes_per_second;
}
