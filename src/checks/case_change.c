#include "checks/case_change.h"

#include "checks/cpu_waits.h"
#include "checks/guests.h"
#include "stats/change.h"
#include "util/names.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* A disturbance or a lower turbo clock only warns up to this many times the least change. */
static const double large_in_least_changes = 2;

/* A loss beyond this share never passes, whatever may have caused it. */
static const double gross_loss = 0.25;

static const char no_figures[] = "its figures are 0";

/* The two sides on one basis. */
typedef struct {
    speed_basis basis;
    side_speeds before, after;
    estimate ratio;
} side_pair;

typedef struct {
    const case_side *earlier, *later;
    change_rule rule;
    side_pair measured;  /* the rounds as they were measured */
    side_pair judged;    /* the speeds that decide the outcome */
    side_pair rounds;    /* whole rounds, for each cycle if `judged` is */
    guest_effect guests; /* NAN outside a guest */
} case_evidence;

static estimate ratio_between(const side_speeds *before, const side_speeds *after,
                              double confidence)
{
    return estimate_change(before->rounds.items, before->rounds.count, after->rounds.items,
                           after->rounds.count, confidence);
}

static side_pair pair_on(const case_evidence *seen, speed_basis basis)
{
    side_pair made = {basis, gather_speeds(seen->earlier, basis, 0),
                      gather_speeds(seen->later, basis, 0)};
    made.ratio = ratio_between(&made.before, &made.after, seen->rule.confidence);
    return made;
}

static void pair_free(side_pair *self)
{
    free(self->before.rounds.items);
    free(self->after.rounds.items);
}

/* A guest's turbo clock is set by its host's load, so it is taken out and reported by itself. It
 * may enlarge a change only in a case that is known to follow the clock. */
static side_pair pair_to_judge(const case_evidence *seen)
{
    const bool sampled = side_has_samples(seen->earlier) && side_has_samples(seen->later);
    side_pair plain = pair_on(seen, (speed_basis){sampled, false});
    if (!clocks_differ_by_turbo(seen->earlier, seen->later)) {
        return plain;
    }
    side_pair per_cycle = pair_on(seen, (speed_basis){sampled, true});
    const double move = log(plain.ratio.value);
    const double move_per_cycle = log(per_cycle.ratio.value);
    const bool by_cycle =
        fabs(move_per_cycle) < fabs(move) ||
        (bound_by_clock(seen->earlier->items[0].measured) && move * move_per_cycle > 0);
    pair_free(by_cycle ? &plain : &per_cycle);
    return by_cycle ? per_cycle : plain;
}

/* Whether the slow side's speed at `share` is that of the fast side's good rounds. */
static bool keeps_up(const side_speeds *slow, double share, const side_speeds *fast,
                     double least_change)
{
    return speed_at(slow, share) >= speed_at(fast, 0.75) * (1 - least_change / 2);
}

/* Noise only slows, so the two sides' good rounds say most about a guest. */
static double gap_between(const side_speeds *slow, const side_speeds *fast)
{
    return speed_at(fast, 0.75) / speed_at(slow, 0.75);
}

static const char *reason_not_compared(const case_evidence *seen)
{
    const side_pair *measured = &seen->measured;
    if (side_failed(seen->later)) {
        return "it failed afterwards";
    }
    if (side_failed(seen->earlier) && measured->before.rounds.count == 0) {
        return "it failed before";
    }
    if (measured->before.rounds.count + measured->after.rounds.count == 0) {
        return no_figures;
    }
    return isnan(seen->judged.ratio.low) ? "too few rounds" : NULL;
}

static bool wait_explains_gap(const case_side *slow, double gap, double least_change)
{
    double share = 0;
    FOR_EACH (each, slow) {
        share = fmax(share, cpu_wait_of(each->measured));
    }
    return share > 0 && rate_without_wait(1 / gap, share) >= 1 - least_change;
}

/* Why an interval that is wholly beyond the least change cannot be trusted, or NULL. */
static const char *doubt_about(const case_evidence *seen, bool slower)
{
    const side_pair *judged = &seen->judged;
    const side_speeds *slow = slower ? &judged->after : &judged->before;
    const side_speeds *fast = slower ? &judged->before : &judged->after;
    if (gap_between(slow, fast) < seen->guests.most) {
        return "other guests can cause as much";
    }
    const case_side *slow_side = slower ? seen->later : seen->earlier;
    if (side_contended(slow_side) ||
        wait_explains_gap(slow_side, gap_between(slow, fast), seen->rule.least_change)) {
        return "other work ran beside it";
    }
    /* Without samples, the best round is the only sign of what the machine can do. */
    if (keeps_up(slow, judged->basis.undisturbed ? 0.75 : 1, fast, seen->rule.least_change)) {
        return "the slower side's best round is as fast as the other side";
    }
    return slow->fastest_run >= fast->slowest_run ? "the runs within one side differ by as much"
                                                  : NULL;
}

static void set_retest(compared_case *compared, const case_evidence *seen)
{
    const double first = metric_number(seen->later->items[0].measured, METRIC_ROUNDS_BEFORE_RETEST);
    if (first >= 0 && first < 0x1p53) {
        const side_speeds retest = gather_speeds(seen->later, seen->judged.basis, (size_t)first);
        compared->retest_high =
            ratio_between(&seen->judged.before, &retest, REPORTED_CONFIDENCE).high - 1;
        if (isnan(compared->retest_high)) {
            schema_write_null(&compared_case_schema, compared, "second_look_high");
        }
        free(retest.rounds.items);
    }
}

static void set_figures(compared_case *compared, const case_evidence *seen)
{
    const result *first = seen->later->items[0].measured;
    const side_pair *measured = &seen->measured;
    const side_pair *judged = &seen->judged;
    compared->before = speed_of(first, speed_at(&measured->before, 0.5));
    compared->after = speed_of(first, speed_at(&measured->after, 0.5));
    compared->before_rounds = (double)measured->before.rounds.count;
    compared->after_rounds = (double)measured->after.rounds.count;
    compared->change = measured->ratio.value - 1;
    compared->low = measured->ratio.low - 1;
    compared->high = measured->ratio.high - 1;
    compared->scatter =
        fmax(quartile_ratio(&measured->before), quartile_ratio(&measured->after)) - 1;
    compared->keeps_up_at_best =
        keeps_up(&judged->after, 1, &judged->before, seen->rule.least_change);
    compared->slow_rounds_change =
        speed_at(&seen->rounds.after, 0.25) / speed_at(&seen->rounds.before, 0.25) - 1;
    compared->clock_change = side_clock_mhz(seen->later) / side_clock_mhz(seen->earlier) - 1;
    compared->per_cycle = judged->basis.per_cycle;
    if (judged->basis.undisturbed || judged->basis.per_cycle) {
        compared->undisturbed =
            (estimate){judged->ratio.value - 1, judged->ratio.low - 1, judged->ratio.high - 1};
    }
    set_retest(compared, seen);
}

static void set_doubt(compared_case *compared, const char *doubt)
{
    if (doubt && !compared->doubt) {
        compared->doubt = copy_string(doubt);
        compared->outcome = OUTCOME_INCONCLUSIVE;
    }
}

static void set_outcome(compared_case *compared, const case_evidence *seen)
{
    const double least_change = seen->rule.least_change;
    const char *name = name_difference(seen->judged.ratio, least_change);
    compared->outcome = (case_outcome)(1 + name_index(outcome_names + 1, name));
    if (compared->outcome == OUTCOME_SLOWER || compared->outcome == OUTCOME_FASTER) {
        set_doubt(compared, doubt_about(seen, compared->outcome == OUTCOME_SLOWER));
    }
    if (compared->outcome == OUTCOME_SLOWER && seen->rule.needs_retest &&
        !(compared->retest_high < -least_change)) {
        set_doubt(compared, "a retest did not confirm it");
    }
}

/* Of several causes the one with the worst verdict stands, and of those the first. */
static void add_cause(compared_case *compared, change_cause cause, bool large)
{
    if (compared->cause == CAUSE_NONE || (large && compared->verdict == VERDICT_PASS)) {
        compared->cause = cause;
        compared->verdict = large ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
    }
}

static bool seems_slower(estimate ratio, double least_change)
{
    return ratio.value < 1 - least_change && ratio.high < 1;
}

/* For a lower undisturbed rate that is not beyond doubt. */
static void weigh_slowdown(compared_case *compared, const case_evidence *seen)
{
    const side_pair *judged = &seen->judged;
    const double gap = gap_between(&judged->after, &judged->before);
    if (!(gap < seen->guests.most)) {
        add_cause(compared, CAUSE_UNKNOWN, true);
        return;
    }
    /* Memory bandwidth swings so widely that one good round has to clear it. */
    const double kept = bound_by_memory(seen->earlier->items[0].measured)
                            ? speed_at(&judged->after, 1) / speed_at(&judged->before, 0.5)
                            : seen->measured.ratio.value;
    add_cause(compared, CAUSE_OTHER_GUESTS, gap >= seen->guests.usual || kept < 1 - gross_loss);
}

/* For a case that does not fail: whatever else makes it slower for its user. */
static void find_cause(compared_case *compared, const case_evidence *seen)
{
    const double least_change = seen->rule.least_change;
    const double large = large_in_least_changes * least_change;
    const estimate judged = seen->judged.ratio;
    const estimate rounds = seen->rounds.ratio;
    if (judged.value < 1 - least_change && fmin(judged.high, rounds.high) < 1) {
        weigh_slowdown(compared, seen);
    } else if (seems_slower(rounds, least_change)) {
        add_cause(compared, CAUSE_DISTURBANCE, rounds.value < 1 - large);
    }
    if (compared->per_cycle && compared->clock_change < 0 &&
        seems_slower(seen->measured.ratio, least_change)) {
        add_cause(compared, CAUSE_CLOCK, compared->clock_change < -large);
    }
    /* A median hides a fault that slows fewer than half of the rounds. */
    if (compared->slow_rounds_change <
        -fmax(fmax(gross_loss, least_change), 1 - 1 / seen->guests.usual)) {
        add_cause(compared, CAUSE_DISTURBANCE, isnan(seen->guests.usual));
    }
}

static const char *doubt_from_cause(const compared_case *compared, double least_change)
{
    switch (compared->cause) {
    case CAUSE_DISTURBANCE:
        return "its rounds were disturbed";
    case CAUSE_CLOCK:
        return "the host lowered the clock";
    default:
        return compared->outcome == OUTCOME_SAME && compared->change > least_change
                   ? "only the clock or the disturbances changed"
                   : NULL;
    }
}

static void set_verdict(compared_case *compared, const case_evidence *seen)
{
    const char *not_compared = reason_not_compared(seen);
    if (not_compared) {
        set_doubt(compared, not_compared);
        compared->verdict = text_is(not_compared, no_figures) ? VERDICT_NONE : VERDICT_INCONCLUSIVE;
        return;
    }
    set_outcome(compared, seen);
    if (compared->outcome == OUTCOME_SLOWER) {
        compared->verdict = VERDICT_FAIL;
        return;
    }
    compared->verdict = VERDICT_PASS;
    find_cause(compared, seen);
    set_doubt(compared, doubt_from_cause(compared, seen->rule.least_change));
}

void judge_change(compared_case *compared, const case_side *earlier, const case_side *later,
                  change_rule rule)
{
    case_evidence seen = {earlier, later, rule, .guests = {NAN, NAN}};
    seen.measured = pair_on(&seen, (speed_basis){0});
    seen.judged = pair_to_judge(&seen);
    seen.rounds = pair_on(&seen, (speed_basis){.per_cycle = seen.judged.basis.per_cycle});
    if (on_guest_cpu(earlier, later)) {
        const side_pair *judged = &seen.judged;
        const result *sealed = earlier->items[0].measured;
        seen.guests = judged->ratio.value < 1
                          ? effect_of_guests(sealed, later, &judged->after, &judged->before)
                          : effect_of_guests(sealed, earlier, &judged->before, &judged->after);
    }
    set_figures(compared, &seen);
    set_verdict(compared, &seen);
    pair_free(&seen.measured);
    pair_free(&seen.judged);
    pair_free(&seen.rounds);
}
