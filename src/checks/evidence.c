#include "checks/evidence.h"

#include "checks/contention.h"
#include "checks/drive_speed.h"
#include "checks/inspected_parts.h"
#include "checks/peer_groups.h"
#include "checks/summary.h"
#include "model/folder.h"
#include "model/limit.h"

#include <math.h>
#include <stdlib.h>

/* GPUs that are wired together must be able to reach each other. */
bool may_not_be_skipped(const result *each)
{
    return !each->abandoned &&
           (each->description->required || each->description->wiring == WIRING_DIRECT ||
            names_limit(each->reason));
}

static verdict status_verdict(const result *each)
{
    if (each->status == STATUS_SKIPPED) {
        return may_not_be_skipped(each) ? VERDICT_INCONCLUSIVE : VERDICT_NONE;
    }
    return each->status == STATUS_OK ? VERDICT_NONE : VERDICT_FAIL;
}

/* Passes or fails only where the whole interval is on one side. For a time, the floor is the most
 * that it may be. */
static verdict against_floor(estimate found, double floor, better_direction better)
{
    if (better == LOWER_IS_BETTER ? found.high <= floor : found.low >= floor) {
        return VERDICT_PASS;
    }
    return (better == LOWER_IS_BETTER ? found.low > floor : found.high < floor)
               ? VERDICT_FAIL
               : VERDICT_INCONCLUSIVE;
}

static verdict floor_verdict(const run *whole, const result *each)
{
    const double share = each->description->floor_share;
    const double floor = isnan(share) ? each->description->floor : share;
    if (isnan(floor) || !result_measured(each) || metric_string(each, METRIC_UNIT_UNUSED) ||
        came_from_page_cache(each)) {
        return VERDICT_NONE;
    }
    const estimate found = isnan(share) ? result_estimate(each, VERDICT_CONFIDENCE)
                                        : result_share_of_ceiling(whole, each, VERDICT_CONFIDENCE);
    const verdict by_floor = against_floor(found, floor, each->description->better);
    return by_floor == VERDICT_PASS && found.value < each->description->pass_mark
               ? VERDICT_INCONCLUSIVE
               : by_floor;
}

static verdict clock_verdict(const result *each)
{
    const double floor_mhz = each->description->clock_floor_mhz;
    if (isnan(floor_mhz) || !result_measured(each)) {
        return VERDICT_NONE;
    }
    const estimate clock = result_signal(each, CPU_CLOCK, VERDICT_CONFIDENCE);
    return isnan(clock.value) ? VERDICT_NONE : against_floor(clock, floor_mhz, HIGHER_IS_BETTER);
}

static void gather_from_rounds(evidence *known)
{
    const run *whole = known->whole;
    known->results = allocate(whole->results.count, sizeof *known->results);
    FOR_EACH (each, &whole->results) {
        known->results[result_index(whole, each)] = (result_evidence){
            .by_status = status_verdict(each),
            .by_floor = floor_verdict(whole, each),
            .by_clock = clock_verdict(each),
            .advisory = each->description->advisory,
            .unreached = each->status == STATUS_OK && each->rounds.count == 0,
        };
    }
    find_contention(known);
    compare_cpu_parts(known);
    compare_gpus(known);
    compare_drives(known);
    known->link_sets = compare_host_links(whole);
    FOR_EACH (set, &known->link_sets) {
        for (size_t i = 0; i < set->links.count; i++) {
            known->results[set->links.items[i].item].needs_link_retest = set->retests[i];
        }
    }
}

evidence evidence_gather(const run *whole, unsigned has)
{
    const case_description *first =
        whole->results.count > 0 ? whole->results.items[0].description : NULL;
    evidence known = {.whole = whole,
                      .parts = parts_of_run(whole),
                      .judges_speed = whole->session && whole->session->judges_speed,
                      .is_soak = !isnan(whole->manifest.soak_seconds),
                      .has_matchups = first && first->matchup != NO_INDEX,
                      .expected = {.count = NAN}};
    if (has & NEEDS_ROUNDS) {
        gather_from_rounds(&known);
    }
    if (has & NEEDS_FACTS) {
        add_inspected_parts(&known.parts, whole);
    }
    return known;
}

void evidence_free(evidence *known)
{
    for (size_t i = 0; known->results && i < known->whole->results.count; i++) {
        peers_free(&known->results[i].cpu_parts);
    }
    free(known->results);
    link_sets_free(&known->link_sets);

    parts_free(&known->parts);
    *known = (evidence){0};
}
