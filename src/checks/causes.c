#include "checks/causes.h"

#include "checks/cause_table.h"
#include "util/text.h"

/* The worst severity of each type of finding. */
typedef struct {
    finding_severity counted[FINDING_TYPES + 1], ignored[FINDING_TYPES + 1];
} severities;

static void note_findings(const run *whole, const ledger_entry *entry, severities *seen)
{
    FOR_EACH (index, &entry->findings) {
        const finding *each = &whole->findings.items[*index];
        finding_severity *worst =
            &(each->ignored ? seen->ignored : seen->counted)[finding_type_of(each->code)];
        *worst = each->severity > *worst ? each->severity : *worst;
    }
}

static bool applies(const cause_row *row, finding_severity severity, const finding *effect,
                    const run *whole, const ledger_entry *entry)
{
    const finding_id type = finding_type_of(effect->code);
    if (row->cause == type || !(row->on_part & finding_families[type]) ||
        severity < SEVERITY_WARN ||
        (severity < effect->severity && !(row->rules & EVEN_IF_MILDER))) {
        return false;
    }
    if (row->rules & ONLY_LINKS) {
        return !(slow_aspects(whole, entry) & aspects_of_type(type) &
                 (ASPECT_COMPUTE | ASPECT_MEMORY)) &&
               aspects_of_type(type) & (ASPECT_LINKS | ASPECT_STORAGE);
    }
    return !(row->rules & SAME_ASPECT) || aspects_under_floor(whole, entry) & aspects_of_type(type);
}

static void explain_on_part(const run *whole, const ledger_entry *entry, const severities *seen,
                            finding *effect)
{
    const finding_id named = finding_type_of(effect->cause);
    if (effect->cause && !effect->ignored &&
        (!seen->counted[named] || text_is(effect->cause, effect->code))) {
        replace_string(&effect->cause, NULL);
    }
    for (const cause_row *row = cause_table; row < cause_table + cause_count; row++) {
        const bool covered =
            row->rules & COVERS && applies(row, seen->ignored[row->cause], effect, whole, entry);
        effect->ignored = effect->ignored || covered;
        if (!effect->cause &&
            (covered || applies(row, seen->counted[row->cause], effect, whole, entry))) {
            effect->cause = copy_string(finding_types[row->cause].code);
        }
    }
}

/* A collective needs every part, so one that has failed already explains it. */
static void explain_collective(const severities *elsewhere, finding *effect)
{
    const unsigned family = finding_families[finding_type_of(effect->code)];
    for (size_t i = 0; !effect->cause && i < cause_count; i++) {
        const cause_row *row = &cause_table[i];
        const bool covered = row->rules & COVERS && row->in_collectives & family & STOPPED &&
                             elsewhere->ignored[row->cause] == SEVERITY_FAIL;
        if (covered ||
            (row->in_collectives & family && elsewhere->counted[row->cause] == SEVERITY_FAIL)) {
            effect->cause = copy_string(finding_types[row->cause].code);
            effect->ignored = effect->ignored || covered;
        }
    }
}

static severities of_other_parts(const part_ledger *ledger, const ledger_entry *entry)
{
    severities seen = {0};
    const index_list *contents = &host_entry(ledger, entry)->contents;
    const bool on_several = text_is(entry->host, ALL_HOSTS);
    for (size_t i = 0; i < (on_several ? ledger->entries.count : contents->count); i++) {
        const ledger_entry *other = ledger->entries.items[on_several ? i : contents->items[i]];
        if (other != entry) {
            note_findings(ledger->whole, other, &seen);
        }
    }
    return seen;
}

/* A driver that does not work keeps every GPU of its host from being seen, and a lost GPU can keep
 * the driver from starting. */
static void explain_unseen_gpu(const part_ledger *ledger, const ledger_entry *gpu, finding *effect)
{
    const finding_id type = finding_type_of(effect->code);
    if (effect->cause || (type != FINDING_DEVICE_UNTESTED && type != FINDING_HEALTH_UNKNOWN &&
                          type != FINDING_MISSING_CASE)) {
        return;
    }
    const severities elsewhere = of_other_parts(ledger, gpu);
    if (elsewhere.counted[FINDING_DRIVER_UNUSABLE] == SEVERITY_FAIL) {
        effect->cause = copy_string(finding_types[FINDING_DRIVER_UNUSABLE].code);
    } else if (elsewhere.counted[FINDING_GPU_LOST] == SEVERITY_FAIL && gpu->results.count == 0) {
        effect->cause = copy_string(finding_types[FINDING_GPU_LOST].code);
    } else if (elsewhere.counted[FINDING_MISSING_PART] == SEVERITY_FAIL &&
               type == FINDING_MISSING_CASE) {
        /* The driver renumbers the GPUs that are left, so the last number goes unmeasured. */
        effect->cause = copy_string(finding_types[FINDING_MISSING_PART].code);
    }
}

/* Every switch loses its links to a GPU that is lost. A switch's error that fails came earlier. */
static void explain_switch_error(const part_ledger *ledger, const ledger_entry *entry,
                                 finding *effect)
{
    if (!effect->cause && effect->severity == SEVERITY_WARN &&
        finding_families[finding_type_of(effect->code)] & SWITCH_ERROR &&
        of_other_parts(ledger, entry).counted[FINDING_GPU_LOST] == SEVERITY_FAIL) {
        effect->cause = copy_string(finding_types[FINDING_GPU_LOST].code);
    }
}

/* A host reaches a shared file system through its ports. */
static void explain_slow_client(const part_ledger *ledger, const ledger_entry *entry,
                                finding *effect)
{
    static const finding_id causes[] = {FINDING_PORT_DOWN, FINDING_SLOW_PORT, FINDING_PORT_FLAPPED,
                                        FINDING_SLOW_NODE_LINK};
    if (finding_type_of(effect->code) != FINDING_SLOW_CLIENT) {
        return;
    }
    const severities elsewhere = of_other_parts(ledger, entry);
    for (size_t i = 0; !effect->cause && i < COUNT_OF(causes); i++) {
        if (elsewhere.counted[causes[i]] == SEVERITY_FAIL) {
            effect->cause = copy_string(finding_types[causes[i]].code);
        }
    }
}

static void explain_part(const part_ledger *ledger, const ledger_entry *entry)
{
    finding *findings = ledger->whole->findings.items;
    severities seen = {0};
    note_findings(ledger->whole, entry, &seen);
    FOR_EACH (index, &entry->findings) {
        explain_on_part(ledger->whole, entry, &seen, &findings[*index]);
        explain_switch_error(ledger, entry, &findings[*index]);
        explain_slow_client(ledger, entry, &findings[*index]);
        if (entry->kind == PART_GPU) {
            explain_unseen_gpu(ledger, entry, &findings[*index]);
        }
    }
    if (text_is(entry->name, INTERCONNECT_PART)) {
        const severities elsewhere = of_other_parts(ledger, entry);
        FOR_EACH (index, &entry->findings) {
            explain_collective(&elsewhere, &findings[*index]);
        }
    }
}

void find_causes(const part_ledger *ledger)
{
    for (size_t i = 0; i < ledger->entries.count; i++) {
        if (ledger->entries.items[i]->findings.count > 0) {
            explain_part(ledger, ledger->entries.items[i]);
        }
    }
}
