#include "backends/cpu/claimed_memory.h"

#include "backends/cpu/pages.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

/* A step takes at most this share of the room, so that as many processes can take one at once. */
static const double step_share = 1.0 / 64;

static size_t round_down(double bytes, size_t unit_bytes)
{
    return (size_t)fmax(0, bytes) / unit_bytes * unit_bytes;
}

static size_t whole_blocks(size_t bytes)
{
    return (bytes + CLAIM_BLOCK_BYTES - 1) / CLAIM_BLOCK_BYTES * CLAIM_BLOCK_BYTES;
}

double amount_bytes(memory_amount amount, memory_room room)
{
    return amount.share > 0
               ? fmin(amount.share * room.free_bytes, room.free_bytes - reserve_bytes(room))
               : amount.bytes;
}

static void list_areas(claimed_memory *self, const index_list *cpus)
{
    int *nodes = allocate(cpus->count, sizeof *nodes);
    find_memory_nodes(self->root, cpus, nodes);
    self->area_of_thread = allocate(cpus->count, sizeof *self->area_of_thread);
    for (size_t thread = 0; thread < cpus->count; thread++) {
        size_t at = 0;
        while (at < self->areas.count && self->areas.items[at].numa != nodes[thread]) {
            at++;
        }
        if (at == self->areas.count) {
            LIST_ADD(&self->areas)->numa = nodes[thread];
        }
        self->areas.items[at].threads++;
        self->area_of_thread[thread] = at;
    }
    free(nodes);
}

/* Each node gives the same share of what it can spare. Returns the bytes that are free. */
static double size_areas(claimed_memory *self, memory_amount wanted)
{
    const memory_room host = find_memory_room(self->root, ANY_NUMA_NODE);
    double free_bytes = 0;
    double total_bytes = 0;
    double spare_bytes = 0;
    FOR_EACH_MUTABLE (area, &self->areas) {
        const memory_room room =
            area->numa == ANY_NUMA_NODE ? host : find_memory_room(self->root, area->numa);
        area->reserve_bytes = reserve_bytes(room);
        area->most_bytes = round_down(room.free_bytes - area->reserve_bytes, CLAIM_UNIT_BYTES);
        free_bytes += room.free_bytes;
        total_bytes += room.total_bytes;
        spare_bytes += (double)area->most_bytes;
    }
    free_bytes = fmin(free_bytes, host.free_bytes);
    total_bytes = fmin(total_bytes, host.total_bytes);
    self->possible_bytes = amount_bytes(wanted, (memory_room){total_bytes, total_bytes});
    self->reserve_bytes = reserve_bytes(host);
    const double room_bytes = fmin(host.free_bytes, mappable_bytes(self->root));
    const double most_bytes = fmax(0, fmin(spare_bytes, room_bytes - self->reserve_bytes));
    self->wanted_bytes =
        wanted.share > 0 ? fmin(most_bytes, wanted.share * free_bytes) : wanted.bytes;
    /* The last area gets what rounding has left over. */
    double left_bytes = fmin(self->wanted_bytes, most_bytes);
    FOR_EACH_MUTABLE (area, &self->areas) {
        const double own_bytes = (double)area->most_bytes;
        area->most_bytes =
            own_bytes > 0 ? round_down(left_bytes * (own_bytes / spare_bytes), CLAIM_UNIT_BYTES)
                          : 0;
        area->offset_bytes = self->mapped_bytes;
        self->mapped_bytes += whole_blocks(area->most_bytes);
        left_bytes -= (double)area->most_bytes;
        spare_bytes -= own_bytes;
    }
    return free_bytes;
}

bool claim_open(claimed_memory *self, const char *root, const index_list *cpus,
                memory_amount wanted, error *problem)
{
    *self = (claimed_memory){root};
    list_areas(self, cpus);
    const double free_bytes = size_areas(self, wanted);
    if (self->mapped_bytes == 0) {
        return FAIL(problem, ERROR_UNSUPPORTED,
                    "only %s of memory is free, which is too little to spare any",
                    bytes_label(free_bytes).text);
    }
    self->start = cpu_allocate_pages(self->mapped_bytes, problem);
    if (!self->start) {
        return false;
    }
    self->locked = cpu_lock_pages(self->start, self->mapped_bytes);
    FOR_EACH (area, &self->areas) {
        if (area->numa != ANY_NUMA_NODE) {
            cpu_bind_pages(self->start + area->offset_bytes, whole_blocks(area->most_bytes),
                           area->numa);
        }
    }
    return true;
}

void claim_close(claimed_memory *self)
{
    cpu_release_pages(self->start, self->mapped_bytes);
    free(self->areas.items);
    free(self->area_of_thread);
    *self = (claimed_memory){0};
}

bool claim_step(claimed_memory *self)
{
    double host_bytes =
        find_memory_room(self->root, ANY_NUMA_NODE).free_bytes - self->reserve_bytes;
    const double usual_bytes = step_share * host_bytes / (double)self->areas.count;
    bool grew = false;
    FOR_EACH_MUTABLE (area, &self->areas) {
        double room_bytes = host_bytes;
        if (area->numa != ANY_NUMA_NODE) {
            const double on_node = find_memory_room(self->root, area->numa).free_bytes;
            room_bytes = fmin(room_bytes, on_node - area->reserve_bytes);
        }
        const double for_threads = (double)(area->threads * CLAIM_BLOCK_BYTES);
        const double step_bytes = fmax(for_threads, fmin(usual_bytes, step_share * room_bytes));
        const size_t left_bytes = area->most_bytes - area->size_bytes;
        const size_t added = (double)left_bytes <= fmin(step_bytes, room_bytes)
                                 ? left_bytes
                                 : round_down(fmin(step_bytes, room_bytes), CLAIM_BLOCK_BYTES);
        area->touched_bytes = area->size_bytes;
        area->size_bytes += added;
        host_bytes -= (double)added;
        grew = grew || added > 0;
    }
    return grew;
}

void claim_give_back(claimed_memory *self)
{
    const double free_bytes = find_memory_room(self->root, ANY_NUMA_NODE).free_bytes;
    if (free_bytes >= self->reserve_bytes / 2) {
        return;
    }
    const double kept_share = 1 - (self->reserve_bytes - free_bytes) / (double)claimed_bytes(self);
    FOR_EACH_MUTABLE (area, &self->areas) {
        const size_t kept_bytes = round_down(
            fmax(CLAIM_BLOCK_BYTES, kept_share * (double)area->size_bytes), CLAIM_BLOCK_BYTES);
        if (kept_bytes < area->size_bytes) {
            cpu_discard_pages(self->start + area->offset_bytes + kept_bytes,
                              whole_blocks(area->size_bytes) - kept_bytes);
            area->size_bytes = area->most_bytes = kept_bytes;
        }
    }
}

size_t claimed_bytes(const claimed_memory *self)
{
    size_t bytes = 0;
    FOR_EACH (area, &self->areas) {
        bytes += area->size_bytes;
    }
    return bytes;
}

const memory_area *claimed_area_at(const claimed_memory *self, size_t offset_bytes)
{
    FOR_EACH (area, &self->areas) {
        if (offset_bytes - area->offset_bytes < area->size_bytes) {
            return area;
        }
    }
    return NULL;
}
