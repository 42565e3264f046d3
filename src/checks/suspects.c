#include "checks/suspects.h"

#include "checks/peer_groups.h"

static void add_suspect(suspect_list *suspects, size_t index, suspect_reason reason, bool apart)
{
    *LIST_ADD(suspects) = (suspect){index, reason, apart};
}

static bool any_lags(const peer_set *peers)
{
    bool found = false;
    FOR_EACH (each, peers) {
        found = found || each->lags;
    }
    return found;
}

static void add_if_suspect(suspect_list *suspects, const evidence *known, size_t index)
{
    const result_evidence *own = &known->results[index];
    const bool near_floor = own->by_floor == VERDICT_INCONCLUSIVE && !own->advisory;
    if (result_is_link(&known->whole->results.items[index])) {
        if (own->link.lags) {
            add_suspect(suspects, index, SUSPECT_SLOW_LINK, true);
        } else if (near_floor) {
            add_suspect(suspects, index, SUSPECT_NEAR_FLOOR, true);
        }
    } else if (own->contended_locally) {
        /* A retest would be disturbed in the same way. */
    } else if (near_floor) {
        add_suspect(suspects, index, SUSPECT_NEAR_FLOOR, false);
    } else if (own->by_clock == VERDICT_INCONCLUSIVE) {
        add_suspect(suspects, index, SUSPECT_NEAR_CLOCK_FLOOR, false);
    } else if (any_lags(&own->cpu_parts)) {
        add_suspect(suspects, index, SUSPECT_SLOW_CPU_PART, false);
    } else if (own->among_gpus.lags) {
        add_suspect(suspects, index, SUSPECT_SLOW_GPU, false);
    } else if (own->contended) {
        add_suspect(suspects, index, SUSPECT_STEAL_TIME, false);
    }
}

suspect_list find_suspects(const run *whole)
{
    evidence known = evidence_gather(whole, whole->session ? NEEDS_ROUNDS : NEEDS_FLEET);
    suspect_list suspects = {0};
    for (size_t i = 0; known.judges_speed && i < whole->results.count; i++) {
        if (whole->results.items[i].rounds.count >= LEAST_ROUNDS_FOR_INTERVAL) {
            add_if_suspect(&suspects, &known, i);
        }
    }
    FOR_EACH (member, &known.fleet) {
        if (lags_fleet(&known, member)) {
            add_suspect(&suspects, member->item, SUSPECT_SLOW_HOST, false);
        }
    }
    evidence_free(&known);
    return suspects;
}
