#include "plan/devices.h"

#include "util/text.h"

#include <stdlib.h>

void gpu_inventory_free(gpu_inventory *inventory)
{
    for (size_t i = 0; i < BACK_ENDS; i++) {
        SCHEMA_FREE(gpu_discovery, &inventory->found[i]);
    }
    SCHEMA_FREE_LIST(pci_accelerator, &inventory->on_bus);
}

__attribute__((format(printf, 3, 4))) static void
add_untested(device_choice *chosen, const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *LIST_ADD(&chosen->untested) =
        (untested_device){.device = copy_string(subject), .reason = format_list(format, arguments)};
    va_end(arguments);
}

/* A GPU whose vendor has its own back end is used through another only when it is named. It would
 * otherwise be measured twice, once far under its speed. */
static bool is_used_unnamed(const back_end *row, const gpu_info *gpu)
{
    return !gpu->is_cpu && (row->vendor || back_end_of_vendor(gpu->vendor_id) == row);
}

static void choose_gpu(const gpu_info *gpu, device_choice *chosen)
{
    if (gpu->unusable) {
        char *label = gpu_label(gpu);
        add_untested(chosen, gpu->device, "%s was not tested: %s.", label, gpu->unusable);
        free(label);
    } else {
        *LIST_ADD(&chosen->gpus) = SCHEMA_COPY(gpu_info, gpu);
    }
}

static void add_absent(const gpu_discovery *found, const char *name, size_t index,
                       device_choice *chosen)
{
    char *subject = format_string("%s:%zu", name, index);
    if (found->problem) {
        add_untested(chosen, subject, "%s was not tested: %s.", subject, found->problem);
    } else {
        add_untested(chosen, subject, "There is no %s: the driver shows %zu, numbered from 0.",
                     subject, found->gpus.count);
    }
    free(subject);
}

static void choose_from(const device_request *request, const gpu_inventory *inventory, size_t which,
                        device_choice *chosen)
{
    const back_end *row = &back_ends[which];
    const gpu_discovery *found = &inventory->found[which];
    for (size_t i = 0; i <= MOST_DEVICE_INDEX; i++) {
        const gpu_info *gpu = i < found->gpus.count ? &found->gpus.items[i] : NULL;
        const bool asked = request->named[which][i] || (request->whole[which] && (gpu || i == 0));
        if (gpu && (asked || (request->present_gpus && is_used_unnamed(row, gpu)))) {
            choose_gpu(gpu, chosen);
        } else if (asked) {
            add_absent(found, row->name, i, chosen);
        }
    }
}

static bool shows_address(const gpu_discovery *found, const char *address)
{
    FOR_EACH (gpu, &found->gpus) {
        if (text_is(gpu->pci, address)) {
            return true;
        }
    }
    return false;
}

static bool manages_address(const gpu_discovery *found, const char *address)
{
    FOR_EACH (gpu, &found->managed) {
        if (text_is(gpu->pci, address)) {
            return true;
        }
    }
    return false;
}

/* Records a GPU that is present, and that its back end does not show. */
static void add_unreached(const gpu_inventory *inventory, size_t which, const char *vendor,
                          const char *address, device_choice *chosen)
{
    const back_end *row = &back_ends[which];
    const char *problem = row->vendor ? inventory->found[which].problem : NULL;
    char *subject = format_string("pci:%s", address);
    char *why = inventory->restricted[which] && (!problem || strstr(problem, "shows no GPU"))
                    ? format_string("%s hides every GPU; unset it", row->visible_devices_variable)
                    : copy_string(problem ? problem : row->missing_advice);
    add_untested(chosen, subject,
                 "The %s GPU at %s was not tested: %s. For a verdict on the CPU alone, give "
                 "--device cpu.",
                 vendor, address, why);
    free(why);
    free(subject);
}

/* Returns how many of the management library's GPUs the visible-devices variable hides. */
static size_t account_for_managed(const gpu_inventory *inventory, size_t which,
                                  device_choice *chosen)
{
    const back_end *row = &back_ends[which];
    const gpu_discovery *found = &inventory->found[which];
    size_t hidden = 0;
    for (size_t i = 0; i < found->managed.count; i++) {
        const managed_gpu *each = &found->managed.items[i];
        if (!each->pci && each->problem) {
            char *subject = format_string("%s:%zu", row->health->library, i);
            add_untested(chosen, subject, "GPU %zu of %s was not tested: %s.", i, row->health->tool,
                         each->problem);
            free(subject);
        } else if (!each->pci || shows_address(found, each->pci)) {
            continue;
        } else if (inventory->restricted[which] && found->gpus.count > 0) {
            hidden++;
        } else {
            add_unreached(inventory, which, row->vendor, each->pci, chosen);
        }
    }
    return hidden;
}

static bool reaches_vendor(const back_end *row, const gpu_discovery *found, double vendor_id)
{
    FOR_EACH (gpu, &found->gpus) {
        if (row->vendor || gpu->vendor_id == vendor_id) {
            return true;
        }
    }
    return false;
}

/* Returns how many GPUs on the bus seem to belong to others. A container sees the whole bus. */
static size_t account_for_bus(const gpu_inventory *inventory, device_choice *chosen)
{
    size_t hidden = 0;
    FOR_EACH (each, &inventory->on_bus) {
        const back_end *row = back_end_of_vendor(each->vendor_id);
        const size_t which = (size_t)(row - back_ends);
        const gpu_discovery *found = &inventory->found[which];
        const bool reached = reaches_vendor(row, found, each->vendor_id);
        /* A driver that gives no addresses may well be showing this GPU. */
        if (manages_address(found, each->address) || shows_address(found, each->address) ||
            (reached && !found->gpus.items->pci)) {
            continue;
        }
        if (reached && each->driver) {
            hidden++;
        } else {
            add_unreached(inventory, which, each->vendor, each->address, chosen);
        }
    }
    return hidden;
}

static void account_for_all(const gpu_inventory *inventory, device_choice *chosen)
{
    text_stream sentences;
    FILE *out = text_stream_open(&sentences);
    for (size_t i = 0; i < BACK_ENDS; i++) {
        const size_t by_variable = account_for_managed(inventory, i, chosen);
        if (by_variable > 0) {
            fprintf(out, "%s hides %zu of this machine's GPUs. ",
                    back_ends[i].visible_devices_variable, by_variable);
        }
    }
    const size_t by_container = account_for_bus(inventory, chosen);
    if (by_container > 0) {
        fprintf(out, "The PCI bus has %zu more than the driver shows, as in a container or a job. ",
                by_container);
    }
    char *text = text_stream_close(&sentences);
    chosen->inventory.hidden = *text ? copy_string(text_trim(text)) : NULL;
    free(text);

    /* A vendor's driver that hangs or crashes implies a GPU, whatever the bus shows. */
    for (size_t i = 0; i < BACK_ENDS && chosen->untested.count == 0; i++) {
        if (back_ends[i].vendor && inventory->found[i].crashed) {
            add_untested(chosen, back_ends[i].name, "%s's driver could not list its GPUs: %s.",
                         back_ends[i].vendor, or_empty(inventory->found[i].problem));
        }
    }
}

device_choice choose_devices(const device_request *request, const gpu_inventory *inventory)
{
    device_choice chosen = {.inventory = SCHEMA_BLANK(device_inventory)};
    size_t shown = 0;
    for (size_t i = 0; i < BACK_ENDS; i++) {
        FOR_EACH (gpu, &inventory->found[i].gpus) {
            shown += is_used_unnamed(&back_ends[i], gpu);
        }
        choose_from(request, inventory, i, &chosen);
    }
    chosen.inventory.shown = (double)shown;
    if (!request->present_gpus) {
        return chosen;
    }
    account_for_all(inventory, &chosen);
    const bool none = shown == 0 && chosen.untested.count == 0;
    if (none && request->some_gpu) {
        add_untested(&chosen, "gpu", "No GPU was found. Under %s: %s.", MAIN_BACK_END->title,
                     or_empty(inventory->found[MAIN_BACK_END - back_ends].problem));
    }
    chosen.inventory.none = none && !request->some_gpu;
    return chosen;
}

static bool has_case_for(const plan *cases, const gpu_info *gpu)
{
    for (size_t i = 0; i < cases->count; i++) {
        const planned_case *each = &cases->cases[i];
        if (each->site.gpu == gpu || each->site.peer == gpu ||
            (case_is_distributed(each) && each->site.gpu)) {
            return true;
        }
    }
    return false;
}

void add_gaps(device_choice *chosen, const plan *cases)
{
    FOR_EACH (gpu, &chosen->gpus) {
        char *label = gpu_label(gpu);
        const bool planned = has_case_for(cases, gpu);
        if (!planned) {
            add_untested(chosen, gpu->device,
                         "%s was not tested: the profile has no case for it. For a verdict on the "
                         "CPU alone, give --device cpu.",
                         label);
        }
        FOR_EACH (gap, &gpu->gaps) {
            if (planned && !gap->optional) {
                add_untested(chosen, gpu->device, "The %s of %s was not tested: %s.", gap->part,
                             label, gap->reason);
            }
        }
        free(label);
    }
}

void device_choice_free(device_choice *chosen)
{
    SCHEMA_FREE_LIST(gpu_info, &chosen->gpus);
    SCHEMA_FREE_LIST(untested_device, &chosen->untested);
    SCHEMA_FREE(device_inventory, &chosen->inventory);
}
