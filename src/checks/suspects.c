#include "checks/suspects.h"

#include "checks/fleet_groups.h"
#include "checks/slow_rounds.h"
#include "checks/summary.h"

#include <stdlib.h>

static void add_suspect(suspect_list *suspects, size_t index, suspect_reason reason, bool apart)
{
    *LIST_ADD(suspects) = (suspect){index, reason, apart};
}

static bool any_is_suspect(const peer_set *peers)
{
    bool found = false;
    FOR_EACH (each, peers) {
        found = found || each->suspect;
    }
    return found;
}

/* More rounds would leave it between a weak floor and its pass mark. */
static bool stays_under_pass_mark(const result *each)
{
    const estimate found = result_estimate(each, VERDICT_CONFIDENCE);
    return found.low >= each->description->floor && found.high < each->description->pass_mark;
}

static void add_if_suspect(suspect_list *suspects, const evidence *known, size_t index,
                           bool unsteady)
{
    const result_evidence *own = &known->results[index];
    const result *each = &known->whole->results.items[index];
    const bool near_floor =
        own->by_floor == VERDICT_INCONCLUSIVE && !own->advisory && !stays_under_pass_mark(each);
    if (result_is_link(each)) {
        if (own->needs_link_retest) {
            add_suspect(suspects, index, SUSPECT_SLOW_LINK, true);
        } else if (near_floor) {
            add_suspect(suspects, index, SUSPECT_NEAR_FLOOR, true);
        }
    } else if (near_floor) {
        add_suspect(suspects, index, SUSPECT_NEAR_FLOOR, false);
    } else if (own->contended_locally) {
        /* A retest would be disturbed in the same way. */
    } else if (own->by_clock == VERDICT_INCONCLUSIVE) {
        add_suspect(suspects, index, SUSPECT_NEAR_CLOCK_FLOOR, false);
    } else if (any_is_suspect(&own->cpu_parts)) {
        add_suspect(suspects, index, SUSPECT_SLOW_CPU_PART, false);
    } else if (own->among_gpus.suspect) {
        add_suspect(suspects, index, SUSPECT_SLOW_GPU, false);
    } else if (own->among_drives.suspect && own->has_siblings) {
        add_suspect(suspects, index, SUSPECT_SLOW_DRIVE, false);
    } else if (unsteady) {
        add_suspect(suspects, index, SUSPECT_SLOW_ROUNDS, false);
    } else if (own->contended && own->by_floor == VERDICT_FAIL) {
        add_suspect(suspects, index, SUSPECT_STEAL_TIME, false);
    }
}

static void add_own_suspects(suspect_list *suspects, const evidence *known)
{
    const result_list *results = &known->whole->results;
    const unsteady_list found = find_unsteady_parts(known);
    bool *unsteady = allocate(results->count, sizeof *unsteady);
    FOR_EACH (each, &found) {
        unsteady[each->result] = true;
    }
    for (size_t i = 0; i < results->count; i++) {
        if (results->items[i].rounds.count >= LEAST_ROUNDS_FOR_INTERVAL) {
            add_if_suspect(suspects, known, i, unsteady[i]);
        }
    }
    free(unsteady);
    free(found.items);
}

static void add_slow_hosts(suspect_list *suspects, const evidence *known)
{
    fleet_member *members = compare_across_hosts(known);
    for (size_t i = 0; i < known->whole->results.count; i++) {
        if (members[i].compared.suspect && !members[i].compared.faulty) {
            add_suspect(suspects, i, SUSPECT_SLOW_HOST, false);
        }
    }
    free(members);
}

suspect_list find_suspects(const run *whole)
{
    evidence known = evidence_gather(whole, whole->session ? NEEDS_ROUNDS : NEEDS_FLEET);
    suspect_list suspects = {0};
    if (!whole->session) {
        add_slow_hosts(&suspects, &known);
    } else if (known.judges_speed) {
        add_own_suspects(&suspects, &known);
    }
    evidence_free(&known);
    return suspects;
}
