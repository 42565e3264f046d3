#include "commands/versus/matchups.h"

#include "util/text.h"

#include <stdlib.h>

bool is_external(const planned_case *each)
{
    return contender_of(each) && contender_of(each)->protocol != PROTOCOL_OWN;
}

/* NULL where the contender can run the case. */
static const char *reason_to_skip(const planned_case *each)
{
    const contender *who = contender_of(each);
    const properties *params = &each->params;
    if (!is_external(each)) {
        return NULL;
    }
    if (who->missing) {
        return who->missing;
    }
    if (who->protocol == PROTOCOL_HODU && !property_is(params, "dtype", "fp32")) {
        return "hodu's protocol has only fp32";
    }
    if (property_is(params, "dtype", "fp8") || property_is(params, "size", "best")) {
        return "only truepeak runs fp8 and size=best";
    }
    if (each->other_device) {
        return NULL;
    }
    if (each->site.gpu && !text_is(each->site.gpu->back_end, "cuda")) {
        return "frameworks run on the CPU and under CUDA, not under OpenCL";
    }
    return text_is(who->mode, "dynamic-tch") && !each->site.gpu
               ? "the tch mode needs a GPU; add --device cuda"
               : NULL;
}

static planned_case *add_case(plan *self, const planned_case *basis, const contender *who,
                              size_t matchup, const char *other_device)
{
    planned_case added = *basis;
    added.command_data = who;
    added.matchup = matchup;
    added.favoured = who->favoured;
    added.other_device = other_device;
    added.rules.required = who->required;
    added.params = properties_copy(&basis->params);
    property_set(&added.params, "contender", scalar_text(who->name));
    property_set(&added.params, "mode", scalar_text(who->mode));
    added.skipped = copy_string(basis->skipped ? basis->skipped : reason_to_skip(&added));
    return plan_append_case(self, added);
}

static void add_matchup(plan *self, const planned_case *basis, const contender_list *contenders)
{
    const size_t matchup = self->count;
    const gpu_info *first_gpu = self->gpus && self->gpus->count > 0 ? self->gpus->items : NULL;
    const bool on_first_device = basis->site.gpu == (self->on_cpu ? NULL : first_gpu);
    const bool has_cuda = first_gpu && text_is(first_gpu->back_end, "cuda");
    FOR_EACH (who, contenders) {
        /* wgpu runs only once, because it chooses its own GPU, which our back ends may not see. */
        if (text_is(who->mode, "dynamic-wgpu")) {
            if (on_first_device) {
                add_case(self, basis, who, matchup, "wgpu");
            }
        } else if (basis->site.gpu || !has_cuda || !text_is(who->mode, "dynamic-tch")) {
            add_case(self, basis, who, matchup, NULL);
        }
    }
}

static void add_skipped_metal(plan *self, const planned_case *basis, const contender *own)
{
    planned_case *added = add_case(self, basis, own, self->count, "metal");
    free(added->skipped);
    added->skipped = copy_string(NO_METAL);
    added->rules.required = true;
    property_remove(&added->params, "threads");
}

static void free_contenders(void *data)
{
    contender_list *contenders = data;
    SCHEMA_FREE_LIST(contender, contenders);
    free(contenders);
}

void plan_matchups(plan *self, contender_list contenders)
{
    contender_list *kept = allocate(1, sizeof *kept);
    *kept = contenders;
    self->command_data = kept;
    self->free_command_data = free_contenders;

    size_t count = 0;
    planned_case *bases = plan_take_cases(self, &count);
    for (size_t i = 0; i < count; i++) {
        if (self->on_cpu || bases[i].site.gpu) {
            add_matchup(self, &bases[i], kept);
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (self->on_metal && !bases[i].site.gpu) {
            add_skipped_metal(self, &bases[i], &kept->items[0]);
        }
        planned_case_free(&bases[i]);
    }
    free(bases);
}
