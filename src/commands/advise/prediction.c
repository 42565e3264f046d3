#include "commands/advise/prediction.h"

#include "util/text.h"
#include "workloads/codec_axes.h"

#include <math.h>
#include <stdlib.h>

situation read_situation(const advice_question *question, const result_list *results)
{
    situation at = {question,
                    {question->bytes_per_second, question->latency_seconds},
                    question->gradient_bytes / question->bucket_bytes,
                    isnan(question->bytes_per_second)};
    FOR_EACH (each, results) {
        if (property_is(&each->params, "op", "all-gather")) {
            /* Over TCP the top of the interval is used, since Open MPI sometimes sends the two
             * directions one after the other. */
            const bool tcp = text_is(metric_string(each, METRIC_TRANSPORT), "tcp");
            at.link.bytes_per_second = 1e9 * fmax(each->figure.value, tcp ? each->figure.high : 0);
        } else if (property_is(&each->params, "op", "send-receive")) {
            at.link.latency_seconds = each->seconds;
        }
    }
    return at;
}

/* `ending` is "", "_low" or "_high". */
static double phase_seconds(const situation *at, const result *outcome, const char *phase,
                            const char *ending)
{
    char *key = format_string("%s%s_seconds%s", at->measured ? "alone_" : "", phase, ending);
    const double seconds = property_number(&outcome->metrics, key);
    free(key);
    return seconds;
}

static truepeak_option read_option(const situation *at, const result *outcome, const char *ending)
{
    truepeak_option option = {codec_settings(&outcome->params, ISA_UNCAPPED, 0),
                              phase_seconds(at, outcome, "encode", ending),
                              phase_seconds(at, outcome, "decode", ending),
                              phase_seconds(at, outcome, "add", ending),
                              property_number(&outcome->metrics, "payload_bytes"),
                              property_number(&outcome->metrics, "accumulated_error")};
    option.settings.workers = (uint32_t)at->question->workers;
    return option;
}

static double predict(const situation *at, const result *outcome, const char *ending)
{
    const truepeak_option option = read_option(at, outcome, ending);
    return at->buckets * truepeak_predict_seconds(&option, at->link);
}

static estimate exchange_seconds(const situation *at, const result *outcome)
{
    if (!at->measured) {
        return (estimate){predict(at, outcome, ""), predict(at, outcome, "_low"),
                          predict(at, outcome, "_high")};
    }
    const estimate rate = outcome->figure;
    const double work = at->buckets * outcome->seconds * rate.value;
    return (estimate){work / rate.value, work / rate.high, work / rate.low};
}

/* Time on the wire can overlap the computation. A codec's work can overlap it only where training
 * is on a GPU, since otherwise the two share the cores. `seconds` is the time of the exchange. */
static double step_seconds(const advice_question *question, double seconds, double codec_seconds)
{
    const bool on_gpu = question->gradients_on == GRADIENTS_ON_GPU;
    const double hideable = seconds - (on_gpu ? 0 : fmin(seconds, codec_seconds));
    return question->step_seconds + seconds -
           fmin(hideable, question->overlap * question->step_seconds);
}

/* What it adds to an exchange that the gradients are on a GPU. Dense gradients go straight to the
 * link, and cost the CPU nothing. Those for a codec are copied to the host and back. */
static double gpu_seconds_of(const advice_question *question, bool dense, double codec_seconds)
{
    if (question->gradients_on != GRADIENTS_ON_GPU) {
        return 0;
    }
    return dense ? -codec_seconds : 2 * question->gradient_bytes / question->copy_bytes_per_second;
}

candidate read_candidate(const situation *at, const result *outcome)
{
    candidate self = {outcome, read_option(at, outcome, "")};
    self.competes = outcome->status == STATUS_OK && !is_adaptive(&outcome->params);
    self.dense = self.competes && self.option.settings.method <= TRUEPEAK_BF16;
    const truepeak_cost cost = truepeak_option_cost(&self.option);
    const double codec_seconds = at->buckets * cost.codec_seconds;
    const double gpu_seconds = gpu_seconds_of(at->question, self.dense, codec_seconds);
    self.wire_bytes = at->buckets * cost.wire_bytes;
    self.fixed_seconds =
        codec_seconds + gpu_seconds + at->buckets * cost.messages * at->link.latency_seconds;
    self.predicted_seconds = predict(at, outcome, "") + gpu_seconds;

    /* A saving never makes the exchange shorter than its bytes take on the wire. */
    const estimate on_cpu = exchange_seconds(at, outcome);
    const double added =
        fmax(gpu_seconds, fmin(0, self.wire_bytes / at->link.bytes_per_second - on_cpu.value));
    self.seconds = (estimate){on_cpu.value + added, on_cpu.low + added, on_cpu.high + added};

    const double timed_seconds = property_number(&outcome->metrics, "encode_seconds") +
                                 property_number(&outcome->metrics, "decode_seconds");
    self.step_seconds = step_seconds(at->question, self.seconds.value,
                                     at->measured ? at->buckets * timed_seconds : codec_seconds);
    return self;
}
