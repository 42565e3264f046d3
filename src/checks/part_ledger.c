#include "checks/part_ledger.h"

#include "model/folder.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

unsigned aspect_of(const result *each)
{
    const char *direction = property_string(&each->params, "direction");
    if (result_on_disk(each)) {
        return ASPECT_STORAGE;
    }
    if (each->traits.roofline == ROOFLINE_BANDWIDTH || text_is(direction, "d2d")) {
        return ASPECT_MEMORY;
    }
    return direction || each->traits.measures_ports || each->traits.topology != TOPOLOGY_SINGLE ||
                   has_metric(each, METRIC_LINK)
               ? ASPECT_LINKS
               : ASPECT_COMPUTE;
}

bool is_between_two_gpus(const result *each)
{
    return (each->description && each->description->peer) ||
           strncmp(property_text(&each->params, "direction"), "peer", 4) == 0;
}

bool is_under_floor(const result *each)
{
    return each->better == LOWER_IS_BETTER ? each->figure.value > each->floor
                                           : each->figure.value < each->floor;
}

unsigned aspects_under_floor(const run *whole, const ledger_entry *entry)
{
    unsigned aspects = 0;
    FOR_EACH (index, &entry->results) {
        const result *each = &whole->results.items[*index];
        aspects |= is_under_floor(each) ? aspect_of(each) : 0;
    }
    return aspects;
}

unsigned slow_aspects(const run *whole, const ledger_entry *entry)
{
    unsigned aspects = 0;
    FOR_EACH (index, &entry->results) {
        const result *each = &whole->results.items[*index];
        aspects |= each->verdict == VERDICT_FAIL || is_under_floor(each) ? aspect_of(each) : 0;
    }
    return aspects;
}

static ledger_entry *find_entry(const part_ledger *ledger, const char *host, const char *name)
{
    char *key = format_string("%s\t%s", host, name);
    const size_t index = name_set_find(&ledger->keys, key);
    free(key);
    return index < ledger->entries.count ? ledger->entries.items[index] : NULL;
}

/* `name` is "" for the host itself, whose entry must be added before any other of that host. */
static ledger_entry *add_entry(part_ledger *ledger, const char *host, const char *name,
                               part_kind kind, const ledger_entry *of_host)
{
    char *key = format_string("%s\t%s", host, name);
    const size_t index = name_set_add(&ledger->keys, key);
    free(key);
    if (index == ledger->entries.count) {
        ledger_entry *added = allocate(1, sizeof *added);
        *added = (ledger_entry){.host = copy_string(host),
                                .name = copy_string(*name   ? name
                                                    : *host ? host
                                                            : ALL_HOSTS),
                                .host_index = of_host ? of_host->host_index : index,
                                .kind = kind};
        *LIST_ADD(&ledger->entries) = added;
        *LIST_ADD(&host_entry(ledger, added)->contents) = index;
    }
    return ledger->entries.items[index];
}

ledger_entry *ledger_host(part_ledger *ledger, const char *host)
{
    return add_entry(ledger, host, "", PART_HOST, NULL);
}

/* As in "gpu:3" or "pci:0000:5d:00.0". A port such as "mlx5_0:1" has more than letters there. */
static bool names_one_gpu(const char *name)
{
    const size_t letters = strspn(name, "abcdefghijklmnopqrstuvwxyz");
    return letters > 0 && name[letters] == ':';
}

static part_kind kind_of_name(const char *name)
{
    if (text_is(name, CPU_PART) || text_is(name, MEMORY_PART)) {
        return text_is(name, CPU_PART) ? PART_CPU : PART_MEMORY;
    }
    if (*name == '/' || *name == '.') {
        return PART_DISK;
    }
    if (strchr(name, '>') || text_is(name, INTERCONNECT_PART)) {
        return PART_LINK;
    }
    return names_one_gpu(name) ? PART_GPU : PART_PORT;
}

static ledger_entry *entry_named(part_ledger *ledger, const char *host, const char *name)
{
    ledger_entry *entry = find_entry(ledger, host, name);
    if (entry) {
        return entry;
    }
    ledger_entry *of_host = ledger_host(ledger, host);
    if (!*name || text_is(name, of_host->name)) {
        return of_host;
    }
    entry = add_entry(ledger, host, name, kind_of_name(name), of_host);
    entry->id = strncmp(name, "pci:", 4) == 0 ? entry->name + 4 : NULL;
    return entry;
}

static void add_host_facts(part_ledger *ledger, const host_info *facts)
{
    const char *host = or_empty(facts->name);
    entry_named(ledger, host, CPU_PART)->model = facts->cpu ? facts->cpu->model : NULL;
    entry_named(ledger, host, MEMORY_PART);
    FOR_EACH (gpu, &facts->gpus) {
        ledger_entry *entry = entry_named(ledger, host, or_empty(gpu->device));
        entry->gpu = gpu;
        entry->id = gpu->pci;
        entry->model = gpu->name;
        entry->serial = gpu->serial;
    }
}

static void identify(ledger_entry *entry, const char *id, const char *model, const char *serial)
{
    entry->id = entry->id ? entry->id : id;
    entry->model = entry->model ? entry->model : model;
    entry->serial = entry->serial ? entry->serial : serial;
}

static void add_facts(part_ledger *ledger)
{
    const run *whole = ledger->whole;
    FOR_EACH (facts, &whole->manifest.hosts) {
        add_host_facts(ledger, facts);
    }
    /* The manifest lacks a GPU that could not be measured. Once the run is sealed, only an earlier
     * judging knows it. */
    for (size_t i = 0; whole->session && i < whole->session->untested.count; i++) {
        const untested_device *each = &whole->session->untested.items[i];
        if (names_one_gpu(or_empty(each->device))) {
            identify(entry_named(ledger, each->host ? each->host : run_host(whole), each->device),
                     each->pci, each->model, each->serial);
        }
    }
    FOR_EACH (earlier, &whole->parts) {
        ledger_entry *entry = entry_named(ledger, or_empty(earlier->host), or_empty(earlier->name));
        identify(entry, earlier->id, earlier->model, earlier->serial);
        entry->inspected |= aspects_named(&earlier->inspected);
        entry->earlier = earlier->verdict == VERDICT_NONE ? entry->earlier : earlier;
        if (entry->kind == PART_PORT) {
            entry->kind = text_is(earlier->kind, part_kind_names[PART_DISK])   ? PART_DISK
                          : text_is(earlier->kind, part_kind_names[PART_LINK]) ? PART_LINK
                                                                               : PART_PORT;
        }
    }
    FOR_EACH (history, &whole->health) {
        ledger_entry *entry =
            find_entry(ledger, or_empty(history->host), or_empty(history->device));
        if (entry) {
            entry->history = history;
        }
    }
}

static ledger_entry *entry_of_result(part_ledger *ledger, const result *each)
{
    char *name = part_name_of(each);
    ledger_entry *entry =
        entry_named(ledger, or_empty(each->host), text_is(name, "all") ? "" : name);
    if (entry->kind == PART_PORT && !result_on_port(each)) {
        entry->kind = result_on_disk(each) ? PART_DISK : PART_GPU;
    }
    entry->model =
        entry->model || entry->kind != PART_GPU ? entry->model : metric_string(each, METRIC_GPU);
    free(name);
    return entry;
}

static void add_results(part_ledger *ledger)
{
    const run *whole = ledger->whole;
    for (size_t i = 0; i < whole->results.count; i++) {
        const result *each = &whole->results.items[i];
        if (!each->description || !each->description->helper) {
            ledger_entry *entry = entry_of_result(ledger, each);
            *LIST_ADD(&entry->results) = i;
        }
    }
    for (size_t i = 0; whole->comparison && i < whole->comparison->cases.count; i++) {
        const compared_case *each = &whole->comparison->cases.items[i];
        result alike = {
            .host = each->host, .device = or_empty(each->device), .params = each->params};
        alike.traits =
            whole->find_traits ? whole->find_traits(or_empty(each->workload)) : alike.traits;
        ledger_entry *entry = entry_of_result(ledger, &alike);
        entry->compared |= isnan(each->low) ? 0 : aspect_of(&alike);
        entry->slower |= each->outcome == OUTCOME_SLOWER ? aspect_of(&alike) : 0;
    }
}

bool has_failed_result(const part_ledger *ledger, const char *host, const char *name)
{
    const ledger_entry *entry = find_entry(ledger, host, name);
    for (size_t i = 0; entry && i < entry->results.count; i++) {
        if (ledger->whole->results.items[entry->results.items[i]].verdict == VERDICT_FAIL) {
            return true;
        }
    }
    return false;
}

/* Memory cases and collectives also run on the device "cpu". */
static const char *name_on_cpu(const part_ledger *ledger, const finding *found, finding_home home)
{
    if ((home == HOME_RESULT || home == HOME_NODE) &&
        !has_failed_result(ledger, found->host, CPU_PART)) {
        if (has_failed_result(ledger, found->host, MEMORY_PART)) {
            return MEMORY_PART;
        }
        if (home == HOME_RESULT && has_failed_result(ledger, found->host, INTERCONNECT_PART)) {
            return INTERCONNECT_PART;
        }
    }
    const ledger_entry *cpu = find_entry(ledger, found->host, CPU_PART);
    const bool measured = cpu && (cpu->results.count > 0 || cpu->compared);
    return home == HOME_HOST || (found->severity == SEVERITY_NO_VERDICT && !measured) ? ""
                                                                                      : CPU_PART;
}

/* "" for the host. */
static const char *name_for(const part_ledger *ledger, const finding *found)
{
    const finding_home home = home_of_type(finding_type_of(found->code));
    const bool on_several = text_is(found->host, ALL_HOSTS);
    if (disk_of_device(found->device)) {
        return disk_of_device(found->device);
    }
    if (home == HOME_RUN || home == HOME_MEMORY || home == HOME_NETWORK) {
        return home == HOME_RUN ? "" : home == HOME_MEMORY ? MEMORY_PART : INTERCONNECT_PART;
    }
    if (!on_several && text_is(found->device, "cpu")) {
        return name_on_cpu(ledger, found, home);
    }
    if (!on_several &&
        (names_one_gpu(found->device) || find_entry(ledger, found->host, found->device))) {
        return found->device;
    }
    return home == HOME_RESULT && find_entry(ledger, found->host, INTERCONNECT_PART)
               ? INTERCONNECT_PART
               : "";
}

static void add_findings(part_ledger *ledger)
{
    for (size_t i = 0; i < ledger->whole->findings.count; i++) {
        finding *found = &ledger->whole->findings.items[i];
        ledger_entry *entry =
            entry_named(ledger, found->host, found->part ? found->part : name_for(ledger, found));
        *LIST_ADD(&entry->findings) = i;
        if (!found->part && entry->kind != PART_HOST) {
            found->part = copy_string(entry->name);
        }
    }
}

part_ledger ledger_open(run *whole)
{
    part_ledger ledger = {whole};
    add_facts(&ledger);
    add_results(&ledger);
    add_findings(&ledger);
    return ledger;
}

void ledger_close(part_ledger *ledger)
{
    for (size_t i = 0; i < ledger->entries.count; i++) {
        ledger_entry *entry = ledger->entries.items[i];
        free((void *)entry->host);
        free((void *)entry->name);
        free(entry->results.items);
        free(entry->findings.items);
        free(entry->contents.items);
        free(entry);
    }
    free((void *)ledger->entries.items);
    name_set_free(&ledger->keys);
    *ledger = (part_ledger){0};
}
