#include "plan/devices.h"

#include "model/gpu.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum { NVIDIA = 0x10de };

const char *const back_end_names[] = {"cuda", "opencl"};

void gpu_inventory_free(gpu_inventory *inventory)
{
    for (size_t i = 0; i < BACK_ENDS; i++) {
        json_decref(inventory->surveys[i]);
    }
    json_decref(inventory->on_bus);
}

__attribute__((format(printf, 3, 4))) static void
add_untested(device_choice *chosen, const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *reason = format_list(format, arguments);
    va_end(arguments);
    json_array_append_new(chosen->untested, json_pack("{so so}", "device", json_text(subject),
                                                      "reason", json_text(reason)));
    free(reason);
}

/* Through OpenCL, an NVIDIA card would be measured a second time, and far under its speed. */
static bool is_used_unnamed(const json_t *card)
{
    return !json_is_true(json_object_get(card, "is_cpu")) &&
           member_integer(card, "vendor_id") != NVIDIA;
}

static const json_t *cards_of(const gpu_inventory *inventory, size_t back_end)
{
    return json_object_get(inventory->surveys[back_end], "cards");
}

static void choose_from(const device_request *request, const gpu_inventory *inventory,
                        size_t back_end, device_choice *chosen)
{
    const json_t *cards = cards_of(inventory, back_end);
    const char *problem = member_string(inventory->surveys[back_end], "problem");
    const char *name = back_end_names[back_end];
    for (size_t i = 0; i <= MOST_DEVICE_INDEX; i++) {
        json_t *card = json_array_get(cards, i);
        const bool asked =
            request->named[back_end][i] || (request->whole[back_end] && (card || !i));
        char *subject = format_string("%s:%zu", name, i);
        if (!card && asked && problem) {
            add_untested(chosen, subject, "%s was not tested: %s.", subject, problem);
        } else if (!card && asked) {
            add_untested(chosen, subject, "There is no %s: the driver shows %zu, numbered from 0.",
                         subject, json_array_size(cards));
        } else if (asked || (card && request->present_gpus && is_used_unnamed(card))) {
            char *label = card_label(card);
            if (member_string(card, "unusable")) {
                add_untested(chosen, subject, "%s was not tested: %s.", label,
                             member_text(card, "unusable"));
            } else {
                json_array_append(chosen->cards, card);
            }
            free(label);
        }
        free(subject);
    }
}

static bool lists(const json_t *entries, const char *key, const char *value)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (member_is(json_array_get(entries, i), key, value)) {
            return true;
        }
    }
    return false;
}

static void add_unreached(device_choice *chosen, const char *vendor, const char *address,
                          const char *why)
{
    char *subject = format_string("pci:%s", address);
    add_untested(chosen, subject,
                 "The %s GPU at %s was not tested: %s. For a verdict on the CPU alone, give "
                 "--device cpu.",
                 vendor, address, why);
    free(subject);
}

static const char *why_cuda_lacks_it(const gpu_inventory *inventory)
{
    const char *problem = member_string(inventory->surveys[BACK_END_CUDA], "problem");
    if (inventory->visible && (!problem || strstr(problem, "shows no GPU"))) {
        return "CUDA_VISIBLE_DEVICES hides every card; unset it";
    }
    return problem
               ? problem
               : "NVIDIA's driver does not offer it; look for NVRM and Xid in the kernel's log, "
                 "and for MIG mode with no instance";
}

/* Returns how many cards NVML knows that CUDA_VISIBLE_DEVICES has left out. */
static size_t account_for_managed(const gpu_inventory *inventory, device_choice *chosen)
{
    const json_t *cards = cards_of(inventory, BACK_END_CUDA);
    const json_t *managed = json_object_get(inventory->surveys[BACK_END_CUDA], "managed");
    size_t hidden = 0;
    for (size_t i = 0; i < json_array_size(managed); i++) {
        const json_t *each = json_array_get(managed, i);
        const char *address = member_string(each, "pci");
        if (!address && member_string(each, "problem")) {
            char *subject = format_string("nvml:%zu", i);
            add_untested(chosen, subject, "GPU %zu of nvidia-smi was not tested: %s.", i,
                         member_text(each, "problem"));
            free(subject);
        } else if (!address || lists(cards, "pci", address)) {
            continue;
        } else if (inventory->visible && json_array_size(cards) > 0) {
            hidden++;
        } else {
            add_unreached(chosen, "NVIDIA", address, why_cuda_lacks_it(inventory));
        }
    }
    return hidden;
}

static bool reaches_vendor(const gpu_inventory *inventory, int64_t vendor)
{
    const json_t *cards = cards_of(inventory, vendor == NVIDIA ? BACK_END_CUDA : BACK_END_OPENCL);
    for (size_t i = 0; i < json_array_size(cards); i++) {
        if (vendor == NVIDIA || member_integer(json_array_get(cards, i), "vendor_id") == vendor) {
            return true;
        }
    }
    return false;
}

/* A container sees the whole host's bus. Returns how many cards there seem to belong to others. */
static size_t account_for_bus(const gpu_inventory *inventory, device_choice *chosen)
{
    const json_t *managed = json_object_get(inventory->surveys[BACK_END_CUDA], "managed");
    size_t hidden = 0;
    for (size_t i = 0; i < json_array_size(inventory->on_bus); i++) {
        const json_t *each = json_array_get(inventory->on_bus, i);
        const char *address = member_text(each, "address");
        const int64_t vendor = member_integer(each, "vendor_id");
        const json_t *cards =
            cards_of(inventory, vendor == NVIDIA ? BACK_END_CUDA : BACK_END_OPENCL);
        const bool reached = reaches_vendor(inventory, vendor);
        const bool addressed = member_string(json_array_get(cards, 0), "pci") != NULL;
        if (lists(managed, "pci", address) || lists(cards, "pci", address) ||
            (reached && !addressed)) {
            continue;
        }
        if (reached && member_string(each, "driver")) {
            hidden++;
        } else {
            add_unreached(chosen, member_text(each, "vendor"), address,
                          vendor == NVIDIA ? why_cuda_lacks_it(inventory)
                                           : "OpenCL does not show it; install ocl-icd-libopencl1, "
                                             "libclblast1 and the vendor's OpenCL driver");
        }
    }
    return hidden;
}

static void account_for_all(const gpu_inventory *inventory, device_choice *chosen)
{
    const size_t by_variable = account_for_managed(inventory, chosen);
    const size_t by_container = account_for_bus(inventory, chosen);
    char *text = NULL;
    if (by_variable > 0) {
        append_string(&text, "CUDA_VISIBLE_DEVICES hides %zu of this machine's GPUs. ",
                      by_variable);
    }
    if (by_container > 0) {
        append_string(
            &text, "The PCI bus has %zu more than the driver shows, as in a container or a job. ",
            by_container);
    }
    if (text) {
        json_object_set_new(chosen->census, "hidden", json_text(text_trim(text)));
    }
    free(text);
}

device_choice choose_devices(const device_request *request, const gpu_inventory *inventory)
{
    device_choice chosen = {json_array(), json_array(), json_object()};
    json_int_t shown = 0;
    for (size_t back_end = 0; back_end < BACK_ENDS; back_end++) {
        const json_t *cards = cards_of(inventory, back_end);
        for (size_t i = 0; i < json_array_size(cards); i++) {
            shown += is_used_unnamed(json_array_get(cards, i));
        }
        choose_from(request, inventory, back_end, &chosen);
    }
    json_object_set_new(chosen.census, "shown", json_integer(shown));
    if (!request->present_gpus) {
        return chosen;
    }
    account_for_all(inventory, &chosen);
    /* A driver that hangs or crashes is there for a GPU's sake, whatever the bus shows. */
    if (json_array_size(chosen.untested) == 0 &&
        json_is_true(json_object_get(inventory->surveys[BACK_END_CUDA], "broke"))) {
        add_untested(&chosen, "cuda", "NVIDIA's driver could not list its GPUs: %s.",
                     member_text(inventory->surveys[BACK_END_CUDA], "problem"));
    }
    const bool none = shown == 0 && json_array_size(chosen.untested) == 0;
    if (none && request->some_gpu) {
        add_untested(&chosen, "gpu", "No GPU was found. Under CUDA: %s.",
                     member_text(inventory->surveys[BACK_END_CUDA], "problem"));
    }
    json_object_set_new(chosen.census, "none", json_boolean(none && !request->some_gpu));
    return chosen;
}

void add_gaps(device_choice *chosen, const plan *cases)
{
    for (size_t i = 0; i < json_array_size(chosen->cards); i++) {
        const json_t *card = json_array_get(chosen->cards, i);
        const json_t *gaps = json_object_get(card, "gaps");
        char *label = card_label(card);
        bool planned = false;
        for (size_t j = 0; j < cases->count; j++) {
            const case_site *site = &cases->cases[j].site;
            planned =
                planned || site->card == card || site->peer == card || (site->seats && site->card);
        }
        if (!planned) {
            add_untested(chosen, member_text(card, "device"),
                         "%s was not tested: the profile has no case for it. For a verdict on the "
                         "CPU alone, give --device cpu.",
                         label);
        }
        for (size_t j = 0; planned && j < json_array_size(gaps); j++) {
            const json_t *gap = json_array_get(gaps, j);
            if (json_object_get(gap, "optional")) {
                continue;
            }
            add_untested(chosen, member_text(card, "device"), "The %s of %s was not tested: %s.",
                         member_text(gap, "part"), label, member_text(gap, "reason"));
        }
        free(label);
    }
}

void device_choice_free(device_choice *chosen)
{
    json_decref(chosen->cards);
    json_decref(chosen->untested);
    json_decref(chosen->census);
}
