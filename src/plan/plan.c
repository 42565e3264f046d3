#include "plan/plan.h"

#include "model/params.h"
#include "model/products.h"
#include "plan/axes.h"
#include "plan/cpu_expectations.h"
#include "plan/distributed.h"
#include "plan/fit.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/random.h"

#include <math.h>
#include <stdlib.h>

plan plan_empty(const cpu_machine *machine)
{
    return (plan){.machine = machine,
                  .cpu = processor_find(&machine->identity),
                  .cap = ISA_UNCAPPED,
                  .on_cpu = true,
                  .catalogue = products_built_in(),
                  .kept = json_array(),
                  .by_identity = json_object()};
}

void plan_free(plan *self)
{
    for (size_t i = 0; i < self->count; i++) {
        json_decref(self->cases[i].params);
        free(self->cases[i].skipped);
    }
    free(self->cases);
    processor_free(&self->cpu);
    json_decref(self->catalogue);
    json_decref(self->question);
    json_decref(self->kept);
    json_decref(self->by_identity);
}

case_rules no_rules(void)
{
    return (case_rules){.floor = NAN, .floor_share = NAN, .peak = NAN};
}

const char *case_device(const planned_case *each)
{
    if (each->other_device) {
        return each->other_device;
    }
    const char *key = each->site.seats ? "back_end" : "device";
    return each->site.card ? member_text(each->site.card, key) : "cpu";
}

const cpu_slot *case_slots(const cpu_machine *machine, const planned_case *each)
{
    size_t count = 0;
    return json_object_get(each->params, "numa")
               ? cpu_node_slots(machine, (int)member_integer(each->params, "numa"), &count)
               : machine->slots;
}

json_t *case_placement(const cpu_machine *machine, const planned_case *each)
{
    return cpu_placement(machine, case_slots(machine, each), each->site.threads);
}

json_t *in_axis_order(const workload *work, json_t *params)
{
    json_t *ordered = json_object();
    for (const axis *each = work->axes; each->name; each++) {
        json_object_set(ordered, each->name, json_object_get(params, each->name));
    }
    json_object_update(ordered, params);
    return ordered;
}

static bool complete_whole(const plan *self, planned_case *added, json_t *params, error *problem)
{
    const workload_form *form = form_at(added->workload, &added->site);
    const bool completed =
        (form || FAIL(problem, ERROR_UNSUPPORTED, "it needs a GPU, and none is being tested")) &&
        (!member_is(params, "operands", "sent") ||
         FAIL(problem, ERROR_UNSUPPORTED, "operands are sent between ranks; give --ranks N")) &&
        (!form->complete || form->complete(params, &added->site, problem));
    added->params = in_axis_order(added->workload, params);
    if (!completed) {
        return false;
    }
    added->cost = form->cost(added->params, &added->site);
    if (check_fit(self->machine, added, problem)) {
        return true;
    }
    const bool optional = added->workload->inference || added->workload == &compress_workload;
    problem->kind = self->lenient && optional ? ERROR_UNSUPPORTED : problem->kind;
    return false;
}

/* On one NUMA node a case gets no more threads than that node has, and a core's second thread only
 * if it asked for more than one a core. A workload with no `threads` axis runs on one. */
static void place_threads(const cpu_machine *machine, json_t *params, case_site *site)
{
    const cpu_slot *slots = machine->slots;
    site->threads = (size_t)fmax(1, member_figure(params, "threads"));
    if (json_object_get(params, "numa")) {
        size_t count = 0;
        slots = cpu_node_slots(machine, (int)member_integer(params, "numa"), &count);
        while (machine->slots[site->threads - 1].rank_in_core == 0 && count > 1 &&
               slots[count - 1].rank_in_core > 0) {
            count--;
        }
        site->threads = count < site->threads ? count : site->threads;
        json_object_set_new(params, "threads", json_count((double)site->threads));
    }
    site->caches = slots[site->threads - 1].caches;
}

static bool complete_case(const plan *self, planned_case *added, json_t *params, error *problem)
{
    const workload *work = added->workload;
    case_site *site = &added->site;
    const workload_form *form = form_at(work, site);
    site->work = work;
    site->cap = self->cap;
    site->free_bytes = self->machine->memory.bytes;
    if (site->card) {
        json_object_del(params, "threads");
        json_object_del(params, "numa");
    } else if (form && work->sharing != SHARING_EXCHANGE) {
        place_threads(self->machine, params, site);
    }
    const bool fits = site->seats && work->sharing != SHARING_EXCHANGE
                          ? complete_pooled(self, added, params, problem)
                          : complete_whole(self, added, params, problem);
    if (!fits && problem->kind == ERROR_UNSUPPORTED) {
        added->skipped = format_string("%s", problem->message);
    }
    added->cost.unit = added->cost.unit ? added->cost.unit : work->unit;
    return fits || added->skipped;
}

/* Sets `*index` to the case, whether it is new or was there. */
static bool add_case(plan *self, const workload *work, const json_t *given, case_site site,
                     size_t *index, error *problem)
{
    planned_case added = {.workload = work,
                          .site = site,
                          .rules = no_rules(),
                          .ceiling = NO_CASE,
                          .read_ceiling = NO_CASE,
                          .helper = true};
    json_t *params = json_copy((json_t *)given);
    const bool ok = complete_case(self, &added, params, problem);
    char *identity = case_label(case_device(&added), work->name, added.params);
    const json_t *known = json_object_get(self->by_identity, identity);
    *index = known ? (size_t)json_integer_value(known) : self->count;
    if (ok && !known) {
        json_object_set_new(self->by_identity, identity, json_integer((json_int_t)self->count));
        self->cases = grow(self->cases, self->count, sizeof added);
        self->cases[self->count++] = added;
    } else {
        json_decref(added.params);
        free(added.skipped);
    }
    if (!ok) {
        error_add_context(problem, "%s", identity);
    }
    free(identity);
    json_decref(params);
    return ok && (self->count <= MOST_CASES ||
                  FAIL(problem, ERROR_INPUT,
                       "on all the devices that makes over 100,000 cases; give fewer values"));
}

/* The parameters of the case's ceiling; NULL where it has none, or where the user gave a peak. */
static json_t *ceiling_params(const planned_case *each)
{
    return each->workload->ceiling && !each->site.card && !each->other_device && !each->skipped &&
                   isnan(each->rules.peak)
               ? each->workload->ceiling(each->params, &each->site)
               : NULL;
}

static bool apply_rules(const plan *self, planned_case *each, case_rules rules, error *problem)
{
    case_rules *own = &each->rules;
    const bool first_mention = each->helper;
    each->helper = false;
    own->peak = isnan(rules.peak) ? own->peak : rules.peak;
    own->most_rounds = rules.most_rounds ? rules.most_rounds : own->most_rounds;
    own->required = own->required || rules.required;
    own->advisory = rules.advisory && (first_mention || own->advisory);
    json_t *ceiling = ceiling_params(each);
    const bool bounded = ceiling || !isnan(own->peak) || has_cpu_peak(self, each);
    json_decref(ceiling);
    own->usual_floor = rules.usual_floor && (first_mention || own->usual_floor);
    if (!rules.usual_floor) {
        own->floor = rules.floor;
        own->floor_share = rules.floor_share;
    }
    if (each->workload->is_latency && !(isnan(own->peak) && isnan(own->floor_share))) {
        return FAIL(problem, ERROR_INPUT,
                    "a time has no peak; give the floor as the most it may be");
    }
    /* Whether a card has a peak depends on which it is, so that is for the judge to say. */
    return bounded || isnan(own->floor_share) || each->site.card || each->skipped ||
           each->workload == &link_workload ||
           FAIL(problem, ERROR_INPUT,
                "a floor in %% needs a peak, and none is measured for this case; give the floor in "
                "%s, or add 'peak'",
                each->cost.unit);
}

/* Combination number `which`, with the first axis changing slowest. */
static json_t *combination(const workload *work, const json_t *values, size_t total, size_t which)
{
    json_t *params = json_object();
    for (const axis *each = work->axes; each->name; each++) {
        const json_t *list = json_object_get(values, each->name);
        total /= json_array_size(list);
        json_t *value = json_array_get(list, which / total % json_array_size(list));
        if (!json_is_null(value)) {
            json_object_set(params, each->name, value);
        }
    }
    return params;
}

typedef struct {
    const workload *work;
    json_t *params;
    case_rules rules;
    bool insists; /* a link between cards was asked for by name, so its absence is to be reported */
} request;

static bool add_at(plan *self, const request *asked, case_site site, error *problem)
{
    size_t index = 0;
    return add_case(self, asked->work, asked->params, site, &index, problem) &&
           apply_rules(self, &self->cases[index], asked->rules, problem);
}

static bool may_have_peers(const json_t *card)
{
    return member_is(card, "back_end", "cuda") && !json_is_true(json_object_get(card, "mig"));
}

static bool add_links(plan *self, const request *asked, size_t from, error *problem)
{
    const json_t *card = json_array_get(self->cards, from);
    size_t place = 0;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(self->cards); i++) {
        place = i == from ? count : place;
        count += may_have_peers(json_array_get(self->cards, i));
    }
    if (count < 2 || !may_have_peers(card)) {
        return !asked->insists || add_at(self, asked, (case_site){.card = card}, problem);
    }
    bool ok = true;
    for (size_t i = 0, peer_place = 0; ok && i < json_array_size(self->cards); i++) {
        const json_t *peer = json_array_get(self->cards, i);
        if (i != from && may_have_peers(peer) &&
            asked->work->joins(asked->params, place, peer_place, count)) {
            ok = add_at(self, asked, (case_site){.card = card, .peer = peer}, problem);
        }
        peer_place += may_have_peers(peer);
    }
    return ok;
}

static bool add_on_seats(plan *self, const request *asked, const char *kind, error *problem)
{
    json_t *list = list_joint_cases(asked->work, asked->params, json_object_get(self->roster, kind),
                                    self->seed);
    json_array_append_new(self->kept, list);
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        const json_t *seats = json_object_get(json_array_get(list, i), "seats");
        request joint = *asked;
        joint.params = json_object_get(json_array_get(list, i), "params");
        ok = add_at(
            self, &joint,
            (case_site){.seats = seats, .card = json_object_get(json_array_get(seats, 0), "card")},
            problem);
    }
    return ok;
}

static bool add_on_devices(plan *self, const request *asked, error *problem)
{
    const bool exchanges = asked->work->sharing == SHARING_EXCHANGE;
    if (self->mode == (exchanges ? PLAN_NODE : PLAN_EXCHANGES)) {
        return true;
    }
    if (exchanges || self->mode == PLAN_POOL) {
        return (!self->on_cpu || asked->rules.scope == ON_GPUS ||
                add_on_seats(self, asked, "cpu", problem)) &&
               (asked->rules.scope == ON_CPU || add_on_seats(self, asked, "gpu", problem));
    }
    const workload_form *on_gpu = asked->work->forms[DEVICE_GPU];
    const size_t cards = on_gpu && asked->rules.scope != ON_CPU ? json_array_size(self->cards) : 0;
    /* A workload for GPUs that finds none gets a row that says so. */
    bool ok = !(self->on_cpu || self->on_metal) || asked->rules.scope == ON_GPUS ||
              (cards > 0 && !asked->work->forms[DEVICE_CPU]) ||
              add_at(self, asked, (case_site){0}, problem);
    for (size_t i = 0; ok && i < cards; i++) {
        const case_site site = {.card = json_array_get(self->cards, i)};
        ok = asked->work->joins && on_gpu->bound(asked->params, &site).link == LINK_PEER
                 ? add_links(self, asked, i, problem)
                 : add_at(self, asked, site, problem);
    }
    return ok;
}

bool plan_add(plan *self, const workload *work, const json_t *values, case_rules rules,
              error *problem)
{
    json_t *all_values = json_copy((json_t *)values);
    double total = 1;
    bool ok = true;
    self->wants_cpu = self->wants_cpu || work->forms[DEVICE_CPU];
    self->wants_gpu = self->wants_gpu || !work->forms[DEVICE_CPU];
    for (const axis *each = work->axes; ok && each->name; each++) {
        if (!json_object_get(all_values, each->name)) {
            json_t *list = json_array();
            ok = axis_read(each, each->fallback, self->machine, list, problem);
            json_object_set_new(all_values, each->name, list);
        }
        total *= (double)json_array_size(json_object_get(all_values, each->name));
    }
    if (ok && total + (double)self->count > MOST_CASES) {
        ok = FAIL(problem, ERROR_INPUT,
                  "that makes %.0f cases, and the most is 100,000; give fewer values",
                  total + (double)self->count);
    }
    for (size_t which = 0; ok && (double)which < total; which++) {
        const request asked = {work, combination(work, all_values, (size_t)total, which), rules,
                               rules.required && json_object_get(values, work->axes[0].name)};
        ok = add_on_devices(self, &asked, problem);
        json_decref(asked.params);
    }
    json_decref(all_values);
    return ok;
}

/* Takes `params`, which may be NULL. Adding a case may move the others. */
static bool add_ceiling(plan *self, size_t bounded, const workload *work, json_t *params,
                        size_t *ceiling, error *problem)
{
    const case_site site = {.seats = self->cases[bounded].site.seats};
    const case_rules rules = self->cases[bounded].rules;
    *ceiling = NO_CASE;
    json_object_set(params, "ranks", json_object_get(self->cases[bounded].params, "ranks"));
    const bool ok = !params || add_case(self, work, params, site, ceiling, problem);
    json_decref(params);
    /* A share of a ceiling shows nothing unless that ceiling is sound itself. */
    const bool judged_by_share =
        !rules.advisory && (!isnan(rules.floor_share) ||
                            (rules.usual_floor && self->cases[bounded].workload == &gemm_workload));
    if (ok && *ceiling != NO_CASE && self->cases[*ceiling].helper && judged_by_share) {
        self->cases[*ceiling].rules.usual_floor = true;
    }
    return ok;
}

bool plan_add_ceilings(plan *self, error *problem)
{
    /* Nothing may interrupt a soak's load. */
    const size_t asked = self->soak_seconds > 0 ? 0 : self->count;
    for (size_t i = 0; i < asked; i++) {
        const planned_case each = self->cases[i];
        const workload *work = each.workload;
        size_t ceiling = NO_CASE;
        size_t read_ceiling = NO_CASE;
        if (!add_ceiling(self, i, work->bound_by_reading ? &memory_workload : &peak_workload,
                         ceiling_params(&each), &ceiling, problem) ||
            (ceiling != NO_CASE && work->read_ceiling &&
             !add_ceiling(self, i, &memory_workload, work->read_ceiling(each.params, &each.site),
                          &read_ceiling, problem))) {
            return false;
        }
        self->cases[i].ceiling = ceiling;
        self->cases[i].read_ceiling = read_ceiling;
    }
    return true;
}

/* Noise comes in spells of a second or so, which a ratio cancels only if both rounds share one.
 * The ceiling goes second, so that in the first pass no tuning comes between the two. */
static size_t *put_ceilings_beside(const plan *self, const size_t *order)
{
    enum { ALONE, AWAITS_ITS_CASE, PLACED };
    size_t *paired = allocate(self->count, sizeof *paired);
    unsigned char *states = allocate(self->count, 1);
    for (const planned_case *each = self->cases; each < self->cases + self->count; each++) {
        if (each->ceiling != NO_CASE) {
            states[each->ceiling] = AWAITS_ITS_CASE;
        }
        if (each->read_ceiling != NO_CASE) {
            states[each->read_ceiling] = AWAITS_ITS_CASE;
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++) {
        const size_t ceilings[] = {self->cases[order[i]].read_ceiling,
                                   self->cases[order[i]].ceiling};
        if (states[order[i]] == ALONE) {
            paired[count++] = order[i];
        }
        for (size_t j = 0; j < COUNT_OF(ceilings); j++) {
            if (ceilings[j] != NO_CASE && states[ceilings[j]] == AWAITS_ITS_CASE) {
                paired[count++] = ceilings[j];
                states[ceilings[j]] = PLACED;
            }
        }
    }
    free(states);
    return paired;
}

size_t *plan_order(const plan *self, uint64_t seed, size_t pass)
{
    size_t *order = allocate(self->count, sizeof *order);
    for (size_t i = 0; i < self->count; i++) {
        order[i] = i;
    }
    random_source source = random_stream(seed, pass);
    random_shuffle(&source, order, self->count);
    size_t *paired = put_ceilings_beside(self, order);
    free(order);
    return paired;
}
