#include "cluster/rank_table.h"

#include "backends/linux/ports.h"
#include "cluster/process_identity.h"
#include "comm/rows.h"
#include "commands/study/subject.h"
#include "exec/manifest.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

/* Each rank first waits for the GPUs' driver. */
static const order_terms greeting_terms = {.seconds = 300};

json_t *greet(rank_state *self, const json_t *order)
{
    (void)order;
    if (self->unfit) {
        return failed_reply("error", self->unfit->message);
    }
    json_t *greeting = own_whereabouts(member_integer(self->team.mpi.facts, "pid"));
    json_t *host = describe_host(self->machine, self->cards);
    json_object_set(json_object_get(host, "libraries"), "mpi",
                    json_object_get(self->team.mpi.facts, "library"));
    json_object_update_new(greeting, json_pack("{ss so so sO}", "status", "ok", "host", host,
                                               "cpus", cpu_machine_share(self->machine, 0, 1),
                                               "untested", self->untested));
    return greeting;
}

json_t *settle(rank_state *self, const json_t *order)
{
    const json_t *own = json_object_get(order, "own");
    const size_t parts = (size_t)member_integer(own, "parts");
    const bool crowded = parts > self->machine->default_threads;
    const char *first_share = getenv(FIRST_SHARE_VARIABLE);
    const size_t part =
        (size_t)member_integer(own, "part") + (first_share ? strtoul(first_share, NULL, 10) : 0);
    json_t *cpus = cpu_machine_share(self->machine, part % parts, parts);
    /* Ranks that take turns on a core get on better where the kernel may move them. */
    if (parts > 1 && !crowded) {
        cpu_move_process(self->machine, (pid_t)member_integer(self->team.mpi.facts, "pid"), cpus);
    }
    if (parts > 1) {
        cpu_machine_move(self->machine, cpus);
    }
    json_decref(cpus);
    json_t *placement =
        cpu_placement(self->machine, self->machine->slots, self->machine->default_threads);
    json_t *answer =
        json_pack("{ss sO sI sI sf}", "status", "ok", "cores", json_object_get(placement, "cpus"),
                  "slots", (json_int_t)self->machine->slot_count, "performance_threads",
                  (json_int_t)self->machine->performance_threads, "free_bytes",
                  fmin(0x1p62, self->machine->memory.bytes));
    json_decref(placement);
    return answer;
}

static const json_t *host_of(const json_t *greetings, size_t rank)
{
    return json_object_get(json_array_get(greetings, rank), "host");
}

static json_t *cpus_of(const json_t *greetings, size_t rank)
{
    return json_object_get(json_array_get(greetings, rank), "cpus");
}

static size_t number_at(const json_t *numbers, size_t place)
{
    return (size_t)json_integer_value(json_array_get(numbers, place));
}

/* Ranks on one machine that the launcher gave the same CPUs divide them. Others keep their own. */
static json_t *divide_cores(const json_t *greetings)
{
    json_t *alike = json_object();
    json_t *parts = json_array();
    for (size_t rank = 0; rank < json_array_size(greetings); rank++) {
        char *key = json_line(cpus_of(greetings, rank));
        append_string(&key, "%s", member_text(json_array_get(greetings, rank), "machine"));
        json_t *part =
            json_pack("{sI}", "part", (json_int_t)json_array_size(json_object_get(alike, key)));
        json_append_under(alike, key, json_incref(part));
        json_array_append_new(parts, part);
        free(key);
    }
    const char *key = NULL;
    json_t *sharers = NULL;
    json_object_foreach (alike, key, sharers) {
        for (size_t i = 0; i < json_array_size(sharers); i++) {
            json_object_set_new(json_array_get(sharers, i), "parts",
                                json_integer((json_int_t)json_array_size(sharers)));
        }
    }
    json_decref(alike);
    return parts;
}

static void add_seat(json_t *seats, const json_t *host, size_t rank, size_t place, json_t *card)
{
    json_array_append_new(
        seats, json_pack("{sI sO sI sI sO* sO*}", "rank", (json_int_t)rank, "host",
                         json_object_get(host, "name"), "member",
                         (json_int_t)json_array_size(seats), "place", (json_int_t)place, "port",
                         best_port(json_object_get(host, "ports")), "card", card));
}

static const char *card_key(const json_t *card)
{
    return member_text(card, member_string(card, "uuid") ? "uuid" : "device");
}

/* A launcher may show each rank all of the host's GPUs, or only its own. Returns their number. */
static size_t divide_cards(const json_t *greetings, const json_t *ranks, json_t *seats)
{
    json_t *free_cards = json_object();
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *cards = json_object_get(host_of(greetings, number_at(ranks, i)), "gpus");
        for (size_t j = 0; j < json_array_size(cards); j++) {
            json_object_set_new(free_cards, card_key(json_array_get(cards, j)), json_null());
        }
    }
    const size_t total = json_object_size(free_cards);
    size_t place = 0;
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *host = host_of(greetings, number_at(ranks, i));
        const json_t *cards = json_object_get(host, "gpus");
        const size_t end = share_start(total, json_array_size(ranks), i + 1);
        for (size_t j = 0; j < json_array_size(cards) && place < end; j++) {
            if (json_object_del(free_cards, card_key(json_array_get(cards, j))) == 0) {
                add_seat(seats, host, number_at(ranks, i), place++, json_array_get(cards, j));
            }
        }
    }
    json_decref(free_cards);
    return total;
}

static void add_host(const json_t *greetings, const json_t *ranks, json_t *roster)
{
    const json_t *host = host_of(greetings, number_at(ranks, 0));
    json_t *cpus = json_array();
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        json_array_extend(cpus, cpus_of(greetings, number_at(ranks, i)));
    }
    const size_t cards = divide_cards(greetings, ranks, json_object_get(roster, "gpu"));
    json_array_append(json_object_get(roster, "hosts"), (json_t *)host);
    json_array_append_new(
        json_object_get(roster, "nodes"),
        json_pack("{sO sO so sI}", "host", json_object_get(host, "name"), "rank",
                  json_array_get(ranks, 0), "cpus", cpus, "unseen_gpus",
                  (json_int_t)(cards - json_array_size(json_object_get(host, "gpus")))));
    const json_t *untested =
        json_object_get(json_array_get(greetings, number_at(ranks, 0)), "untested");
    for (size_t i = 0; i < json_array_size(untested); i++) {
        json_t *entry = json_copy(json_array_get(untested, i));
        json_object_set(entry, "host", json_object_get(host, "name"));
        json_array_append_new(json_object_get(roster, "untested"), entry);
    }
}

/* Counts what is really there: containers on one machine may have the same cores and memory. */
static json_t *summarise_cluster(const json_t *greetings, const json_t *settled,
                                 const json_t *roster)
{
    json_t *users = json_object();
    json_t *machines = json_object();
    json_t *placement = json_array();
    double memory_bytes = 0;
    for (size_t rank = 0; rank < json_array_size(greetings); rank++) {
        const char *machine = member_text(json_array_get(greetings, rank), "machine");
        json_t *cores = json_object_get(json_array_get(settled, rank), "cores");
        json_t *place =
            json_pack("{sO sO sb}", "host", json_object_get(host_of(greetings, rank), "name"),
                      "cpus", cores, "shares_cores", false);
        for (size_t i = 0; i < json_array_size(cores); i++) {
            char *key = format_string("%s %zu", machine, number_at(cores, i));
            json_append_under(users, key, json_incref(place));
            free(key);
        }
        memory_bytes += json_object_get(machines, machine)
                            ? 0
                            : member_figure(host_of(greetings, rank), "memory_bytes");
        json_object_set_new(machines, machine, json_null());
        json_array_append_new(placement, place);
    }
    const char *key = NULL;
    json_t *places = NULL;
    json_object_foreach (users, key, places) {
        for (size_t i = 0; json_array_size(places) > 1 && i < json_array_size(places); i++) {
            json_object_set_new(json_array_get(places, i), "shares_cores", json_true());
        }
    }
    json_t *summary =
        json_pack("{sI sI sI sI so so}", "ranks", (json_int_t)json_array_size(greetings), "hosts",
                  (json_int_t)json_array_size(json_object_get(roster, "hosts")), "cores",
                  (json_int_t)json_object_size(users), "gpus",
                  (json_int_t)json_array_size(json_object_get(roster, "gpu")), "memory_bytes",
                  json_count(memory_bytes), "placement", placement);
    json_decref(machines);
    json_decref(users);
    return summary;
}

static size_t least(size_t own, size_t other)
{
    return other < own ? other : own;
}

static void shrink_to_the_least(cpu_machine *machine, const json_t *by_host, const json_t *settled)
{
    const char *name = NULL;
    json_t *ranks = NULL;
    json_object_foreach ((json_t *)by_host, name, ranks) {
        for (size_t i = 0; i < json_array_size(ranks); i++) {
            const json_t *each = json_array_get(settled, number_at(ranks, i));
            machine->default_threads =
                least(machine->default_threads, json_array_size(json_object_get(each, "cores")));
            machine->performance_threads = least(
                machine->performance_threads, (size_t)member_integer(each, "performance_threads"));
            machine->slot_count = least(machine->slot_count, (size_t)member_integer(each, "slots"));
            machine->memory.bytes = fmin(machine->memory.bytes, member_figure(each, "free_bytes") /
                                                                    (double)json_array_size(ranks));
        }
    }
}

/* Bad input that the leader saw too needs no rank before it. */
static bool all_answered(const json_t *answers, error *problem)
{
    for (size_t rank = 0; rank < json_array_size(answers); rank++) {
        const json_t *each = json_array_get(answers, rank);
        if (!member_is(each, "status", "ok")) {
            error_set(problem, member_is(each, "status", "lost") ? ERROR_SYSTEM : ERROR_INPUT, "%s",
                      member_text(each, "reason"));
            return rank > 0 && FAIL_WITHIN(problem, "rank %zu", rank);
        }
    }
    return true;
}

bool muster(rank_state *self, error *problem)
{
    const json_t *greetings = self->team.greetings =
        group_order(&self->team, json_pack("{ss}", "do", "greet"), NULL, greeting_terms);
    if (!all_answered(greetings, problem)) {
        return false;
    }
    json_t *roster = self->roster =
        json_pack("{s[] s[] s[] s[] s[]}", "cpu", "gpu", "hosts", "nodes", "untested");
    json_t *by_host = json_object();
    for (size_t rank = 0; rank < self->team.size; rank++) {
        const char *name = member_text(host_of(greetings, rank), "name");
        add_seat(json_object_get(roster, "cpu"), host_of(greetings, rank), rank,
                 json_array_size(json_object_get(by_host, name)), NULL);
        json_append_under(by_host, name, json_integer((json_int_t)rank));
    }
    const char *name = NULL;
    json_t *ranks = NULL;
    json_object_foreach (by_host, name, ranks) {
        add_host(greetings, ranks, roster);
    }
    json_t *settled = group_order(&self->team, json_pack("{ss}", "do", "settle"),
                                  divide_cores(greetings), greeting_terms);
    const bool ok = all_answered(settled, problem);
    if (ok) {
        shrink_to_the_least(self->machine, by_host, settled);
        json_object_set_new(roster, "cluster", summarise_cluster(greetings, settled, roster));
    }
    json_decref(settled);
    json_decref(by_host);
    return ok;
}
