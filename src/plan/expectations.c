/* The peak and floor of a case on a GPU, from its product and its links. */
#include "plan/expectations.h"

#include "backends/backend.h"
#include "model/params.h"
#include "util/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    gpu_expectation of;
    double path; /* links are compared only with those that have the same */
    link_wiring wiring;
} case_expectation;

/* The shares of their peaks under which a copy fails: one between GPUs over PCIe, and one that the
 * driver makes within a GPU. */
static const double least_pcie_peer_share = 0.03;
static const double least_driver_copy_share = 0.25;

/* For a figure that depends on more than the GPU: it warns under the usual floor, and fails only
 * under `hard_share`. */
static void fail_only_under(double hard_share, gpu_expectation *expected)
{
    expected->advisory = true;
    expected->hard_share = fmin(hard_share, expected->floor_share);
    expected->floor_share = fmax(expected->floor_share, expected->pass_share);
    expected->pass_share = NAN;
}

double count_direct_links(const gpu_info *gpu, const char *far_end)
{
    double count = 0;
    FOR_EACH (each, &gpu->direct_links) {
        count += text_is(*each, far_end);
    }
    return count;
}

double share_of_direct_links(const gpu_info *gpu, double links)
{
    /* The management library may leave out links that are down. */
    const double of_product = gpu->product ? gpu->product->direct_links : NAN;
    return links > 0 ? links / fmax((double)gpu->direct_links.count, of_product) : 0;
}

/* The share of a GPU's direct links that lead to its peer. Through switches that is all of them, so
 * a link that is down does not lower the expectation. */
static double direct_share(const gpu_info *gpu, const gpu_info *peer)
{
    if (count_direct_links(gpu, "switch") + count_direct_links(peer, "switch") > 0) {
        return 1;
    }
    return share_of_direct_links(gpu, count_direct_links(gpu, peer->pci));
}

static case_expectation between(const product_catalogue *catalogue, const gpu_info *gpu,
                                const gpu_info *peer)
{
    const double share = direct_share(gpu, peer);
    if (share > 0) {
        case_expectation found = {expectation_of_link(catalogue, gpu, LINK_PEER), share,
                                  WIRING_DIRECT};
        found.of.peak *= share;
        return found;
    }
    /* The rate of a path over PCIe depends on the bridges between the GPUs. */
    const gpu_expectation own = expectation_of_link(catalogue, gpu, LINK_HOST);
    const gpu_expectation other = expectation_of_link(catalogue, peer, LINK_HOST);
    case_expectation found = {other.peak < own.peak ? other : own,
                              property_number(&gpu->pcie_distances, peer->device), WIRING_PCIE};
    fail_only_under(least_pcie_peer_share, &found.of);
    return found;
}

/* Where the library's products say little about the GPU, truepeak's own multiply-adds are judged.
 */
static bool stands_for_products(const planned_case *each)
{
    return each->workload->traits.roofline == ROOFLINE_ARITHMETIC &&
           !back_end_of(each->site.gpu)->gemm_reaches_peak;
}

static gpu_expectation within_gpu(const planned_case *each, const char *figure)
{
    gpu_expectation found = expectation_of_figure(each->site.gpu, figure);
    if (found.given) {
        return found;
    }
    if (stands_for_products(each)) {
        return expectation_from_peak(each->site.gpu, figure);
    }
    /* The driver chooses how to copy, and on an H20 that reaches under half of the peak. */
    if (each->workload->traits.roofline == ROOFLINE_NONE) {
        fail_only_under(least_driver_copy_share, &found);
    }
    return found;
}

static case_expectation expect(const plan *self, const planned_case *each, case_bound bound)
{
    const case_site *site = &each->site;
    if (bound.link == LINK_PEER) {
        return between(&self->catalogue, site->gpu, site->peer);
    }
    if (bound.link == LINK_HOST) {
        gpu_expectation found = expectation_of_link(&self->catalogue, site->gpu, LINK_HOST);
        /* A slice shares its link with the other slices. */
        if (site->gpu->is_slice) {
            fail_only_under(host_link_crawl(found.peak) / found.peak, &found);
        }
        return (case_expectation){found, .wiring = WIRING_PCIE};
    }
    return (case_expectation){within_gpu(each, or_empty(bound.figure))};
}

/* A product with a short side is limited by memory, and has no floor. A decoder shows both roofs,
 * whichever is lower. */
static void apply_roofline(const planned_case *each, gpu_expectation *expected,
                           case_description *description)
{
    const gpu_expectation memory = expectation_of_figure(each->site.gpu, "memory");
    const double operations_a_byte = each->cost.work / each->cost.moved_bytes;
    const double fed = memory.peak * operations_a_byte;
    const bool shows_both = each->workload->traits.is_decoder && !isnan(fed + expected->peak);
    if (!(each->cost.moved_bytes > 0 && (fed < expected->peak || shows_both))) {
        return;
    }
    description->operations_a_byte = operations_a_byte;
    description->arithmetic = expected->peak;
    description->bandwidth = memory.peak;
    expected->source = PEAK_ROOFLINE;
    if (fed < expected->peak) {
        *expected = (gpu_expectation){.peak = fed, .floor_share = NAN, .source = PEAK_ROOFLINE};
        snprintf(expected->reference, sizeof expected->reference,
                 "the roofline, from the memory of %.350s", memory.reference);
    }
}

static char *name_peer_group(const planned_case *each, const case_expectation *expected)
{
    const gpu_info *gpu = each->site.gpu;
    properties shared = properties_copy(&each->params);
    property_remove(&shared, "from");
    property_remove(&shared, "to");
    char *label = case_label("", each->workload->name, &shared);
    char *group =
        format_string("%s, %.0f units, %s %g: %s", or_empty(gpu->name), fmax(0, gpu->compute_units),
                      expected->wiring == WIRING_NONE ? "GPU" : link_wiring_names[expected->wiring],
                      expected->path, label);
    free(label);
    properties_free(&shared);
    return group;
}

static void set_usual_floor(const gpu_expectation *expected, double peak,
                            case_description *description)
{
    if (!isnan(expected->floor_share * peak)) {
        description->floor = expected->floor_share * peak;
        description->pass_mark = description->advisory ? NAN : expected->pass_share * peak;
        /* Nothing fails a case that the profile calls advisory. */
        description->hard_floor = description->advisory ? 0 : expected->hard_share * peak;
        description->advisory = description->advisory || expected->advisory;
    }
    if (!isnan(description->floor) || text_is(expected->floor_source, NO_FLOOR)) {
        description->floor_source = copy_string(expected->floor_source);
    }
}

void add_gpu_expectations(const plan *self, const planned_case *each, case_description *description)
{
    const case_rules *rules = &each->rules;
    const workload_form *form = form_at(each->workload, &each->site);
    const case_bound bound = form->bound(&each->params, &each->site);
    case_expectation expected = expect(self, each, bound);
    expected.of.peak *= bound.scale;
    if (isnan(rules->peak) && !bound.standard) {
        apply_roofline(each, &expected.of, description);
    }
    const double peak = isnan(rules->peak) ? expected.of.peak : rules->peak;
    if (isnan(rules->peak) && !isnan(peak)) {
        description->peak = peak;
        description->peak_source = expected.of.source;
        description->peak_reference = text_valid(expected.of.reference);
    }
    if (!isnan(rules->floor_share)) {
        description->floor = rules->floor_share * peak;
        description->lacks_peak = isnan(peak);
    } else if (rules->usual_floor && form->floor_share && !isnan(peak)) {
        description->floor = form->floor_share(&each->params, &each->site, peak) * peak;
        description->floor_source = copy_string("an estimate, which no measurement supports");
        description->advisory = true;
    } else if (rules->usual_floor && (bound.standard || stands_for_products(each)) &&
               !bound.unjudged) {
        set_usual_floor(&expected.of, peak, description);
    }
    description->wiring = expected.wiring;
    if (!bound.unjudged) {
        description->peer_group = name_peer_group(each, &expected);
    }
}
