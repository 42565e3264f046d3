#include "model/run.h"

#include "model/params.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const status_names[] = {"ok", "wrong", "error", "timeout", "skipped", NULL};
static const char *const verdict_names[] = {NULL, "pass", "inconclusive", "fail", NULL};

const char *verdict_name(verdict of)
{
    return verdict_names[of];
}

verdict verdict_named(const char *name)
{
    return name ? (verdict)(1 + name_index(verdict_names + 1, name)) : VERDICT_NONE;
}

bool check_run_format(const json_t *document, error *problem)
{
    const double format = member_figure(document, "format");
    if (format > RUN_FORMAT) {
        return FAIL(problem, ERROR_INPUT,
                    "the run is in format %g, newer than this truepeak reads (%d); upgrade it",
                    format, RUN_FORMAT);
    }
    return format == RUN_FORMAT ||
           FAIL(problem, ERROR_INPUT, "this is not a truepeak run: it has no \"format\": %d",
                RUN_FORMAT);
}

static void replace_text(char **text, const char *with)
{
    free(*text);
    *text = with ? format_string("%s", with) : NULL;
}

static void replace_json(json_t **value, json_t *with)
{
    json_decref(*value);
    *value = json_incref(with);
}

static bool apply_start(run *self, json_t *event, error *problem)
{
    replace_json(&self->manifest, json_object_get(event, "manifest"));
    replace_json(&self->untested, json_object_get(event, "untested"));
    replace_json(&self->census, json_object_get(event, "census"));
    self->judges_speed = json_object_get(event, "judges_speed") == json_true();
    return check_run_format(event, problem) &&
           (json_is_object(self->manifest) ||
            FAIL(problem, ERROR_INPUT, "the manifest is missing"));
}

static size_t result_named(const json_t *event, const char *key)
{
    return json_object_get(event, key) ? (size_t)member_integer(event, key) : NO_RESULT;
}

static bool apply_case(run *self, json_t *event, error *problem)
{
    const json_t *params = json_object_get(event, "params");
    if (!member_string(event, "workload") || !json_is_object(params)) {
        return FAIL(problem, ERROR_INPUT, "a case has no workload or no params");
    }
    self->results = grow(self->results, self->result_count, sizeof *self->results);
    self->results[self->result_count++] = (result){
        .description = json_incref(event),
        .label = case_label(member_text(event, "device"), member_text(event, "workload"), params),
        .work = member_figure(event, "work"),
        .ceiling = result_named(event, "ceiling"),
        .read_ceiling = result_named(event, "read_ceiling"),
        .metrics = json_object(),
    };
    return true;
}

static void check_repeats(result *of, const json_t *event)
{
    const char *first = of->round_count ? member_string(of->rounds[0].event, "fingerprint") : NULL;
    if (first && !member_is(event, "fingerprint", first)) {
        of->status = STATUS_WRONG;
        replace_text(&of->reason, "the same computation gave different bits in two rounds");
    }
}

static bool apply_round(run *self, result *of, json_t *event, error *problem)
{
    const round_record round = {member_integer(event, "pass"), member_figure(event, "at"),
                                member_figure(event, "value"), NULL};
    if (isnan(round.at_seconds) || isnan(round.value) || round.value <= 0) {
        return FAIL(problem, ERROR_INPUT, "a round has no time or no value");
    }
    check_repeats(of, event);
    const json_t *samples = json_object_get(event, "samples");
    for (size_t i = 0; i < json_array_size(samples); i++) {
        of->samples = grow(of->samples, of->sample_count, sizeof *of->samples);
        of->samples[of->sample_count++] = json_number_value(json_array_get(samples, i));
    }
    of->rounds = grow(of->rounds, of->round_count, sizeof round);
    of->rounds[of->round_count] = round;
    of->rounds[of->round_count].event = json_copy(event);
    json_object_del(of->rounds[of->round_count++].event, "samples");
    self->seconds = round.at_seconds;
    return true;
}

static bool apply_failure(result *of, const json_t *event, error *problem)
{
    int status = 0;
    if (!find_name("status", status_names, member_text(event, "status"), &status, problem)) {
        return false;
    }
    of->status = (result_status)status;
    json_object_update(of->metrics, json_object_get(event, "metrics"));
    of->abandoned = json_is_true(json_object_get(event, "abandoned"));
    replace_text(&of->reason, member_text(event, "reason"));
    return true;
}

static void forget_rounds(result *of)
{
    for (size_t i = 0; i < of->round_count; i++) {
        json_decref(of->rounds[i].event);
    }
    free(of->rounds);
    free(of->samples);
    of->rounds = NULL;
    of->samples = NULL;
    of->round_count = 0;
    of->sample_count = 0;
}

static void apply_tuned(result *of, json_t *event)
{
    json_object_update(of->metrics, json_object_get(event, "metrics"));
    of->work = json_object_get(event, "work") ? member_figure(event, "work") : of->work;
}

static void apply_fallback(result *of, const json_t *event)
{
    forget_rounds(of);
    json_object_clear(of->metrics);
    json_object_set_new(of->metrics, "fallback", json_string(member_text(event, "reason")));
}

static void apply_readings(run *self, json_t *event)
{
    const char *device = member_text(event, "device");
    json_t *health = json_object_get(event, "health");
    self->readings = self->readings ? self->readings : json_object();
    if (!json_object_get(self->readings, device)) {
        json_object_set_new(
            self->readings, device,
            json_pack("{sO? sb s[] s[]}", "before", health, "lost", false, "xids", "samples"));
    }
    json_t *kept = json_object_get(self->readings, device);
    if (json_object_get(health, "lost")) {
        json_object_set_new(kept, "lost", json_true());
    } else {
        json_object_set(kept, "after", health);
    }
    json_array_extend(json_object_get(kept, "xids"), json_object_get(event, "xids"));
    json_array_extend(json_object_get(kept, "samples"), json_object_get(event, "samples"));
}

enum {
    START,
    CASE,
    NEIGHBOURS,
    READINGS,
    UNWATCHED,
    UNTESTED,
    ROLL,
    FINISH,
    TUNED,
    FALLBACK,
    ROUND,
    FAILURE,
    STOP
};

bool run_apply(run *self, json_t *event, error *problem)
{
    static const char *const kinds[] = {
        "start",  "case",  "neighbours", "readings", "unwatched", "untested", "roll",
        "finish", "tuned", "fallback",   "round",    "failure",   "stop",     NULL};
    int kind = 0;
    if (!find_name("event", kinds, member_text(event, "event"), &kind, problem)) {
        return false;
    }
    if ((kind == START) == (self->manifest != NULL)) {
        return FAIL(problem, ERROR_INPUT, "a journal has one start event, which comes first");
    }
    const size_t index = (size_t)member_integer(event, "case");
    if (kind >= TUNED && index >= self->result_count) {
        return FAIL(problem, ERROR_INPUT, "there is no case %zu", index);
    }
    switch (kind) {
    case START:
        return apply_start(self, event, problem);
    case CASE:
        return apply_case(self, event, problem);
    case NEIGHBOURS:
        replace_json(&self->neighbours, json_object_get(event, "processes"));
        return true;
    case READINGS:
        apply_readings(self, event);
        return true;
    case UNWATCHED:
        replace_text(&self->unwatched, member_text(event, "reason"));
        return true;
    case UNTESTED:
        json_array_append(self->untested, event);
        return true;
    case ROLL:
        replace_json(&self->losses, json_object_get(event, "losses"));
        replace_json(&self->ports, json_object_get(event, "ports"));
        return true;
    case FINISH:
        self->complete = json_object_get(event, "complete") == json_true();
        self->seconds = member_figure(event, "at");
        return true;
    case TUNED:
        apply_tuned(&self->results[index], event);
        return true;
    case FALLBACK:
        apply_fallback(&self->results[index], event);
        return true;
    case ROUND:
        return apply_round(self, &self->results[index], event, problem);
    case FAILURE:
        return apply_failure(&self->results[index], event, problem);
    default:
        replace_text(&self->results[index].stopped, member_text(event, "why"));
        return true;
    }
}

void run_free(run *self)
{
    for (size_t i = 0; i < self->result_count; i++) {
        result *each = &self->results[i];
        forget_rounds(each);
        json_decref(each->description);
        json_decref(each->metrics);
        free(each->label);
        free(each->reason);
        free(each->stopped);
    }
    free(self->results);
    json_decref(self->manifest);
    json_decref(self->untested);
    json_decref(self->census);
    json_decref(self->readings);
    free(self->unwatched);
    json_decref(self->neighbours);
    json_decref(self->losses);
    json_decref(self->ports);
    json_decref(self->findings);
    json_decref(self->judged);
    json_decref(self->measured_only);
}

const char *run_host(const run *self)
{
    const json_t *hosts = json_object_get(self->manifest, "hosts");
    return json_array_size(hosts) > 1 ? ALL_HOSTS : member_text(json_array_get(hosts, 0), "name");
}

const json_t *run_cards(const run *self)
{
    return json_object_get(json_array_get(json_object_get(self->manifest, "hosts"), 0), "gpus");
}

const json_t *run_card(const run *self, const char *device)
{
    const json_t *cards = run_cards(self);
    for (size_t i = 0; i < json_array_size(cards); i++) {
        if (member_is(json_array_get(cards, i), "device", device)) {
            return json_array_get(cards, i);
        }
    }
    return NULL;
}

const char *result_device(const result *self)
{
    return member_text(self->description, "device");
}

bool result_involves(const result *self, const char *device)
{
    return member_is(self->description, "device", device) ||
           member_is(self->description, "peer", device);
}

bool result_is_latency(const result *self)
{
    return member_is(self->description, "better", "lower");
}

bool result_flag(const result *self, const char *key)
{
    return json_object_get(self->description, key) == json_true();
}

bool result_measured(const result *self)
{
    return self->status == STATUS_OK && self->round_count > 0;
}
