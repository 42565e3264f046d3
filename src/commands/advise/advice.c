/* Weighs the options of `truepeak advise`, and picks the winner. */
#include "commands/advise/prediction.h"
#include "model/params.h"
#include "workloads/codec_axes.h"

#include <math.h>
#include <stdlib.h>

/* A codec must beat dense by this factor, since it also costs memory, code and some risk. */
static const double least_gain = 1.05;

typedef LIST(candidate) candidate_list;

static double score(const candidate *self)
{
    return isnan(self->step_seconds) ? self->seconds.value : self->step_seconds;
}

static bool is_accurate(const situation *at, const candidate *self)
{
    return self->option.error <= at->question->max_error;
}

static const candidate *fastest(const situation *at, const candidate_list *all, bool dense)
{
    const candidate *best = NULL;
    FOR_EACH (each, all) {
        if (each->competes && each->dense == dense && is_accurate(at, each) &&
            (!best || score(each) < score(best) ||
             (score(each) == score(best) && each->option.error < best->option.error))) {
            best = each;
        }
    }
    return best;
}

/* The bandwidth below which the candidate's exchange is shorter than that of every dense one that
 * compresses less. It is 0 if there is no such bandwidth, and infinite if every one is. */
static double break_even(const situation *at, const candidate *self, const candidate_list *all)
{
    if (!self->competes || self->option.settings.method == TRUEPEAK_NONE) {
        return NAN;
    }
    double least = INFINITY;
    FOR_EACH (other, all) {
        if (other->dense && is_accurate(at, other) &&
            other->option.settings.method < self->option.settings.method) {
            const double saved_bytes = other->wire_bytes - self->wire_bytes;
            const double added_seconds = fmax(0, self->fixed_seconds - other->fixed_seconds);
            least = fmin(least, saved_bytes <= 0 ? 0 : saved_bytes / added_seconds);
        }
    }
    return least;
}

static char *name_of(const candidate *self)
{
    if (property_is(&self->outcome->params, "method", "none")) {
        return copy_string("dense fp32");
    }
    return self->dense ? copy_string("dense bf16") : level_label(&self->outcome->params);
}

static bool clearly_beats(const candidate *self, const candidate *dense)
{
    return score(dense) >= least_gain * score(self) && !(self->seconds.high >= dense->seconds.low);
}

static char *reason_against(const situation *at, const candidate *self, const candidate *dense,
                            const candidate *winner)
{
    if (!self->competes) {
        return copy_string(self->outcome->reason);
    }
    if (self == winner) {
        return NULL;
    }
    if (!is_accurate(at, self)) {
        return isnan(self->option.error)
                   ? copy_string("its error grows without bound")
                   : format_string("its error, %.2g, is over the limit of %g", self->option.error,
                                   at->question->max_error);
    }
    if (!self->dense && self->wire_bytes >= dense->wire_bytes) {
        return format_string("gathering it from %.0f workers moves more bytes than dense does",
                             at->question->workers);
    }
    if (score(self) < score(winner)) {
        return copy_string("its gain over dense is under 5%, or within the noise");
    }
    const bool loses = !self->dense && score(self) > score(dense);
    const double excess = score(self) / score(loses ? dense : winner) - 1;
    return format_string("%s%.0f%% slower than %s",
                         loses ? "its own work costs more than it saves: " : "", 100 * excess,
                         loses ? "dense" : "the winner");
}

static advice_option describe(const situation *at, const candidate *self, const candidate *dense)
{
    const char *kind = truepeak_option_cost(&self->option).summed ? "all-reduce" : "all-gather";
    return (advice_option){
        .name = name_of(self),
        .params = properties_copy(&self->outcome->params),
        .choice = copy_string(property_string(&self->outcome->metrics, "choice")),
        .exchange = copy_string(self->competes ? kind : NULL),
        .payload_bytes =
            scalar_number(scalar_count(round(at->buckets * self->option.payload_bytes))),
        .accumulated_error = self->option.error,
        .predicted_seconds = self->predicted_seconds,
        .measured_seconds = at->measured ? at->buckets * self->outcome->seconds : NAN,
        .seconds = self->seconds.value,
        .low = self->seconds.low,
        .high = self->seconds.high,
        .speed_up = dense->seconds.value / self->seconds.value,
        .step_seconds = self->step_seconds,
        .step_speed_up = dense->step_seconds / self->step_seconds};
}

static char *recommend(const compression_advice *advice, const candidate *winner,
                       const candidate *dense)
{
    if (!advice->compress) {
        return format_string("do not compress: no codec within the error limit clearly beats %s",
                             advice->baseline);
    }
    return format_string("compress with %s and error feedback: %s is %.2f times as fast as with %s",
                         advice->winner, isnan(winner->step_seconds) ? "the exchange" : "a step",
                         score(dense) / score(winner), advice->baseline);
}

static compression_advice weigh(const situation *at, const candidate_list *all,
                                const candidate *dense)
{
    const candidate *codec = fastest(at, all, false);
    const candidate *winner = codec && clearly_beats(codec, dense) ? codec : dense;
    compression_advice advice = {
        .basis = at->measured ? BASIS_MEASURED : BASIS_PREDICTION,
        .workers = trunc(at->question->workers),
        .bytes_per_second = at->link.bytes_per_second,
        .latency_seconds = at->link.latency_seconds,
        .compress = winner != dense,
        .winner = name_of(winner),
        .baseline = name_of(dense),
        .caveat = copy_string(
            "This weighs time and error only. It does not predict convergence: train to confirm.")};
    advice.recommendation = recommend(&advice, winner, dense);
    FOR_EACH (each, all) {
        advice_option option = describe(at, each, dense);
        option.break_even_bytes_per_second = break_even(at, each, all);
        option.always_pays = isinf(option.break_even_bytes_per_second);
        option.rejected = reason_against(at, each, dense, winner);
        *LIST_ADD(&advice.options) = option;
    }
    return advice;
}

void add_advice(run *sealed)
{
    advice_question question;
    property_decode(&sealed->manifest.sections, QUESTION_SECTION, &advice_question_schema,
                    &question);
    const situation at = read_situation(&question, &sealed->results);
    candidate_list all = {0};
    FOR_EACH (each, &sealed->results) {
        if (question.workers >= 1 && question.workers <= UINT32_MAX &&
            param_choice(&each->params, "method", codec_method_names) >= 0) {
            *LIST_ADD(&all) = read_candidate(&at, each);
        }
    }
    const candidate *dense = fastest(&at, &all, true);
    if (dense) {
        compression_advice advice = weigh(&at, &all, dense);
        property_encode(&sealed->sections, ADVICE_SECTION, &compression_advice_schema, &advice);
        SCHEMA_FREE(compression_advice, &advice);
    }
    free(all.items);
    SCHEMA_FREE(advice_question, &question);
}
