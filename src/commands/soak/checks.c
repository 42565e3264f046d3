#include "commands/soak/soak.h"

#include "checks/gpu_facts.h"
#include "commands/soak/pulses.h"
#include "commands/soak/sags.h"
#include "model/part_verdict.h"
#include "util/groups.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

/* A healthy GPU boosts for some seconds, and settles up to a tenth under its next speed. A CPU may
 * keep its turbo clock for half a minute, and is held up by the system's own work. A virtual one
 * loses up to two fifths, unseen, while another guest has its core's other half. A collective also
 * waits on whatever else uses the network. */
static const sag_rule gpu_rule = {
    .failing_loss = 0.15, .warning_loss = 0.15, .failing_seconds = 10, .boost_seconds = 10};
static const sag_rule cpu_rule = {.failing_loss = 0.25,
                                  .warning_loss = 0.25,
                                  .failing_seconds = 30,
                                  .boost_seconds = 30,
                                  .boost_share = 0.85};
static const sag_rule virtual_cpu_rule = {.failing_loss = 0.45,
                                          .warning_loss = 0.25,
                                          .failing_seconds = 30,
                                          .boost_seconds = 30,
                                          .boost_share = 0.85};
static const sag_rule collective_rule = {
    .failing_loss = 0.5, .warning_loss = 0.5, .failing_seconds = 30};

static const double least_busy_share = 0.95;

/* The measured results of one device, which took turns. */
typedef LIST(const result *) device_results;

static const sag_rule *rule_for(const run *whole, const result *each)
{
    if (each->description->distributed) {
        return &collective_rule;
    }
    const gpu_info *gpu = run_gpu(whole, each->device);
    if (!result_on_cpu(each) && !(gpu && gpu->is_cpu)) {
        return &gpu_rule;
    }
    const host_info_list *hosts = &whole->manifest.hosts;
    return hosts->count > 0 && host_is_guest(hosts->items) ? &virtual_cpu_rule : &cpu_rule;
}

static sag sag_of(const run *whole, const result *const *results, size_t count)
{
    const speed_series series = list_speeds(whole, results, count);
    const sag found = find_sag(&series, rule_for(whole, results[0]));
    free(series.items);
    return found;
}

static void print_other_work(FILE *stream, const run *whole, const result *first, other_work beside)
{
    static const char *const sentences[] = {
        [BESIDE_PROCESS] = "Another process used its cores meanwhile",
        [BESIDE_GUEST] = "The hypervisor gave its CPUs to other guests meanwhile (steal time)",
        [BESIDE_QUOTA] = "The cgroup's CPU quota throttled it meanwhile",
        [BESIDE_GPU_PROCESS] = "Another process was on the GPU meanwhile"};
    const other_process_list *others = &whole->session->other_processes;
    const double gpu_process = property_number(&first->metrics, OTHER_PROCESS_METRIC);
    if (beside != BESIDE_GPU_PROCESS && first->description->distributed) {
        static const char *const of_ranks[] = {
            [BESIDE_PROCESS] = "Another process kept one of its ranks waiting",
            [BESIDE_GUEST] = "The hypervisor gave a rank's CPUs to other guests (steal time)",
            [BESIDE_QUOTA] = "A cgroup's CPU quota throttled one of its ranks"};
        fprintf(stream, " %s.", of_ranks[beside]);
        return;
    }
    fprintf(stream, " %s", sentences[beside]);
    if (beside == BESIDE_PROCESS && others->count > 0) {
        fprintf(stream, "; the busiest was %s (pid %lld)", or_empty(others->items[0].name),
                (long long)others->items[0].pid);
    } else if (beside == BESIDE_GPU_PROCESS && !isnan(gpu_process)) {
        fprintf(stream, " (pid %.0f)", gpu_process);
    }
    fputc('.', stream);
}

/* `shown` is the result in whose terms the figures are. The caller frees the text. */
static char *describe_sag(const run *whole, const device_results *all, const result *shown,
                          const sag *found)
{
    text_stream text;
    FILE *stream = text_stream_open(&text);
    const char *type = property_string(&shown->params, "dtype");
    fprintf(stream, "by %.0f%%, from %s to %s %s", 100 - 100 * found->speed / found->usual,
            figure_label(found->usual).text, figure_label(found->speed).text, shown->unit);
    if (all->count > 1) {
        fprintf(stream, " in %s", type ? type : shown->workload);
    }
    fputs(", ", stream);
    if (found->slow_seconds < 0.9 * found->whole_seconds) {
        fprintf(stream, "for %.0f%% of the time ",
                100 * found->slow_seconds / found->whole_seconds);
    }
    fprintf(stream, "between %.0f and %.0f s into the run.", found->from_seconds,
            found->to_seconds);
    if (found->beside != BESIDE_NOTHING) {
        print_other_work(stream, whole, all->items[0], found->beside);
    } else if (found->kind == SAG_UNSURE) {
        fputs(" That is too brief to blame the hardware.", stream);
    } else if (found->kind == SAG_DOUBTFUL) {
        fputs(" A virtual CPU can lose that much to other guests, unseen.", stream);
    }
    return text_stream_close(&text);
}

static void report_sag(const device_results *all, const result *shown, const sag *found,
                       check_output *out)
{
    static const finding_severity severities[] = {[SAG_MINOR] = SEVERITY_WARN,
                                                  [SAG_UNSURE] = SEVERITY_NO_VERDICT,
                                                  [SAG_DOUBTFUL] = SEVERITY_NO_VERDICT,
                                                  [SAG_EXPLAINED] = SEVERITY_NO_VERDICT,
                                                  [SAG_LASTING] = SEVERITY_FAIL};
    static const char *const actions[] = {
        [BESIDE_PROCESS] = "Stop the other work, and soak again.",
        [BESIDE_GUEST] = "Soak again later, or ask the provider for dedicated cores.",
        [BESIDE_QUOTA] = "Raise the quota to a whole core for each thread, and soak again.",
        [BESIDE_GPU_PROCESS] = "Stop that process, and soak again."};
    const bool collective = shown->description->distributed;
    char *named =
        collective ? copy_string("The all-reduce") : device_label(out->whole, shown->device);
    char *details = describe_sag(out->whole, all, shown, found);
    const bool in_host = shown->description->members.count > 0;
    const finding_subject blamed = {.device = shown->device,
                                    .part = in_host ? INTERCONNECT_PART : NULL};
    add_finding_as(out, FINDING_SAG, severities[found->kind], blamed, "%s sagged %s", named,
                   details);
    if (found->beside != BESIDE_NOTHING) {
        set_action(out, "%s", actions[found->beside]);
    } else if (found->kind == SAG_UNSURE) {
        set_action(out, "Soak for longer.");
    } else if (in_host) {
        set_action(out,
                   "Check the error counters and the cooling of the GPUs' links and switches.");
    } else if (collective) {
        set_action(out, "Check the ports' error counters, and what else used the network then.");
    } else if (rule_for(out->whole, shown) == &virtual_cpu_rule) {
        set_action(out, "Other guests may share its cores; ask the provider for dedicated ones.");
    }
    free(details);
    free(named);
}

/* An all-reduce passes only by its floor. */
static void mark_sag(const result *each, sag_kind kind, check_output *out)
{
    const verdict if_steady = each->description->distributed ? VERDICT_NONE : VERDICT_PASS;
    if (kind == SAG_MINOR) {
        mark_warning(out, each, FINDING_SAG);
    }
    mark_verdict(out, each,
                 kind == SAG_LASTING ? VERDICT_FAIL
                 : kind > SAG_MINOR  ? VERDICT_INCONCLUSIVE
                                     : if_steady);
}

/* An all-reduce goes at the pace of its slowest GPU. Its case comes after those of the GPUs. */
static bool has_member_with_sag(const result *each, const check_output *out)
{
    bool found = false;
    FOR_EACH (member, &each->description->members) {
        FOR_EACH (earlier, &out->findings) {
            found = found || (text_is(earlier->device, *member) &&
                              text_is(earlier->code, finding_types[FINDING_SAG].code));
        }
    }
    return found;
}

/* A sag of the whole device shows soonest in all of its rounds together. One of a single kind of
 * unit shows only in that result's own, of which a short soak has too few to be unsure about. */
static void check_sags(const device_results *all, check_output *out)
{
    const sag of_all = sag_of(out->whole, all->items, all->count);
    const result *shown = all->items[0];
    sag worst = of_all;
    for (size_t i = 0; i < all->count; i++) {
        const result *each = all->items[i];
        sag own = all->count > 1 ? sag_of(out->whole, &each, 1) : of_all;
        own.kind = own.kind == SAG_UNSURE ? SAG_NONE : own.kind;
        mark_metric(out, each, "lowest_sustained_share", scalar_real(own.lowest_share));
        mark_sag(each, own.kind > of_all.kind ? own.kind : of_all.kind, out);
        if (own.kind > worst.kind) {
            worst = own;
            shown = each;
        }
    }
    if (worst.kind != SAG_NONE && !has_member_with_sag(shown, out)) {
        report_sag(all, shown, &worst, out);
    }
}

typedef double round_figure(const measurement *measured);

static double throttled_share_of(const measurement *measured)
{
    return measured->telemetry.signals[CPU_THERMAL_THROTTLE];
}

static double busy_share_of(const measurement *measured)
{
    return measured->busy_share;
}

/* NAN where no round has the figure. */
static double mean_over_time(const device_results *all, round_figure *wanted)
{
    double sum = 0;
    double seconds = 0;
    for (size_t i = 0; i < all->count; i++) {
        const result *each = all->items[i];
        for (size_t round = 0; round < each->rounds.count; round++) {
            const double figure = wanted(each->rounds.items[round].measured);
            sum += isnan(figure) ? 0 : figure * round_seconds_in(each, round);
            seconds += isnan(figure) ? 0 : round_seconds_in(each, round);
        }
    }
    return seconds > 0 ? sum / seconds : NAN;
}

static void check_throttling(const device_results *all, check_output *out)
{
    const double share = mean_over_time(all, throttled_share_of);
    if (share >= LASTING_THROTTLE_SHARE) {
        add_finding_as(out, FINDING_THERMAL_THROTTLE, SEVERITY_FAIL,
                       on_device(all->items[0]->device),
                       "The CPU was thermally throttled for %.0f%% of the soak.", 100 * share);
        mark_verdict(out, all->items[0], VERDICT_FAIL);
    }
}

static void check_utilisation(const device_results *all, check_output *out)
{
    const double share = mean_over_time(all, busy_share_of);
    for (size_t i = 0; i < all->count && !isnan(share); i++) {
        mark_metric(out, all->items[i], "busy_share", scalar_real(share));
    }
    if (share < least_busy_share) {
        char *named = device_label(out->whole, all->items[0]->device);
        add_finding(out, FINDING_LOW_UTILISATION, on_device(all->items[0]->device),
                    "%s had work for only %.0f%% of the soak.", named, floor(100 * share));
        free(named);
    }
}

/* A collective's answer is verified once a round, and a product's in every call. */
static double checked_calls(const result *each)
{
    double calls = 0;
    FOR_EACH (one, &each->rounds) {
        calls += each->description->distributed ? 1 : one->calls;
    }
    return calls;
}

static void report_too_short(const device_results *all, check_output *out)
{
    for (size_t i = 0; i < all->count; i++) {
        mark_metric(out, all->items[i], "lowest_sustained_share", scalar_real(NAN));
        mark_verdict(out, all->items[i], VERDICT_INCONCLUSIVE);
    }
    if (!out->whole->incomplete) {
        add_finding_as(out, FINDING_TOO_FEW_ROUNDS, SEVERITY_NO_VERDICT,
                       on_device(all->items[0]->device),
                       "The soak was too short to show a sag, which takes ten rounds.");
        set_action(out, "Raise --duration.");
    }
}

static void check_device(const run *whole, const index_list *indices, check_output *out)
{
    device_results all = {0};
    size_t rounds = 0;
    FOR_EACH (index, indices) {
        const result *each = &whole->results.items[*index];
        *LIST_ADD(&all) = each;
        rounds += each->rounds.count;
        mark_metric(out, each, "checked_calls", scalar_count(checked_calls(each)));
    }
    if (all.count > 0) {
        (rounds < LEAST_ROUNDS_FOR_SAG ? report_too_short : check_sags)(&all, out);
        check_throttling(&all, out);
        check_utilisation(&all, out);
        add_judged(out, "speed over time");
    }
    free((void *)all.items);
}

static bool was_measured_throughout(const result *each)
{
    return result_measured(each) && !each->description->helper && !each->traits.tests_answers &&
           (!property_has(&each->metrics, DURING_LOAD_METRIC) ||
            property_flag(&each->metrics, DURING_LOAD_METRIC));
}

static index_groups group_by_device(const run *whole)
{
    index_groups devices = {0};
    FOR_EACH (each, &whole->results) {
        if (was_measured_throughout(each)) {
            char *key = format_string("%s %d", each->device, each->description->distributed);
            groups_add(&devices, key, result_index(whole, each));
            free(key);
        }
    }
    return devices;
}

static void check_soak(const evidence *known, check_output *out)
{
    const run *whole = known->whole;
    if (!known->is_soak) {
        return;
    }
    index_groups devices = group_by_device(whole);
    FOR_EACH (each, &devices) {
        check_device(whole, &each->members, out);
    }
    check_pulses(whole, out);
    groups_free(&devices);
}

const check soak_check = {.of_run = check_soak, .needs = NEEDS_ROUNDS, .place = PLACE_AFTER_SPEED};
