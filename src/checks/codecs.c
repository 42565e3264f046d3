#include "checks/codecs.h"

#include "model/params.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

static const json_t *params_of(const json_t *each)
{
    return json_object_get(each, "params");
}

static double metric(const json_t *each, const char *key)
{
    return member_figure(json_object_get(each, "metrics"), key);
}

static json_t *brief(const json_t *each)
{
    return json_pack("{sO so so so so}", "params", params_of(each), "compression_ratio",
                     json_figure(metric(each, "compression_ratio")), "throughput",
                     json_figure(member_figure(each, "value")), "saved_bytes",
                     json_integer(member_integer(json_object_get(each, "metrics"), "saved_bytes")),
                     "relative_error", json_figure(metric(each, "relative_error")));
}

/* Among those that make the tensor smaller. Of equals, the quicker. */
static json_t *best_in(const json_t *results, const char *key)
{
    json_t *best = NULL;
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *each = brief(json_array_get(results, i));
        const double lead = member_figure(each, key) - member_figure(best, key);
        if (member_figure(each, "saved_bytes") > 0 &&
            (!best || lead > 0 ||
             (lead == 0 &&
              member_figure(each, "throughput") > member_figure(best, "throughput")))) {
            json_decref(best);
            best = json_incref(each);
        }
        json_decref(each);
    }
    return best ? best : json_null();
}

static json_t *mean_of(const json_t *results, const char *key, const char *per)
{
    double *values = allocate(json_array_size(results), sizeof *values);
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *each = json_array_get(results, i);
        values[i] = metric(each, key) / (per ? 1e-9 * metric(each, per) : 1);
    }
    const double mean = geometric_mean(values, json_array_size(results));
    free(values);
    return json_figure(mean);
}

/* The cases of a method differ in size, so its times are for a gigabyte. */
static json_t *times_by(const json_t *results, const char *axis, const char *per)
{
    json_t *groups = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *each = json_array_get(results, i);
        if (!member_is(params_of(each), "impl", "reference")) {
            json_append_under(groups, member_text(params_of(each), axis), json_incref(each));
        }
    }
    json_t *rows = json_array();
    const char *name = NULL;
    json_t *group = NULL;
    json_object_foreach (groups, name, group) {
        json_array_append_new(rows, json_pack("{ss sI so so}", axis, name, "cases",
                                              (json_int_t)json_array_size(group),
                                              per ? "encode_seconds_per_gb" : "encode_seconds",
                                              mean_of(group, "encode_seconds", per),
                                              per ? "decode_seconds_per_gb" : "decode_seconds",
                                              mean_of(group, "decode_seconds", per)));
    }
    json_decref(groups);
    return rows;
}

/* From rounds of the same pass. With one round of the reference, it is a ratio of the two values.
 */
static json_t *gain_over(const json_t *fast, const json_t *reference)
{
    const json_t *rounds = json_object_get(fast, "rounds");
    const json_t *others = json_object_get(reference, "rounds");
    double *ratios = allocate(json_array_size(rounds), sizeof *ratios);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rounds) && i < json_array_size(others); i++) {
        ratios[count++] = member_figure(json_array_get(rounds, i), "value") /
                          member_figure(json_array_get(others, i), "value");
    }
    const estimate found = estimate_median(ratios, count, REPORTED_CONFIDENCE);
    free(ratios);
    const double gain =
        count > 1 ? found.value : member_figure(fast, "value") / member_figure(reference, "value");
    return json_pack("{sO so so so so so}", "params", params_of(fast), "reference_seconds",
                     json_figure(metric(reference, "encode_seconds")), "fast_seconds",
                     json_figure(metric(fast, "encode_seconds")), "gain", json_figure(gain), "low",
                     json_figure(found.low), "high", json_figure(found.high));
}

static json_t *list_gains(const json_t *results)
{
    json_t *pairs = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *params = json_copy((json_t *)params_of(json_array_get(results, i)));
        json_object_del(params, "impl");
        char *identity = params_label(params);
        json_append_under(pairs, identity, json_incref(json_array_get(results, i)));
        free(identity);
        json_decref(params);
    }
    json_t *gains = json_array();
    const char *identity = NULL;
    json_t *pair = NULL;
    json_object_foreach (pairs, identity, pair) {
        const size_t fast = member_is(params_of(json_array_get(pair, 0)), "impl", "reference");
        if (json_array_size(pair) == 2) {
            json_array_append_new(
                gains, gain_over(json_array_get(pair, fast), json_array_get(pair, 1 - fast)));
        }
    }
    json_decref(pairs);
    return gains;
}

void summarise_codecs(json_t *record)
{
    const json_t *all = json_object_get(record, "results");
    json_t *results = json_array();
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *each = json_array_get(all, i);
        if (member_is(each, "workload", "compress") && member_is(each, "status", "ok")) {
            json_array_append(results, each);
        }
    }
    if (json_array_size(results) > 1) {
        json_object_set_new(
            record, "compression",
            json_pack("{so so so so so so}", "best_ratio", best_in(results, "compression_ratio"),
                      "best_throughput", best_in(results, "throughput"), "best_memory_saving",
                      best_in(results, "saved_bytes"), "by_method",
                      times_by(results, "method", "input_bytes"), "by_shape",
                      times_by(results, "shape", NULL), "gains", list_gains(results)));
    }
    json_decref(results);
}
