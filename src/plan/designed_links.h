/* The PCIe links on a device's way to the root, as they are built and not as they have trained. */
#pragma once

#include "model/pci_bus.h"
#include "model/products.h"

/* The slowest of `slowest` and the links among the first `end` items of the path. A link that is
 * unknown has NAN for both figures. */
pcie_link slowest_link(const pci_path *path, size_t end, pcie_link slowest);
