/* Combines the ranks' answers to an exchange into one reply. */
#include "cluster/exchanges.h"
#include "util/text.h"
#include "workloads/codec_axes.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_NAMED = 4 };

static const task_reply *reply_of(const answer_list *answers, const participant *who)
{
    return &answers->items[who->rank].reply;
}

/* Any other failure comes before a timeout, since a rank that timed out was probably waiting. */
task_reply *first_failure(const answer_list *answers, const participant_list *participants)
{
    const participant *culprit = NULL;
    FOR_EACH (each, participants) {
        const reply_status status = reply_of(answers, each)->status;
        if (status != REPLY_OK &&
            (!culprit ||
             (reply_of(answers, culprit)->status == REPLY_TIMEOUT && status != REPLY_TIMEOUT))) {
            culprit = each;
        }
    }
    return culprit ? blame_participant(reply_of(answers, culprit), culprit) : NULL;
}

/* A rank gives a count for each of its participants. In a link only one of them takes part, so the
 * sum is that one's count. */
static size_t wrong_at(const answer_list *answers, const participant_list *all, size_t index,
                       bool is_link)
{
    const index_list *counts = &reply_of(answers, &all->items[index])->collective.wrong;
    const size_t place = place_on_rank(all, index);
    size_t wrong = 0;
    for (size_t i = 0; i < counts->count; i++) {
        wrong += is_link || i == place ? counts->items[i] : 0;
    }
    return wrong;
}

/* NULL where every element was right. */
static task_reply *explain_wrong(const answer_list *answers, const participant_list *all,
                                 bool is_link)
{
    text_stream reason;
    FILE *stream = text_stream_open(&reason);
    size_t named = 0;
    size_t total = 0;
    for (size_t i = 0; i < all->count; i++) {
        const size_t wrong = wrong_at(answers, all, i, is_link);
        total += wrong;
        if (wrong > 0 && named++ < MOST_NAMED) {
            char *who = participant_label(&all->items[i]);
            fprintf(stream, "%s%s received %zu wrong element%s", named > 1 ? ", " : "", who, wrong,
                    plural_ending((double)wrong));
            free(who);
        }
    }
    if (named > MOST_NAMED) {
        fprintf(stream, ", and so did %zu more", named - MOST_NAMED);
    }
    char *text = text_stream_close(&reason);
    if (named > 1 && named == all->count && !all->items->host) {
        free(text);
        text = format_string("every GPU received wrong elements, %zu in all", total);
    }
    task_reply *reply = named > 0 ? failed_reply(REPLY_WRONG, text) : NULL;
    if (reply) {
        property_set(&reply->metrics, metric_name(METRIC_WRONG_ELEMENTS),
                     scalar_integer((int64_t)total));
        for (size_t i = 0; i < all->count; i++) {
            *LIST_ADD(&reply->collective.wrong) = wrong_at(answers, all, i, is_link);
        }
    }
    free(text);
    return reply;
}

static double seconds_alone(const codec_report *codec)
{
    return codec->phases.phase_seconds[PHASE_ALONE_ENCODE] +
           codec->phases.phase_seconds[PHASE_ALONE_DECODE];
}

/* The figures are those of the rank whose codec is slowest, since it sets the pace. */
static void add_codec_figures(const answer_list *answers, const properties *params,
                              task_reply *reply)
{
    const codec_report *slowest = &answers->items[0].codec;
    for (size_t rank = 1; rank < answers->count; rank++) {
        const codec_report *own = &answers->items[rank].codec;
        slowest = seconds_alone(own) > seconds_alone(slowest) ? own : slowest;
    }
    memcpy(reply->measured.phase_seconds, slowest->phases.phase_seconds,
           sizeof slowest->phases.phase_seconds);
    if (!isnan(slowest->accumulated_error)) {
        property_set(&reply->metrics, "accumulated_error", scalar_real(slowest->accumulated_error));
    }
    if (slowest->used.count > 0) {
        const truepeak_settings used = codec_settings(&slowest->used, ISA_UNCAPPED, 0);
        reply->measured.choice = level_name(&used);
    } else if (!isnan(slowest->payload_bytes)) {
        describe_payload(codec_count(params), slowest->payload_bytes, &reply->metrics);
    }
}

/* A collective goes at the pace of its slowest rank. */
static void take_worst_signals(const answer_list *answers, const participant_list *all,
                               cpu_sample *worst)
{
    static const cpu_signal shares[] = {CPU_RUN_QUEUE_WAIT, CPU_STEAL, CPU_THROTTLED};
    FOR_EACH (each, all) {
        const cpu_sample *own = &reply_of(answers, each)->measured.telemetry;
        for (size_t i = 0; i < COUNT_OF(shares); i++) {
            worst->signals[shares[i]] = fmax(worst->signals[shares[i]], own->signals[shares[i]]);
        }
    }
}

task_reply *combine_exchange(const answer_list *answers, const planned_case *of,
                             const exchange *what)
{
    task_reply *reply = explain_wrong(answers, &of->participants, what->op == OP_ONE_WAY);
    if (reply) {
        return reply;
    }
    double samples[MOST_EXCHANGE_SAMPLES] = {0};
    size_t sample_count = 0;
    double seconds = 1e-9;
    FOR_EACH (each, &of->participants) {
        const collective_reply *own = &reply_of(answers, each)->collective;
        seconds = fmax(seconds, own->seconds);
        for (size_t i = 0; i < own->samples.count && i < MOST_EXCHANGE_SAMPLES; i++) {
            samples[i] = fmax(samples[i], own->samples.items[i]);
            sample_count = i + 1;
        }
    }
    const double calls = (double)what->calls;
    const double call_seconds = seconds / calls;
    reply = ok_reply();
    reply->collective.seconds = seconds;
    reply->measured.value = of->cost.work / call_seconds / 1e9;
    reply->measured.calls = calls;
    take_worst_signals(answers, &of->participants, &reply->measured.telemetry);
    reply->measured.samples =
        sample_count ? number_list_of(samples, sample_count) : number_list_of(&call_seconds, 1);
    if (of->workload->exchanges_gradients) {
        add_codec_figures(answers, &of->params, reply);
    }
    return reply;
}
