#include "checks/slow_hosts.h"

#include "checks/cpu_waits.h"
#include "model/folder.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

/* What a slow result is put down to. */
typedef struct {
    const char *device; /* NULL for the whole host */
    finding_id type;
    finding_severity severity; /* SEVERITY_UNKNOWN for a result that is not slow */
} culprit;

static culprit first_culprit(const evidence *known, const result *each, const fleet_member *member)
{
    const peer *compared = &member->compared;
    if (compared->faulty || !(compared->lags || compared->trails)) {
        return (culprit){0};
    }
    /* A volume may be slower by its quota. */
    if (has_metric(each, METRIC_PROVISIONED)) {
        return compared->lags ? (culprit){each->device, FINDING_SLOW_DISK, SEVERITY_WARN}
                              : (culprit){0};
    }
    if (metric_flag(each, METRIC_CONTENDED) || wait_explains_lag(compared, cpu_wait_of(each))) {
        return (culprit){each->device,
                         result_on_cpu(each) || result_on_port(each) || result_on_disk(each)
                             ? FINDING_CONTENTION
                             : FINDING_GPU_SHARED,
                         compared->lags ? SEVERITY_NO_VERDICT : SEVERITY_UNKNOWN};
    }
    const finding_severity severity = compared->lags ? SEVERITY_FAIL : SEVERITY_WARN;
    const part_kind kind = part_of_result(known, each)->kind;
    if (kind == PART_DISK) {
        return (culprit){each->device, FINDING_SLOW_DISK, severity};
    }
    if (member->whole_host || is_among_own_gpus(each) ||
        (kind != PART_GPU && kind != PART_LINK && kind != PART_PORT)) {
        return (culprit){member->whole_host ? NULL : each->device, FINDING_SLOW_NODE, severity};
    }
    return (culprit){each->device, kind == PART_GPU ? FINDING_SLOW_GPU : FINDING_SLOW_LINK,
                     severity};
}

/* A slow link between two GPUs is put down to the one that has more slow links, or to the host
 * where all of them are slow. `results` are those of one host. */
static void blame_links_between_gpus(const evidence *known, const index_list *results,
                                     culprit *culprits)
{
    link_blame *links = allocate(results->count, sizeof *links);
    bool all_slow = true;
    for (size_t i = 0; i < results->count; i++) {
        const result *each = &known->whole->results.items[results->items[i]];
        if (is_between_gpus_of_host(known, each)) {
            const bool slow = culprits[results->items[i]].type == FINDING_SLOW_LINK;
            links[i] = link_to_blame(part_of_result(known, each), slow);
            all_slow = all_slow && slow;
        }
    }
    blame_link_ends(links, results->count, BLAME_MORE_FAULTY_LINKS);
    for (size_t i = 0; i < results->count; i++) {
        culprit *each = &culprits[results->items[i]];
        if (links[i].faulty) {
            each->device = all_slow ? NULL : blamed_end(&links[i])->name;
            each->type = all_slow ? FINDING_SLOW_NODE : FINDING_SLOW_LINK;
        }
    }
    free(links);
}

/* A finding on the whole host covers its parts, but for those that are worse. */
static void merge_into_host(const index_list *results, culprit *culprits)
{
    finding_severity of_host = SEVERITY_UNKNOWN;
    FOR_EACH (index, results) {
        if (!culprits[*index].device && culprits[*index].severity > of_host) {
            of_host = culprits[*index].severity;
        }
    }
    FOR_EACH (index, results) {
        culprit *each = &culprits[*index];
        if (each->severity <= of_host && each->severity != SEVERITY_NO_VERDICT) {
            *each = (culprit){NULL, FINDING_SLOW_NODE, each->severity};
        }
    }
}

static char *finding_key(const char *host, const char *device, const char *code, bool fails)
{
    return format_string("%s\t%s\t%s\t%d", host, device ? device : "all", code, fails);
}

static name_set list_earlier_findings(const run *whole)
{
    name_set earlier = {0};
    FOR_EACH (each, &whole->findings) {
        for (int fails = 0; fails <= (each->severity == SEVERITY_FAIL); fails++) {
            char *key = finding_key(each->host, each->device, each->code, fails);
            name_set_add(&earlier, key);
            free(key);
        }
    }
    return earlier;
}

static bool was_reported(const name_set *earlier, const char *host, culprit blamed)
{
    const bool fails = blamed.severity > SEVERITY_WARN;
    char *same = finding_key(host, blamed.device, finding_types[blamed.type].code, fails);
    char *floor = finding_key(host, blamed.device, finding_types[FINDING_BELOW_FLOOR].code, true);
    const bool found = name_set_has(earlier, same) ||
                       (blamed.type == FINDING_SLOW_GPU && name_set_has(earlier, floor));
    free(floor);
    free(same);
    return found;
}

/* A GPU that failed its own run has its line already, and is no evidence against its host. */
static culprit unless_gpu_failed(const name_set *earlier, const result *each, culprit blamed)
{
    const culprit gpu = {each->device, FINDING_SLOW_GPU, SEVERITY_FAIL};
    return blamed.severity != SEVERITY_UNKNOWN && !blamed.device && !result_on_cpu(each) &&
                   each->traits.roofline != ROOFLINE_NONE && was_reported(earlier, each->host, gpu)
               ? (culprit){gpu.device, gpu.type, blamed.severity}
               : blamed;
}

/* The slow results that share a finding. */
typedef struct {
    size_t worst; /* the index of the one to cite */
    size_t count;
    name_set gpus;
    bool retested, only_memory;
} slow_results;

static slow_results gather(const run *whole, const index_list *results, const fleet_member *members,
                           const culprit *culprits)
{
    slow_results found = {results->items[0], results->count, .only_memory = true};
    FOR_EACH (index, results) {
        const result *each = &whole->results.items[*index];
        const bool as_severe = culprits[*index].severity == culprits[found.worst].severity;
        if (as_severe ? peer_shortfall(&members[*index].compared) >
                            peer_shortfall(&members[found.worst].compared)
                      : culprits[*index].severity > culprits[found.worst].severity) {
            found.worst = *index;
        }
        if (!result_on_cpu(each) && !result_on_port(each) && !result_on_disk(each) &&
            !is_among_own_gpus(each)) {
            name_set_add(&found.gpus, each->device);
        }
        found.only_memory &= result_on_cpu(each) && each->traits.roofline == ROOFLINE_BANDWIDTH;
    }
    found.retested = has_metric(&whole->results.items[found.worst], METRIC_RETEST);
    return found;
}

static char *describe(const result *worst, const peer *compared, const slow_results *slow,
                      culprit blamed)
{
    char *name = is_among_own_gpus(worst)
                     ? format_string("The %s among its GPUs", property_text(&worst->params, "op"))
                     : result_label(worst);
    text_stream text;
    FILE *stream = text_stream_open(&text);
    fprintf(stream, "%s gives %s %s, %.0f%% under the %s of the hosts like it", name,
            figure_label(compared->figure.value).text, worst->unit, 100 * peer_shortfall(compared),
            figure_label(compared->spread.reference).text);
    if (blamed.severity == SEVERITY_NO_VERDICT) {
        fputs(", but other work shared it", stream);
    } else if (slow->retested) {
        fputs(", even in a retest", stream);
    }
    if (!blamed.device && slow->gpus.names.count > 1) {
        fprintf(stream, ". %zu GPUs are slow together", slow->gpus.names.count);
    } else if (slow->count > 1) {
        fprintf(stream, ". %zu more %s slow", slow->count - 1,
                slow->count == 2 ? "case is" : "cases are");
    }
    fputc('.', stream);
    free(name);
    return text_stream_close(&text);
}

static void report_culprit(const evidence *known, const slow_results *slow, const peer *compared,
                           culprit blamed, check_output *out)
{
    const result *worst = &known->whole->results.items[slow->worst];
    finding_subject subject =
        blamed.device ? on_host_device(worst->host, blamed.device) : on_host(worst->host);
    const bool of_interconnect = blamed.device && is_among_own_gpus(worst);
    subject.part = of_interconnect ? INTERCONNECT_PART : slow->only_memory ? MEMORY_PART : NULL;
    char *message = describe(worst, compared, slow, blamed);
    add_finding_as(out, blamed.type, blamed.severity, subject, "%s", message);
    free(message);
    if (blamed.type == FINDING_SLOW_NODE && of_interconnect) {
        set_action(out,
                   "Compare the links between its GPUs, and its collective library's settings, "
                   "with those of the other hosts.");
    } else if (has_metric(worst, METRIC_PROVISIONED)) {
        set_action(out, "Compare the throughput and IOPS that the volumes are provisioned for.");
    } else if (result_on_port(worst)) {
        set_action(out, "Compare its adapters' firmware, cooling and PCIe settings with those of "
                        "the other hosts.");
    } else if (blamed.type == FINDING_SLOW_NODE) {
        set_action(out, "%s its %s with those of the other hosts.",
                   slow->retested ? "Compare" : "Check it again, and compare",
                   blamed.device ? "firmware settings, memory modules and cooling"
                                 : "cooling, power supplies and firmware settings");
    }
}

static void mark_slow_result(const result *each, culprit blamed, check_output *out)
{
    if (blamed.severity == SEVERITY_WARN) {
        mark_warning(out, each, blamed.type);
        return;
    }
    mark_verdict(out, each, blamed.severity == SEVERITY_FAIL ? VERDICT_FAIL : VERDICT_INCONCLUSIVE);
}

static void report_host(const evidence *known, const index_group *host, const fleet_member *members,
                        culprit *culprits, const name_set *earlier, check_output *out)
{
    blame_links_between_gpus(known, &host->members, culprits);
    merge_into_host(&host->members, culprits);
    index_groups findings = {0};
    FOR_EACH (index, &host->members) {
        const culprit blamed = culprits[*index];
        if (blamed.severity != SEVERITY_UNKNOWN) {
            char *key = finding_key("", blamed.device, finding_types[blamed.type].code, false);
            groups_add(&findings, key, *index);
            mark_slow_result(&known->whole->results.items[*index], blamed, out);
            free(key);
        }
    }
    FOR_EACH (each, &findings) {
        slow_results slow = gather(known->whole, &each->members, members, culprits);
        if (!was_reported(earlier, host->key, culprits[slow.worst])) {
            report_culprit(known, &slow, &members[slow.worst].compared, culprits[slow.worst], out);
        }
        name_set_free(&slow.gpus);
    }
    groups_free(&findings);
}

static void report_fastest(const evidence *known, const fleet_member *members, check_output *out)
{
    const peer *fastest = NULL;
    for (size_t i = 0; i < known->whole->results.count; i++) {
        const peer *each = &members[i].compared;
        if (each->leads && (!fastest || peer_shortfall(each) < peer_shortfall(fastest))) {
            fastest = each;
        }
    }
    if (fastest) {
        const result *each = &known->whole->results.items[fastest->item];
        char *name = result_label(each);
        add_finding(out, FINDING_FAST_OUTLIER, on_host(ALL_HOSTS),
                    "On %s, %s gives %s %s, %.0f%% over the %s of most hosts like it.", each->host,
                    name, figure_label(fastest->figure.value).text, each->unit,
                    -100 * peer_shortfall(fastest), figure_label(fastest->spread.reference).text);
        free(name);
    }
}

void report_slow_hosts(const evidence *known, const fleet_member *members, check_output *out)
{
    const run *whole = known->whole;
    culprit *culprits = allocate(whole->results.count, sizeof *culprits);
    index_groups hosts = {0};
    name_set earlier = list_earlier_findings(whole);
    bool any_judged = false;
    for (size_t i = 0; i < whole->results.count; i++) {
        if (peer_is_judged(&members[i].compared)) {
            const result *each = &whole->results.items[i];
            culprits[i] =
                unless_gpu_failed(&earlier, each, first_culprit(known, each, &members[i]));
            groups_add(&hosts, each->host, i);
            any_judged = true;
        }
    }
    FOR_EACH (host, &hosts) {
        report_host(known, host, members, culprits, &earlier, out);
    }
    report_fastest(known, members, out);
    if (any_judged) {
        add_judged(out, "each node against the others");
    }
    name_set_free(&earlier);
    groups_free(&hosts);
    free(culprits);
}
