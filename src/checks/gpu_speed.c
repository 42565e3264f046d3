/* Reports slow GPUs and slow links of GPUs, with the likely cause. A GPU gets one finding for each
 * of its components and each kind of slowness. */
#include "checks/check.h"
#include "checks/gpu_facts.h"
#include "checks/vendor_table.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

typedef enum {
    UNDER_FLOOR,
    UNDER_ADVISORY_FLOOR,
    BEHIND_SIBLINGS,
    BEHIND_ONLY_PEER,
    SLOWNESS_KINDS
} slowness;

typedef enum { GPU_ITSELF, HOST_LINK, PEER_LINK, GPU_COMPONENTS } gpu_component;

static gpu_component component_of(const result *each)
{
    if (each->description->peer) {
        return PEER_LINK;
    }
    return each->description->wiring != WIRING_NONE ? HOST_LINK : GPU_ITSELF;
}

static bool is_slow(const evidence *known, const result *each, slowness kind)
{
    const result_evidence *own = evidence_on(known, each);
    if (kind >= BEHIND_SIBLINGS) {
        return kind == BEHIND_SIBLINGS ? own->among_gpus.lags : own->among_gpus.behind_only_peer;
    }
    return own->by_floor == VERDICT_FAIL && !own->contended &&
           each->description->advisory == (kind == UNDER_ADVISORY_FLOOR) &&
           run_gpu(known->whole, each->device);
}

static double shortfall(const evidence *known, const result *each, slowness kind)
{
    const double median = evidence_on(known, each)->among_gpus.spread.reference;
    return 1 - each->figure.value / (kind >= BEHIND_SIBLINGS ? median : each->floor);
}

static void print_figure(FILE *stream, const evidence *known, const result *worst, slowness kind)
{
    const peer_spread *siblings = &evidence_on(known, worst)->among_gpus.spread;
    fprintf(stream, "%s gives %s %s", worst->label, figure_label(worst->figure.value).text,
            worst->unit);
    if (kind == BEHIND_SIBLINGS) {
        fprintf(stream, ", %.0f%% under the median of its %zu siblings (%s)",
                100 * shortfall(known, worst, kind), siblings->count - 1,
                figure_label(siblings->reference).text);
    } else if (kind == BEHIND_ONLY_PEER) {
        fprintf(stream,
                ", and its one sibling gives %s (only a warning: finding an outlier needs three or "
                "more GPUs)",
                figure_label(2 * siblings->reference - worst->figure.value).text);
    } else {
        fprintf(stream, ", against a floor of %s", figure_label(worst->floor).text);
        if (worst->floor_source) {
            fprintf(stream, " (%.0f%% of the peak%s)", 100 * worst->floor / worst->peak.value,
                    kind == UNDER_ADVISORY_FLOOR ? "; this floor is inferred, so it only warns"
                                                 : "");
        }
    }
}

static void print_cause_in_gpu(FILE *stream, const gpu_info *gpu, const gpu_history *history,
                               const result *worst)
{
    const double clock_mhz = sample_during(history, worst, GPU_CLOCK);
    const double watts = sample_during(history, worst, GPU_POWER);
    if (throttled_share(history, THROTTLE_THERMAL) > 0) {
        fputs("The likely cause is heat: the GPU was thermally throttled.", stream);
    } else if (throttled_share(history, THROTTLE_HARDWARE_SLOWDOWN | THROTTLE_POWER_BRAKE) > 0) {
        fputs("The likely cause is its power supply: its hardware slowed it down.", stream);
    } else if (gpu_power_is_limited(gpu)) {
        fputs("The likely cause is its power limit, which is under the default.", stream);
    } else {
        if (!isnan(clock_mhz + watts)) {
            fprintf(stream, "It ran at %.0f MHz and %.0f W. ", clock_mhz, watts);
        }
        fputs(gpu_advice.locked_clocks, stream);
    }
}

static void print_cause(FILE *stream, const run *whole, const gpu_info *gpu, const result *worst)
{
    const gpu_history *history = run_gpu_history(whole, or_empty(gpu->device));
    char *degraded = describe_degraded_pcie(gpu, history);
    if (component_of(worst) == GPU_ITSELF) {
        print_cause_in_gpu(stream, gpu, history, worst);
    } else if (worst->description->wiring == WIRING_DIRECT) {
        const bool some_down = direct_links_up(&health_after(history)->direct_links) <
                               direct_links_of_siblings(run_gpus(whole), gpu);
        fputs(some_down ? gpu_advice.direct_links_down : gpu_advice.direct_link_errors, stream);
    } else if (degraded) {
        fprintf(stream, "The likely cause is its link, which is %s.", degraded);
    } else {
        fputs("Look at the PCIe switches and risers on its path, at IOMMU and ACS settings, and at "
              "the host's memory.",
              stream);
    }
    free(degraded);
}

/* `blamed` has the results that are put down to the GPU. */
static void report_slowness(const evidence *known, const gpu_info *gpu, const index_list *blamed,
                            gpu_component component, slowness kind, check_output *out)
{
    static const char *const subjects[] = {"", "The host link of ",
                                           "The links between other GPUs and "};
    const result *worst = NULL;
    size_t count = 0;
    FOR_EACH (index, blamed) {
        const result *each = &known->whole->results.items[*index];
        if (component_of(each) == component && is_slow(known, each, kind)) {
            count++;
            worst = !worst || shortfall(known, each, kind) > shortfall(known, worst, kind) ? each
                                                                                           : worst;
        }
    }
    if (!worst) {
        return;
    }
    const finding_id types[] = {FINDING_BELOW_FLOOR, FINDING_BELOW_FLOOR,
                                component == GPU_ITSELF ? FINDING_SLOW_GPU : FINDING_SLOW_LINK,
                                FINDING_UNEVEN_PAIR};
    text_stream text;
    FILE *stream = text_stream_open(&text);
    print_figure(stream, known, worst, kind);
    fputs(". ", stream);
    print_cause(stream, known->whole, gpu, worst);
    char *details = text_stream_close(&text);
    char *named = gpu_label(gpu);
    add_finding_as(out, types[kind],
                   kind == UNDER_FLOOR || kind == BEHIND_SIBLINGS ? SEVERITY_FAIL : SEVERITY_WARN,
                   on_device(gpu->device), "%s%s %s slow in %zu case%s%s", subjects[component],
                   named, component == PEER_LINK ? "are" : "is", count,
                   count == 1 ? ": " : "s. At worst, ", details);
    free(named);
    free(details);
}

/* A slow link between two GPUs is put down to the one that has more slow links. */
static index_groups group_by_blamed_device(const evidence *known)
{
    const result_list *results = &known->whole->results;
    bool *slow_links = allocate(results->count, sizeof *slow_links);
    for (size_t i = 0; i < results->count; i++) {
        for (slowness kind = 0; kind < SLOWNESS_KINDS; kind++) {
            slow_links[i] |= component_of(&results->items[i]) == PEER_LINK &&
                             is_slow(known, &results->items[i], kind);
        }
    }
    const char **blamed = blame_devices(known->whole, &known->parts, slow_links);
    index_groups devices = {0};
    for (size_t i = 0; i < results->count; i++) {
        groups_add(&devices, blamed[i], i);
    }
    free((void *)blamed);
    free(slow_links);
    return devices;
}

static void check_slow_gpus(const evidence *known, check_output *out)
{
    index_groups devices = group_by_blamed_device(known);
    FOR_EACH (gpu, run_gpus(known->whole)) {
        const index_group *blamed = groups_find(&devices, or_empty(gpu->device));
        for (gpu_component component = 0; blamed && component < GPU_COMPONENTS; component++) {
            for (slowness kind = 0; kind < SLOWNESS_KINDS; kind++) {
                report_slowness(known, gpu, &blamed->members, component, kind, out);
            }
        }
    }
    groups_free(&devices);
}

const check slow_gpu_check = {.of_run = check_slow_gpus, .needs = NEEDS_ROUNDS};
