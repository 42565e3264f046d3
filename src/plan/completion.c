#include "plan/completion.h"

#include "model/params.h"
#include "plan/distributed.h"
#include "util/units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Includes the worker itself, and a library's scratch space. */
static double host_bytes(case_cost cost, const case_site *site)
{
    return 1.02 * cost.memory_bytes + 0x1p25 + 0x1p23 * (double)site->threads;
}

static bool fits_gpus(case_cost cost, const case_site *site)
{
    return (!site->gpu || gpu_holds(site->gpu, cost.gpu_bytes, cost.buffer_bytes)) &&
           (!site->peer || gpu_holds(site->peer, cost.gpu_bytes, cost.buffer_bytes));
}

static bool fits(const planned_case *which, const properties *params)
{
    const case_site *site = &which->site;
    const case_cost cost = form_at(which->workload, site)->cost(params, site);
    return host_bytes(cost, site) <= site->free_bytes && fits_gpus(cost, site);
}

/* The largest power of two that fits as `size`, or 0. */
static int64_t largest_size(const cpu_machine *machine, const planned_case *too_large)
{
    const axis *size_axis = NULL;
    error ignored;
    if (!find_axis(too_large->workload, "size", &size_axis, &ignored)) {
        return 0;
    }
    properties params = properties_copy(&too_large->params);
    int64_t size = INT64_C(1) << 44;
    for (; size > 0; size /= 2) {
        char text[24];
        snprintf(text, sizeof text, "%lld", (long long)size);
        scalar_list values = {0};
        const bool readable = axis_read(size_axis, text, machine, &values, &ignored);
        if (readable) {
            property_set(&params, "size", values.items[0]);
        }
        scalar_list_free(&values);
        if (readable && fits(too_large, &params)) {
            break;
        }
    }
    properties_free(&params);
    return size;
}

/* Advises the first of the workload's smaller cases that fits, by the parameters that differ. */
static void advise_smaller(const planned_case *too_large, char *advice, size_t advice_bytes)
{
    const workload_form *form = form_at(too_large->workload, &too_large->site);
    params_list smaller = form->smaller ? form->smaller(&too_large->params) : (params_list){0};
    FOR_EACH (each, &smaller) {
        if (!fits(too_large, each)) {
            continue;
        }
        properties changed = {0};
        for (const axis *which = too_large->workload->axes; which->name; which++) {
            const scalar value = property_get(each, which->name);
            if (!scalar_equal(value, property_get(&too_large->params, which->name))) {
                property_set(&changed, which->name,
                             value.kind == SCALAR_NULL ? scalar_text("auto") : value);
            }
        }
        char *words = params_label(&changed);
        snprintf(advice, advice_bytes, "try %s", words);
        free(words);
        properties_free(&changed);
        break;
    }
    params_list_free(&smaller);
}

bool check_fit(const cpu_machine *machine, const planned_case *added, error *problem)
{
    const case_site *site = &added->site;
    if (fits(added, &added->params)) {
        return true;
    }
    const int64_t size = largest_size(machine, added);
    char advice[128] = "free some memory, or use fewer threads";
    if (added->workload->inference) {
        snprintf(advice, sizeof advice, "free some memory, or try a smaller batch");
    }
    if (property_has(&added->params, "shape")) {
        snprintf(advice, sizeof advice, "free some memory, or try a smaller shape");
    }
    if (size >= 1 << 20) {
        snprintf(advice, sizeof advice, "try size=%lldMiB", (long long)size >> 20);
    } else if (size > 0) {
        snprintf(advice, sizeof advice, "try size=%lld", (long long)size);
    }
    advise_smaller(added, advice, sizeof advice);
    if (!fits_gpus(added->cost, site)) {
        const double memory_bytes = site->gpu->memory_bytes;
        return FAIL(problem, ERROR_INPUT,
                    "needs %s on the GPU, which has %s and allows %s in one buffer; %s",
                    bytes_label(added->cost.gpu_bytes).text, bytes_label(memory_bytes).text,
                    bytes_label(fmin(memory_bytes, site->gpu->largest_buffer_bytes)).text, advice);
    }
    return FAIL(problem, ERROR_INPUT, "needs %s of memory, and %s is free%s; %s",
                bytes_label(host_bytes(added->cost, site)).text, bytes_label(site->free_bytes).text,
                machine->memory.set_by_cgroup ? " under the cgroup's limit" : "", advice);
}

static bool complete_whole(const plan *self, planned_case *added, properties *params,
                           error *problem)
{
    const workload_form *form = form_at(added->workload, &added->site);
    const bool completed =
        (form || FAIL(problem, ERROR_UNSUPPORTED, "it needs a GPU, and none is being tested")) &&
        (!property_is(params, "operands", "sent") ||
         FAIL(problem, ERROR_UNSUPPORTED, "operands are sent between ranks; give --ranks N")) &&
        (!form->complete || form->complete(params, &added->site, problem));
    added->params = in_axis_order(added->workload, params);
    if (!completed) {
        return false;
    }
    added->cost = form->cost(&added->params, &added->site);
    if (check_fit(self->machine, added, problem)) {
        return true;
    }
    problem->kind =
        self->lenient && added->workload->optional_if_large ? ERROR_UNSUPPORTED : problem->kind;
    return false;
}

/* On one NUMA node a case gets no more threads than that node has, and a core's second thread only
 * if it asked for more than one a core. A workload with no `threads` axis runs on one. */
static void place_threads(const cpu_machine *machine, properties *params, case_site *site)
{
    const cpu_slot *slots = machine->slots;
    site->threads = (size_t)fmax(1, property_number(params, "threads"));
    if (property_has(params, "numa")) {
        size_t count = 0;
        slots = cpu_node_slots(machine, (int)property_integer(params, "numa"), &count);
        while (machine->slots[site->threads - 1].rank_in_core == 0 && count > 1 &&
               slots[count - 1].rank_in_core > 0) {
            count--;
        }
        site->threads = count < site->threads ? count : site->threads;
        property_set(params, "threads", scalar_count((double)site->threads));
    }
    site->caches = slots[site->threads - 1].caches;
}

bool complete_case(const plan *self, planned_case *added, properties *params, error *problem)
{
    const workload *work = added->workload;
    case_site *site = &added->site;
    const workload_form *form = form_at(work, site);
    site->work = work;
    site->participant_count = added->participants.count;
    site->cap = self->cap;
    site->free_bytes = self->machine->memory.bytes;
    if (site->gpu) {
        property_remove(params, "threads");
        property_remove(params, "numa");
    } else if (form && work->sharing != SHARING_EXCHANGE) {
        place_threads(self->machine, params, site);
    }
    const bool fits =
        case_is_distributed(added) && work->sharing != SHARING_EXCHANGE && !added->folder
            ? complete_pooled(self, added, params, problem)
            : complete_whole(self, added, params, problem);
    if (!fits && problem->kind == ERROR_UNSUPPORTED && !added->skipped) {
        added->skipped = copy_string(problem->message);
    }
    added->cost.unit = added->cost.unit ? added->cost.unit : work->unit;
    return fits || problem->kind == ERROR_UNSUPPORTED;
}
