#include "plan/expectations.h"

#include "model/params.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double peak; /* NAN where it is unknown */
    const char *source;
    char reference[400];
    const json_t *floor; /* {"share", "source", "advisory"}, or NULL */
    bool only_warns;
    const char *link;
    double kinship; /* only links that have the same are compared */
} expectation;

static expectation from_product(const json_t *card, const char *figure)
{
    const json_t *product = json_object_get(card, "product");
    const json_t *peak = json_object_get(json_object_get(product, "peaks"), figure);
    expectation found = {.peak = member_figure(peak, "value"),
                         .source = json_is_true(json_object_get(peak, "built_in")) ? "datasheet"
                                                                                   : "profile",
                         .floor = json_object_get(json_object_get(product, "floors"), figure)};
    snprintf(found.reference, sizeof found.reference, "%s, from %s", member_text(product, "name"),
             member_text(peak, "source"));
    return found;
}

static expectation from_pcie(const json_t *catalogue, const json_t *card)
{
    /* GB/s on one lane in one direction, after the line code. */
    static const double lane_rates[] = {NAN, 0.25, 0.5, 0.985, 1.969, 3.938, 7.563, 15.125};
    const json_t *link = json_object_get(card, "expected_pcie");
    const int generation = (int)member_integer(link, "generation");
    const int lanes = (int)member_integer(link, "lanes");
    char key[16];
    snprintf(key, sizeof key, "gen%d", generation);
    expectation found = {
        .peak = (size_t)generation < COUNT_OF(lane_rates) ? lane_rates[generation] * lanes : NAN,
        .source = "link",
        .floor = json_object_get(json_object_get(catalogue, "pcie"), key),
        .link = "pcie"};
    snprintf(found.reference, sizeof found.reference, "PCIe %d.0 x%d, one way", generation, lanes);
    return found;
}

static double count_nvlinks_to(const json_t *card, const char *end)
{
    const json_t *ends = json_object_get(card, "nvlinks");
    double count = 0;
    for (size_t i = 0; i < json_array_size(ends); i++) {
        const char *other = json_string_value(json_array_get(ends, i));
        count += other && strcmp(other, end) == 0;
    }
    return count;
}

/* The share of a card's NVLinks that lead to its peer. Through switches that is all of them, and
 * one that is down does not lower what is expected. */
static double nvlink_share(const json_t *card, const json_t *peer)
{
    if (count_nvlinks_to(card, "switch") + count_nvlinks_to(peer, "switch") > 0) {
        return 1;
    }
    const double direct = count_nvlinks_to(card, member_text(peer, "pci"));
    return direct > 0 ? direct / (double)json_array_size(json_object_get(card, "nvlinks")) : 0;
}

static expectation between(const json_t *catalogue, const json_t *card, const json_t *peer)
{
    const double share = nvlink_share(card, peer);
    if (share > 0) {
        expectation found = from_product(card, "nvlink");
        found.peak *= share;
        found.link = "nvlink";
        found.kinship = share;
        return found;
    }
    /* How fast one card reaches another over PCIe is up to the bridges between them. */
    const expectation own = from_pcie(catalogue, card);
    const expectation other = from_pcie(catalogue, peer);
    expectation found = other.peak < own.peak ? other : own;
    found.only_warns = true;
    found.kinship =
        member_figure(json_object_get(card, "pcie_distances"), member_text(peer, "device"));
    return found;
}

/* A product with a short side waits for the memory. No floor was set for that. */
static void apply_roofline(const planned_case *each, expectation *expected, json_t *description)
{
    const expectation memory = from_product(each->site.card, "memory");
    const double operations_a_byte = each->cost.work / each->cost.moved_bytes;
    if (each->cost.moved_bytes > 0 && memory.peak * operations_a_byte < expected->peak) {
        json_object_update_new(description,
                               json_pack("{sf sf sf}", "operations_a_byte", operations_a_byte,
                                         "arithmetic", expected->peak, "bandwidth", memory.peak));
        *expected = (expectation){memory.peak * operations_a_byte, "roofline"};
        snprintf(expected->reference, sizeof expected->reference,
                 "the roofline, from the memory of %.350s", memory.reference);
    }
}

static expectation expect(const plan *self, const case_site *site, case_bound bound)
{
    if (bound.link == LINK_PEER) {
        return between(self->catalogue, site->card, site->peer);
    }
    if (bound.link == LINK_HOST) {
        return from_pcie(self->catalogue, site->card);
    }
    return from_product(site->card, bound.figure ? bound.figure : "");
}

static json_t *name_group(const planned_case *each, const expectation *expected)
{
    json_t *shared = json_copy(each->params);
    json_object_del(shared, "from");
    json_object_del(shared, "to");
    char *label = case_label("", each->workload->name, shared);
    json_t *group =
        json_sprintf("%s, %lld units, %s %g: %s", member_text(each->site.card, "name"),
                     (long long)member_integer(each->site.card, "compute_units"),
                     expected->link ? expected->link : "card", expected->kinship, label);
    free(label);
    json_decref(shared);
    return group;
}

void add_expectations(const plan *self, const planned_case *each, json_t *description)
{
    const case_rules *rules = &each->rules;
    const case_bound bound = form_at(each->workload, &each->site)->bound(each->params, &each->site);
    expectation expected = expect(self, &each->site, bound);
    if (isnan(rules->peak) && !bound.standard) {
        apply_roofline(each, &expected, description);
    }
    const double peak = isnan(rules->peak) ? bound.scale * expected.peak : rules->peak;
    if (isnan(rules->peak) && !isnan(peak)) {
        json_object_update_new(description,
                               json_pack("{sf ss so}", "peak", peak, "peak_source", expected.source,
                                         "peak_reference", json_text(expected.reference)));
    }
    if (!isnan(rules->floor_share)) {
        json_object_update_new(description,
                               json_pack("{so sb}", "floor", json_figure(rules->floor_share * peak),
                                         "lacks_peak", isnan(peak)));
    } else if (rules->usual_floor && expected.floor && bound.standard && !bound.unjudged) {
        const bool advisory = rules->advisory || expected.only_warns ||
                              json_is_true(json_object_get(expected.floor, "advisory"));
        json_object_update_new(description,
                               json_pack("{so ss sb}", "floor",
                                         json_figure(member_figure(expected.floor, "share") * peak),
                                         "floor_source", member_text(expected.floor, "source"),
                                         "advisory", advisory));
    }
    if (expected.link) {
        json_object_set_new(description, "link", json_string(expected.link));
    }
    if (!bound.unjudged) {
        json_object_set_new(description, "group", name_group(each, &expected));
    }
}

json_t *expectation_of_link(const json_t *catalogue, const json_t *card, link_kind link)
{
    const expectation found = link == LINK_HOST
                                  ? from_pcie(catalogue, card)
                                  : from_product(card, link == LINK_PEER ? "nvlink" : "memory");
    return isnan(found.peak)
               ? NULL
               : json_pack("{sf ss so so ss?}", "value", found.peak, "source", found.source,
                           "reference", json_text(found.reference), "floor",
                           json_figure(member_figure(found.floor, "share") * found.peak),
                           "floor_source", member_string(found.floor, "source"));
}
