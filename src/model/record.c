#include "model/record.h"

#include "model/round_peak.h"
#include "model/telemetry.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/names.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static json_t *rounds_of(const run *whole, const result *each)
{
    json_t *rounds = json_array();
    for (size_t i = 0; i < each->round_count; i++) {
        const round_record *round = &each->rounds[i];
        json_t *entry = json_pack("{sI sf sf so}", "pass", (json_int_t)round->pass, "at",
                                  round->at_seconds, "value", round->value, "calls",
                                  json_count(member_figure(round->event, "calls")));
        json_object_set(entry, "choice", json_object_get(round->event, "choice"));
        if (result_has_round_peaks(each)) {
            json_object_set_new(entry, "ceiling", json_figure(peak_in_round(whole, each, round)));
        }
        json_array_append_new(rounds, entry);
    }
    return rounds;
}

static json_t *peak_of(const result *each)
{
    if (isnan(each->peak)) {
        return json_null();
    }
    const char *source = member_string(each->description, "peak_source");
    if (each->ceiling != NO_RESULT) {
        source = each->read_ceiling != NO_RESULT ? "roofline" : "measured";
    }
    json_t *peak = json_pack(
        "{sf ss ss* so so so}", "value", each->peak, "source", source ? source : "profile",
        "reference", member_string(each->description, "peak_reference"), "share",
        json_figure(each->share.value), "share_low", json_figure(each->share.low), "share_high",
        json_figure(each->share.high));
    json_object_set(peak, "operations_a_cycle",
                    json_object_get(each->description, "operations_a_cycle"));
    if (member_is(peak, "source", "roofline")) {
        json_object_update_new(
            peak, json_pack("{so so so}", "arithmetic", json_figure(each->arithmetic), "bandwidth",
                            json_figure(each->bandwidth), "operations_a_byte",
                            json_figure(member_figure(each->description, "operations_a_byte"))));
    }
    return peak;
}

json_t *result_record(const run *whole, const result *each)
{
    const json_t *description = each->description;
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"workload", json_text(member_text(description, "workload"))},
        {"host", json_text(member_string(description, "host") ? member_text(description, "host")
                                                              : run_host(whole))},
        {"device", json_text(member_text(description, "device"))},
        {"params", json_incref(json_object_get(description, "params"))},
        {"status", json_text(status_names[each->status])},
        {"reason", json_text(each->reason)},
        {"verified",
         json_boolean(result_measured(each) && !json_object_get(each->metrics, "self_timed"))},
        {"unit", json_text(member_text(description, "unit"))},
        {"better", json_text(result_is_latency(each) ? "lower" : "higher")},
        {"value", json_figure(each->figure.value)},
        {"low", json_figure(each->figure.low)},
        {"high", json_figure(each->figure.high)},
        {"seconds", json_figure(result_is_latency(each) ? 1e-6 * each->figure.value
                                                        : each->work / (1e9 * each->figure.value))},
        {"stopped", json_text(each->stopped)},
        {"rounds", rounds_of(whole, each)},
        {"metrics", json_incref(each->metrics)},
        {"peak", peak_of(each)},
        {"floor", json_figure(each->floor)},
        {"floor_source", json_text(member_string(description, "floor_source"))},
        {"verdict", json_text(verdict_name(each->verdict))},
        {"warning", json_text(each->warning)},
    };
    json_t *record = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        json_object_set_new(record, members[i].key, members[i].value);
    }
    return record;
}

static json_t *health_of(const run *whole)
{
    json_t *all = json_array();
    const char *device = NULL;
    json_t *readings = NULL;
    json_object_foreach (whole->readings, device, readings) {
        json_t *entry = json_pack("{ss ss}", "host", run_host(whole), "device", device);
        json_object_update(entry, readings);
        json_object_del(entry, "samples");
        json_array_append_new(all, entry);
    }
    return all;
}

json_t *record_from_run(const run *judged)
{
    json_t *results = json_array();
    for (size_t i = 0; i < judged->result_count; i++) {
        if (!result_flag(&judged->results[i], "helper")) {
            json_array_append_new(results, result_record(judged, &judged->results[i]));
        }
    }
    return json_pack("{si sb so so sO sO sO sO so so so sO*}", "format", RUN_FORMAT, "complete",
                     judged->complete, "verdict", json_text(verdict_name(judged->verdict)),
                     "seconds", json_figure(judged->seconds), "judged", judged->judged,
                     "measured_only", judged->measured_only, "manifest", judged->manifest,
                     "findings", judged->findings, "results", results, "telemetry",
                     telemetry_series(judged), "health", health_of(judged), "ports", judged->ports);
}

json_t *record_of(json_t *manifest, json_t *results)
{
    return json_pack("{si sb sn sn s[] s[] so s[] so s[] s[]}", "format", RUN_FORMAT, "complete",
                     true, "verdict", "seconds", "judged", "measured_only", "manifest", manifest,
                     "findings", "results", results, "telemetry", "health");
}

static bool has_type_or_null(const json_t *object, const char *key,
                             bool (*is_right)(const json_t *), error *problem)
{
    const json_t *member = json_object_get(object, key);
    return !member || json_is_null(member) || is_right(member) ||
           FAIL(problem, ERROR_INPUT, "\"%s\" holds a value of the wrong kind", key);
}

static bool is_number(const json_t *value)
{
    return json_is_number(value);
}

static bool is_array(const json_t *value)
{
    return json_is_array(value);
}

static bool is_flag(const json_t *value)
{
    return json_is_boolean(value);
}

static bool is_verdict(const json_t *value)
{
    return verdict_named(json_string_value(value)) != VERDICT_NONE;
}

static bool check_result(const json_t *each, error *problem)
{
    static const char *const figures[] = {"value", "low", "high", "seconds", "floor"};
    if (!member_string(each, "workload") || !json_is_object(json_object_get(each, "params")) ||
        name_index(status_names, member_text(each, "status")) < 0) {
        return FAIL(problem, ERROR_INPUT,
                    "it needs a \"workload\", \"params\" and a known \"status\"");
    }
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        if (!has_type_or_null(each, figures[i], is_number, problem)) {
            return false;
        }
    }
    return has_type_or_null(each, "verdict", is_verdict, problem);
}

bool record_check(const json_t *record, error *problem)
{
    const json_t *results = json_object_get(record, "results");
    if (!check_run_format(record, problem) ||
        !has_type_or_null(record, "verdict", is_verdict, problem) ||
        !has_type_or_null(record, "complete", is_flag, problem) ||
        !has_type_or_null(record, "findings", is_array, problem)) {
        return false;
    }
    if (!json_is_array(results)) {
        return FAIL(problem, ERROR_INPUT, "the run has no list of \"results\"");
    }
    for (size_t i = 0; i < json_array_size(results); i++) {
        if (!check_result(json_array_get(results, i), problem)) {
            return FAIL_WITHIN(problem, "result %zu", i + 1);
        }
    }
    return true;
}

static void extend_member(json_t *object, const json_t *other, const char *key, bool distinct)
{
    if (!json_is_array(json_object_get(object, key))) {
        json_object_set_new(object, key, json_array());
    }
    json_t *list = json_object_get(object, key);
    const json_t *added = json_object_get(other, key);
    for (size_t i = 0; i < json_array_size(added); i++) {
        bool known = false;
        for (size_t j = 0; distinct && j < json_array_size(list); j++) {
            known = known || json_equal(json_array_get(list, j), json_array_get(added, i));
        }
        if (!known) {
            json_array_append(list, json_array_get(added, i));
        }
    }
}

static void add_outcomes(json_t *record, const json_t *other)
{
    extend_member(record, other, "results", false);
    extend_member(record, other, "findings", false);
    extend_member(record, other, "telemetry", false);
    extend_member(record, other, "health", false);
    extend_member(record, other, "judged", true);
    extend_member(record, other, "measured_only", true);
    if (json_object_get(other, "complete") == json_false()) {
        json_object_set_new(record, "complete", json_false());
    }
    if (verdict_named(member_string(other, "verdict")) >
        verdict_named(member_string(record, "verdict"))) {
        json_object_set(record, "verdict", json_object_get(other, "verdict"));
    }
}

void record_add_node(json_t *record, json_t *host, const json_t *node)
{
    json_object_update_recursive(
        host, json_array_get(json_object_get(json_object_get(node, "manifest"), "hosts"), 0));
    add_outcomes(record, node);
}

void record_merge(json_t *record, const json_t *other)
{
    json_t *manifest = json_object_get(record, "manifest");
    extend_member(manifest, json_object_get(other, "manifest"), "hosts", false);
    json_object_del(manifest, "cluster");
    json_object_del(record, "compression");
    json_object_del(record, "advice");
    json_object_del(record, "comparison");
    json_object_del(record, "study");
    json_object_update(json_object_get(record, "ports"), json_object_get(other, "ports"));
    json_object_set_new(record, "seconds", json_null());
    add_outcomes(record, other);
}

static const char *after_string(const char *text)
{
    for (text++; *text && *text != '"'; text++) {
        text += *text == '\\' && text[1];
    }
    return text + (*text == '"');
}

/* Counts the objects directly in the array. Returns NULL where it has no end. */
static const char *after_array(const char *text, size_t *count)
{
    for (size_t depth = 0; *(text += strcspn(text, "[]{}\""));) {
        if (*text == '"') {
            text = after_string(text);
            continue;
        }
        *count += depth == 1 && *text == '{';
        depth = *text == '[' || *text == '{' ? depth + 1 : depth - 1;
        text++;
        if (depth == 0) {
            return text;
        }
    }
    return NULL;
}

void record_drop_series(char *text)
{
    enum { LONGEST_STAND_IN = 40 };
    char *to = text;
    for (const char *from = text; *from;) {
        const char *key = from + strcspn(from, "\"");
        const char *end = *key ? after_string(key) : key;
        const bool rounds = strncmp(key, "\"rounds\"", 8) == 0;
        const char *value = end + strspn(end, " :");
        size_t count = 0;
        const char *after = (rounds || strncmp(key, "\"telemetry\"", 11) == 0) && *value == '['
                                ? after_array(value, &count)
                                : NULL;
        memmove(to, from, (size_t)(end - from));
        to += end - from;
        from = end;
        if (after && after - end > LONGEST_STAND_IN) {
            to += rounds ? snprintf(to, LONGEST_STAND_IN, ":[],\"round_count\":%zu", count)
                         : snprintf(to, LONGEST_STAND_IN, ":[]");
            from = after;
        }
    }
    *to = '\0';
}
