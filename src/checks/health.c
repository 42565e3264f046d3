#include "checks/health.h"

#include "checks/findings.h"
#include "checks/readings.h"
#include "commands/soak/checks.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    run *whole;
    const json_t *card;
    const char *device;
    const char *label;
    const json_t *readings, *before, *after;
    finding_effect on_speed; /* of a fault that only makes the card slower */
} patient;

static double rise(const patient *self, const char *counter)
{
    return member_figure(self->after, counter) - member_figure(self->before, counter);
}

static void judge_memory(const patient *self)
{
    const double rows = rise(self, "rows_corrected") + rise(self, "rows_uncorrected");
    if (rise(self, "ecc_uncorrected") > 0) {
        add_finding(self->whole, self->device, "ecc-error", EFFECT_FAIL,
                    "%s had %.0f uncorrectable ECC errors during the run, so its memory is losing "
                    "data. Reset it with `nvidia-smi -r`, and have it replaced if they come back.",
                    self->label, rise(self, "ecc_uncorrected"));
    } else if (member_integer(self->before, "ecc_uncorrected") > 0) {
        add_finding(self->whole, self->device, "ecc-history", EFFECT_WARN,
                    "%s has had %.0f uncorrectable ECC errors since its driver was loaded, though "
                    "none in this run. Reset it with `nvidia-smi -r`, and watch it.",
                    self->label, member_figure(self->before, "ecc_uncorrected"));
    }
    if (rise(self, "ecc_corrected") > 0) {
        add_finding(
            self->whole, self->device, "ecc-corrected", EFFECT_WARN,
            "%s corrected %.0f ECC errors during the run. No data was lost, but a count that "
            "keeps rising means that its memory is failing.",
            self->label, rise(self, "ecc_corrected"));
    }
    if (member_integer(self->after, "remap_failed")) {
        add_finding(
            self->whole, self->device, "remap-failed", EFFECT_FAIL,
            "%s could not put a spare row of memory in place of a bad one. Have it replaced.",
            self->label);
    } else if (member_integer(self->after, "remap_pending") || rows > 0) {
        add_finding(self->whole, self->device, "remap-pending", EFFECT_WARN,
                    "%s has a bad row of memory that is waiting for a spare. Reset it with "
                    "`nvidia-smi -r` before it takes work.",
                    self->label);
    }
}

static void judge_xid(const patient *self, json_int_t number)
{
    static const struct {
        json_int_t number;
        const char *meaning;
        bool from_software;
    } known[] = {
        {13, "a fault in a kernel", true},
        {31, "a kernel's use of a bad address", true},
        {43, "a program's fault, after which the card went on", true},
        {45, "the clean-up after a program that was stopped", true},
        {48, "an uncorrectable ECC error"},
        {63, "a row of memory marked for remapping"},
        {64, "a failure to remap a row of memory"},
        {74, "an NVLink error"},
        {79, "that the card has fallen off the bus"},
        {92, "a high rate of corrected ECC errors"},
        {94, "an ECC error that was contained"},
        {95, "an ECC error that was not contained"},
        {119, "a time-out of the card's firmware"},
        {120, "an error in the card's firmware"},
    };
    const char *meaning = NULL;
    bool from_software = false;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        meaning = known[i].number == number ? known[i].meaning : meaning;
        from_software = from_software || (known[i].number == number && known[i].from_software);
    }
    add_finding(self->whole, self->device, "xid", from_software ? EFFECT_WARN : EFFECT_FAIL,
                "%s raised Xid %lld during the run%s%s. The kernel's log has the details; "
                "nvidia-bug-report.sh collects what the vendor will ask for.",
                self->label, (long long)number, meaning ? ", which means " : "",
                meaning ? meaning : "");
}

static void judge_xids(const patient *self)
{
    const json_t *xids = json_object_get(self->readings, "xids");
    for (size_t i = 0; i < json_array_size(xids); i++) {
        size_t first = 0;
        while (!json_equal(json_array_get(xids, first), json_array_get(xids, i))) {
            first++;
        }
        if (first == i) {
            judge_xid(self, json_integer_value(json_array_get(xids, i)));
        }
    }
}

static void judge_throttling(const patient *self)
{
    const double hardware_heat = throttled_share(self->whole, self->device, HARDWARE_THERMAL);
    const double heat =
        throttled_share(self->whole, self->device, HARDWARE_THERMAL | SOFTWARE_THERMAL);
    /* Heat raises the general flag too. */
    const double slowdown = throttled_share(
        self->whole, self->device, POWER_BRAKE | (hardware_heat > 0 ? 0 : HARDWARE_SLOWDOWN));
    const double limit = member_figure(self->card, "power_limit_watts");
    const double default_limit = member_figure(self->card, "default_power_limit_watts");
    if (heat > 0) {
        add_finding(
            self->whole, self->device, "thermal-throttle",
            hardware_heat > 0 || (run_is_soak(self->whole) && heat >= LASTING_SHARE)
                ? self->on_speed
                : EFFECT_WARN,
            "%s was slowed by its %s for heat in %.0f%% of the samples, and reached %.0f °C. "
            "Check the fans, the airflow or coolant, and the heat sink.",
            self->label, hardware_heat > 0 ? "hardware" : "driver", 100 * heat,
            highest_sample(self->whole, self->device, "temperature"));
    }
    if (slowdown > 0) {
        add_finding(self->whole, self->device, "hardware-slowdown", self->on_speed,
                    "%s was slowed by its hardware or the server's power brake in %.0f%% of the "
                    "samples. Check the power supplies and the card's power cables.",
                    self->label, 100 * slowdown);
    }
    if (limit < 0.99 * default_limit) {
        add_finding(self->whole, self->device, "power-limited", EFFECT_WARN,
                    "%s is limited to %.0f W, where its default is %.0f W. Raise it with "
                    "`nvidia-smi -pl`, unless that is meant.",
                    self->label, limit, default_limit);
    }
}

/* Some virtual machines show a link other than the real one, so a measurement outranks NVML. */
static bool host_link_passed(const patient *self)
{
    for (const result *each = self->whole->results;
         each < self->whole->results + self->whole->result_count; each++) {
        if (member_is(each->description, "device", self->device) &&
            member_is(each->description, "link", "pcie") &&
            !json_object_get(each->description, "peer") && each->figure.low >= each->floor) {
            return true;
        }
    }
    return false;
}

static void judge_pcie(const patient *self)
{
    char *degraded = describe_degraded_pcie(self->whole, self->card);
    const bool old_slot = member_figure(self->card, "slot_generation") <
                          member_figure(json_object_get(self->card, "expected_pcie"), "generation");
    if (degraded) {
        add_finding(
            self->whole, self->device, "pcie-degraded",
            host_link_passed(self) ? EFFECT_WARN : self->on_speed, "The link of %s is %s. %s",
            self->label, degraded,
            old_slot
                ? "Its slot is of an older generation. If that is meant, give the product "
                  "that `pcie` in a profile."
                : "Reseat the card and its riser, and check the slot's settings in the firmware.");
    }
    free(degraded);
}

/* A card with no link up may just have no bridge, or be alone in a virtual machine. */
static void judge_nvlinks(const patient *self)
{
    const size_t wired = (size_t)member_integer(json_object_get(self->card, "product"), "nvlinks");
    const size_t at_start = nvlinks_up(self->card);
    const size_t up = json_object_get(self->after, "nvlinks") ? nvlinks_up(self->after) : at_start;
    const size_t siblings = nvlinks_of_siblings(self->whole, self->card);
    const bool short_of_siblings = up < siblings && (up > 0 || wired > 0);
    if (up < at_start || short_of_siblings || (up > 0 && up < wired)) {
        const bool certain = up < at_start || short_of_siblings;
        add_finding(
            self->whole, self->device, "nvlink-down", certain ? self->on_speed : EFFECT_WARN,
            "%s has %zu NVLinks up, and should have %zu%s. `nvidia-smi nvlink -s` shows which. "
            "Reset the card, and look at its bridge or baseboard if that does not help.",
            self->label, up, certain ? siblings : wired,
            up < at_start ? ", as it had before the run" : "");
    }
}

static void judge_sharing(const patient *self)
{
    const json_t *ids = json_object_get(self->before, "process_ids");
    if (!card_is_shared(self->whole, self->device)) {
        return;
    }
    char *named = allocate(1, 1);
    for (size_t i = 0; i < json_array_size(ids); i++) {
        append_string(&named, "%s%lld%s", i ? ", " : " (pid ",
                      (long long)json_integer_value(json_array_get(ids, i)),
                      i + 1 == json_array_size(ids) ? ")" : "");
    }
    add_finding(self->whole, self->device, "gpu-shared",
                self->whole->judges_speed ? EFFECT_NO_VERDICT : EFFECT_WARN,
                "Another process was on %s%s, so its figures may understate the card. Stop that "
                "work, and run again.",
                self->label, named);
    free(named);
}

static void judge_card(const patient *self)
{
    const char *const watched[] = {"GPU throttling", "ECC errors", "Xid events", "GPU link states"};
    const bool known[] = {!isnan(highest_sample(self->whole, self->device, "throttle_reasons")),
                          json_object_get(self->before, "ecc_uncorrected"),
                          json_is_true(json_object_get(self->before, "xids_watched")),
                          !isnan(highest_sample(self->whole, self->device, "pcie_width"))};
    for (size_t i = 0; i < COUNT_OF(watched); i++) {
        if (known[i]) {
            add_scope(self->whole->judged, watched[i]);
        }
    }
    if (card_is_lost(self->whole, self->device)) {
        add_finding(
            self->whole, self->device, "gpu-lost", EFFECT_FAIL,
            "%s stopped answering during the run: it has fallen off the bus. Read the kernel's "
            "log, check its power and seating, and restart the server.",
            self->label);
    }
    judge_xids(self);
    judge_memory(self);
    judge_throttling(self);
    judge_pcie(self);
    judge_nvlinks(self);
    judge_sharing(self);
}

void judge_health(run *whole)
{
    const json_t *cards = run_cards(whole);
    for (size_t i = 0; i < json_array_size(cards); i++) {
        const json_t *card = json_array_get(cards, i);
        const char *device = member_text(card, "device");
        const json_t *readings = card_readings(whole, device);
        char *label = device_label(whole, device);
        if (readings) {
            judge_card(&(patient){whole, card, device, label, readings,
                                  json_object_get(readings, "before"),
                                  json_object_get(readings, "after"),
                                  whole->judges_speed ? EFFECT_FAIL : EFFECT_WARN});
        }
        free(label);
    }
    if (whole->unwatched) {
        add_finding(
            whole, "cuda", "health-unknown", whole->judges_speed ? EFFECT_NO_VERDICT : EFFECT_WARN,
            "NVML stopped answering, so errors and throttling may have gone unseen: %s. See "
            "whether nvidia-smi still works.",
            whole->unwatched);
    }
}
