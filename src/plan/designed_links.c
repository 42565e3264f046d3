#include "plan/designed_links.h"

#include "model/facts.h"

#include <math.h>

/* What both ends are built for, so a link that has degraded does not lower the floor. A hypervisor
 * or a switch inside a device may invent a link, which is then of the first generation. */
static pcie_link designed_link(const properties *below, const properties *bridge)
{
    const pcie_link own = {fact_number(below, FACT_PCIE_MAX_GENERATION),
                           fact_number(below, FACT_PCIE_MAX_WIDTH)};
    const pcie_link both = {fmin(own.generation, fact_number(bridge, FACT_PCIE_MAX_GENERATION)),
                            fmin(own.lanes, fact_number(bridge, FACT_PCIE_MAX_WIDTH))};
    return both.generation > 1 ? both : own.generation > 1 ? own : (pcie_link){NAN, NAN};
}

pcie_link slowest_link(const pci_path *path, size_t end, pcie_link slowest)
{
    for (size_t i = 0; i < end; i += 2) {
        const pcie_link link = designed_link(
            &path->items[i]->facts, i + 1 < path->count ? &path->items[i + 1]->facts : NULL);
        slowest = pcie_rate(&link) < fmin(INFINITY, pcie_rate(&slowest)) ? link : slowest;
    }
    return slowest;
}
