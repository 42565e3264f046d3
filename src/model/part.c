#include "model/part.h"

#include "model/folder.h"
#include "util/text.h"

#include <stdlib.h>

/* A part's key has its host, a name space, and its name there. */
static char *key_of(const char *host, const char *space, const char *name)
{
    return format_string("%s\t%s\t%s", host, space, name);
}

static part *find_key(const part_tree *parts, const char *host, const char *space, const char *name)
{
    char *key = key_of(host, space, name);
    const size_t index = name_set_find(&parts->keys, key);
    free(key);
    return index < parts->all.count ? parts->all.items[index] : NULL;
}

/* Returns the part with that key, which it takes. A new part is given the rest. */
static part *add_part(part_tree *parts, char *key, part_kind kind, const char *name,
                      const part *parent)
{
    const size_t index = name_set_add(&parts->keys, key);
    free(key);
    if (index == parts->all.count) {
        part *added = allocate(1, sizeof *added);
        *added = (part){.name = copy_string(name),
                        .key = parts->keys.names.items[index],
                        .parent = parent,
                        .host = parent ? parent->host : added,
                        .kind = kind};
        *LIST_ADD(&parts->all) = added;
    }
    return parts->all.items[index];
}

static part *add_host(part_tree *parts, const char *name)
{
    return add_part(parts, key_of(or_empty(name), "host", ""), PART_HOST, or_empty(name), NULL);
}

part *parts_add(part_tree *parts, const part *parent, part_kind kind, const char *name)
{
    const char *space = kind >= PART_LINK ? part_kind_names[kind] : "device";
    return add_part(parts, key_of(parent->host->name, space, or_empty(name)), kind, or_empty(name),
                    parent);
}

/* A device that the manifest lacks becomes a part with no facts. */
static const part *add_device(part_tree *parts, const part *host, const char *device)
{
    if (!device || text_is(device, "all")) {
        return host;
    }
    return parts_add(parts, host, strncmp(device, "cpu", 3) == 0 ? PART_CPU : PART_GPU, device);
}

static void add_gpus(part_tree *parts, const part *host, const gpu_list *gpus)
{
    FOR_EACH (gpu, gpus) {
        part *added = parts_add(parts, host, PART_GPU, gpu->device);
        if (!added->gpu) {
            added->gpu = gpu;
            replace_string(&added->peer_group, or_empty(gpu->name));
        }
    }
}

static void add_contents(part_tree *parts, part *host)
{
    const host_info *facts = host->host_facts;
    if (facts->cpu) {
        replace_string(&parts_add(parts, host, PART_CPU, "cpu")->peer_group, facts->cpu->model);
        replace_string(&host->peer_group, facts->cpu->model);
    }
    add_gpus(parts, host, &facts->gpus);
    FOR_EACH (port, &facts->ports) {
        part *added = parts_add(parts, host, PART_PORT, port->name);
        added->port_before = port;
        replace_string(&added->peer_group, port->name);
    }
}

static void add_later_facts(part_tree *parts, const run *whole)
{
    FOR_EACH (history, &whole->health) {
        /* A launch reads the GPUs of its first host. */
        const bool of_first = !history->host || text_is(history->host, ALL_HOSTS);
        const char *host =
            of_first && parts->host_count > 0 ? parts->all.items[0]->name : or_empty(history->host);
        part *gpu = find_key(parts, host, "device", or_empty(history->device));
        if (gpu && gpu->gpu) {
            gpu->history = history;
        }
    }
}

static const part *add_link(part_tree *parts, const part *parent, const char *peer_group,
                            const part *from, const part *to)
{
    char *name = format_string("%s>%s", from->name, to->name);
    char *key = format_string("%s\tlink\t%s\t%s\t%s", parent->key, or_empty(peer_group), from->key,
                              to->key);
    part *link = add_part(parts, key, PART_LINK, name, parent);
    link->ends[0] = from;
    link->ends[1] = to;
    replace_string(&link->peer_group, peer_group);
    free(name);
    return link;
}

/* The end of a link between hosts is a host, or on a rail that host's GPU. */
static const part *add_network_end(part_tree *parts, const result *each, const char *side)
{
    const part *host = add_host(parts, property_text(&each->params, side));
    if (!property_has(&each->params, "rail")) {
        return host;
    }
    char *device =
        format_string("%s:%lld", each->device, (long long)property_integer(&each->params, "rail"));
    const part *gpu = add_device(parts, host, device);
    free(device);
    return gpu;
}

static void add_cpu_parts(part_tree *parts, const part *cpu, const case_description *described)
{
    const part_kind kind = described->siblings == SIBLINGS_CORES ? PART_CORE : PART_NUMA;
    FOR_EACH (each, &described->cpu_parts) {
        part *added = parts_add(parts, cpu, kind, each->name);
        if (added->kind == kind && !added->peer_group) {
            added->peer_group = format_string("%lld", (long long)each->peer_group);
        }
    }
}

static const part *add_measured(part_tree *parts, const result *each)
{
    const part *host = add_host(parts, each->host);
    if (each->traits.topology == TOPOLOGY_PAIR) {
        const part *sender = add_network_end(parts, each, "from");
        return add_link(parts, host, each->device, sender, add_network_end(parts, each, "to"));
    }
    if (result_on_disk(each)) {
        const char *disk = disk_of_device(each->device);
        return parts_add(parts, host, PART_DISK, disk ? disk : each->device);
    }
    if (result_on_port(each)) {
        return parts_add(parts, host, PART_PORT, each->device);
    }
    const case_description *described = each->description;
    const part *device = add_device(parts, host, each->device);
    const char *from = property_string(&each->params, "from");
    const char *to = property_string(&each->params, "to");
    if (described) {
        add_cpu_parts(parts, device, described);
    }
    if (described && described->peer && !(from && to)) {
        from = each->device;
        to = described->peer;
    }
    if (from && to) {
        const part *sender = add_device(parts, host, from);
        return add_link(parts, device, device->peer_group, sender, add_device(parts, host, to));
    }
    if (described ? described->wiring != WIRING_NONE : has_metric(each, METRIC_LINK)) {
        return add_link(parts, device, device->peer_group, host, device);
    }
    return device;
}

part_tree parts_of_run(const run *whole)
{
    part_tree parts = {0};
    FOR_EACH (facts, &whole->manifest.hosts) {
        add_host(&parts, facts->name)->host_facts = facts;
    }
    parts.host_count = parts.all.count;
    for (size_t i = 0; i < parts.host_count; i++) {
        add_contents(&parts, parts.all.items[i]);
    }
    /* A host's last run may have left out GPUs that an earlier one measured. */
    FOR_EACH (facts, &whole->manifest.hosts) {
        const part *host = add_host(&parts, facts->name);
        if (host->host_facts != facts) {
            add_gpus(&parts, host, &facts->gpus);
        }
    }
    add_later_facts(&parts, whole);
    FOR_EACH (each, &whole->results) {
        const part *measured = add_measured(&parts, each);
        *LIST_ADD(&parts.of_results) = measured;
    }
    return parts;
}

void parts_free(part_tree *parts)
{
    for (size_t i = 0; i < parts->all.count; i++) {
        part *each = parts->all.items[i];
        free((void *)each->name);
        free((void *)each->peer_group);
        free((void *)each->events.items);
        free((void *)each->inspected.items);
        SCHEMA_DELETE(inspection, each->inspection);
        SCHEMA_DELETE(gpu_info, each->own_gpu);
        free(each);
    }
    free((void *)parts->all.items);
    free((void *)parts->of_results.items);
    name_set_free(&parts->keys);
    *parts = (part_tree){0};
}

const part *find_part(const part_tree *parts, const char *host, const char *device)
{
    if (!device || text_is(device, "all")) {
        return find_key(parts, or_empty(host), "host", "");
    }
    return find_key(parts, or_empty(host), "device", device);
}
