#include "checks/gpu_speed.h"

#include "checks/contention.h"
#include "checks/findings.h"
#include "checks/floors.h"
#include "checks/readings.h"
#include "checks/siblings.h"
#include "checks/summary.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t size; /* the result itself included */
    double median;
    double best_low;
    bool lags;
} standing;

typedef enum { NOT_SLOW, UNDER_FLOOR, UNDER_WARNING, BEHIND_GROUP, BEHIND_TWIN } slowness;
typedef enum { OF_CARD, OF_HOST_LINK, OF_PEER_LINK, PART_KINDS } part_kind;

static standing stand_in_group(const run *whole, const result *each)
{
    const char *group = member_string(each->description, "group");
    standing found = {0};
    if (!group || !whole->judges_speed || !result_measured(each) || is_contended(whole, each)) {
        return found;
    }
    const estimate own = result_estimate(each, REPORTED_CONFIDENCE);
    double *values = allocate(whole->result_count, sizeof *values);
    for (const result *peer = whole->results; peer < whole->results + whole->result_count; peer++) {
        if (member_is(peer->description, "group", group) && result_measured(peer) &&
            !isnan(own.low) && !is_contended(whole, peer)) {
            const estimate figure = result_estimate(peer, REPORTED_CONFIDENCE);
            values[found.size++] = figure.value;
            found.best_low = fmax(found.best_low, figure.low);
        }
    }
    found.median = percentile(values, found.size, 0.5);
    found.lags = lags_peers(own, values, found.size);
    free(values);
    return found;
}

bool lags_its_group(const run *whole, const result *each)
{
    return stand_in_group(whole, each).lags;
}

bool judge_group(run *whole, result *each)
{
    const standing found = stand_in_group(whole, each);
    if (found.size < LEAST_PEERS) {
        return false;
    }
    worsen(&each->verdict, found.lags ? VERDICT_FAIL : VERDICT_PASS);
    json_object_set_new(each->metrics, "siblings_median", json_figure(found.median));
    add_scope(whole->judged, json_object_get(each->description, "link")
                                 ? "each link against its siblings"
                                 : "each GPU against its siblings");
    return true;
}

static part_kind part_of(const result *each)
{
    if (json_object_get(each->description, "peer")) {
        return OF_PEER_LINK;
    }
    return json_object_get(each->description, "link") ? OF_HOST_LINK : OF_CARD;
}

typedef struct {
    slowness kinds[2]; /* by its floor, and by its group */
    standing in_group;
    const char *blamed;
} suspect;

static suspect examine(const run *whole, const result *each)
{
    suspect found = {.in_group = stand_in_group(whole, each), .blamed = result_device(each)};
    if (run_card(whole, found.blamed) && !is_contended(whole, each) &&
        floor_verdict(whole, each) == VERDICT_FAIL) {
        found.kinds[0] = result_flag(each, "advisory") ? UNDER_WARNING : UNDER_FLOOR;
    }
    if (found.in_group.lags) {
        found.kinds[1] = BEHIND_GROUP;
    } else if (found.in_group.size == 2 &&
               each->figure.high < UNEVEN_SHARE * found.in_group.best_low) {
        found.kinds[1] = BEHIND_TWIN;
    }
    return found;
}

static char *cause_in_card(const run *whole, const json_t *card, const result *worst)
{
    const char *device = member_text(card, "device");
    const double clock = sample_during(whole, worst, "clock");
    const double power = sample_during(whole, worst, "power");
    if (throttled_share(whole, device, HARDWARE_THERMAL | SOFTWARE_THERMAL) > 0) {
        return format_string("The likely cause is heat: the card was throttled for it.");
    }
    if (throttled_share(whole, device, HARDWARE_SLOWDOWN | POWER_BRAKE) > 0) {
        return format_string("The likely cause is its power supply: its hardware slowed it down.");
    }
    if (member_figure(card, "power_limit_watts") <
        0.99 * member_figure(card, "default_power_limit_watts")) {
        return format_string("The likely cause is its power limit, which is under the default.");
    }
    char *text = isnan(clock + power)
                     ? allocate(1, 1)
                     : format_string("It ran at %.0f MHz and %.0f W. ", clock, power);
    append_string(&text,
                  "Look for locked clocks (`nvidia-smi -rgc -rmc` frees them); if there are none, "
                  "the card itself is likely to be weak.");
    return text;
}

static char *likely_cause(const run *whole, const json_t *card, const result *worst)
{
    if (part_of(worst) == OF_CARD) {
        return cause_in_card(whole, card, worst);
    }
    if (member_is(worst->description, "link", "nvlink")) {
        const json_t *after =
            json_object_get(card_readings(whole, member_text(card, "device")), "after");
        return format_string(
            nvlinks_up(after) < nvlinks_of_siblings(whole, card)
                ? "The likely cause is that some of its NVLinks are down."
                : "Look at `nvidia-smi nvlink -e` for errors, and at the fabric manager's log.");
    }
    char *degraded = describe_degraded_pcie(whole, card);
    char *text =
        degraded ? format_string("The likely cause is its link, which is %s.", degraded)
                 : format_string("Look at the PCIe switches and risers on its way, at IOMMU and "
                                 "ACS settings, and at the host's memory.");
    free(degraded);
    return text;
}

static double shortfall(const result *each, const suspect *found, slowness kind)
{
    return 1 - each->figure.value / (kind <= UNDER_WARNING ? each->floor : found->in_group.median);
}

static char *describe_evidence(const result *worst, const suspect *found, slowness kind)
{
    const char *source = member_string(worst->description, "floor_source");
    char *text =
        format_string("%s gives %s %s", worst->label, figure_label(worst->figure.value).text,
                      member_text(worst->description, "unit"));
    if (kind == BEHIND_GROUP) {
        append_string(&text, ", %.0f%% under the median of its %zu siblings (%s)",
                      100 * shortfall(worst, found, kind), found->in_group.size - 1,
                      figure_label(found->in_group.median).text);
    } else if (kind == BEHIND_TWIN) {
        append_string(&text, ", and its one sibling %s; two cannot outvote each other",
                      figure_label(2 * found->in_group.median - worst->figure.value).text);
    } else {
        append_string(&text, ", against a floor of %s", figure_label(worst->floor).text);
        if (source) {
            append_string(&text, " (%.0f%% of the peak%s)", 100 * worst->floor / worst->peak,
                          kind == UNDER_WARNING ? "; it is inferred, so it only warns" : "");
        }
    }
    return text;
}

static void explain(run *whole, const suspect *suspects, const json_t *card, slowness kind,
                    part_kind part)
{
    static const char *const subjects[] = {"", "The host link of ",
                                           "The links between other cards and "};
    const char *device = member_text(card, "device");
    size_t worst = NO_RESULT;
    size_t count = 0;
    for (size_t i = 0; i < whole->result_count; i++) {
        const result *each = &whole->results[i];
        if (suspects[i].kinds[kind > UNDER_WARNING] == kind && part_of(each) == part &&
            strcmp(suspects[i].blamed, device) == 0 &&
            (count++ == 0 || shortfall(each, &suspects[i], kind) >
                                 shortfall(&whole->results[worst], &suspects[worst], kind))) {
            worst = i;
        }
    }
    if (count == 0) {
        return;
    }
    const char *const codes[] = {NULL, "below-floor", "below-floor",
                                 part == OF_CARD ? "slow-gpu" : "slow-link", "uneven-pair"};
    char *named = device_label(whole, device);
    char *evidence = describe_evidence(&whole->results[worst], &suspects[worst], kind);
    char *cause = likely_cause(whole, card, &whole->results[worst]);
    add_finding(whole, device, codes[kind],
                kind == UNDER_FLOOR || kind == BEHIND_GROUP ? EFFECT_FAIL : EFFECT_WARN,
                "%s%s %s slow in %zu case%s%s. %s", subjects[part], named,
                part == OF_PEER_LINK ? "are" : "is", count, count == 1 ? ": " : "s. At worst, ",
                evidence, cause);
    free(cause);
    free(evidence);
    free(named);
}

void explain_slow_cards(run *whole)
{
    const json_t *cards = run_cards(whole);
    suspect *suspects = allocate(whole->result_count, sizeof *suspects);
    bool *slow_links = allocate(whole->result_count, sizeof *slow_links);
    for (size_t i = 0; i < whole->result_count; i++) {
        suspects[i] = examine(whole, &whole->results[i]);
        slow_links[i] = (suspects[i].kinds[0] || suspects[i].kinds[1]) &&
                        part_of(&whole->results[i]) == OF_PEER_LINK;
    }
    for (size_t i = 0; i < whole->result_count; i++) {
        if (slow_links[i]) {
            suspects[i].blamed = card_to_blame(whole, &whole->results[i], slow_links);
        }
    }
    for (size_t i = 0; i < json_array_size(cards); i++) {
        for (part_kind part = OF_CARD; part < PART_KINDS; part++) {
            for (slowness kind = UNDER_FLOOR; kind <= BEHIND_TWIN; kind++) {
                explain(whole, suspects, json_array_get(cards, i), kind, part);
            }
        }
    }
    free(slow_links);
    free(suspects);
}
