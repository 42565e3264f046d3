/* Reports the devices and cores that a run left out, and GPUs that are not a known product. */
#include "checks/check.h"
#include "util/text.h"
#include "util/units.h"

static void report_unknown_products(const run *whole, check_output *out)
{
    string_list reported = {0};
    FOR_EACH (gpu, run_gpus(whole)) {
        const char *name = or_empty(gpu->name);
        if (gpu->product || string_list_has(&reported, name)) {
            continue;
        }
        string_list_add(&reported, name);
        add_finding(out, FINDING_PEAK_UNKNOWN, on_device(gpu->device),
                    "%s with %s is not a known product%s, so any peaks come from what it reports, "
                    "and its floors are low.",
                    name, bytes_label(gpu->memory_bytes).text,
                    gpu->is_slice ? " or a slice of one" : "");
    }
    string_list_free(&reported);
}

static void report_binding(const run *whole, check_output *out)
{
    const launcher_hint *launcher = &whole->session->inventory.launcher;
    const cpu_info *cpu = whole->manifest.hosts.count ? whole->manifest.hosts.items[0].cpu : NULL;
    if (launcher->name && cpu && 2 * cpu->threads <= cpu->cores &&
        !(cpu->quota_cores < cpu->threads + 1)) {
        add_finding(out, FINDING_CORES_UNTESTED, on_device("cpu"),
                    "%s bound this host's ranks to %.0f of its %.0f cores, and the rest were not "
                    "tested.",
                    launcher->name, cpu->threads, cpu->cores);
        set_action(out, "Give it %s.", or_empty(launcher->unbinding));
    }
}

static void check_inventory(const evidence *known, check_output *out)
{
    const run *whole = known->whole;
    const device_inventory *inventory = &whole->session->inventory;

    /* In a launch, each node's own run has the rest. */
    if (whole->manifest.cluster) {
        return;
    }
    report_binding(whole, out);
    bool tested_more = false;
    FOR_EACH (each, &whole->results) {
        tested_more = tested_more || result_on_port(each) || each->traits.measures_storage;
    }
    if (inventory->none) {
        add_finding(out, FINDING_NO_GPU, on_device("cpu"), "No GPU was found%s.",
                    tested_more ? "" : ", so only the CPU was tested");
    }
    if (inventory->hidden) {
        add_finding(out, FINDING_GPUS_HIDDEN, on_device("all"),
                    "%s The verdict does not cover them.", inventory->hidden);
        set_action(out, "Give --expect gpus=N to make a missing GPU fail.");
    }
    report_unknown_products(whole, out);
}

const check inventory_check = {.of_run = check_inventory, .needs = NEEDS_ROUNDS};
