/* The peak and floor that a GPU's product and host link give it. */
#include "model/product_table.h"
#include "model/products.h"
#include "util/text.h"

#include <math.h>

static gpu_expectation with_floor(const product_floor *floor)
{
    return (gpu_expectation){.peak = NAN,
                             .floor_share = floor ? floor->share : NAN,
                             .floor_source = floor ? floor->source : NULL,
                             .advisory = floor && floor->advisory};
}

gpu_expectation expectation_of_figure(const gpu_info *gpu, const char *figure)
{
    const gpu_product *product = gpu ? gpu->product : NULL;
    const product_peak *peak = product_find_peak(product, figure);
    gpu_expectation found = with_floor(product_find_floor(product, figure));
    if (product && peak) {
        found.peak = peak->value;
        found.source = peak->built_in ? PEAK_DATASHEET : PEAK_PROFILE;
        snprintf(found.reference, sizeof found.reference, "%s, from %s", or_empty(product->name),
                 or_empty(peak->source));
    }
    return found;
}

static gpu_expectation expectation_of_pcie(const product_catalogue *catalogue,
                                           const pcie_link *link)
{
    /* GB/s on one lane in one direction, after the line code. */
    static const double lane_rates[] = {NAN, 0.25, 0.5, 0.985, 1.969, 3.938, 7.563, 15.125};
    const size_t generations = COUNT_OF(lane_rates);
    if (!link || !(link->generation >= 1 && link->generation < (double)generations)) {
        return with_floor(NULL);
    }
    const int generation = (int)link->generation;
    char key[16];
    snprintf(key, sizeof key, "gen%d", generation);
    const product_floor *floor = NULL;
    FOR_EACH (each, &catalogue->pcie_floors) {
        floor = text_is(each->figure, key) ? each : floor;
    }
    gpu_expectation found = with_floor(floor);
    found.peak = lane_rates[generation] * link->lanes;
    found.source = PEAK_LINK;
    snprintf(found.reference, sizeof found.reference, "PCIe %d.0 x%g, one way", generation,
             link->lanes);
    return found;
}

gpu_expectation expectation_of_link(const product_catalogue *catalogue, const gpu_info *gpu,
                                    link_kind link)
{
    if (link == LINK_HOST) {
        return expectation_of_pcie(catalogue, gpu ? gpu->expected_pcie : NULL);
    }
    return expectation_of_figure(
        gpu, figure_keys[link == LINK_PEER ? FIGURE_DIRECT_LINKS : FIGURE_MEMORY]);
}
