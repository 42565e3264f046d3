#include "checks/codecs.h"

#include "model/params.h"
#include "util/groups.h"

#include <math.h>
#include <stdlib.h>

static bool is_codec(const result *measured)
{
    return measured->traits.compares_codecs && measured->status == STATUS_OK;
}

static bool is_reference(const result *measured)
{
    return property_is(&measured->params, "impl", "reference");
}

static double metric(const result *measured, const char *name)
{
    return property_number(&measured->metrics, name);
}

static double ratio_of(const result *measured)
{
    return metric(measured, "compression_ratio");
}

static double throughput_of(const result *measured)
{
    return measured->figure.value;
}

static double saving_of(const result *measured)
{
    return (double)property_integer(&measured->metrics, "saved_bytes");
}

/* Only a codec that makes its tensor smaller can be the best. The faster one wins a tie. */
static best_codec *best_by(const result_list *results, double (*score)(const result *))
{
    const result *best = NULL;
    FOR_EACH (each, results) {
        if (is_codec(each) && saving_of(each) > 0 &&
            (!best || score(each) > score(best) ||
             (score(each) == score(best) && throughput_of(each) > throughput_of(best)))) {
            best = each;
        }
    }
    if (!best) {
        return NULL;
    }
    return SCHEMA_CLONE(best_codec,
                        (&(best_codec){best->params, ratio_of(best), throughput_of(best),
                                       saving_of(best), metric(best, "relative_error")}));
}

static double mean_seconds(const result_list *results, const index_list *members, const char *name,
                           bool per_gigabyte)
{
    number_list seconds = {0};
    FOR_EACH (index, members) {
        const result *each = &results->items[*index];
        *LIST_ADD(&seconds) =
            metric(each, name) / (per_gigabyte ? 1e-9 * metric(each, "input_bytes") : 1);
    }
    const double mean = geometric_mean(seconds.items, seconds.count);
    free(seconds.items);
    return isfinite(mean) ? mean : NAN;
}

static codec_times_list times_by(const result_list *results, const char *axis, bool per_gigabyte)
{
    index_groups groups = {0};
    FOR_EACH (each, results) {
        if (is_codec(each) && !is_reference(each)) {
            groups_add(&groups, property_text(&each->params, axis),
                       (size_t)(each - results->items));
        }
    }
    codec_times_list times = {0};
    FOR_EACH (group, &groups) {
        *LIST_ADD(&times) =
            (codec_times){copy_string(group->key), (double)group->members.count,
                          mean_seconds(results, &group->members, "encode_seconds", per_gigabyte),
                          mean_seconds(results, &group->members, "decode_seconds", per_gigabyte)};
    }
    groups_free(&groups);
    return times;
}

/* The gain is the median ratio of rounds from the same pass. With only one such pair of rounds, it
 * is the ratio of the two results' values. */
static codec_gain gain_over(const result *fast, const result *reference)
{
    number_list ratios = {0};
    for (size_t i = 0; i < fast->rounds.count && i < reference->rounds.count; i++) {
        *LIST_ADD(&ratios) = fast->rounds.items[i].value / reference->rounds.items[i].value;
    }
    const estimate paired = take_median(ratios, REPORTED_CONFIDENCE);
    return (codec_gain){.params = properties_copy(&fast->params),
                        .reference_seconds = metric(reference, "encode_seconds"),
                        .fast_seconds = metric(fast, "encode_seconds"),
                        .gain = ratios.count > 1 ? paired.value
                                                 : fast->figure.value / reference->figure.value,
                        .low = paired.low,
                        .high = paired.high};
}

static void add_gains(const result_list *results, compression_summary *summary)
{
    index_groups pairs = {0};
    FOR_EACH (each, results) {
        if (is_codec(each)) {
            properties shared = properties_copy(&each->params);
            property_remove(&shared, "impl");
            char *key = params_label(&shared);
            groups_add(&pairs, key, (size_t)(each - results->items));
            free(key);
            properties_free(&shared);
        }
    }
    FOR_EACH (pair, &pairs) {
        if (pair->members.count == 2) {
            const result *first = &results->items[pair->members.items[0]];
            const result *second = &results->items[pair->members.items[1]];
            *LIST_ADD(&summary->gains) =
                is_reference(first) ? gain_over(second, first) : gain_over(first, second);
        }
    }
    groups_free(&pairs);
}

void summarise_codecs(run *sealed)
{
    const result_list *results = &sealed->results;
    size_t count = 0;
    FOR_EACH (each, results) {
        count += is_codec(each);
    }
    if (count < 2) {
        return;
    }
    compression_summary *summary = SCHEMA_NEW(compression_summary);
    summary->best_ratio = best_by(results, ratio_of);
    summary->best_throughput = best_by(results, throughput_of);
    summary->best_memory_saving = best_by(results, saving_of);
    /* The cases of one method differ in size, so its times are per gigabyte. */
    summary->by_method = times_by(results, "method", true);
    summary->by_shape = times_by(results, "shape", false);
    add_gains(results, summary);
    SCHEMA_DELETE(compression_summary, sealed->compression);
    sealed->compression = summary;
}
