#include "commands/advise/advice.h"

#include "model/params.h"
#include "model/run.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"
#include "workloads/codec_axes.h"

#include <math.h>
#include <stdlib.h>

/* A codec must beat dense by this much: it also costs memory, code and some risk. */
static const double least_gain = 1.05;

typedef struct {
    const json_t *question;
    truepeak_link link;
    double workers;
    double buckets; /* of the size measured, in the whole gradient */
    bool measured;
} situation;

typedef struct {
    const json_t *outcome;
    truepeak_option option;
    double fixed_seconds; /* all of the prediction that the bandwidth does not change */
    double wire_bytes;
    double predicted_seconds;
    estimate seconds;    /* of the whole gradient's exchange: measured if it was, else predicted */
    double step_seconds; /* or NAN */
    bool dense, competes;
} candidate;

static double asked(const situation *at, const char *key)
{
    return member_figure(at->question, key);
}

static truepeak_link find_link(const json_t *question, const json_t *results)
{
    truepeak_link link = {member_figure(question, "bytes_per_second"),
                          member_figure(question, "latency_seconds")};
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *each = json_array_get(results, i);
        const json_t *params = json_object_get(each, "params");
        if (member_is(params, "op", "all-gather")) {
            /* Over TCP, Open MPI at times sends the two ways one after the other. */
            const bool tcp = member_is(json_object_get(each, "metrics"), "transport", "tcp");
            link.bytes_per_second =
                1e9 * fmax(member_figure(each, "value"), tcp ? member_figure(each, "high") : 0);
        } else if (member_is(params, "op", "send-receive")) {
            link.latency_seconds = member_figure(each, "seconds");
        }
    }
    return link;
}

static truepeak_option read_option(const situation *at, const json_t *outcome, const char *ending)
{
    static const char *const parts[] = {"encode_seconds", "decode_seconds", "add_seconds"};
    const json_t *metrics = json_object_get(outcome, "metrics");
    double seconds[COUNT_OF(parts)];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *key = format_string("%s%s%s", at->measured ? "alone_" : "", parts[i], ending);
        seconds[i] = member_figure(metrics, key);
        free(key);
    }
    truepeak_option option = {codec_settings(json_object_get(outcome, "params"), ISA_UNCAPPED, 0),
                              seconds[0],
                              seconds[1],
                              seconds[2],
                              member_figure(metrics, "payload_bytes"),
                              member_figure(metrics, "accumulated_error")};
    option.settings.workers = (uint32_t)at->workers;
    return option;
}

static double predict(const situation *at, const json_t *outcome, const char *ending)
{
    const truepeak_option option = read_option(at, outcome, ending);
    return at->buckets * truepeak_predict_seconds(&option, at->link);
}

/* The wire can hide behind the computation. A codec's work can only where the training is on a GPU,
 * since otherwise the two share the cores. */
static double step_seconds(const situation *at, double exchange_seconds, double codec_seconds)
{
    const bool on_gpu = member_is(at->question, "gradients_on", "gpu");
    const double hideable = exchange_seconds - (on_gpu ? 0 : fmin(exchange_seconds, codec_seconds));
    const double compute_seconds = asked(at, "step_seconds");
    return compute_seconds + exchange_seconds -
           fmin(hideable, asked(at, "overlap") * compute_seconds);
}

/* From a GPU, dense gradients go straight to the link, and it does their little arithmetic. Those
 * for a codec are copied to the host and back. */
static candidate read_candidate(const situation *at, const json_t *outcome)
{
    candidate self = {outcome, read_option(at, outcome, "")};
    const truepeak_cost cost = truepeak_option_cost(&self.option);
    const double codec_seconds = at->buckets * cost.codec_seconds;
    self.competes =
        member_is(outcome, "status", "ok") && !is_adaptive(json_object_get(outcome, "params"));
    self.dense = self.competes && self.option.settings.method <= TRUEPEAK_BF16;
    double gpu_seconds = 0;
    if (member_is(at->question, "gradients_on", "gpu")) {
        gpu_seconds = self.dense
                          ? -codec_seconds
                          : 2 * asked(at, "gradient_bytes") / asked(at, "copy_bytes_per_second");
    }
    self.wire_bytes = at->buckets * cost.wire_bytes;
    self.fixed_seconds =
        codec_seconds + gpu_seconds + at->buckets * cost.messages * at->link.latency_seconds;
    self.predicted_seconds = predict(at, outcome, "") + gpu_seconds;
    const double one =
        at->buckets * member_figure(outcome, "seconds") * member_figure(outcome, "value");
    self.seconds = at->measured ? (estimate){one / member_figure(outcome, "value"),
                                             one / member_figure(outcome, "high"),
                                             one / member_figure(outcome, "low")}
                                : (estimate){predict(at, outcome, ""), predict(at, outcome, "_low"),
                                             predict(at, outcome, "_high")};
    /* A measured exchange is never shorter than its bytes take on the wire. */
    gpu_seconds = fmax(gpu_seconds,
                       fmin(0, self.wire_bytes / at->link.bytes_per_second - self.seconds.value));
    self.seconds = (estimate){self.seconds.value + gpu_seconds, self.seconds.low + gpu_seconds,
                              self.seconds.high + gpu_seconds};
    const json_t *metrics = json_object_get(outcome, "metrics");
    const double timed_seconds =
        member_figure(metrics, "encode_seconds") + member_figure(metrics, "decode_seconds");
    self.step_seconds = step_seconds(at, self.seconds.value,
                                     at->measured ? at->buckets * timed_seconds : codec_seconds);
    return self;
}

static double score(const candidate *self)
{
    return isnan(self->step_seconds) ? self->seconds.value : self->step_seconds;
}

static bool is_accurate(const situation *at, const candidate *self)
{
    return self->option.error <= asked(at, "max_error");
}

static const candidate *quickest(const situation *at, const candidate *all, size_t count,
                                 bool dense)
{
    const candidate *best = NULL;
    for (const candidate *each = all; each < all + count; each++) {
        if (each->competes && each->dense == dense && is_accurate(at, each) &&
            (!best || score(each) < score(best) ||
             (score(each) == score(best) && each->option.error < best->option.error))) {
            best = each;
        }
    }
    return best;
}

/* The bandwidth under which its exchange is shorter than every dense one that sends no less: 0 if
 * there is none, and infinite if it always is. */
static double break_even(const situation *at, const candidate *self, const candidate *all,
                         size_t count)
{
    double least = INFINITY;
    for (const candidate *rival = all; rival < all + count; rival++) {
        const bool counts = rival->dense && is_accurate(at, rival) &&
                            rival->option.settings.method < self->option.settings.method;
        const double saved_bytes = rival->wire_bytes - self->wire_bytes;
        if (counts) {
            least = fmin(least, saved_bytes <= 0 ? 0
                                                 : saved_bytes / fmax(0, self->fixed_seconds -
                                                                             rival->fixed_seconds));
        }
    }
    return self->option.settings.method == TRUEPEAK_NONE ? NAN : least;
}

static json_t *name_of(const candidate *self)
{
    char *level = level_label(json_object_get(self->outcome, "params"));
    const bool fp32 = member_is(json_object_get(self->outcome, "params"), "method", "none");
    json_t *name = json_string(fp32 ? "dense fp32" : self->dense ? "dense bf16" : level);
    free(level);
    return name;
}

static bool clearly_beats(const candidate *self, const candidate *dense)
{
    return score(dense) >= least_gain * score(self) && !(self->seconds.high >= dense->seconds.low);
}

static json_t *reason_against(const situation *at, const candidate *self, const candidate *dense,
                              const candidate *winner)
{
    if (!self->competes) {
        return json_text(member_string(self->outcome, "reason"));
    }
    if (self == winner) {
        return json_null();
    }
    if (!is_accurate(at, self)) {
        return isnan(self->option.error) ? json_string("its error grows without bound")
                                         : json_sprintf("its error, %.2g, is over the limit of %g",
                                                        self->option.error, asked(at, "max_error"));
    }
    if (!self->dense && self->wire_bytes >= dense->wire_bytes) {
        return json_sprintf("gathering it from %.0f workers moves more bytes than dense does",
                            at->workers);
    }
    if (score(self) < score(winner)) {
        return json_string("its gain over dense is under 5%, or within the noise");
    }
    const bool loses = !self->dense && score(self) > score(dense);
    const double excess = score(self) / score(loses ? dense : winner) - 1;
    return json_sprintf("%s%.0f%% slower than %s",
                        loses ? "its own work costs more than it saves: " : "", 100 * excess,
                        loses ? "dense" : "the winner");
}

static json_t *describe_candidate(const situation *at, const candidate *self,
                                  const candidate *dense)
{
    const json_t *metrics = json_object_get(self->outcome, "metrics");
    const char *kind = truepeak_option_cost(&self->option).summed ? "all-reduce" : "all-gather";
    return json_pack(
        "{so sO sO? ss? so so so so so so so so so so}", "name", name_of(self), "params",
        json_object_get(self->outcome, "params"), "choice", json_object_get(metrics, "choice"),
        "exchange", self->competes ? kind : NULL, "payload_bytes",
        json_count(round(at->buckets * self->option.payload_bytes)), "accumulated_error",
        json_figure(self->option.error), "predicted_seconds", json_figure(self->predicted_seconds),
        "measured_seconds",
        json_figure(at->measured ? at->buckets * member_figure(self->outcome, "seconds") : NAN),
        "seconds", json_figure(self->seconds.value), "low", json_figure(self->seconds.low), "high",
        json_figure(self->seconds.high), "speed_up",
        json_figure(dense->seconds.value / self->seconds.value), "step_seconds",
        json_figure(self->step_seconds), "step_speed_up",
        json_figure(dense->step_seconds / self->step_seconds));
}

static json_t *recommend(const candidate *winner, const candidate *dense)
{
    json_t *names[] = {name_of(winner), name_of(dense)};
    json_t *text =
        winner == dense
            ? json_sprintf("do not compress: no codec within the error limit clearly beats %s",
                           json_string_value(names[1]))
            : json_sprintf(
                  "compress with %s and error feedback: %s is %.2f times as fast as with %s",
                  json_string_value(names[0]),
                  isnan(winner->step_seconds) ? "the exchange" : "a step",
                  score(dense) / score(winner), json_string_value(names[1]));
    json_decref(names[0]);
    json_decref(names[1]);
    return text;
}

static json_t *weigh(const situation *at, const candidate *all, size_t count)
{
    const candidate *dense = quickest(at, all, count, true);
    const candidate *codec = quickest(at, all, count, false);
    if (!dense) {
        return NULL;
    }
    const candidate *winner = codec && clearly_beats(codec, dense) ? codec : dense;
    json_t *options = json_array();
    for (const candidate *each = all; each < all + count; each++) {
        json_t *option = describe_candidate(at, each, dense);
        const double even = each->competes ? break_even(at, each, all, count) : NAN;
        json_object_update_new(option,
                               json_pack("{so sb so}", "break_even_bytes_per_second",
                                         json_figure(even), "always_pays", isinf(even), "rejected",
                                         reason_against(at, each, dense, winner)));
        json_array_append_new(options, option);
    }
    return json_pack(
        "{ss sI so so sb so so so ss so}", "basis", at->measured ? "measured" : "prediction",
        "workers", (json_int_t)at->workers, "bytes_per_second",
        json_figure(at->link.bytes_per_second), "latency_seconds",
        json_figure(at->link.latency_seconds), "compress", winner != dense, "winner",
        name_of(winner), "baseline", name_of(dense), "recommendation", recommend(winner, dense),
        "caveat",
        "This weighs time and error only. It does not predict convergence: train to confirm.",
        "options", options);
}

void add_advice(json_t *record)
{
    const json_t *question = json_object_get(json_object_get(record, "manifest"), "question");
    const json_t *results = json_object_get(record, "results");
    situation at = {question, find_link(question, results), member_figure(question, "workers"),
                    member_figure(question, "gradient_bytes") /
                        member_figure(question, "bucket_bytes"),
                    !json_object_get(question, "bytes_per_second")};
    candidate *all = allocate(json_array_size(results), sizeof *all);
    size_t count = 0;
    for (size_t i = 0; at.workers >= 1 && at.workers <= UINT32_MAX && i < json_array_size(results);
         i++) {
        const json_t *each = json_array_get(results, i);
        if (param_choice(json_object_get(each, "params"), "method", codec_method_names) >= 0) {
            all[count++] = read_candidate(&at, each);
        }
    }
    json_object_set_new(record, "advice", weigh(&at, all, count));
    free(all);
}
