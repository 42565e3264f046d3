/* Adds cases to a plan: completes each combination of axes on each device, and links it to its
 * ceilings. */
#include "backends/backend.h"
#include "model/params.h"
#include "plan/adapter_cases.h"
#include "plan/completion.h"
#include "plan/expectations.h"
#include "plan/folder_cases.h"
#include "plan/host_collectives.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* The clients of a file system differ only in their hosts. The caller frees the key. */
static char *key_of(const planned_case *each, const char *label)
{
    return each->folder && case_is_distributed(each) && !property_has(&each->params, TOTAL_PARAM)
               ? format_string("%s on %s", label, each->participants.items[0].host)
               : copy_string(label);
}

/* `added` has its workload, its GPUs and its participants. Sets `*index` to the case, whether it is
 * new or was there. */
static bool add_case(plan *self, planned_case added, const properties *given, size_t *index,
                     error *problem)
{
    added.rules = no_rules();
    added.ceiling = added.read_ceiling = added.matchup = NO_INDEX;
    added.helper = true;
    properties params = properties_copy(given);
    const bool ok = complete_case(self, &added, &params, problem);
    char *label = case_label(case_device(&added), added.workload->name, &added.params);
    char *key = key_of(&added, label);
    *index = plan_find_case(self, key);
    if (ok && *index == NO_INDEX) {
        *index = self->count;
        groups_add(&self->by_label, key, *index);
        plan_append_case(self, added);
    } else {
        planned_case_free(&added);
    }
    if (!ok) {
        error_add_context(problem, "%s",
                          added.workload->traits.measures_storage ? added.workload->name : label);
    }
    free(key);
    free(label);
    properties_free(&params);
    return ok && (self->count <= MOST_CASES ||
                  FAIL(problem, ERROR_INPUT,
                       "on all the devices that makes over 100,000 cases; give fewer values"));
}

/* The parameters of the case's ceiling. Empty where it has none, or where the user gave a peak. */
static properties ceiling_params(const planned_case *each)
{
    return each->workload->ceiling && !each->site.gpu && !each->other_device && !each->skipped &&
                   isnan(each->rules.peak)
               ? each->workload->ceiling(&each->params, &each->site)
               : (properties){0};
}

static bool apply_rules(const plan *self, planned_case *each, case_rules rules, error *problem)
{
    case_rules *own = &each->rules;
    const bool first_mention = each->helper;
    each->helper = false;
    own->peak = isnan(rules.peak) ? own->peak : rules.peak;
    if (rules.most_rounds || rules.timed_entry) {
        own->most_rounds = rules.most_rounds;
        own->timed_entry = rules.timed_entry;
        own->duration_seconds = rules.duration_seconds;
    }
    own->required = own->required || rules.required;
    own->advisory = rules.advisory && (first_mention || own->advisory);
    properties ceiling = ceiling_params(each);
    const bool bounded = ceiling.count > 0 || !isnan(own->peak) || has_cpu_peak(self, each);
    properties_free(&ceiling);
    own->usual_floor = rules.usual_floor && (first_mention || own->usual_floor);
    if (!rules.usual_floor) {
        own->floor = rules.floor;
        own->floor_share = rules.floor_share;
    }
    if (each->workload->is_latency && !(isnan(own->peak) && isnan(own->floor_share))) {
        return FAIL(problem, ERROR_INPUT,
                    "a time has no peak; give the floor as the most it may be");
    }
    /* A GPU's, a port's, a disk's or a link's peak depends on the hardware, so a missing one is
     * left to the checks. */
    return bounded || isnan(own->floor_share) || each->site.gpu || each->skipped || each->adapter ||
           each->workload->traits.measures_storage ||
           each->workload->traits.topology == TOPOLOGY_PAIR ||
           FAIL(problem, ERROR_INPUT,
                "a floor in %% needs a peak, and none is measured for this case; give the floor in "
                "%s, or add 'peak'",
                each->cost.unit);
}

/* Combination number `which`, with the first axis changing slowest. Every axis has a value. */
static properties combination(const workload *work, const axis_values *values, size_t total,
                              size_t which)
{
    properties params = {0};
    for (size_t i = 0; i < MOST_AXES && values->lists[i].count > 0; i++) {
        const scalar_list *list = &values->lists[i];
        total /= list->count;
        const scalar value = list->items[which / total % list->count];
        if (value.kind != SCALAR_NULL) {
            property_set(&params, work->axes[i].name, value);
        }
    }
    return params;
}

typedef struct {
    const workload *work;
    properties params;
    participant_list participants;
    case_rules rules;
    bool needs_peer;   /* a link between GPUs was asked for by name, so its absence is reported */
    bool names_memory; /* the same for a GPU's memory, in a case on a port */
} request;

static bool add_at(plan *self, const request *asked, case_site site, error *problem)
{
    const planned_case added = {
        .workload = asked->work, .site = site, .participants = asked->participants};
    size_t index = 0;
    return add_case(self, added, &asked->params, &index, problem) &&
           apply_rules(self, &self->cases[index], asked->rules, problem);
}

static bool may_have_peers(const gpu_info *gpu)
{
    return back_end_of(gpu)->reaches_peers && !gpu->is_slice;
}

static bool add_links(plan *self, const request *asked, const gpu_info *from, error *problem)
{
    size_t place = 0;
    size_t count = 0;
    FOR_EACH (gpu, self->gpus) {
        place = gpu == from ? count : place;
        count += may_have_peers(gpu);
    }
    if (count < 2 || !may_have_peers(from)) {
        return !asked->needs_peer || add_at(self, asked, (case_site){.gpu = from}, problem);
    }
    size_t peer_place = 0;
    FOR_EACH (peer, self->gpus) {
        if (peer != from && may_have_peers(peer) &&
            asked->work->joins(&asked->params, place, peer_place, count) &&
            !add_at(self, asked, (case_site){.gpu = from, .peer = peer}, problem)) {
            return false;
        }
        peer_place += may_have_peers(peer);
    }
    return true;
}

/* Frees the list. The size of a case on GPUs must suit the one with the least memory. */
static bool add_listed(plan *self, const request *asked, distributed_case_list list, error *problem)
{
    bool ok = true;
    FOR_EACH_MUTABLE (each, &list) {
        const request one = {asked->work, each->params, each->participants, asked->rules};
        const gpu_info *gpu = each->participants.items[0].gpu;
        FOR_EACH (other, &each->participants) {
            gpu = gpu && !other->host && other->gpu->memory_bytes < gpu->memory_bytes ? other->gpu
                                                                                      : gpu;
        }
        ok = ok && add_at(self, &one, (case_site){.gpu = gpu}, problem);
        properties_free(&each->params);
    }
    free(list.items);
    return ok;
}

static bool add_distributed(plan *self, const request *asked, const participant_list *all,
                            error *problem)
{
    return add_listed(self, asked, list_distributed_cases(self, asked->work, &asked->params, all),
                      problem);
}

/* Where no GPUs can exchange, only a case that is not limited to GPUs says so. */
static bool add_on_each_host(plan *self, const request *asked, error *problem)
{
    if (self->mode == PLAN_EXCHANGES || asked->rules.scope == ON_CPU) {
        return true;
    }
    const distributed_case_list list = self->mode == PLAN_POOL
                                           ? (distributed_case_list){0}
                                           : list_host_collectives(self, &asked->params);
    return list.count > 0 ? add_listed(self, asked, list, problem)
                          : asked->rules.scope == ON_GPUS || self->duration_seconds > 0 ||
                                add_at(self, asked, (case_site){0}, problem);
}

static bool add_on_all_gpus(plan *self, const request *asked, error *problem)
{
    const bool in_one_process = self->mode == PLAN_ALONE && !asked->work->exchanges_gradients &&
                                asked->work->traits.topology == TOPOLOGY_ALL_RANKS;
    return in_one_process
               ? add_listed(self, asked, list_host_collectives(self, &asked->params), problem)
               : add_distributed(self, asked, &self->participants->gpus, problem);
}

static bool add_on_ports(plan *self, const request *asked, error *problem)
{
    if (self->mode == PLAN_POOL) {
        return FAIL(problem, ERROR_INPUT,
                    "%s tests each adapter by itself, and takes no ranks; for several hosts, use "
                    "`truepeak check`",
                    asked->work->name);
    }
    self->wants_ports = true;
    self->wants_gpu = self->wants_gpu || property_is(&asked->params, "memory", "gpu");
    const adapter_case_list list =
        self->mode == PLAN_EXCHANGES
            ? (adapter_case_list){0}
            : list_adapter_cases(self, &asked->params, asked->rules, asked->names_memory);
    bool ok = true;
    FOR_EACH_MUTABLE (each, &list) {
        const planned_case added = {.workload = asked->work,
                                    .site.gpu = each->gpu,
                                    .adapter = each->adapter,
                                    .skipped = ok ? copy_string(each->skipped) : NULL};
        case_rules rules = asked->rules;
        size_t index = 0;
        rules.required = rules.required && !each->is_spare;
        ok = ok && add_case(self, added, &each->params, &index, problem) &&
             apply_rules(self, &self->cases[index], rules, problem);
        properties_free(&each->params);
        free(each->skipped);
    }
    free(list.items);
    return ok;
}

static bool add_on_folder(plan *self, const request *asked, const folder_case *each, error *problem)
{
    const planned_case added = {.workload = asked->work,
                                .participants = each->participants,
                                .folder = each->folder,
                                .skipped = copy_string(each->skipped),
                                .lacks_folder = each->lacks_folder};
    case_rules rules = asked->rules;
    size_t index = 0;
    rules.required = each->is_required;
    if (!each->takes_floor) {
        rules.floor = rules.floor_share = rules.peak = NAN;
    }
    return add_case(self, added, &each->params, &index, problem) &&
           apply_rules(self, &self->cases[index], rules, problem) &&
           (!rules.unit || text_is(rules.unit, self->cases[index].cost.unit) ||
            FAIL(problem, ERROR_INPUT, "%s is measured in %s, not in %s; give it a case of its own",
                 property_text(&each->params, "op"), self->cases[index].cost.unit, rules.unit));
}

static bool add_on_folders(plan *self, const request *asked, error *problem)
{
    folder_case_list list = {0};
    bool ok = list_folder_cases(self, &asked->params, asked->rules, &list, problem);
    FOR_EACH_MUTABLE (each, &list) {
        ok = ok && add_on_folder(self, asked, each, problem);
        properties_free(&each->params);
        free(each->skipped);
    }
    free(list.items);
    return ok;
}

static bool add_on_devices(plan *self, const request *asked, error *problem)
{
    const bool exchanges = asked->work->sharing == SHARING_EXCHANGE;
    if (asked->work->traits.measures_ports) {
        return add_on_ports(self, asked, problem);
    }
    if (asked->work->traits.measures_storage) {
        return add_on_folders(self, asked, problem);
    }
    if (asks_for_each_host(&asked->params)) {
        return add_on_each_host(self, asked, problem);
    }
    if (self->mode == (exchanges ? PLAN_NODE : PLAN_EXCHANGES)) {
        return true;
    }
    if (exchanges || self->mode == PLAN_POOL) {
        const participant_table *all = self->participants;
        return !all || ((!self->on_cpu || asked->rules.scope == ON_GPUS ||
                         add_distributed(self, asked, &all->cpus, problem)) &&
                        (asked->rules.scope == ON_CPU || add_on_all_gpus(self, asked, problem)));
    }
    const workload_form *on_gpu = asked->work->forms[DEVICE_GPU];
    const size_t gpu_count =
        on_gpu && self->gpus && asked->rules.scope != ON_CPU ? self->gpus->count : 0;
    /* Where there is no GPU, a workload that needs one gets a skipped case on the CPU. */
    bool ok = !(self->on_cpu || self->on_metal) || asked->rules.scope == ON_GPUS ||
              (gpu_count > 0 && !asked->work->forms[DEVICE_CPU]) ||
              add_at(self, asked, (case_site){0}, problem);
    for (size_t i = 0; ok && i < gpu_count; i++) {
        const case_site site = {.gpu = &self->gpus->items[i]};
        ok = asked->work->joins && on_gpu->bound(&asked->params, &site).link == LINK_PEER
                 ? add_links(self, asked, site.gpu, problem)
                 : add_at(self, asked, site, problem);
    }
    return ok;
}

static bool has_values(const workload *work, const axis_values *values, const char *name)
{
    const axis *which = NULL;
    return find_axis(work, name, &which, &(error){0}) &&
           values->lists[which - work->axes].count > 0;
}

bool plan_add(plan *self, const workload *work, const axis_values *values, case_rules rules,
              error *problem)
{
    axis_values defaults = {0};
    axis_values all = *values;
    double total = 1;
    bool ok = true;
    self->wants_cpu = self->wants_cpu || work->forms[DEVICE_CPU];
    self->wants_gpu = self->wants_gpu || !work->forms[DEVICE_CPU];
    for (size_t i = 0; ok && work->axes[i].name; i++) {
        if (all.lists[i].count == 0) {
            ok = axis_read(&work->axes[i], work->axes[i].fallback, self->machine,
                           &defaults.lists[i], problem);
            all.lists[i] = defaults.lists[i];
        }
        total *= (double)all.lists[i].count;
    }
    if (ok && total + (double)self->count > MOST_CASES) {
        ok = FAIL(problem, ERROR_INPUT,
                  "that makes %.0f cases, and the most is 100,000; give fewer values",
                  total + (double)self->count);
    }
    for (size_t which = 0; ok && (double)which < total; which++) {
        request asked = {work, combination(work, &all, (size_t)total, which), .rules = rules,
                         .needs_peer = rules.required && values->lists[0].count > 0,
                         .names_memory = has_values(work, values, "memory")};
        ok = add_on_devices(self, &asked, problem);
        properties_free(&asked.params);
    }
    axis_values_free(&defaults);
    return ok;
}

bool plan_add_required(plan *self, const workload *work, const properties *params, error *problem)
{
    axis_values values = {0};
    for (size_t i = 0; work->axes[i].name; i++) {
        if (property_has(params, work->axes[i].name)) {
            *LIST_ADD(&values.lists[i]) = scalar_copy(property_get(params, work->axes[i].name));
        }
    }
    case_rules rules = no_rules();
    rules.required = true;
    const bool ok = plan_add(self, work, &values, rules, problem);
    axis_values_free(&values);
    return ok;
}

/* Frees `params`. Where they are empty there is no ceiling. Adding a case may move the others. */
static bool add_ceiling(plan *self, const planned_case *bounded, roofline_role role,
                        properties params, size_t *ceiling, error *problem)
{
    const case_rules rules = bounded->rules;
    *ceiling = NO_INDEX;
    if (params.count == 0) {
        return true;
    }
    param_copy(&params, &bounded->params, "ranks");
    const planned_case added = {.workload = workload_in_role(role),
                                .participants = bounded->participants};
    const bool ok = add_case(self, added, &params, ceiling, problem);
    properties_free(&params);
    /* A ceiling gets its usual floor where a case is judged by a share of it, since a share of a
     * slow ceiling proves nothing. */
    const bool judged_by_share =
        !rules.advisory &&
        (!isnan(rules.floor_share) ||
         (rules.usual_floor && (bounded->workload->traits.roofline == ROOFLINE_PRODUCT ||
                                form_at(bounded->workload, &bounded->site)->floor_share)));
    if (ok && self->cases[*ceiling].helper && judged_by_share) {
        self->cases[*ceiling].rules.usual_floor = true;
    }
    return ok;
}

bool plan_add_ceilings(plan *self, error *problem)
{
    /* A continuous load has no ceilings, since measuring them would interrupt it. */
    const size_t asked = self->duration_seconds > 0 ? 0 : self->count;
    for (size_t i = 0; i < asked; i++) {
        const planned_case each = self->cases[i];
        const workload *work = each.workload;
        size_t ceiling = NO_INDEX;
        size_t read_ceiling = NO_INDEX;
        if (!add_ceiling(self, &each,
                         work->bound_by_reading ? ROOFLINE_BANDWIDTH : ROOFLINE_ARITHMETIC,
                         ceiling_params(&each), &ceiling, problem) ||
            (ceiling != NO_INDEX && work->read_ceiling &&
             !add_ceiling(self, &each, ROOFLINE_BANDWIDTH,
                          work->read_ceiling(&each.params, &each.site), &read_ceiling, problem))) {
            return false;
        }
        self->cases[i].ceiling = ceiling;
        self->cases[i].read_ceiling = read_ceiling;
    }
    return true;
}
