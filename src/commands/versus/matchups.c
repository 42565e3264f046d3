#include "commands/versus/matchups.h"

#include "util/alloc.h"
#include "util/json.h"

#include <stdlib.h>

bool is_outside(const planned_case *each)
{
    return each->entrant && !member_is(each->entrant, "protocol", "own");
}

static const char *why_not(const planned_case *each)
{
    const json_t *params = each->params;
    if (!is_outside(each)) {
        return NULL;
    }
    if (member_string(each->entrant, "missing")) {
        return member_text(each->entrant, "missing");
    }
    if (member_is(each->entrant, "protocol", "hodu") && !member_is(params, "dtype", "fp32")) {
        return "hodu's protocol has only fp32";
    }
    if (member_is(params, "dtype", "fp8") || member_is(params, "size", "best")) {
        return "only truepeak runs fp8 and size=best";
    }
    if (each->other_device) {
        return NULL;
    }
    if (each->site.card && !member_is(each->site.card, "back_end", "cuda")) {
        return "frameworks race on the CPU and under CUDA, not under OpenCL";
    }
    return member_is(params, "mode", "dynamic-tch") && !each->site.card
               ? "the tch mode needs a GPU; add --device cuda"
               : NULL;
}

static planned_case *add_entry(plan *self, const planned_case *basis, const json_t *entrant,
                               size_t heat, const char *other_device)
{
    planned_case added = *basis;
    added.entrant = entrant;
    added.heat = heat;
    added.other_device = other_device;
    added.params = json_copy(basis->params);
    added.rules.required = json_is_true(json_object_get(entrant, "required"));
    json_object_set(added.params, "contender", json_object_get(entrant, "name"));
    json_object_set(added.params, "mode", json_object_get(entrant, "mode"));
    const char *reason = basis->skipped ? basis->skipped : why_not(&added);
    added.skipped = reason ? format_string("%s", reason) : NULL;
    self->cases = grow(self->cases, self->count, sizeof added);
    self->cases[self->count] = added;
    return &self->cases[self->count++];
}

static void add_heat(plan *self, const planned_case *basis, const json_t *entrants, bool first)
{
    const size_t heat = self->count;
    const bool has_cuda = member_is(json_array_get(self->cards, 0), "back_end", "cuda");
    for (size_t i = 0; i < json_array_size(entrants); i++) {
        const json_t *entrant = json_array_get(entrants, i);
        /* wgpu picks a GPU by itself, which may be one that no back end of ours sees. */
        if (member_is(entrant, "mode", "dynamic-wgpu")) {
            if (first) {
                add_entry(self, basis, entrant, heat, "wgpu");
            }
        } else if (basis->site.card || !has_cuda || !member_is(entrant, "mode", "dynamic-tch")) {
            add_entry(self, basis, entrant, heat, NULL);
        }
    }
}

static void add_metal(plan *self, const planned_case *basis, const json_t *own)
{
    planned_case *added = add_entry(self, basis, own, self->count, "metal");
    free(added->skipped);
    added->skipped = format_string(NO_METAL);
    added->site.card = NULL;
    added->rules.required = true;
    json_object_del(added->params, "threads");
}

void plan_race(plan *self, json_t *entrants)
{
    planned_case *bases = self->cases;
    const size_t count = self->count;
    self->cases = NULL;
    self->count = 0;
    self->races = true;
    json_object_clear(self->by_identity);
    json_array_append_new(self->kept, entrants);
    for (size_t i = 0; i < count; i++) {
        if (self->on_cpu || bases[i].site.card) {
            add_heat(self, &bases[i], entrants,
                     self->on_cpu ? !bases[i].site.card
                                  : bases[i].site.card == json_array_get(self->cards, 0));
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (self->on_metal && !bases[i].site.card) {
            add_metal(self, &bases[i], json_array_get(entrants, 0));
        }
        json_decref(bases[i].params);
        free(bases[i].skipped);
    }
    free(bases);
}
