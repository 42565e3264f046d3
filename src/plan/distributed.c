#include "plan/distributed.h"

#include "comm/rows.h"
#include "plan/fit.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/random.h"
#include "workloads/collective.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each GPU of a host has links of its own, so fewer pairs of hosts fit in the time. */
enum { ALL_PAIRS_HOSTS = 8, ALL_PAIRS_GPU_HOSTS = 4, FEW_PARTNERS = 3 };

static const double floor_share_of_port = 0.7;

static void add_joint(json_t *list, const json_t *params, json_t *seats, json_t *more)
{
    json_t *all = json_copy((json_t *)params);
    json_object_update_new(all, more);
    json_array_append_new(list, json_pack("{so so}", "seats", seats, "params", all));
}

/* The circle method: one place stays, the others turn, and opposite places meet. With an odd count
 * the one that stays is empty. Returns `count` for a host that sits the round out. */
static size_t partner_in_round(size_t host, size_t count, size_t round)
{
    const size_t turning = count - 1 + count % 2;
    const size_t opposite = host == turning ? round : (2 * round + turning - host) % turning;
    return opposite == host ? turning : opposite;
}

static void add_rail(json_t *list, const json_t *params, const json_t *ends, uint64_t seed)
{
    const size_t count = json_array_size(ends);
    const bool on_gpu = json_object_get(json_array_get(ends, 0), "card") != NULL;
    const bool all_pairs = count <= (on_gpu ? ALL_PAIRS_GPU_HOSTS : ALL_PAIRS_HOSTS);
    /* With an odd count each of the first rounds leaves a host out, so there is one more. */
    const size_t rounds = (all_pairs ? count - 1 : FEW_PARTNERS) + count % 2;
    size_t *hosts = allocate(count, sizeof *hosts);
    for (size_t i = 0; i < count; i++) {
        hosts[i] = i;
    }
    random_shuffle(&(random_source){seed}, hosts, all_pairs ? 0 : count);
    for (size_t turn = 0; count > 1 && turn < 2 * rounds; turn++) {
        for (size_t i = 0; i < count; i++) {
            const size_t partner = partner_in_round(i, count, turn / 2);
            if (partner == count || (i < partner) == turn % 2) {
                continue;
            }
            json_t *from = json_array_get(ends, hosts[i]);
            json_t *to = json_array_get(ends, hosts[partner]);
            add_joint(list, params, json_pack("[OO]", from, to),
                      json_pack("{sO* ss ss}", "rail",
                                on_gpu ? json_object_get(from, "place") : NULL, "from",
                                member_text(from, "host"), "to", member_text(to, "host")));
        }
    }
    free(hosts);
}

static void add_links(json_t *list, const json_t *params, const json_t *seats, uint64_t seed)
{
    json_t *rails = json_array();
    for (size_t i = 0; i < json_array_size(seats); i++) {
        json_t *seat = json_array_get(seats, i);
        const size_t place = (size_t)member_integer(seat, "place");
        if (place == json_array_size(rails) && (place == 0 || json_object_get(seat, "card"))) {
            json_array_append_new(rails, json_array());
        }
        json_array_append(json_array_get(rails, place), seat);
    }
    for (size_t i = 0; i < json_array_size(rails); i++) {
        add_rail(list, params, json_array_get(rails, i), seed + i);
    }
    if (json_array_size(list) == 0) {
        add_joint(list, params, json_pack("[O]", json_array_get(seats, 0)), json_object());
    }
    json_decref(rails);
}

json_t *list_joint_cases(const workload *work, const json_t *params, const json_t *seats,
                         uint64_t seed)
{
    json_t *list = json_array();
    if (json_array_size(seats) > 0 && work == &link_workload) {
        add_links(list, params, seats, seed);
    } else if (json_array_size(seats) > 0) {
        add_joint(list, params, json_incref((json_t *)seats),
                  json_pack("{sI}", "ranks", (json_int_t)json_array_size(seats)));
    }
    return list;
}

/* The rows or the batch: a count, or the first side of a shape. */
static size_t shared_count(const workload *work, const json_t *params)
{
    const char *shape = member_string(params, work->shared_axis);
    return shape ? strtoul(shape, NULL, 10) : (size_t)member_integer(params, work->shared_axis);
}

static void set_shared_count(const workload *work, json_t *params, size_t count)
{
    const char *shape = member_string(params, work->shared_axis);
    json_object_set_new(params, work->shared_axis,
                        shape ? json_sprintf("%zu%s", count, strchrnul(shape, 'x'))
                              : json_integer((json_int_t)count));
}

json_t *whole_params(const planned_case *of)
{
    json_t *params = json_deep_copy(of->params);
    json_object_del(params, "ranks");
    json_object_del(params, "operands");
    return params;
}

json_t *share_params(const planned_case *whole, size_t seat)
{
    const workload *work = whole->workload;
    json_t *params = whole_params(whole);
    if (work->shared_axis) {
        set_shared_count(
            work, params,
            share_size(shared_count(work, params), json_array_size(whole->site.seats), seat));
    }
    return params;
}

static bool can_be_pooled(const planned_case *added, const json_t *params, error *problem)
{
    if (added->workload->sharing != SHARING_POOL) {
        return FAIL(problem, ERROR_UNSUPPORTED, "it cannot be pooled; run it without ranks");
    }
    if (member_is(params, "size", "best") || json_object_get(params, "input")) {
        return FAIL(problem, ERROR_UNSUPPORTED, "a pool takes neither size=best nor input=");
    }
    if (json_object_get(params, "numa")) {
        return FAIL(problem, ERROR_UNSUPPORTED, "each rank has its own cores; leave out numa=");
    }
    return !added->site.card || !member_is(params, "operands", "sent") ||
           FAIL(problem, ERROR_UNSUPPORTED, "operands are sent only between CPUs");
}

/* A size that the user gave is divided. One left to "auto" is what each seat gets. */
bool complete_pooled(const plan *self, planned_case *added, json_t *params, error *problem)
{
    const workload *work = added->workload;
    const workload_form *form = form_at(work, &added->site);
    const size_t seats = json_array_size(added->site.seats);
    const bool given = work->shared_axis && json_object_get(params, work->shared_axis);
    const bool ok = can_be_pooled(added, params, problem) &&
                    (!form->complete || form->complete(params, &added->site, problem));
    if (ok && work->shared_axis && !given) {
        set_shared_count(work, params, seats * shared_count(work, params));
    }
    added->params = in_axis_order(work, params);
    if (!ok) {
        return false;
    }
    if (given && shared_count(work, params) < seats) {
        return FAIL(problem, ERROR_INPUT, "%zu ranks cannot share %zu; raise %s to %zu or more",
                    seats, shared_count(work, params), work->shared_axis, seats);
    }
    added->cost = form->cost(added->params, &added->site);
    added->fits_one_seat = given && check_fit(self->machine, added, problem);
    added->cost.work *= work->shared_axis ? 1 : (double)seats;
    planned_case share = *added;
    /* Rank 0 holds all the operands that it sends. */
    share.params =
        member_is(params, "operands", "sent") ? json_incref(added->params) : share_params(added, 0);
    share.cost = form->cost(share.params, &added->site);
    const bool fits = check_fit(self->machine, &share, problem);
    json_decref(share.params);
    return fits || FAIL_WITHIN(problem, "one rank's part");
}

static void describe_link(const planned_case *each, json_t *description)
{
    const json_t *from = json_object_get(json_array_get(each->site.seats, 0), "port");
    const json_t *to = json_object_get(json_array_get(each->site.seats, 1), "port");
    const double from_gbit = member_figure(from, "gbit");
    const double to_gbit = member_figure(to, "gbit");
    json_object_update_new(
        description,
        json_pack("{ss sb}", "host", member_text(each->params, "from"), "infiniband",
                  member_is(from, "kind", "infiniband") && member_is(to, "kind", "infiniband")));
    if (isnan(from_gbit + to_gbit) || !isnan(each->rules.peak)) {
        return;
    }
    const double peak = fmin(from_gbit, to_gbit) / 8;
    const double share = each->rules.usual_floor ? floor_share_of_port : each->rules.floor_share;
    json_object_update_new(
        description, json_pack("{sf ss ss}", "peak", peak, "peak_source", "port", "peak_reference",
                               "the rate of the slower host's port, from sysfs"));
    if (!isnan(share)) {
        json_object_update_new(description,
                               json_pack("{sf ss}", "floor", share * peak, "floor_source",
                                         each->rules.usual_floor ? "port" : "profile"));
    }
}

void describe_joint(const planned_case *each, json_t *description)
{
    json_object_set_new(description, "joint", json_true());
    if (each->workload == &collective_workload) {
        const exchange what = exchange_of(each->params, json_array_size(each->site.seats));
        json_object_set_new(description, "bus_factor", json_real(exchange_bus_factor(&what)));
    } else if (each->workload == &link_workload && !each->skipped) {
        describe_link(each, description);
    }
}
