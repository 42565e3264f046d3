/* Reports the disks that miss a floor or lag their siblings, each once, for the worst that it
 * showed; and the folders whose reads came from memory. */
#include "checks/drive_speed.h"

#include "checks/adapter_results.h"
#include "checks/cpu_waits.h"
#include "checks/storage_words.h"
#include "checks/summary.h"
#include "model/params.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

/* Like drives read alike. How full and how worn they are changes their writes more. */
static const double reading_margin = 0.25;
static const double writing_margin = 0.4;
/* A hard disk's innermost tracks have half the rate of its outermost. */
static const double rotating_margin = 0.6;

/* The worst comes first. */
typedef enum {
    UNDER_FLOOR,
    LAGS_SIBLINGS,
    HELD_UNDER_FLOOR, /* by something other than its drives */
    WAITED_FOR_CPU,
    UNDER_ADVISORY_FLOOR,
    TRAILS_SIBLINGS,
    IS_SOUND
} drive_fault;

const char *drives_of(const result *each)
{
    return each->description ? each->description->drives : metric_string(each, METRIC_DRIVES);
}

bool shows_speed_of_drives(const result *each)
{
    const bool held_back = each->description ? each->description->held_back != NULL
                                             : has_metric(each, METRIC_HELD_BACK);
    return drives_of(each) && !held_back && !came_from_page_cache(each);
}

double margin_among_drives(const result *each)
{
    if (strstr(or_empty(drives_of(each)), ROTATING_DRIVES)) {
        return rotating_margin;
    }
    return strstr(property_text(&each->params, "op"), "read") ? reading_margin : writing_margin;
}

static char *sibling_key(const result *each)
{
    properties params = properties_copy(&each->params);
    property_remove(&params, "path");
    char *key = case_label(drives_of(each), each->workload, &params);
    properties_free(&params);
    return key;
}

bool disk_fails_floor(const evidence *known, const result *each, double wait_share)
{
    const case_description *described = each->description;
    const result_evidence *own = evidence_on(known, each);
    if (!result_on_disk(each) || own->by_floor != VERDICT_FAIL) {
        return false;
    }
    if (own->advisory) {
        return rate_without_wait(result_estimate(each, REPORTED_CONFIDENCE).high, wait_share) <
               described->hard_floor;
    }
    const bool is_share = !isnan(described->floor_share);
    const estimate found = is_share
                               ? result_share_of_ceiling(known->whole, each, VERDICT_CONFIDENCE)
                               : result_estimate(each, VERDICT_CONFIDENCE);
    return rate_without_wait(found.high, wait_share) <
           (is_share ? described->floor_share : described->floor);
}

/* Whether it would fail, but not without its wait for the CPU. */
static bool is_excused_by_wait(const evidence *known, const result *each)
{
    const result_evidence *own = evidence_on(known, each);
    const double share = cpu_wait_of(each);
    const bool lags = own->among_drives.lags && own->has_siblings;
    return (lags || disk_fails_floor(known, each, 0)) && !disk_fails_floor(known, each, share) &&
           (!lags || wait_explains_lag(&own->among_drives, share));
}

static void excuse_waits(evidence *known)
{
    FOR_EACH (each, &known->whole->results) {
        result_evidence *own = &known->results[result_index(known->whole, each)];
        if (result_on_disk(each) && !own->contended && is_excused_by_wait(known, each)) {
            own->contended = own->contended_locally = true;
        }
    }
}

/* Two folders on one disk are no siblings, so only the first is compared. */
void compare_drives(evidence *known)
{
    peer_set drives = {.in_each_server = true};
    name_set seen = {0};
    FOR_EACH (each, &known->whole->results) {
        if (!known->judges_speed || !result_measured(each) || !shows_speed_of_drives(each)) {
            continue;
        }
        char *key = sibling_key(each);
        char *on_disk = format_string("%s\t%s", key, each->device);
        if (!name_set_has(&seen, on_disk)) {
            const result_evidence *own = evidence_on(known, each);
            peer *added = peers_add(&drives, key, result_index(known->whole, each),
                                    result_estimate(each, REPORTED_CONFIDENCE));
            added->rounds = each->rounds.count;
            added->margin = margin_among_drives(each);
            added->faulty = own->by_floor == VERDICT_FAIL && !own->advisory;
            added->identical = !each->description->is_provisioned;
            name_set_add(&seen, on_disk);
        }
        free(on_disk);
        free(key);
    }
    find_outliers(&drives, drives.count);
    FOR_EACH (member, &drives) {
        if (peer_is_judged(member)) {
            known->results[member->item].among_drives = *member;
            known->results[member->item].has_siblings = member->identical;
        }
    }
    excuse_waits(known);
    name_set_free(&seen);
    peers_free(&drives);
}

static drive_fault fault_of(const evidence *known, const result *each)
{
    const result_evidence *own = evidence_on(known, each);
    const peer *member = &own->among_drives;
    if (own->contended) {
        return is_excused_by_wait(known, each) ? WAITED_FOR_CPU : IS_SOUND;
    }
    if (disk_fails_floor(known, each, 0)) {
        return each->description->held_back ? HELD_UNDER_FLOOR : UNDER_FLOOR;
    }
    return member->lags && own->has_siblings                       ? LAGS_SIBLINGS
           : own->by_floor == VERDICT_FAIL                         ? UNDER_ADVISORY_FLOOR
           : member->lags || (member->trails && own->has_siblings) ? TRAILS_SIBLINGS
                                                                   : IS_SOUND;
}

static bool is_by_floor(drive_fault fault)
{
    return fault == UNDER_FLOOR || fault == HELD_UNDER_FLOOR || fault == UNDER_ADVISORY_FLOOR;
}

static char *describe_fault(const evidence *known, const result *each, drive_fault fault)
{
    const case_description *described = each->description;
    const peer *member = &evidence_on(known, each)->among_drives;
    char *rate = describe_rate(each, each->figure.value);
    text_stream text;
    FILE *stream = text_stream_open(&text);
    fprintf(stream, "The folder %s %s%s", property_text(&each->params, "path"), rate,
            is_client_total(each) ? " over all hosts" : "");
    if (member->lags || member->trails) {
        fprintf(stream, ", %.0f%% under the %s of like drives", 100 * peer_shortfall(member),
                figure_label(member->spread.reference).text);
    }
    const bool fails_floor = disk_fails_floor(known, each, 0);
    if (is_by_floor(fault) || fails_floor) {
        const bool by_hard_floor = fails_floor && described->advisory;
        fprintf(stream, ", against a floor of %s%s",
                figure_label(by_hard_floor ? described->hard_floor : each->floor).text,
                fault == UNDER_ADVISORY_FLOOR ? " that only warns" : "");
    }
    fprintf(stream, "%s%s.", described->held_back ? "; " : "", or_empty(described->held_back));
    free(rate);
    return text_stream_close(&text);
}

/* The finding about the link of a drive behind the result, or NULL. */
static const finding *find_degraded_link(const result *each, const check_output *out)
{
    const finding *worst = NULL;
    FOR_EACH (name, &each->description->controllers) {
        const finding *found = find_reported(out, FINDING_PCIE_DEGRADED, *name);
        worst = found && (!worst || found->severity > worst->severity) ? found : worst;
    }
    return worst;
}

static void advise(const result *each, check_output *out)
{
    if (each->description->held_back) {
        set_action(out, "Run again once that no longer holds.");
    } else if (each->description->is_shared) {
        set_action(out, "Check the load on its servers, and the network to them.");
    } else if (each->description->is_provisioned) {
        set_action(out, "Check the throughput and IOPS that the volume is provisioned for.");
    } else {
        set_action(out, "%s", finding_types[FINDING_SLOW_DISK].action);
    }
}

static void report_wait(const evidence *known, const result *each, check_output *out)
{
    char *message = describe_fault(known, each, WAITED_FOR_CPU);
    report_cpu_wait(each, message, cpu_wait_of(each), out);
    free(message);
}

/* A link that has degraded explains its drive's speed, and that of an array which has the drive. */
static void report(const evidence *known, const result *each, drive_fault fault, check_output *out)
{
    const finding_severity severity = fault <= LAGS_SIBLINGS      ? SEVERITY_FAIL
                                      : fault == HELD_UNDER_FLOOR ? SEVERITY_NO_VERDICT
                                                                  : SEVERITY_WARN;
    const finding *link = find_degraded_link(each, out);
    const bool on_same_part = link && text_is(link->part, disk_of_device(each->device));
    if (link && !on_same_part && link->severity >= severity) {
        return;
    }
    char *message = describe_fault(known, each, fault);
    add_finding_as(out, is_by_floor(fault) ? FINDING_BELOW_FLOOR : FINDING_SLOW_DISK, severity,
                   on_disk_of(each), "%s", message);
    advise(each, out);
    if (on_same_part) {
        out->findings.items[out->findings.count - 1].cause =
            copy_string(finding_types[FINDING_PCIE_DEGRADED].code);
    }
    free(message);
}

static void describe_in_metrics(const result *each, check_output *out)
{
    const case_description *described = each->description;
    if (described->drives) {
        mark_metric(out, each, metric_name(METRIC_DRIVES), scalar_text(described->drives));
    }
    if (cpu_wait_of(each) > 0) {
        mark_metric(out, each, CPU_WAIT_METRIC, scalar_real(cpu_wait_of(each)));
    }
    if (described->is_shared) {
        mark_metric(out, each, metric_name(METRIC_SHARED_FILE_SYSTEM), scalar_flag(true));
    }
    if (described->is_provisioned) {
        mark_metric(out, each, metric_name(METRIC_PROVISIONED), scalar_flag(true));
    }
    if (described->held_back) {
        mark_metric(out, each, metric_name(METRIC_HELD_BACK), scalar_text(described->held_back));
    }
}

static void mark_result(const evidence *known, const result *each, drive_fault fault,
                        check_output *out)
{
    const result_evidence *own = evidence_on(known, each);
    describe_in_metrics(each, out);
    if (own->has_siblings) {
        const verdict by_siblings = own->contended ? VERDICT_INCONCLUSIVE : VERDICT_FAIL;
        mark_verdict(out, each, own->among_drives.lags ? by_siblings : VERDICT_PASS);
        mark_metric(out, each, metric_name(METRIC_SIBLINGS_MEDIAN),
                    scalar_real(own->among_drives.spread.reference));
        add_judged(out, "each drive against its siblings");
    }
    if (fault == UNDER_FLOOR) {
        mark_verdict(out, each, VERDICT_FAIL);
    } else if (fault == WAITED_FOR_CPU) {
        mark_verdict(out, each, VERDICT_INCONCLUSIVE);
    } else if (fault == TRAILS_SIBLINGS) {
        mark_warning(out, each, FINDING_SLOW_DISK);
    }
}

static void check_drive_speeds(const evidence *known, check_output *out)
{
    name_set reported = {0};
    for (drive_fault fault = 0; fault <= IS_SOUND; fault++) {
        FOR_EACH (each, &known->whole->results) {
            if (!result_on_disk(each) || fault_of(known, each) != fault) {
                continue;
            }
            mark_result(known, each, fault, out);
            if (fault != IS_SOUND && !name_set_has(&reported, each->device)) {
                name_set_add(&reported, each->device);
                if (fault == WAITED_FOR_CPU) {
                    report_wait(known, each, out);
                } else {
                    report(known, each, fault, out);
                }
            }
        }
    }
    name_set_free(&reported);
}

/* A floor that the user gave cannot be judged, and must not pass unseen. */
static bool has_binding_floor(const result *each)
{
    return !isnan(each->description->floor) && !each->description->advisory;
}

static void check_page_cache(const evidence *known, check_output *out)
{
    name_set reported = {0};
    for (int binding = 1; binding >= 0; binding--) {
        FOR_EACH (each, &known->whole->results) {
            if (!result_measured(each) || !came_from_page_cache(each) || is_client_share(each) ||
                has_binding_floor(each) != binding) {
                continue;
            }
            mark_verdict(out, each, binding ? VERDICT_INCONCLUSIVE : VERDICT_NONE);
            mark_warning(out, each, FINDING_PAGE_CACHE);
            if (!name_set_has(&reported, each->device)) {
                name_set_add(&reported, each->device);
                add_finding_as(out, FINDING_PAGE_CACHE,
                               binding ? SEVERITY_NO_VERDICT : SEVERITY_WARN, on_disk_of(each),
                               "The reads of %s came from the page cache, so their rates are those "
                               "of memory.",
                               property_text(&each->params, "path"));
            }
        }
    }
    name_set_free(&reported);
}

const check drive_speed_check = {.of_run = check_drive_speeds, .needs = NEEDS_ROUNDS};
const check page_cache_check = {.of_run = check_page_cache, .needs = NEEDS_ROUNDS};
