#include "cluster/rank_table.h"

#include "backends/linux/ports.h"
#include "cluster/host_names.h"
#include "cluster/rank_environment.h"
#include "comm/rows.h"
#include "exec/inspecting.h"
#include "exec/manifest.h"
#include "model/machine.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* Each rank first waits for the GPUs' driver. */
static const double handshake_seconds = 300;

void handle_handshake(rank_state *self, const rank_request *request, rank_answer *answer)
{
    (void)request;
    if (self->unfit) {
        reply_move(&answer->reply, failed_reply(REPLY_ERROR, self->unfit->message));
        return;
    }
    const mpi_output *mpi = &self->team.mpi.started;
    rank_handshake *own = answer->handshake = allocate(1, sizeof *own);
    own->identity = own_identity(mpi->pid);
    own->host = describe_host(self->machine, self->gpus);
    if (self->team.size > 1) {
        own->host.ports = take_ports(self->supervisor);
    }
    own->cpus = cpu_machine_share(self->machine, 0, 1);
    if (mpi->library) {
        property_set(&own->host.libraries, self->team.mpi.through_gloo ? "gloo" : "mpi",
                     scalar_text(mpi->library));
    }
    if (self->untested) {
        SCHEMA_COPY_LIST(untested_device, &own->untested, self->untested);
    }
    if (self->folders) {
        SCHEMA_COPY_LIST(folder_info, &own->folders, self->folders);
    }
}

void handle_take_cores(rank_state *self, const rank_request *request, rank_answer *answer)
{
    cpu_machine *machine = self->machine;
    const size_t shares = request->core_shares;
    const char *first_share = getenv(FIRST_SHARE_VARIABLE);
    const size_t share = request->core_share + (first_share ? strtoul(first_share, NULL, 10) : 0);
    if (request->host_name) {
        setenv(HOST_NAME_VARIABLE, request->host_name, 1);
    }
    /* With more ranks than cores, MPI and a host's tests run better where the kernel may move
     * them. */
    const bool has_own_cores = shares > 1 && shares <= machine->default_threads;
    const index_list for_tests = has_own_cores ? cpu_machine_share(machine, share % shares, shares)
                                               : cpu_machine_share(machine, 0, 1);
    if (shares > 1) {
        const index_list cpus = cpu_machine_share(machine, share % shares, shares);
        /* On one core gloo's threads wait for each other, which trebles a small call's time. */
        if (has_own_cores && !self->team.mpi.through_gloo) {
            cpu_move_process(machine, (pid_t)self->team.mpi.started.pid, &cpus);
        }
        cpu_machine_move(machine, &cpus);
        free(cpus.items);
    }
    answer->resources = (rank_resources){.cpus = for_tests,
                                         .slots = machine->slot_count,
                                         .performance_threads = machine->performance_threads,
                                         .free_bytes = fmin(0x1p62, machine->memory.bytes)};
    for (size_t i = 0; i < machine->default_threads; i++) {
        *LIST_ADD(&answer->resources.cores) = machine->slots[i].cpu;
    }
}

static const rank_handshake *handshake_of(const rank_table *table, size_t rank)
{
    return table->handshakes.items[rank].handshake;
}

/* Ranks on one machine that the launcher gave the same CPUs divide them. Others keep their own. */
static rank_request *divide_cores(const rank_state *self)
{
    index_groups alike = {0};
    for (size_t rank = 0; rank < self->team.size; rank++) {
        const rank_handshake *each = handshake_of(&self->table, rank);
        text_stream key;
        fputs(or_empty(each->identity.machine), text_stream_open(&key));
        FOR_EACH (cpu, &each->cpus) {
            fprintf(key.stream, " %zu", *cpu);
        }
        groups_add(&alike, text_stream_close(&key), rank);
        free(key.text);
    }
    rank_request *requests = group_requests(
        &self->team, (rank_request){.kind = REQUEST_TAKE_CORES, .seconds = handshake_seconds});
    FOR_EACH (sharers, &alike) {
        for (size_t i = 0; i < sharers->members.count; i++) {
            requests[sharers->members.items[i]].core_share = i;
            requests[sharers->members.items[i]].core_shares = sharers->members.count;
        }
    }
    for (size_t rank = 0; rank < self->team.size; rank++) {
        const char *name = handshake_of(&self->table, rank)->host.name;
        requests[rank].host_name = strstr(name, HOST_QUALIFIER) ? name : NULL;
    }
    groups_free(&alike);
    return requests;
}

static void add_participant(rank_table *table, size_t rank, size_t local_index, const gpu_info *gpu)
{
    const host_info *host = &handshake_of(table, rank)->host;
    participant_list *list = gpu ? &table->participants.gpus : &table->participants.cpus;
    const participant added = {.host = host->name,
                               .port = best_port(&host->ports),
                               .topology_address = host->topology_address,
                               .folders = &handshake_of(table, rank)->folders,
                               .gpu = gpu,
                               .rank = rank,
                               .member = list->count,
                               .local_index = local_index};
    *LIST_ADD(list) = added;
}

static const char *gpu_key(const gpu_info *gpu)
{
    return gpu->uuid ? gpu->uuid : gpu->device;
}

/* Divides a host's GPUs among its ranks, and returns their number. A launcher may show each rank
 * all of the GPUs, or only its own. */
static size_t divide_gpus(rank_table *table, const index_list *ranks)
{
    name_set seen = {0};
    name_set taken = {0};
    FOR_EACH (rank, ranks) {
        FOR_EACH (gpu, &handshake_of(table, *rank)->host.gpus) {
            name_set_add(&seen, gpu_key(gpu));
        }
    }
    const size_t total = seen.names.count;
    for (size_t i = 0; i < ranks->count; i++) {
        const size_t end = share_start(total, ranks->count, i + 1);
        FOR_EACH (gpu, &handshake_of(table, ranks->items[i])->host.gpus) {
            if (taken.names.count < end && !name_set_has(&taken, gpu_key(gpu))) {
                add_participant(table, ranks->items[i], name_set_add(&taken, gpu_key(gpu)), gpu);
            }
        }
    }
    name_set_free(&taken);
    name_set_free(&seen);
    return total;
}

static void add_host(rank_table *table, const index_list *ranks)
{
    const rank_handshake *first = handshake_of(table, ranks->items[0]);
    const size_t gpus = divide_gpus(table, ranks);
    const size_t seen = first->host.gpus.count;
    cluster_node host = {first->host.name, ranks->items[0],
                         .unseen_gpus = gpus > seen ? gpus - seen : 0};
    *LIST_ADD(&table->nodes) = host;
    *LIST_ADD(&table->hosts) = SCHEMA_COPY(host_info, &first->host);
    FOR_EACH (each, &first->untested) {
        untested_device *added = LIST_ADD(&table->untested);
        *added = SCHEMA_COPY(untested_device, each);
        replace_string(&added->host, first->host.name);
    }
}

/* A host tests itself on its ranks' shares, so containers on one machine keep to their own cores.
 */
static void collect_cpus(rank_table *table, const index_groups *by_host, const answer_list *placed)
{
    FOR_EACH (host, by_host) {
        FOR_EACH (rank, &host->members) {
            FOR_EACH (cpu, &placed->items[*rank].resources.cpus) {
                *LIST_ADD(&table->nodes.items[host - by_host->items].cpus) = *cpu;
            }
        }
    }
}

/* Counts each core and each machine's memory once, since containers may share them. */
static cluster_info summarise_cluster(const rank_table *table, const answer_list *placed)
{
    cluster_info cluster = SCHEMA_BLANK(cluster_info);
    index_groups users = {0}; /* the ranks on each core */
    name_set machines = {0};
    double memory_bytes = 0;
    for (size_t rank = 0; rank < placed->count; rank++) {
        const rank_handshake *each = handshake_of(table, rank);
        const char *machine = or_empty(each->identity.machine);
        const index_list *cores = &placed->items[rank].resources.cores;
        *LIST_ADD(&cluster.placement) =
            (rank_placement){copy_string(each->host.name), index_list_copy(cores)};
        FOR_EACH (core, cores) {
            char *key = format_string("%s %zu", machine, *core);
            groups_add(&users, key, rank);
            free(key);
        }
        memory_bytes += name_set_has(&machines, machine) ? 0 : each->host.memory_bytes;
        name_set_add(&machines, machine);
    }
    FOR_EACH (core, &users) {
        FOR_EACH (rank, &core->members) {
            cluster.placement.items[*rank].shares_cores |= core->members.count > 1;
        }
    }
    cluster.ranks = (double)placed->count;
    cluster.hosts = (double)table->hosts.count;
    cluster.cores = (double)users.count;
    cluster.gpus = (double)table->participants.gpus.count;
    cluster.memory_bytes = memory_bytes > 0 ? memory_bytes : NAN;
    name_set_free(&machines);
    groups_free(&users);
    return cluster;
}

static size_t least(size_t own, size_t other)
{
    return other < own ? other : own;
}

static void shrink_to_the_least(cpu_machine *machine, const index_groups *by_host,
                                const answer_list *placed)
{
    FOR_EACH (host, by_host) {
        FOR_EACH (rank, &host->members) {
            const rank_resources *each = &placed->items[*rank].resources;
            machine->default_threads = least(machine->default_threads, each->cores.count);
            machine->performance_threads =
                least(machine->performance_threads, each->performance_threads);
            machine->slot_count = least(machine->slot_count, each->slots);
            machine->memory.bytes =
                fmin(machine->memory.bytes, each->free_bytes / (double)host->members.count);
        }
    }
}

/* The error names its rank, unless that is the leader: all ranks then have the same bad input. */
static bool all_answered(const answer_list *answers, error *problem)
{
    for (size_t rank = 0; rank < answers->count; rank++) {
        const task_reply *reply = &answers->items[rank].reply;
        if (!reply_ok(reply)) {
            error_set(problem, reply->status == REPLY_LOST ? ERROR_SYSTEM : ERROR_INPUT, "%s",
                      or_empty(reply->reason));
            return rank > 0 && FAIL_WITHIN(problem, "rank %zu", rank);
        }
    }
    return true;
}

static bool shake_hands(rank_state *self, error *problem)
{
    const rank_request request = {.kind = REQUEST_HANDSHAKE, .seconds = handshake_seconds};
    self->table.handshakes = group_ask(&self->team, group_requests(&self->team, request));
    FOR_EACH (answer, &self->table.handshakes) {
        *LIST_ADD(&self->team.identities) =
            answer->handshake ? SCHEMA_COPY(process_identity, &answer->handshake->identity)
                              : (process_identity){0};
    }
    qualify_shared_names(&self->table.handshakes);
    return all_answered(&self->table.handshakes, problem);
}

bool gather_ranks(rank_state *self, error *problem)
{
    if (!shake_hands(self, problem)) {
        return false;
    }
    rank_table *table = &self->table;
    index_groups by_host = {0};
    for (size_t rank = 0; rank < self->team.size; rank++) {
        const char *name = handshake_of(table, rank)->host.name;
        groups_add(&by_host, name, rank);
        add_participant(table, rank, groups_find(&by_host, name)->members.count - 1, NULL);
    }
    FOR_EACH (host, &by_host) {
        add_host(table, &host->members);
    }
    answer_list placed = group_ask(&self->team, divide_cores(self));
    const bool ok = all_answered(&placed, problem);
    if (ok) {
        collect_cpus(table, &by_host, &placed);
        shrink_to_the_least(self->machine, &by_host, &placed);
        table->cluster = summarise_cluster(table, &placed);
        record_launch_settings(&table->cluster);
    }
    SCHEMA_FREE_LIST(rank_answer, &placed);
    groups_free(&by_host);
    return ok;
}

void rank_table_free(rank_table *table)
{
    free(table->participants.cpus.items);
    free(table->participants.gpus.items);
    FOR_EACH (each, &table->nodes) {
        free(each->cpus.items);
    }
    free(table->nodes.items);
    SCHEMA_FREE_LIST(host_info, &table->hosts);
    SCHEMA_FREE_LIST(untested_device, &table->untested);
    SCHEMA_FREE(cluster_info, &table->cluster);
    SCHEMA_FREE_LIST(rank_answer, &table->handshakes);
}
