#include "checks/client_groups.h"

#include "checks/cpu_waits.h"
#include "checks/summary.h"
#include "model/params.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* A server that is the limit gives a slow client its full share. So up to this many clients
     * each read and write alone once, whatever their share. */
    MOST_SCREENED = 32,
    MOST_SUSPECTS = 8, /* among more, those that are measured alone */
    REFERENCES = 2,    /* the fastest like clients, which take turns with a suspect */
};

bool is_launched_storage(const result *each)
{
    return result_on_disk(each) && each->description && each->description->distributed;
}

client_group_list find_client_groups(const run *whole)
{
    client_group_list groups = {0};
    name_set cases = {0};
    for (size_t i = 0; i < whole->results.count; i++) {
        const result *each = &whole->results.items[i];
        if (!is_launched_storage(each)) {
            continue;
        }
        properties params = properties_copy(&each->params);
        property_remove(&params, TOTAL_PARAM);
        char *key = params_label(&params);
        const size_t place = name_set_add(&cases, key);
        if (place == groups.count) {
            LIST_ADD(&groups)->total = NO_INDEX;
        }
        if (place < groups.count && is_client_total(each)) {
            groups.items[place].total = i;
        } else if (place < groups.count) {
            *LIST_ADD(&groups.items[place].clients) = i;
        }
        free(key);
        properties_free(&params);
    }
    name_set_free(&cases);
    return groups;
}

void client_groups_free(client_group_list *groups)
{
    FOR_EACH (each, groups) {
        free(each->clients.items);
    }
    free(groups->items);
}

/* An Ethernet interface that gives no rate is virtual, or leads to the BMC. */
static bool may_carry_storage(const port_info *port)
{
    return port->up && !port->is_auxiliary && !port->is_software &&
           (port->kind != PORT_ETHERNET || port->gbit > 0);
}

/* Its CPU's model, and the kinds and rates of its ports. `host` may be NULL. The caller frees it.
 */
static char *describe_design(const host_info *host)
{
    name_set traits = {0};
    name_set_add(&traits, or_empty(host && host->cpu ? host->cpu->model : NULL));
    for (size_t i = 0; host && i < host->ports.count; i++) {
        const port_info *port = &host->ports.items[i];
        if (may_carry_storage(port)) {
            char *trait = format_string("%d at %g", (int)port->kind, fmax(0, port->gbit));
            name_set_add(&traits, trait);
            free(trait);
        }
    }
    string_list sorted = {0};
    FOR_EACH (trait, &traits.names) {
        string_list_add(&sorted, *trait);
    }
    string_list_sort(&sorted);
    char *design = string_list_join(&sorted, "\t");
    string_list_free(&sorted);
    name_set_free(&traits);
    return design;
}

static compared_client_list list_clients(const run *whole, const client_group *group)
{
    const host_info_list *hosts = &whole->manifest.hosts;
    index_groups by_name = {0};
    for (size_t i = 0; i < hosts->count; i++) {
        groups_add(&by_name, or_empty(hosts->items[i].name), i);
    }
    compared_client_list all = {0};
    name_set designs = {0};
    FOR_EACH (index, &group->clients) {
        const result *each = &whole->results.items[*index];
        const index_group *named = groups_find(&by_name, each->host);
        const host_info *host = named ? &hosts->items[named->members.items[0]] : NULL;
        if (result_measured(each) && !came_from_page_cache(each)) {
            char *design = describe_design(host);
            compared_client *added = LIST_ADD(&all);
            *added = (compared_client){each};
            snprintf(added->kind, sizeof added->kind, "%zu", name_set_add(&designs, design));
            free(design);
        }
    }
    name_set_free(&designs);
    groups_free(&by_name);
    return all;
}

static peer *add_client(peer_set *set, const compared_client_list *all, size_t item,
                        estimate figure, size_t rounds)
{
    peer *added = peers_add(set, all->items[item].kind, item, figure);
    added->rounds = rounds;
    added->margin = NETWORK_MARGIN;
    return added;
}

static estimate median_alone(const compared_client *client)
{
    return take_median(values_alone(client->measured), REPORTED_CONFIDENCE);
}

static void compare_together(compared_client_list *all)
{
    peer_set set = {0};
    for (size_t i = 0; i < all->count; i++) {
        const result *each = all->items[i].measured;
        add_client(&set, all, i, result_estimate(each, REPORTED_CONFIDENCE), each->rounds.count);
    }
    find_outliers(&set, set.count);
    FOR_EACH (each, &set) {
        all->items[each->item].together = *each;
    }
    peers_free(&set);
}

/* Only a client's first round alone can make it a suspect, and later ones can only clear it. So all
 * suspects and their references take the same turns. */
static void compare_first_rounds(compared_client_list *all)
{
    peer_set set = {0};
    for (size_t i = 0; i < all->count; i++) {
        const number_list values = values_alone(all->items[i].measured);
        all->items[i].rounds_alone = values.count;
        if (values.count > 0) {
            const double first = values.items[0];
            add_client(&set, all, i, (estimate){first, first, first}, 0);
        }
        free(values.items);
    }
    find_outliers(&set, set.count);
    FOR_EACH (each, &set) {
        compared_client *client = &all->items[each->item];
        const double limit = each->spread.fails_under * each->spread.reference;
        client->alone = *each;
        client->alone.suspect = each->suspect && median_alone(client).value < limit;
        client->alone.lags = false;
    }
    peers_free(&set);
}

static void excuse_wait(compared_client *client)
{
    number_list values = values_alone(client->measured);
    const number_list waits = waits_alone(client->measured);
    for (size_t i = 0; i < values.count && i < waits.count; i++) {
        values.items[i] = rate_without_wait(values.items[i], waits.items[i]);
    }
    free(waits.items);
    const estimate undisturbed = take_median(values, REPORTED_CONFIDENCE);
    const double share = 1 - client->alone.figure.value / undisturbed.value;
    if (wait_explains_lag(&client->alone, share)) {
        client->alone.lags = false;
        client->excusing_wait = share;
    }
}

/* Other users' load on the servers comes and goes, so a suspect is held only to the clients that
 * took turns with it. */
static void compare_turns(compared_client_list *all)
{
    peer_set set = {0};
    for (size_t i = 0; i < all->count; i++) {
        const compared_client *each = &all->items[i];
        if (each->rounds_alone >= LEAST_ROUNDS_FOR_INTERVAL) {
            add_client(&set, all, i, median_alone(each), each->rounds_alone)->faulty =
                each->alone.suspect;
        }
    }
    find_outliers(&set, set.count);
    FOR_EACH (each, &set) {
        if (each->faulty && peer_is_judged(each)) {
            all->items[each->item].alone = *each;
            excuse_wait(&all->items[each->item]);
        }
    }
    peers_free(&set);
}

compared_client_list compare_clients(const run *whole, const client_group *group)
{
    compared_client_list all = list_clients(whole, group);
    if (all.items) {
        compare_together(&all);
        compare_first_rounds(&all);
        compare_turns(&all);
    }
    return all;
}

static int by_shortfall(const void *left, const void *right)
{
    const double a = peer_shortfall(*(const peer *const *)left);
    const double b = peer_shortfall(*(const peer *const *)right);
    return (a < b) - (a > b);
}

/* Marks the worst suspects that have fewer than `rounds` alone, and the fastest like each. */
static void mark_due(const compared_client_list *all, bool by_alone, size_t rounds,
                     const name_set *settled, bool *due)
{
    LIST(const peer *) ranked = {0};
    FOR_EACH (each, all) {
        const peer *compared = by_alone ? &each->alone : &each->together;
        if (compared->spread.count >= LEAST_PEERS && !name_set_has(settled, each->measured->host)) {
            *LIST_ADD(&ranked) = compared;
        }
    }
    if (!ranked.items) {
        return;
    }
    qsort((void *)ranked.items, ranked.count, sizeof(const peer *), by_shortfall);
    index_groups kinds = {0}; /* of the suspects that are due; each gains its references */
    for (size_t i = 0; i < ranked.count && (by_alone || i < MOST_SUSPECTS); i++) {
        const compared_client *each = &all->items[ranked.items[i]->item];
        if (ranked.items[i]->suspect && each->rounds_alone < rounds) {
            due[ranked.items[i]->item] = true;
            if (!groups_find(&kinds, each->kind)) {
                groups_add(&kinds, each->kind, NO_INDEX);
            }
        }
    }
    for (size_t i = ranked.count; i-- > 0;) {
        const compared_client *each = &all->items[ranked.items[i]->item];
        const index_group *kind = groups_find(&kinds, each->kind);
        if (kind && kind->members.count <= REFERENCES && !ranked.items[i]->suspect) {
            groups_add(&kinds, each->kind, i);
            due[ranked.items[i]->item] = each->rounds_alone < rounds;
        }
    }
    groups_free(&kinds);
    free((void *)ranked.items);
}

static index_list list_due(const run *whole, const compared_client_list *all, const bool *due)
{
    index_list results = {0};
    for (size_t i = 0; i < all->count; i++) {
        if (due[i]) {
            *LIST_ADD(&results) = (size_t)(all->items[i].measured - whole->results.items);
        }
    }
    return results;
}

index_list clients_due_alone(const run *whole, const compared_client_list *all,
                             const name_set *settled)
{
    bool *due = allocate(all->count + 1, sizeof *due);
    for (size_t i = 0; all->count <= MOST_SCREENED && i < all->count; i++) {
        const compared_client *each = &all->items[i];
        due[i] = peer_is_judged(&each->together) && each->rounds_alone == 0 &&
                 text_is(each->measured->unit, "GB/s") &&
                 !name_set_has(settled, each->measured->host);
    }
    index_list results = list_due(whole, all, due);
    for (int by_alone = 0; results.count == 0 && by_alone < 2; by_alone++) {
        mark_due(all, by_alone, by_alone ? LEAST_ROUNDS_FOR_INTERVAL : 1, settled, due);
        results = list_due(whole, all, due);
    }
    free(due);
    return results;
}
