#include "checks/part_evidence.h"

#include "checks/judge.h"
#include "model/folder.h"
#include "util/text.h"

#include <math.h>

const finding *finding_on(const part_ledger *ledger, const ledger_entry *entry, finding_id type)
{
    FOR_EACH (index, &entry->findings) {
        const finding *each = &ledger->whole->findings.items[*index];
        if (text_is(each->code, finding_types[type].code)) {
            return each;
        }
    }
    return NULL;
}

/* The metric in which a result keeps the verdict that --ignore took from it. */
#define IGNORED_VERDICT "ignored_verdict"

static void add_account(const part_ledger *ledger, const ledger_entry *entry, size_t which,
                        unsigned aspects, account *sum)
{
    const finding_severity severity = which == OF_FAILURES ? SEVERITY_FAIL : SEVERITY_NO_VERDICT;
    FOR_EACH (index, &entry->findings) {
        const finding *each = &ledger->whole->findings.items[*index];
        if (each->severity == severity && aspects_of_type(finding_type_of(each->code)) & aspects) {
            sum->counted = sum->counted || !each->ignored;
            sum->ignored = each->ignored && !sum->ignored ? each->code : sum->ignored;
        }
    }
}

void open_accounts(part_ledger *ledger)
{
    for (size_t i = 0; i < ledger->entries.count; i++) {
        const ledger_entry *entry = ledger->entries.items[i];
        for (size_t which = 0; which < ACCOUNTS; which++) {
            add_account(ledger, entry, which, ~0U, &host_entry(ledger, entry)->on_host[which]);
            add_account(ledger, entry, which, ~0U, &ledger->in_run[which]);
        }
    }
}

static bool is_loaded_by_clients(const part_ledger *ledger, const ledger_entry *entry)
{
    return entry->results.count > 0 &&
           is_client_share(&ledger->whole->results.items[entry->results.items[0]]);
}

/* A link may be held up by either end, or by anything between them; a client by its servers. */
static const account *accounts_around(const part_ledger *ledger, const ledger_entry *entry)
{
    const bool spans_hosts = text_is(entry->host, ALL_HOSTS) || strchr(entry->host, ',') ||
                             is_loaded_by_clients(ledger, entry) ||
                             (entry->kind == PART_LINK && !text_is(entry->name, INTERCONNECT_PART));
    return spans_hosts ? ledger->in_run : host_entry(ledger, entry)->on_host;
}

verdict worst_around(const part_ledger *ledger, const ledger_entry *entry)
{
    const account *around = accounts_around(ledger, entry);
    if (around[OF_FAILURES].counted) {
        return VERDICT_FAIL;
    }
    return around[OF_DOUBTS].counted ? VERDICT_INCONCLUSIVE : VERDICT_NONE;
}

/* A result is accounted for by the nearest findings that there are: those on its part in its own
 * aspect, then any on its part, then those around it. Another GPU's count only for a link. */
static account account_of(const part_ledger *ledger, const ledger_entry *entry, const result *each)
{
    const size_t which = each->verdict == VERDICT_FAIL ? OF_FAILURES : OF_DOUBTS;
    const unsigned aspects[] = {each->status == STATUS_OK ? aspect_of(each) : ASPECT_ANSWERS, ~0U};
    account sum = {0};
    for (size_t i = 0; i < COUNT_OF(aspects) && !sum.counted && !sum.ignored; i++) {
        add_account(ledger, entry, which, aspects[i], &sum);
    }
    if (sum.counted || sum.ignored) {
        return sum;
    }
    if (entry->kind == PART_LINK || entry->kind == PART_DISK || is_between_two_gpus(each) ||
        which == OF_DOUBTS) {
        return accounts_around(ledger, entry)[which];
    }
    add_account(ledger, host_entry(ledger, entry), which, SPEED_ASPECTS, &sum);
    return sum;
}

void excuse_results(const part_ledger *ledger, const ledger_entry *entry)
{
    FOR_EACH (index, &entry->results) {
        result *each = &ledger->whole->results.items[*index];
        const account sum =
            each->verdict > VERDICT_PASS ? account_of(ledger, entry, each) : (account){0};
        if (sum.ignored && !sum.counted) {
            property_set(&each->metrics, IGNORED_VERDICT,
                         scalar_text(verdict_names[each->verdict]));
            each->verdict = VERDICT_NONE;
            replace_string(&each->warning, sum.ignored);
        }
    }
}

static bool was_excused_from(const result *each, verdict taken)
{
    return property_is(&each->metrics, IGNORED_VERDICT, verdict_names[taken]);
}

/* A report may join logs with measured runs. */
static bool is_from_log(const run *whole, const result *each)
{
    return whole->manifest.sources.count > 0 &&
           property_has(&each->metrics, "rounds_share_a_launch");
}

/* Siblings can all be slow together, so a CPU or a GPU needs a floor, or in a soak its own start.
 * Links and NUMA nodes often have nothing but their siblings. */
static bool met_expectation(const run *whole, const ledger_entry *entry, const result *each)
{
    const bool excused = was_excused_from(each, VERDICT_FAIL);
    const bool has_floor = !isnan(each->floor);
    /* Its pass is of its answers. */
    if (each->traits.tests_answers) {
        return false;
    }
    /* A result that warns has this metric if it cleared a second floor, which fails. */
    const bool warned = text_is(each->warning, finding_types[FINDING_BELOW_FLOOR].code) &&
                        !property_has(&each->metrics, "hard_floor");
    const bool passed = each->verdict == VERDICT_PASS || excused;
    if (result_on_disk(each)) {
        return passed;
    }
    if (aspect_of(each) == ASPECT_LINKS || entry->kind == PART_MEMORY || is_from_log(whole, each)) {
        /* A link that is slow by design only warns. */
        return has_floor ? passed || (each->warning && each->verdict == VERDICT_NONE &&
                                      !was_excused_from(each, VERDICT_INCONCLUSIVE))
                         : passed && (whole->judges_speed || isnan(each->fleet_median));
    }
    const bool in_soak = property_has(&each->metrics, "lowest_sustained_share");
    return passed && (excused || !warned) && (has_floor || in_soak);
}

/* Whether a pass needs this result's aspect. A host's memory and network have no floor unless a
 * profile or a port gives one, so they are then only measured. */
static bool needs_expectation(const ledger_entry *entry, const result *each)
{
    return (entry->kind == PART_CPU || entry->kind == PART_GPU) && !each->traits.tests_answers &&
           !text_is(each->floor_source, "none");
}

/* Every GPU has an expectation for these, so each of their aspects needs its own. */
static bool is_main_case(const result *each)
{
    return each->traits.roofline != ROOFLINE_NONE ||
           (has_metric(each, METRIC_LINK) && !is_between_two_gpus(each));
}

typedef struct {
    part_evidence found;
    unsigned main_cases, other_cases; /* the aspects that were asked for */
    bool floors_left_out;             /* on purpose, by `floor: none` */
    bool link_failed;                 /* to another GPU */
} result_tally;

/* For a result that only its own part can spoil. */
static void tally_trouble(const ledger_entry *entry, const result *each, part_evidence *found)
{
    const bool excused = was_excused_from(each, VERDICT_FAIL);
    const bool stopped = each->status == STATUS_ERROR || each->status == STATUS_TIMEOUT;
    if (each->verdict == VERDICT_FAIL || (each->status == STATUS_WRONG && !excused)) {
        found->failed |= each->status == STATUS_OK ? aspect_of(each) : ASPECT_ANSWERS;
        found->judged |= each->status == STATUS_OK ? aspect_of(each) : 0;
    } else if (each->verdict == VERDICT_INCONCLUSIVE ||
               (stopped && !excused && entry->kind != PART_LINK) ||
               (was_excused_from(each, VERDICT_INCONCLUSIVE) && is_under_floor(each))) {
        found->doubtful |= each->traits.tests_answers ? ASPECT_ANSWERS : aspect_of(each);
        found->under_floor = found->under_floor || is_under_floor(each);
    }
}

static void tally_result(const run *whole, const ledger_entry *entry, const result *each,
                         result_tally *sum)
{
    const bool unreached = strstr(or_empty(each->reason), BEFORE_FIRST_ROUND) != NULL;
    if (each->verified || each->status == STATUS_WRONG) {
        sum->found.judged |= ASPECT_ANSWERS;
    }
    if (unreached && each->traits.tests_answers) {
        sum->found.doubtful |= ASPECT_ANSWERS;
    }
    if (each->status == STATUS_OK && met_expectation(whole, entry, each)) {
        sum->found.judged |= aspect_of(each);
    }
    if (!is_between_two_gpus(each)) {
        tally_trouble(entry, each, &sum->found);
    } else if (each->status != STATUS_OK || each->verdict == VERDICT_FAIL) {
        sum->found.held_up = true;
        sum->link_failed = sum->link_failed || each->verdict == VERDICT_FAIL;
    }
    sum->floors_left_out = sum->floors_left_out || text_is(each->floor_source, "none");
    if (needs_expectation(entry, each) && (each->status != STATUS_SKIPPED || unreached)) {
        *(is_main_case(each) ? &sum->main_cases : &sum->other_cases) |= aspect_of(each);
    }
    sum->found.second_hand = sum->found.second_hand || is_from_log(whole, each);
}

static bool gpu_health_was_read(const part_ledger *ledger, const ledger_entry *entry)
{
    const finding *silence = finding_on(ledger, host_entry(ledger, entry), FINDING_HEALTH_UNKNOWN);
    /* A warning is of one reading that stopped, where the rest went on. */
    const finding *own = finding_on(ledger, entry, FINDING_HEALTH_UNKNOWN);
    return entry->history && (entry->history->before || entry->history->after) && !silence &&
           !(own && (own->severity > SEVERITY_WARN || own->ignored));
}

/* A CPU's readings are its clock and the time that other work took. Whatever they show also slows
 * it, so a CPU that reaches its floor does not need them. */
static bool cpu_health_was_read(const part_ledger *ledger, const ledger_entry *entry)
{
    bool measured = false;
    bool has_clock = false;
    FOR_EACH (index, &entry->results) {
        const result *each = &ledger->whole->results.items[*index];
        measured = measured || (result_measured(each) && !is_from_log(ledger->whole, each));
        has_clock = has_clock || property_has(&each->metrics, "clock_mhz");
    }
    return has_clock || (measured && !finding_on(ledger, entry, FINDING_CONTENTION_UNKNOWN));
}

part_evidence evidence_of_part(const part_ledger *ledger, const ledger_entry *entry)
{
    result_tally sum = {.found.judged = entry->compared};
    FOR_EACH (index, &entry->results) {
        tally_result(ledger->whole, entry, &ledger->whole->results.items[*index], &sum);
    }
    part_evidence found = sum.found;
    if (sum.link_failed && worst_around(ledger, entry) != VERDICT_FAIL) {
        found.failed |= ASPECT_LINKS;
    }
    if ((entry->kind == PART_GPU && gpu_health_was_read(ledger, entry)) ||
        (entry->kind == PART_CPU && cpu_health_was_read(ledger, entry))) {
        found.judged |= ASPECT_HEALTH;
    }
    const bool is_settled = found.judged & SPEED_ASPECTS || sum.floors_left_out;
    unsigned needed = sum.main_cases | (is_settled ? 0 : sum.other_cases);
    if (needed || found.judged & SPEED_ASPECTS) {
        const bool has_own_health = entry->gpu && entry->gpu->back_end && !entry->gpu->is_cpu;
        needed |= ASPECT_ANSWERS | (has_own_health ? ASPECT_HEALTH : 0);
    }
    found.second_hand = found.second_hand || (entry->compared && !ledger->whole->judges_speed);
    found.judged &= ~found.doubtful;
    found.lacking = (found.second_hand ? 0 : needed & ~found.judged) | found.doubtful;
    return found;
}
