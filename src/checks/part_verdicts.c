/* Gives each part its verdict, and the run the worst of them. */
#include "checks/causes.h"
#include "checks/judge.h"
#include "checks/lone_clients.h"
#include "checks/part_findings.h"
#include "checks/policy.h"
#include "model/machine.h"
#include "util/hostlist.h"
#include "util/name_ranges.h"
#include "util/text.h"

#include <stdlib.h>

/* A fault of the interconnect that another part explains is that part's alone. */
static bool is_of_another_part(const part_ledger *ledger, const ledger_entry *entry,
                               const finding *found)
{
    return found->cause && text_is(entry->name, INTERCONNECT_PART) &&
           (text_is(found->cause, found->code) ||
            !finding_on(ledger, entry, finding_type_of(found->cause)));
}

static verdict verdict_by_findings(const part_ledger *ledger, const ledger_entry *entry)
{
    verdict worst = VERDICT_NONE;
    FOR_EACH (index, &entry->findings) {
        const finding *each = &ledger->whole->findings.items[*index];
        worsen(&worst,
               is_of_another_part(ledger, entry, each) ? VERDICT_NONE : finding_verdict(each));
    }
    return worst;
}

/* A result failed, and no finding names its part. It fails with a host that is slow as a whole. If
 * another fault explains the result, the part is neither blamed nor cleared. */
static verdict judge_unnamed_failure(part_ledger *ledger, ledger_entry *entry)
{
    const finding *slow_host = finding_on(ledger, host_entry(ledger, entry), FINDING_SLOW_NODE);
    if (slow_host && finding_verdict(slow_host) == VERDICT_FAIL && entry->kind != PART_LINK) {
        return VERDICT_FAIL;
    }
    const bool is_strict = ledger->whole->judges_speed;
    if (is_strict ? worst_around(ledger, entry) == VERDICT_FAIL
                  : ledger->in_run[OF_FAILURES].counted) {
        return entry->kind != PART_LINK && (is_strict || entry->earlier) ? VERDICT_INCONCLUSIVE
                                                                         : VERDICT_NONE;
    }
    char *message = format_string("A result of %s failed, and no finding says why.", entry->name);
    add_to_part(ledger, entry, FINDING_UNEXPLAINED_VERDICT, message, NULL);
    free(message);
    return VERDICT_FAIL;
}

/* For a part that no finding holds back. VERDICT_NONE where the run does not cover it. */
static verdict verdict_by_evidence(part_ledger *ledger, ledger_entry *entry, part_evidence known)
{
    if (known.failed) {
        return judge_unnamed_failure(ledger, entry);
    }
    if (known.second_hand) {
        return known.judged ? VERDICT_PASS : VERDICT_NONE;
    }
    /* A report may join checks with runs that judge no speed. Only the former have given verdicts.
     */
    if (!ledger->whole->judges_speed && !entry->compared && !entry->earlier) {
        return VERDICT_NONE;
    }
    if (!known.lacking) {
        return known.judged & SPEED_ASPECTS ? VERDICT_PASS : VERDICT_NONE;
    }
    if (ledger->whole->judges_speed && !lack_is_accepted(ledger, entry, known)) {
        if (host_explains_lack(ledger, entry, known)) {
            return VERDICT_INCONCLUSIVE;
        }
        report_lack(ledger, entry, known);
    }
    if (lack_is_accepted(ledger, entry, known) && known.lacking == ASPECT_HEALTH) {
        return VERDICT_PASS;
    }
    return verdict_by_findings(ledger, entry);
}

/* Of the aspects that a finding can be about, those that the part's results point to. */
static unsigned narrow_aspects(const part_ledger *ledger, const ledger_entry *entry,
                               unsigned possible)
{
    const run *whole = ledger->whole;
    unsigned slow = slow_aspects(whole, entry);
    FOR_EACH (index, &entry->contents) {
        slow |= slow_aspects(whole, ledger->entries.items[*index]);
    }
    unsigned warned = 0;
    unsigned measured = entry->compared;
    FOR_EACH (index, &entry->results) {
        const result *each = &whole->results.items[*index];
        warned |= each->warning ? aspect_of(each) : 0;
        measured |= aspect_of(each);
    }
    /* A collective's failure may be put down to one GPU, whose own results all passed. */
    const unsigned in_collective =
        has_failed_result(ledger, entry->host, INTERCONNECT_PART) ? ASPECT_LINKS : 0;
    const unsigned clues[] = {slow | entry->slower, in_collective, warned, measured};
    for (size_t i = 0; i < COUNT_OF(clues); i++) {
        if (possible & clues[i]) {
            return possible & clues[i];
        }
    }
    return possible;
}

static unsigned failed_aspects(const part_ledger *ledger, const ledger_entry *entry)
{
    unsigned failed = 0;
    FOR_EACH (index, &entry->findings) {
        const finding *each = &ledger->whole->findings.items[*index];
        if (finding_verdict(each) == VERDICT_FAIL) {
            failed |= narrow_aspects(ledger, entry, aspects_of_type(finding_type_of(each->code)));
            /* A workload met the fault itself, in place of a right answer. */
            failed |= each->details.count > 0 ? ASPECT_ANSWERS : 0;
        }
    }
    return failed;
}

/* A disk's speed has an aspect of its own. */
static unsigned aspects_of_part(const ledger_entry *entry)
{
    return entry->kind == PART_DISK ? ~(unsigned)(ASPECT_COMPUTE | ASPECT_MEMORY)
                                    : ~(unsigned)ASPECT_STORAGE;
}

static part_verdict describe_part(const part_ledger *ledger, const ledger_entry *entry,
                                  part_evidence known, verdict reached)
{
    const unsigned by_findings = failed_aspects(ledger, entry) & aspects_of_part(entry);
    const unsigned failed = reached != VERDICT_FAIL ? 0 : by_findings ? by_findings : known.failed;
    part_verdict described = {.host = copy_string(entry->host),
                              .kind = copy_string(part_kind_names[entry->kind]),
                              .name = copy_string(entry->name),
                              .id = copy_string(entry->id),
                              .model = copy_string(entry->model),
                              .serial = copy_string(entry->serial),
                              .judged = name_aspects(known.judged | failed),
                              .inspected = name_aspects(entry->inspected),
                              .unjudged =
                                  name_aspects(known.lacking & ~failed & aspects_of_part(entry)),
                              .failed = name_aspects(failed),
                              .extra = entry->earlier ? copy_string(entry->earlier->extra) : NULL,
                              .verdict = reached};
    FOR_EACH (index, &entry->findings) {
        finding *each = &ledger->whole->findings.items[*index];
        string_list_add_once(&described.findings, each->code);
        if (!each->part && finding_verdict(each) != VERDICT_NONE) {
            each->part = copy_string(entry->name);
        }
    }
    return described;
}

/* A switch whose errors a lost GPU explains is neither blamed nor cleared. */
static bool has_explained_errors(const part_ledger *ledger, const ledger_entry *entry)
{
    FOR_EACH (index, &entry->findings) {
        if (entry->kind == PART_LINK && ledger->whole->findings.items[*index].cause) {
            return true;
        }
    }
    return false;
}

/* Facts alone pass a part only where nothing more was asked of it. Of a port with no floor, such as
 * a software adapter's, only right answers are asked. */
static bool passes_by_facts(const part_ledger *ledger, const ledger_entry *entry, unsigned judged)
{
    const bool is_settled =
        entry->results.count == 0 || (entry->kind == PART_PORT && judged & ASPECT_ANSWERS);
    const bool can_be_measured =
        entry->kind == PART_GPU || entry->kind == PART_CPU || entry->kind == PART_MEMORY;
    return entry->inspected && is_settled && !has_explained_errors(ledger, entry) &&
           !(ledger->whole->judges_speed && (can_be_measured || entry->kind == PART_HOST));
}

/* A host's memory often has no floor. It then passes a check on its answers in a test of memory. */
static bool passes_memory_test(const part_ledger *ledger, const ledger_entry *entry)
{
    bool passed = false;
    FOR_EACH (index, &entry->results) {
        const result *each = &ledger->whole->results.items[*index];
        passed = passed || (each->traits.tests_memory && each->verified);
    }
    return passed && entry->kind == PART_MEMORY && ledger->whole->judges_speed;
}

/* Most storage has no speed that it must reach, so a check asks only that it keeps data intact. */
static bool keeps_data_intact(const part_ledger *ledger, const ledger_entry *entry, unsigned judged)
{
    return entry->kind == PART_DISK && judged & ASPECT_ANSWERS &&
           (ledger->whole->judges_speed || entry->earlier);
}

/* Returns whether the part has a verdict that does not rest on its facts alone. */
static bool judge_part(part_ledger *ledger, ledger_entry *entry, part_verdict_list *parts)
{
    part_evidence known = evidence_of_part(ledger, entry);
    verdict reached = verdict_by_findings(ledger, entry);
    if (reached == VERDICT_NONE) {
        reached = verdict_by_evidence(ledger, entry, known);
        if (reached == VERDICT_INCONCLUSIVE) {
            known.judged &= ~known.failed;
            known.lacking |= known.failed;
        }
    } else if (entry->kind == PART_GPU && entry->results.count == 0 && !entry->compared &&
               (ledger->whole->judges_speed || ledger->whole->inspections.count == 0)) {
        known.lacking |= (ASPECT_ANSWERS | SPEED_ASPECTS | ASPECT_HEALTH) & ~known.judged;
    }
    if (reached == VERDICT_INCONCLUSIVE && finding_on(ledger, entry, FINDING_NOT_READ)) {
        known.lacking |= ASPECT_HEALTH;
    }
    const bool has_verdict = reached != VERDICT_NONE;
    if (!has_verdict &&
        (passes_by_facts(ledger, entry, known.judged) ||
         keeps_data_intact(ledger, entry, known.judged) || passes_memory_test(ledger, entry))) {
        reached = VERDICT_PASS;
    }
    if (reached != VERDICT_NONE) {
        const bool rests_on_facts = entry->results.count == 0 || entry->kind == PART_DISK;
        known.judged |= rests_on_facts ? entry->inspected & ~known.lacking : 0;
        const part_verdict described = describe_part(ledger, entry, known, reached);
        *LIST_ADD(parts) = described;
    }
    return has_verdict;
}

/* Whether a run in which no part has a verdict was meant to give one. */
static bool owes_verdict(const run *whole)
{
    /* The hosts' own runs are added to a launch's once it is sealed. */
    if (whole->session && whole->manifest.cluster) {
        return false;
    }
    bool ignores = false;
    bool measured = false;
    FOR_EACH (each, &whole->findings) {
        ignores = ignores || (each->ignored && each->severity >= SEVERITY_NO_VERDICT);
    }
    FOR_EACH (each, &whole->results) {
        measured = measured || result_measured(each);
    }
    return whole->judges_speed || (ignores && (whole->comparison || !measured));
}

static void apply_flags(part_ledger *ledger)
{
    run *whole = ledger->whole;
    for (size_t i = 0; i < ledger->entries.count; i++) {
        FOR_EACH (index, &ledger->entries.items[i]->findings) {
            apply_policy(&whole->manifest, ledger->entries.items[i],
                         &whole->findings.items[*index]);
        }
    }
    find_causes(ledger);
    open_accounts(ledger);
    bool ignores = false;
    FOR_EACH_MUTABLE (each, &whole->findings) {
        each->blocks_pass = each->severity == SEVERITY_NO_VERDICT;
        ignores = ignores || each->ignored;
    }
    for (size_t i = 0; ignores && i < ledger->entries.count; i++) {
        excuse_results(ledger, ledger->entries.items[i]);
    }
}

/* Slurm refuses a name that is no node's, such as one that was taken from a file's name. The
 * failure of a job on several hosts singles out none of them. */
static name_set hosts_never_excluded(const run *whole)
{
    name_set names = {0};
    name_set_add(&names, "");
    name_set_add(&names, ALL_HOSTS);
    FOR_EACH (source, &whole->manifest.sources) {
        const char *host = or_empty(source->host);
        if (source->host_is_guessed || strchr(host, ',')) {
            name_set_add(&names, host);
        }
        if (source->host_is_guessed) {
            name_set_add_joined(&names, host);
        }
    }
    return names;
}

/* Nor does Slurm know the names that tell apart machines that share one. */
void list_excluded_hosts(run *whole)
{
    name_set never = hosts_never_excluded(whole);
    name_set lone = find_lone_clients(whole);
    name_set named = {0};
    FOR_EACH (each, &whole->findings) {
        if (finding_verdict(each) == VERDICT_FAIL && !name_set_has(&never, or_empty(each->host)) &&
            !is_on_lone_client(&lone, each)) {
            name_set_add_joined(&named, each->host);
        }
    }
    name_set failed = {0};
    FOR_EACH (host, &named.names) {
        if (!name_set_has(&never, *host) && !strstr(*host, HOST_QUALIFIER)) {
            name_set_add(&failed, *host);
        }
    }
    free((void *)whole->exclude);
    whole->exclude = hostlist_write(&failed.names, SIZE_MAX);
    name_set_free(&failed);
    name_set_free(&named);
    name_set_free(&lone);
    name_set_free(&never);
}

void judge_parts(run *whole)
{
    if (whole->comparison && (whole->judges_speed || whole->comparison->cases.count > 0)) {
        withdraw_lacks(whole);
    }
    part_ledger ledger = ledger_open(whole);
    apply_flags(&ledger);
    part_verdict_list parts = {0};
    bool has_verdict = false;
    /* Each host's parts stay together. */
    for (size_t i = 0; i < ledger.entries.count; i++) {
        FOR_EACH (index, &ledger.entries.items[i]->contents) {
            has_verdict = judge_part(&ledger, ledger.entries.items[*index], &parts) || has_verdict;
        }
    }
    if ((whole->judges_speed ? !has_verdict : parts.count == 0) && owes_verdict(whole)) {
        ledger_entry *host = ledger_host(&ledger, run_host(whole));
        add_to_part(&ledger, host, FINDING_NOTHING_JUDGED,
                    "No part had both its answers and its speed judged.", NULL);
        judge_part(&ledger, host, &parts);
    }
    ledger_close(&ledger);
    SCHEMA_FREE_LIST(part_verdict, &whole->parts);
    whole->parts = parts;
    whole->verdict = whole->verdict == VERDICT_PASS ? VERDICT_PASS : VERDICT_NONE;
    FOR_EACH (each, &parts) {
        worsen(&whole->verdict, each->verdict);
    }
    if (whole->exclude) {
        list_excluded_hosts(whole);
    }
}
