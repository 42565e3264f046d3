#include "commands/study/analysis.h"

#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double steady_cv_percent = 5;

/* A variant over all sizes. */
typedef struct {
    const char *name;
    double worst_cv_percent, worst_change_percent, worst_loss_percent;
    bool slower, faster, crowded;
} variant_score;

/* `members` are the groups of one factor. Returns how many variants they have. */
static size_t score_variants(const study_group *groups, const index_list *members,
                             variant_score *all)
{
    size_t count = 0;
    FOR_EACH (index, members) {
        const study_group *each = &groups[*index];
        if (count == 0 || !text_is(each->variant, all[count - 1].name)) {
            all[count++].name = each->variant;
        }
        variant_score *own = &all[count - 1];
        own->worst_cv_percent = fmax(own->worst_cv_percent, each->cycle_cv_percent);
        own->worst_change_percent = fmax(own->worst_change_percent, fabs(each->change_percent));
        own->worst_loss_percent = fmax(own->worst_loss_percent, each->change_percent);
        own->slower = own->slower || each->effect == EFFECT_SLOWER;
        own->faster = own->faster || each->effect == EFFECT_FASTER;
        own->crowded = each->crowded;
    }
    return count;
}

static double calls_in(const variant_score *of)
{
    return strtod(of->name + strcspn(of->name, "0123456789"), NULL);
}

/* A variant with fewer calls needs more than the lack of a proven effect: it must be steady, and no
 * slower than the reference by more than the reference varies. */
static const variant_score *choose(const char *factor, const variant_score *all, size_t count,
                                   const char **why)
{
    const bool counts_calls = strcmp(factor, "warmup") == 0 || strcmp(factor, "iterations") == 0;
    /* These two change what is measured, so a faster variant is not a better one. */
    const bool is_fixed = strcmp(factor, "blocking") == 0 || strcmp(factor, "noise") == 0;
    const variant_score *chosen = all;
    *why = "the reference";
    for (const variant_score *each = all + 1; each < all + count && !is_fixed; each++) {
        const bool steady = each->worst_cv_percent <= steady_cv_percent;
        if (each->slower ||
            (!each->faster && each->worst_loss_percent > fmax(1, all->worst_cv_percent))) {
            continue;
        }
        if (each->faster && !chosen->faster && (steady || !counts_calls)) {
            chosen = each;
            *why = "faster than the reference";
        } else if (counts_calls && steady && !chosen->faster &&
                   chosen->worst_cv_percent > steady_cv_percent) {
            chosen = each;
            *why = "steady, and the reference is not";
        } else if (counts_calls && steady && !chosen->faster && each->worst_change_percent <= 1 &&
                   calls_in(each) < calls_in(chosen) && calls_in(each) > 0) {
            chosen = each;
            *why = "the fewest calls that give the same steady figure";
        }
    }
    return chosen;
}

/* The variant's values for the settings in which the factor's runs differ. */
static properties settings_of(const study_design *design, const char *factor, const char *variant)
{
    const study_settings *own = NULL;
    properties changed = {0};
    /* The second pass covers the runs before the variant's first. */
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH (each, &design->runs) {
            const study_settings *settings = text_is(each->factor, factor) ? each->settings : NULL;
            own = settings && text_is(each->variant, variant) ? settings : own;
            if (own && settings) {
                properties differing = settings_changed(own, settings);
                properties_update(&changed, &differing);
                properties_free(&differing);
            }
        }
    }
    return changed;
}

/* The caller frees it. */
static char *describe_others(const variant_score *all, size_t count, const variant_score *chosen)
{
    string_list effects = {0};
    for (const variant_score *each = all + 1; each < all + count; each++) {
        const char *effect = each->slower ? " is slower" : each->faster ? " is faster" : "";
        if ((*effect || each->crowded) && each != chosen) {
            *LIST_ADD(&effects) = format_string(
                "%s%s%s%s", each->name, effect, *effect && each->crowded ? " and" : "",
                each->crowded ? " keeps threads waiting for a CPU" : "");
        }
    }
    char *text = effects.count > 0 ? string_list_join(&effects, ", ")
                                   : copy_string("no other variant has a clear effect");
    string_list_free(&effects);
    return text;
}

static study_recommendation recommend_for(const index_group *factor, const study_group *groups,
                                          const study_design *design)
{
    variant_score *all = allocate(factor->members.count, sizeof *all);
    const size_t count = score_variants(groups, &factor->members, all);
    const char *ground = NULL;
    const variant_score *chosen = choose(factor->key, all, count, &ground);
    char *others = describe_others(all, count, chosen);
    const study_recommendation made = {
        copy_string(factor->key), copy_string(chosen->name),
        settings_of(design, factor->key, chosen->name),
        format_string("It is %s; %s.%s", ground, others,
                      chosen->worst_cv_percent > steady_cv_percent
                          ? " Its CV is over 5%, so quote no exact figure from it."
                          : "")};
    free(others);
    free(all);
    return made;
}

recommendation_list recommend(const study_group_list *groups, const study_design *design)
{
    index_groups by_factor = {0};
    recommendation_list made = {0};
    for (size_t i = 0; i < groups->count; i++) {
        groups_add(&by_factor, groups->items[i].factor, i);
    }
    FOR_EACH (factor, &by_factor) {
        *LIST_ADD(&made) = recommend_for(factor, groups->items, design);
    }
    groups_free(&by_factor);
    return made;
}
