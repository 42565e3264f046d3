/* Only NVMe drives on this host's own bus have a speed that follows from what they report. */
#include "plan/storage_expectations.h"

#include "model/facts.h"
#include "plan/designed_links.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

/* Each floor is `share` of the link's rate plus `rate`, and at most `a_thread` for each thread. */
typedef struct {
    double share, rate, a_thread;
} floor_rule;

/* Most drives read at 70 to 90% of their link, and small ones at a third. Their flash sets the pace
 * of writes, which falls under 0.1 GB/s on a small QLC drive whose cache is full. */
static const struct {
    const char *op;
    floor_rule warns, fails;
    int64_t least_block, most_block, least_depth; /* of a case that the floors hold for */
} usual_floors[] = {
    {"read", {.share = 0.40, .a_thread = 2}, {.share = 0.20, .a_thread = 1}, 1 << 20, 1 << 26, 8},
    {"write", {.share = 0.08, .a_thread = 1}, {.rate = 0.02, .a_thread = 1}, 1 << 20, 1 << 26, 8},
    {"random-read", {.rate = 5e4, .a_thread = 3e4}, {.rate = 1e4, .a_thread = 1e4}, 0, 4096, 32},
};

enum { LEAST_JUDGED_BYTES = 64 << 20, DRIVE_LANES = 4 };

/* The links of a folder's drives. Both are NAN unless every drive has one. */
typedef struct {
    pcie_link slowest;
    double total_rate;
} drive_links;

static drive_links find_links(const snapshot *taken, const folder_info *folder)
{
    const pcie_link unknown = {NAN, NAN};
    drive_links found = {unknown, taken && folder->drives.count > 0 ? 0 : NAN};
    for (size_t i = 0; taken && i < folder->drives.count; i++) {
        const pci_path path = pci_path_from(taken, folder->drives.items[i].pci);
        const pcie_link own = slowest_link(&path, path.count, unknown);
        found.slowest = slowest_link(&path, path.count, found.slowest);
        found.total_rate += pcie_rate(&own);
    }
    return isnan(found.total_rate) ? (drive_links){unknown, NAN} : found;
}

/* A cloud shows its volumes as NVMe drives, with real links, even on a host that is not virtual. */
static bool is_volume(const drive_info *drive)
{
    static const char *const words[] = {"Amazon", "nvme_card", "MSFT",   "Microsoft",
                                        "Cloud",  "SNAP",      "Virtual"};
    bool found = drive->is_remote || !drive->model;
    for (size_t i = 0; !found && i < COUNT_OF(words); i++) {
        found = strstr(drive->model, words[i]) != NULL;
    }
    return found;
}

/* A provider may limit a guest's drive to any rate, and may invent its link. */
static bool is_provisioned(const plan *self, const folder_info *folder)
{
    const part_facts *host =
        self->host_state ? snapshot_find_part(self->host_state, PART_HOST, NULL) : NULL;
    bool found = host && fact_is_true(&host->facts, FACT_IS_VIRTUAL);
    FOR_EACH (drive, &folder->drives) {
        found = found || is_volume(drive);
    }
    return found;
}

static double floor_by(floor_rule rule, double link_rate, size_t threads)
{
    return fmin(rule.share * link_rate + rule.rate, rule.a_thread * (double)threads);
}

/* One file seldom keeps all the drives of an array busy, so an array has one drive's floors. */
static void set_usual_floor(const planned_case *each, double link_rate,
                            case_description *description)
{
    const properties *params = &each->params;
    const int64_t block = property_integer(params, "block");
    for (size_t i = 0; i < COUNT_OF(usual_floors); i++) {
        if (property_is(params, "op", usual_floors[i].op) && block >= usual_floors[i].least_block &&
            block <= usual_floors[i].most_block &&
            property_integer(params, "depth") >= usual_floors[i].least_depth &&
            !(property_number(params, "size") < LEAST_JUDGED_BYTES) &&
            !property_has(params, "engine")) {
            const bool only_warns = description->advisory || each->folder->held_back;
            description->floor = floor_by(usual_floors[i].warns, link_rate, each->site.threads);
            description->hard_floor =
                only_warns ? 0 : floor_by(usual_floors[i].fails, link_rate, each->site.threads);
            description->floor_source = copy_string("link");
            description->advisory = true;
        }
    }
}

static void set_peak(const folder_info *folder, const drive_links *links,
                     case_description *description)
{
    const pcie_link *link = &links->slowest;
    description->peak = links->total_rate;
    description->peak_source = PEAK_LINK;
    description->peak_reference =
        folder->drives.count == 1
            ? format_string("the drive's PCIe %.0f.0 x%g, one way", link->generation, link->lanes)
            : format_string("the PCIe links of %zu drives, one way", folder->drives.count);
}

/* As in "8 x MZQL23T8HCLS of 3.5 TiB, PCIe 4.0 x4, xfs on raid0". */
static char *describe_drives(const folder_info *folder, const pcie_link *link, bool is_real)
{
    bool any_rotates = false;
    index_groups kinds = {0};
    FOR_EACH (drive, &folder->drives) {
        char *kind = format_string("%s of %s", drive->model ? drive->model : "volume",
                                   bytes_label(drive->size_bytes).text);
        groups_add(&kinds, kind, 0);
        any_rotates = any_rotates || drive->is_rotating;
        free(kind);
    }
    text_stream text;
    FILE *stream = text_stream_open(&text);
    FOR_EACH (kind, &kinds) {
        if (kind->members.count > 1) {
            fprintf(stream, "%zu x ", kind->members.count);
        }
        fprintf(stream, "%s, ", kind->key);
    }
    fputs(is_real && any_rotates ? ROTATING_DRIVES : "", stream);
    if (!isnan(link->lanes)) {
        fprintf(stream, "PCIe %.0f.0 x%g, ", link->generation, link->lanes);
    }
    fputs(or_empty(folder->layers), stream);
    groups_free(&kinds);
    return text_stream_close(&text);
}

static void describe_local(const plan *self, const planned_case *each,
                           case_description *description)
{
    const folder_info *folder = each->folder;
    FOR_EACH (drive, &folder->drives) {
        if (drive->controller) {
            string_list_add_once(&description->controllers, drive->controller);
        }
    }
    description->is_provisioned = is_provisioned(self, folder);
    const drive_links links =
        find_links(description->is_provisioned ? NULL : self->host_state, folder);
    description->drives = describe_drives(folder, &links.slowest, !description->is_provisioned);
    description->held_back = copy_string(folder->held_back);
    if (isnan(links.total_rate)) {
        return;
    }
    if (isnan(each->rules.peak) && text_is(each->cost.unit, "GB/s")) {
        set_peak(folder, &links, description);
    }
    if (each->rules.usual_floor && folder->is_plain) {
        /* A wider link is that of a RAID controller, whose drives may be slow ones. */
        const pcie_link usual = {links.slowest.generation, fmin(DRIVE_LANES, links.slowest.lanes)};
        set_usual_floor(each, pcie_rate(&usual), description);
    }
}

void add_storage_expectations(const plan *self, const planned_case *each,
                              case_description *description)
{
    description->is_shared = each->folder && each->folder->is_shared;
    if (case_is_distributed(each)) {
        description->distributed = true;
        description->lacks_folder = each->lacks_folder;
        if (!property_has(&each->params, TOTAL_PARAM)) {
            description->host = copy_string(each->participants.items[0].host);
        }
    } else if (!each->skipped && each->folder && each->folder->drives.count > 0) {
        describe_local(self, each, description);
    }
    if (!isnan(each->rules.floor_share)) {
        description->floor = each->rules.floor_share * description->peak;
        description->lacks_peak = isnan(description->peak);
    }
}
