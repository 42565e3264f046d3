/* The peak and floor of a case on an RDMA port, from the port's rate and from its PCIe links. */
#include "model/adapter_case.h"
#include "model/facts.h"
#include "model/params.h"
#include "plan/designed_links.h"
#include "plan/expectations.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* Published floors for this test are 88 to 97% of the port's rate. With an MTU of 1,024, RoCE's
 * headers take 7% more. */
static const double infiniband_share = 0.85;
static const double roce_share = 0.80;
/* Those floors hold in slots of this many times the port's rate, as PCIe 5.0 x16 is for 400 Gb/s.
 * In a slower one, the link carries the data both ways, with headers and read requests. */
static const double ample_slot = 1.25;
static const double slot_share = 0.60;
/* Of the floor, where that only warns: under it the adapter fails all the same, as one at
 * half its speed must. */
static const double hard_share = 0.65;

enum {
    LEAST_JUDGED_BYTES = 64 << 10,
    FASTEST_8B10B_GBIT = 40,
    /* A provider may limit a slower virtual Ethernet port to any share of its rate. */
    FASTEST_SHARED_GBIT = 200,
};

/* In GB/s. InfiniBand up to QDR gives the rate of its signal, of which a fifth is the line code. */
static double port_rate(const adapter_info *adapter)
{
    const port_info *port = &adapter->port;
    return port->gbit / 8 *
           (port->kind == PORT_INFINIBAND && port->gbit <= FASTEST_8B10B_GBIT ? 0.8 : 1);
}

/* The slowest link on the way to the case's memory. */
static pcie_link find_slot(const planned_case *each)
{
    const adapter_info *adapter = each->adapter;
    const pcie_link unknown = {NAN, NAN};
    const bool stays_under_switch = each->site.gpu && adapter->to_switch > 0;
    const pcie_link own = slowest_link(
        &adapter->path, stays_under_switch ? adapter->to_switch : adapter->path.count, unknown);
    return stays_under_switch ? slowest_link(&adapter->gpu_path, adapter->gpu_to_switch, own) : own;
}

/* A bond may give the sum of its two members' rates, and one connection gets one member's. */
static double rate_of_one_connection(const adapter_info *adapter)
{
    const double whole = port_rate(adapter);
    const double member = fact_number(adapter->interface, FACT_GBIT) / 8;
    if (!strstr(adapter->port.name, "bond") && !has_fact(adapter->interface, FACT_BOND)) {
        return whole;
    }
    return member > 0 ? fmin(whole, member) : whole / 2;
}

static double usual_floor(const adapter_info *adapter, double slot, const char **source)
{
    const double port = rate_of_one_connection(adapter);
    if (slot < ample_slot * port) {
        *source = "slot";
        return slot_share * slot;
    }
    *source = "port";
    return port * (adapter->port.kind == PORT_INFINIBAND ? infiniband_share : roce_share);
}

/* Our own confinement to other NUMA nodes is no fault of the adapter. */
static bool is_far_from_us(const plan *self, const planned_case *each)
{
    size_t count = 0;
    cpu_node_slots(self->machine, each->adapter->numa, &count);
    return !each->site.gpu && each->adapter->numa >= 0 && count == 0;
}

static void set_usual_floor(const plan *self, const planned_case *each, double slot,
                            case_description *description)
{
    const adapter_info *adapter = each->adapter;
    const char *source = NULL;
    description->floor = usual_floor(adapter, slot, &source);
    description->floor_source = copy_string(source);
    if (description->advisory ||
        !(adapter->is_virtual || isnan(slot) || is_far_from_us(self, each))) {
        return;
    }
    const bool may_be_capped =
        adapter->is_virtual && (each->site.gpu || (adapter->port.kind == PORT_ROCE &&
                                                   adapter->port.gbit <= FASTEST_SHARED_GBIT));
    description->advisory = true;
    description->hard_floor =
        may_be_capped || is_far_from_us(self, each) ? 0 : hard_share * description->floor;
}

static void set_peak(const adapter_info *adapter, const pcie_link *slot,
                     case_description *description)
{
    const bool by_slot = pcie_rate(slot) < port_rate(adapter);
    description->peak = by_slot ? pcie_rate(slot) : port_rate(adapter);
    description->peak_source = by_slot ? PEAK_LINK : PEAK_PORT;
    description->peak_reference =
        by_slot ? format_string("PCIe %.0f.0 x%g, one way", slot->generation, slot->lanes)
                : format_string("the data rate of a %g Gb/s port", adapter->port.gbit);
}

/* As in "MT4129, 400 Gb/s roce, MTU 9000, PCIe 5.0 x16". */
static char *describe_adapter(const adapter_info *adapter, const pcie_link *slot)
{
    const char *model = fact_text(adapter->facts, FACT_MODEL);
    text_stream text;
    FILE *stream = text_stream_open(&text);
    fprintf(stream, "%s%s%g Gb/s %s", or_empty(model), model ? ", " : "", adapter->port.gbit,
            port_kind_names[adapter->port.kind]);
    if (has_fact(adapter->interface, FACT_MTU)) {
        fprintf(stream, ", MTU %.0f", fact_number(adapter->interface, FACT_MTU));
    }
    if (!isnan(pcie_rate(slot))) {
        fprintf(stream, ", PCIe %.0f.0 x%g", slot->generation, slot->lanes);
    }
    return text_stream_close(&text);
}

static char *name_peer_group(const planned_case *each, const case_description *description)
{
    return format_string("%s, floor %g: %s size=%lld memory=%s", description->adapter,
                         description->floor, each->workload->name,
                         (long long)property_integer(&each->params, "size"),
                         property_text(&each->params, "memory"));
}

void add_adapter_expectations(const plan *self, const planned_case *each,
                              case_description *description)
{
    const adapter_info *adapter = each->adapter;
    const case_rules *rules = &each->rules;
    const pcie_link slot = find_slot(each);
    const bool has_rate = adapter->port.gbit > 0 && !adapter->port.is_software;
    const bool is_judged = has_rate && !crosses_root_complex(&each->params) &&
                           property_integer(&each->params, "size") >= LEAST_JUDGED_BYTES;
    description->wiring = adapter->port.is_software ? WIRING_NONE : WIRING_PCIE;
    if (has_rate && isnan(rules->peak)) {
        set_peak(adapter, &slot, description);
    }
    if (!isnan(rules->floor_share)) {
        description->floor = rules->floor_share * description->peak;
        description->lacks_peak = isnan(description->peak);
    } else if (rules->usual_floor && is_judged) {
        set_usual_floor(self, each, pcie_rate(&slot), description);
    } else if (rules->usual_floor) {
        description->floor_source = copy_string(NO_FLOOR);
    }
    if (is_judged && !is_far_from_us(self, each)) {
        description->adapter = describe_adapter(adapter, &slot);
        description->peer_group = name_peer_group(each, description);
    }
}
