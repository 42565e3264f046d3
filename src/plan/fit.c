#include "plan/fit.h"

#include "model/gpu.h"
#include "plan/axes.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdio.h>

/* With room for the worker itself, and for a library's scratch space. */
static double host_bytes(case_cost cost, const case_site *site)
{
    return 1.02 * cost.memory_bytes + 0x1p25 + 0x1p23 * (double)site->threads;
}

static bool fits_cards(case_cost cost, const case_site *site)
{
    return (!site->card || card_holds(site->card, cost.card_bytes, cost.buffer_bytes)) &&
           (!site->peer || card_holds(site->peer, cost.card_bytes, cost.buffer_bytes));
}

static bool fits(const planned_case *which, const json_t *params)
{
    const case_site *site = &which->site;
    const case_cost cost = form_at(which->workload, site)->cost(params, site);
    return host_bytes(cost, site) <= site->free_bytes && fits_cards(cost, site);
}

/* The largest power of two that fits as `size`, or 0. */
static int64_t largest_size(const cpu_machine *machine, const planned_case *too_large)
{
    const axis *size_axis = NULL;
    error ignored;
    if (!find_axis(too_large->workload, "size", &size_axis, &ignored)) {
        return 0;
    }
    json_t *params = json_deep_copy(too_large->params);
    int64_t size = INT64_C(1) << 44;
    for (; size > 0; size /= 2) {
        char text[24];
        snprintf(text, sizeof text, "%lld", (long long)size);
        json_t *values = json_array();
        const bool found = axis_read(size_axis, text, machine, values, &ignored) &&
                           json_object_set(params, "size", json_array_get(values, 0)) == 0 &&
                           fits(too_large, params);
        json_decref(values);
        if (found) {
            break;
        }
    }
    json_decref(params);
    return size;
}

bool check_fit(const cpu_machine *machine, const planned_case *added, error *problem)
{
    const case_site *site = &added->site;
    if (fits(added, added->params)) {
        return true;
    }
    const int64_t size = largest_size(machine, added);
    char advice[64] = "free some memory, or use fewer threads";
    if (added->workload->inference) {
        snprintf(advice, sizeof advice, "free some memory, or try a smaller batch");
    }
    if (json_object_get(added->params, "shape")) {
        snprintf(advice, sizeof advice, "free some memory, or try a smaller shape");
    }
    if (size >= 1 << 20) {
        snprintf(advice, sizeof advice, "try size=%lldMiB", (long long)size >> 20);
    } else if (size > 0) {
        snprintf(advice, sizeof advice, "try size=%lld", (long long)size);
    }
    if (!fits_cards(added->cost, site)) {
        const double memory_bytes = member_figure(site->card, "memory_bytes");
        return FAIL(
            problem, ERROR_INPUT,
            "needs %s on the card, which has %s and allows %s in one buffer; %s",
            bytes_label(added->cost.card_bytes).text, bytes_label(memory_bytes).text,
            bytes_label(fmin(memory_bytes, member_figure(site->card, "largest_buffer_bytes"))).text,
            advice);
    }
    return FAIL(problem, ERROR_INPUT, "needs %s of memory, and %s is free%s; %s",
                bytes_label(host_bytes(added->cost, site)).text, bytes_label(site->free_bytes).text,
                machine->memory.set_by_cgroup ? " under the cgroup's limit" : "", advice);
}
