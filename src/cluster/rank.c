#include "cluster/rank.h"

#include "backends/linux/ports.h"
#include "cluster/exchanges.h"
#include "cluster/pool.h"
#include "cluster/rank_table.h"
#include "util/alloc.h"
#include "util/json.h"

#include <stdlib.h>

static json_t *test_node(rank_state *self, const json_t *order)
{
    return json_object_size(json_object_get(order, "own")) > 0
               ? self->test_node(self->node_context, order)
               : ok_reply();
}

static json_t *tell_ports(rank_state *self, const json_t *order)
{
    (void)self;
    (void)order;
    return json_pack("{ss so}", "status", "ok", "ports", read_ports());
}

static json_t *perform(void *context, const json_t *order)
{
    static const struct {
        const char *name;
        json_t *(*carry_out)(rank_state *self, const json_t *order);
    } duties[] = {
        {"greet", greet},          {"settle", settle},        {"node", test_node},
        {"ports", tell_ports},     {"exchange", do_exchange}, {"tune", tune_shares},
        {"set up", set_up_shares}, {"time", time_shares},     {"verify", verify_shares},
    };
    for (size_t i = 0; i < COUNT_OF(duties); i++) {
        if (member_is(order, "do", duties[i].name)) {
            return duties[i].carry_out(context, order);
        }
    }
    return failed_reply("error", "it runs another version of truepeak");
}

bool rank_open(rank_state *self, const supervisor *boss, cpu_machine *machine, launcher from,
               error *problem)
{
    *self = (rank_state){.boss = boss, .machine = machine};
    const bool ok = group_open(&self->team, boss, from, problem);
    self->team.perform = perform;
    self->team.context = self;
    return ok;
}

void rank_close(rank_state *self, int exit_code)
{
    dismiss_shares(self);
    child_dismiss(&self->nccl_worker, 1);
    json_decref(self->roster);
    json_decref(self->nccl_network);
    json_decref(self->nccl_failure);
    group_close(&self->team, exit_code);
}

json_t *empty_parts(const rank_state *self)
{
    json_t *parts = json_array();
    for (size_t i = 0; i < self->team.size; i++) {
        json_array_append_new(parts, json_null());
    }
    return parts;
}

char *seat_label(const json_t *seat)
{
    const char *card = member_string(json_object_get(seat, "card"), "device");
    return format_string("rank %lld%s%s on %s", (long long)member_integer(seat, "rank"),
                         card ? "'s " : "", card ? card : "", member_text(seat, "host"));
}

json_t *blame_seat(const json_t *reply, const json_t *seat)
{
    char *who = seat_label(seat);
    json_t *blamed = json_pack("{ss so}", "status", member_text(reply, "status"), "reason",
                               json_sprintf("%s: %s", who, member_text(reply, "reason")));
    free(who);
    return blamed;
}
