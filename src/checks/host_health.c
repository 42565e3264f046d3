/* Checks the host's memory and CPU: errors, machine checks, NUMA nodes, the governor and heat. */
#include "checks/gpu_facts.h"
#include "checks/inspected.h"
#include "model/log_sign_table.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>

static const double many_corrected_errors = 100;

/* Firmware, a crash kernel and the hole under 4 GiB take up to about 5 GiB of the first node. That
 * is less than any server's module. */
static const double most_node_shortfall = 0.05;
static const double most_reserved_bytes = 6 * 0x1p30;

/* The errors of one sign, by the log or else by a counter. */
typedef struct {
    double count;
    const char *detail; /* of the event with the most */
    bool is_earlier_boot;
} error_count;

typedef enum { ANY_EVENT, ONLY_FATAL } event_filter;

static error_count count_logged(const part *each, const char *sign, bool is_earlier_boot,
                                event_filter filter)
{
    error_count found = {.is_earlier_boot = is_earlier_boot};
    double most = 0;
    FOR_EACH (item, &each->events) {
        const log_event *event = *item;
        if (text_is(event->sign, sign) && event->is_earlier_boot == is_earlier_boot &&
            (filter == ANY_EVENT || event->is_fatal)) {
            found.count += fmax(1, event->count);
            if (event->detail && !(event->count <= most)) {
                found.detail = event->detail;
                most = event->count;
            }
        }
    }
    return found;
}

/* Those of this boot, unless only an earlier one has as many as `least`. The counter and the log
 * tell of the same errors. */
static error_count count_memory_errors(const part *memory, const char *sign, fact_id counter,
                                       double least)
{
    error_count found = count_logged(memory, sign, false, ANY_EVENT);
    const double counted = fact_number(memory->latest, counter);
    if (counted > 0 && has_fact(memory->latest, FACT_WORST_MODULE)) {
        found.detail = fact_text(memory->latest, FACT_WORST_MODULE);
    }
    found.count = fmax(found.count, counted);
    return found.count >= least ? found : count_logged(memory, sign, true, ANY_EVENT);
}

static const char *period_of(error_count errors)
{
    return errors.is_earlier_boot ? "in an earlier boot" : "since the boot";
}

static void report_memory(const part *memory, finding_id type, finding_severity severity,
                          error_count errors, check_output *out)
{
    const bool corrected = type == FINDING_MEMORY_CORRECTED;
    const char *where = errors.count == 1 ? ", on " : ", most of them on ";
    add_part_finding(out, type, severity, memory, "The memory had %.0f %s error%s %s%s%s.",
                     errors.count, corrected ? "corrected" : "uncorrectable",
                     plural_ending(errors.count), period_of(errors), errors.detail ? where : "",
                     or_empty(errors.detail));
    const char *condition = corrected ? " if the count keeps rising" : "";
    if (errors.detail) {
        set_action(out, "Replace the module %s%s.", errors.detail, condition);
    } else {
        set_action(out, "Find the module in the BMC's event log, and replace it%s.", condition);
    }
}

/* Whether an earlier check reported that on the CPU or its memory, with at least that severity. */
static bool was_reported(const check_output *out, const part *each, finding_id type,
                         finding_severity least)
{
    const finding_subject subject = on_part(each);
    FOR_EACH (found, &out->findings) {
        if (text_is(found->code, finding_types[type].code) && found->severity >= least &&
            text_is(found->host, subject.host) && text_is(found->device, subject.device)) {
            return true;
        }
    }
    return false;
}

/* What a test of the memory has reported is not reported again. */
static void check_memory_errors(const evidence *known, const part *memory, check_output *out)
{
    const error_count uncorrected =
        count_memory_errors(memory, SIGN_MEMORY_UNCORRECTED, FACT_MEMORY_UNCORRECTED, 1);
    const error_count corrected = count_memory_errors(memory, SIGN_MEMORY_CORRECTED,
                                                      FACT_MEMORY_CORRECTED, many_corrected_errors);
    const double corrupted_bytes = fact_number(memory->latest, FACT_CORRUPTED_BYTES);
    if (uncorrected.count > 0) {
        if (!was_reported(out, memory, FINDING_MEMORY_ERROR, SEVERITY_FAIL)) {
            report_memory(memory, FINDING_MEMORY_ERROR,
                          uncorrected.is_earlier_boot ? SEVERITY_WARN : health_severity(known),
                          uncorrected, out);
        }
    } else if (corrected.count >= many_corrected_errors) {
        if (!was_reported(out, memory, FINDING_MEMORY_CORRECTED, SEVERITY_WARN)) {
            report_memory(memory, FINDING_MEMORY_CORRECTED, SEVERITY_WARN, corrected, out);
        }
    } else if (corrupted_bytes > 0) {
        add_part_finding(out, FINDING_MEMORY_CORRECTED, SEVERITY_WARN, memory,
                         "The kernel has taken %s of memory out of use after errors.",
                         bytes_label(corrupted_bytes).text);
        set_action(out, "Find the module in the BMC's event log, and replace it if more is lost.");
    }
    if (has_fact(memory->latest, FACT_MEMORY_UNCORRECTED)) {
        mark_inspected(out, memory, ASPECT_HEALTH, "memory errors");
    } else if (latest_snapshot(memory)->events.items) {
        mark_inspected(out, memory, ASPECT_HEALTH, "logged memory errors");
    } else if (!isnan(corrupted_bytes)) {
        mark_inspected(out, memory, ASPECT_HEALTH, "corrupted memory pages");
    }
}

/* A guest's nodes have whatever sizes its hypervisor chose. */
static void check_nodes(const part *memory, check_output *out)
{
    const double smallest = fact_number(memory->latest, FACT_SMALLEST_NODE_BYTES);
    const double largest = fact_number(memory->latest, FACT_LARGEST_NODE_BYTES);
    if (isnan(smallest + largest) || is_in_guest(memory)) {
        return;
    }
    if (largest - smallest > fmax(most_node_shortfall * largest, most_reserved_bytes)) {
        add_part_finding(out, FINDING_UNEVEN_NUMA, SEVERITY_WARN, memory,
                         "NUMA node %.0f has %s of memory, where the largest has %s.",
                         fact_number(memory->latest, FACT_SMALLEST_NODE),
                         bytes_label(smallest).text, bytes_label(largest).text);
    }
    mark_inspected(out, memory, ASPECT_HEALTH, "NUMA nodes");
}

static void check_memory(const evidence *known, const part *memory, check_output *out)
{
    check_memory_errors(known, memory, out);
    check_nodes(memory, out);
}

/* The CPU reports an error of the memory as a machine check too. */
static void check_machine_checks(const evidence *known, const part *cpu, check_output *out)
{
    const error_count fatal = count_logged(cpu, SIGN_MACHINE_CHECK, false, ONLY_FATAL);
    const error_count earlier = count_logged(cpu, SIGN_MACHINE_CHECK, true, ONLY_FATAL);
    const error_count corrected = count_logged(cpu, SIGN_MACHINE_CHECK, false, ANY_EVENT);
    const bool is_fatal = fatal.count > 0 || earlier.count > 0;
    const error_count worst = fatal.count > 0 ? fatal : is_fatal ? earlier : corrected;
    const finding_severity severity = fatal.count > 0 ? health_severity(known) : SEVERITY_WARN;
    const bool is_of_memory =
        was_reported(out, cpu, FINDING_MEMORY_ERROR, severity) ||
        (!is_fatal && was_reported(out, cpu, FINDING_MEMORY_CORRECTED, severity));
    if (worst.count > 0 && !is_of_memory) {
        add_part_finding(out, FINDING_MACHINE_CHECK, severity, cpu,
                         "The kernel's log has %.0f report%s of %s hardware errors %s.",
                         worst.count, plural_ending(worst.count),
                         is_fatal ? "uncorrected" : "corrected", period_of(worst));
        if (!is_fatal) {
            set_action(out, "Read the BMC's event log if they keep coming.");
        }
    }
    if (latest_snapshot(cpu)->events.items) {
        mark_inspected(out, cpu, ASPECT_HEALTH, "machine checks");
    }
}

/* These drivers leave the clock to the CPU, which still reaches its highest under `powersave`. */
static bool boosts_anyway(const properties *cpu)
{
    const char *driver = fact_text(cpu, FACT_SCALING_DRIVER);
    return text_is(driver, "intel_pstate") || text_is(driver, "amd-pstate-epp") ||
           text_is(driver, "amd_pstate_epp");
}

static void check_governor(const part *cpu, check_output *out)
{
    const char *governor = fact_text(cpu->latest, FACT_GOVERNOR);
    if (!governor) {
        return;
    }
    if (!text_is(governor, "performance") && !boosts_anyway(cpu->latest)) {
        add_part_finding(out, FINDING_CPU_GOVERNOR, SEVERITY_WARN, cpu,
                         strchr(governor, ',')
                             ? "The CPU's cores have different frequency governors: %s."
                             : "The CPU's frequency governor is %s, not performance.",
                         governor);
    }
    mark_inspected(out, cpu, ASPECT_HEALTH, "the CPU's governor");
}

static bool has_new_event(const part *cpu, const char *sign)
{
    FOR_EACH (event, &cpu->events) {
        if (text_is((*event)->sign, sign) && is_new_event(cpu, *event)) {
            return true;
        }
    }
    return false;
}

/* A total proves nothing: a healthy CPU counts brief throttling as it boosts. The kernel logs only
 * what lasts. A soak has a rule of its own, which comes first. */
static void check_heat(const evidence *known, const part *cpu, check_output *out)
{
    const double rise =
        fmax(fact_rise(cpu, FACT_CORE_THROTTLES), fact_rise(cpu, FACT_PACKAGE_THROTTLES));
    const error_count logged = count_logged(cpu, SIGN_CPU_THROTTLED, false, ANY_EVENT);
    if (was_reported(out, cpu, FINDING_THERMAL_THROTTLE, SEVERITY_WARN)) {
        return;
    }
    if (rise > 0) {
        add_part_finding(out, FINDING_THERMAL_THROTTLE, SEVERITY_WARN, cpu,
                         "The CPU was throttled for heat %.0f time%s %s.", rise,
                         plural_ending(rise), rise_period(known));
    } else if (logged.count > 0 &&
               (!earlier_snapshot(cpu) || has_new_event(cpu, SIGN_CPU_THROTTLED))) {
        add_part_finding(out, FINDING_THERMAL_THROTTLE, SEVERITY_WARN, cpu,
                         "The kernel's log has %.0f report%s that the CPU was throttled for heat.",
                         logged.count, plural_ending(logged.count));
    }
    if (!isnan(rise)) {
        mark_inspected(out, cpu, ASPECT_HEALTH, "CPU throttling");
    }
}

static void check_cpu(const evidence *known, const part *cpu, check_output *out)
{
    check_machine_checks(known, cpu, out);
    check_governor(cpu, out);
    check_heat(known, cpu, out);
}

const check host_memory_check = {
    .of_inspected = check_memory, .kind = PART_MEMORY, .needs = NEEDS_FACTS};

/* It must come after the memory's. */
const check cpu_health_check = {.of_inspected = check_cpu, .kind = PART_CPU, .needs = NEEDS_FACTS};
