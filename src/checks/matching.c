#include "checks/matching.h"

#include "checks/guests.h"
#include "model/folder.h"
#include "model/params.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* The same for the same case on any host and on any device of one back end. */
static char *identity_of(const result *of)
{
    char *params = params_identity(&of->params);
    char *identity = format_string("%.*s %s %s %s", (int)strcspn(of->device, ":"), of->device,
                                   or_empty(of->workload), params, of->unit);
    free(params);
    return identity;
}

/* The caller frees it. */
static char *key_of(const result *of, bool with_host, bool with_device)
{
    char *identity = identity_of(of);
    char *key = format_string("%s\t%s\t%s", identity, with_host ? of->host : "",
                              with_device ? of->device : "");
    free(identity);
    return key;
}

/* What each host of one run adds to its results. It is worked out once for each. */
typedef struct {
    const run *whole;
    run clocked; /* it borrows the results from which core_scatter() is taken */
    name_set names;
    LIST(side_result) facts; /* for each name */
} host_cache;

static host_cache open_hosts(const run *whole)
{
    host_cache hosts = {whole};
    FOR_EACH (each, &whole->results) {
        if (each->traits.follows_clock && result_on_cpu(each)) {
            *LIST_ADD(&hosts.clocked.results) = *each;
        }
    }
    return hosts;
}

static void close_hosts(host_cache *hosts)
{
    free(hosts->clocked.results.items);
    free(hosts->facts.items);
    name_set_free(&hosts->names);
}

static side_result facts_of_host(const host_cache *hosts, const char *name)
{
    FOR_EACH (host, &hosts->whole->manifest.hosts) {
        if (host->cpu && text_is(host->name, name)) {
            return (side_result){NULL, host->cpu, core_scatter(&hosts->clocked, name)};
        }
    }
    return (side_result){NULL, NULL, NAN};
}

static side_result with_host_facts(host_cache *hosts, const result *of)
{
    const size_t index = name_set_add(&hosts->names, of->host);
    if (index == hosts->facts.count) {
        const side_result facts = facts_of_host(hosts, of->host);
        *LIST_ADD(&hosts->facts) = facts;
    }
    side_result found = hosts->facts.items[index];
    found.measured = of;
    return found;
}

static grouped_results group_results(const run_list *runs, bool by_host, bool by_device)
{
    grouped_results found = {0};
    FOR_EACH (whole, runs) {
        host_cache hosts = open_hosts(whole);
        FOR_EACH (each, &whole->results) {
            /* A server decides each client's share, so only their total is compared. */
            if (each->status == STATUS_SKIPPED || each->traits.tests_answers ||
                is_client_share(each) || came_from_page_cache(each)) {
                continue;
            }
            char *key = key_of(each, by_host, by_device);
            const size_t index = name_set_add(&found.keys, key);
            case_side *group =
                index < found.groups.count ? &found.groups.items[index] : LIST_ADD(&found.groups);
            *LIST_ADD(group) = with_host_facts(&hosts, each);
            free(key);
        }
        close_hosts(&hosts);
    }
    return found;
}

static char *key_on_host(size_t group, const char *host)
{
    return format_string("%zu\t%s", group, host);
}

grouped_results group_by_case(const run_list *runs)
{
    grouped_results found = group_results(runs, false, false);
    for (size_t group = 0; group < found.groups.count; group++) {
        for (size_t i = 0; i < found.groups.items[group].count; i++) {
            char *key = key_on_host(group, found.groups.items[group].items[i].measured->host);
            groups_add(&found.on_hosts, key, i);
            free(key);
        }
    }
    return found;
}

grouped_results group_by_case_and_device(const run_list *runs)
{
    return group_results(runs, true, true);
}

void grouped_results_free(grouped_results *self)
{
    FOR_EACH (group, &self->groups) {
        free(group->items);
    }
    free(self->groups.items);
    name_set_free(&self->keys);
    groups_free(&self->on_hosts);
}

case_side most_alike(const grouped_results *by_case, const result *like)
{
    case_side kept = {0};
    char *key = key_of(like, false, false);
    const size_t same = name_set_find(&by_case->keys, key);
    free(key);
    if (same == NO_INDEX) {
        return kept;
    }
    const case_side *all = &by_case->groups.items[same];
    key = key_on_host(same, like->host);
    const index_group *own = groups_find(&by_case->on_hosts, key);
    free(key);
    int best = 0;
    for (size_t i = 0; i < (own ? own->members.count : all->count); i++) {
        const side_result *each = &all->items[own ? own->members.items[i] : i];
        const int likeness = text_is(each->measured->device, like->device);
        if (likeness > best) {
            best = likeness;
            kept.count = 0;
        }
        if (likeness == best) {
            *LIST_ADD(&kept) = *each;
        }
    }
    return kept;
}

/* The devices on which one side measured each case. */
typedef struct {
    name_set hosts;
    grouped_results by_device;
    index_groups by_case; /* each member is one of those groups */
} side_devices;

static name_set hosts_of(const run_list *runs)
{
    name_set hosts = {0};
    FOR_EACH (whole, runs) {
        FOR_EACH (each, &whole->results) {
            if (!text_is(each->host, ALL_HOSTS)) {
                name_set_add(&hosts, each->host);
            }
        }
    }
    return hosts;
}

static void list_devices(side_devices *side, const run_list *runs, bool by_host)
{
    side->by_device = group_results(runs, by_host, true);
    for (size_t i = 0; i < side->by_device.groups.count; i++) {
        char *key = key_of(side->by_device.groups.items[i].items[0].measured, by_host, false);
        groups_add(&side->by_case, key, i);
        free(key);
    }
}

static void side_devices_free(side_devices *self)
{
    name_set_free(&self->hosts);
    grouped_results_free(&self->by_device);
    groups_free(&self->by_case);
}

/* A link is named by its two hosts, so only the same hosts can have it. */
static bool is_expected(const result *earlier, const name_set *later_hosts, bool hosts_shared)
{
    if (!hosts_shared) {
        return earlier->traits.topology != TOPOLOGY_PAIR;
    }
    return later_hosts->names.count > 1 ||
           (name_set_has(later_hosts, earlier->host) && earlier->traits.topology != TOPOLOGY_PAIR);
}

case_side results_only_before(const run_list *before, const run_list *after)
{
    side_devices earlier = {hosts_of(before)};
    side_devices later = {hosts_of(after)};
    bool hosts_shared = false;
    FOR_EACH (name, &later.hosts.names) {
        hosts_shared = hosts_shared || name_set_has(&earlier.hosts, *name);
    }
    list_devices(&earlier, before, hosts_shared);
    list_devices(&later, after, hosts_shared);
    case_side missing = {0};
    FOR_EACH (devices, &earlier.by_case) {
        const index_group *kept = groups_find(&later.by_case, devices->key);
        if (kept && kept->members.count >= devices->members.count) {
            continue;
        }
        FOR_EACH (index, &devices->members) {
            const side_result *first = earlier.by_device.groups.items[*index].items;
            if (!name_set_has(&later.by_device.keys, earlier.by_device.keys.names.items[*index]) &&
                is_expected(first->measured, &later.hosts, hosts_shared)) {
                *LIST_ADD(&missing) = *first;
            }
        }
    }
    side_devices_free(&earlier);
    side_devices_free(&later);
    return missing;
}
