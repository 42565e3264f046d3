#include "commands/study/recommendations.h"

#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double steady_cv_percent = 5;

/* A variant over all sizes. */
typedef struct {
    const char *name;
    double worst_cv_percent, worst_change_percent, worst_loss_percent;
    bool slower, faster, crowded;
} showing;

static size_t gather_showings(const json_t *groups, showing *all)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *each = json_array_get(groups, i);
        if (count == 0 || !member_is(each, "variant", all[count - 1].name)) {
            all[count++].name = member_text(each, "variant");
        }
        showing *own = &all[count - 1];
        own->worst_cv_percent =
            fmax(own->worst_cv_percent, member_figure(each, "cycle_cv_percent"));
        own->worst_change_percent = fmax(
            own->worst_change_percent, fabs(member_figure(each, "relative_to_reference_percent")));
        own->worst_loss_percent =
            fmax(own->worst_loss_percent, member_figure(each, "relative_to_reference_percent"));
        own->slower = own->slower || member_is(each, "effect", "slower");
        own->crowded = json_is_true(json_object_get(each, "crowded"));
        own->faster = own->faster || member_is(each, "effect", "faster");
    }
    return count;
}

static double calls_in(const showing *of)
{
    return strtod(of->name + strcspn(of->name, "0123456789"), NULL);
}

/* That no effect could be shown is no reason to cut calls: the figure must also be steady, and no
 * further over the reference's than that varies.
 */
static const showing *choose(const char *factor, const showing *all, size_t count, const char **why)
{
    const bool counts_calls = strcmp(factor, "warmup") == 0 || strcmp(factor, "iterations") == 0;
    /* These change what is measured, so a faster one is no better. */
    const bool is_fixed = strcmp(factor, "blocking") == 0 || strcmp(factor, "noise") == 0;
    const showing *chosen = all;
    *why = "the reference";
    for (const showing *each = all + 1; each < all + count && !is_fixed; each++) {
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

static json_t *settings_of(const json_t *runs, const char *factor, const char *variant)
{
    const json_t *own = NULL;
    json_t *changed = json_object();
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < json_array_size(runs); i++) {
            const json_t *each = json_array_get(runs, i);
            json_t *settings =
                member_is(each, "factor", factor) ? json_object_get(each, "settings") : NULL;
            own = settings && member_is(each, "variant", variant) ? settings : own;
            const char *key = NULL;
            json_t *value = NULL;
            json_object_foreach (settings, key, value) {
                if (own && !json_equal(value, json_object_get(own, key))) {
                    json_object_set(changed, key, json_object_get(own, key));
                }
            }
        }
    }
    return changed;
}

static json_t *recommend_for(const char *factor, const json_t *groups, const json_t *runs)
{
    showing *all = allocate(json_array_size(groups), sizeof *all);
    const size_t count = gather_showings(groups, all);
    const char *ground = NULL;
    const showing *chosen = choose(factor, all, count, &ground);
    char *moved = NULL;
    for (const showing *each = all + 1; each < all + count; each++) {
        const char *effect = each->slower ? " is slower" : each->faster ? " is faster" : "";
        if ((*effect || each->crowded) && each != chosen) {
            append_string(&moved, "%s%s%s%s%s", moved ? ", " : "", each->name, effect,
                          *effect && each->crowded ? " and" : "",
                          each->crowded ? " keeps threads waiting for a CPU" : "");
        }
    }
    json_t *recommendation =
        json_pack("{ss ss so so}", "factor", factor, "variant", chosen->name, "settings",
                  settings_of(runs, factor, chosen->name), "why",
                  json_sprintf("It is %s; %s.%s", ground,
                               moved ? moved : "no other variant has a clear effect",
                               chosen->worst_cv_percent > steady_cv_percent
                                   ? " Its CV is over 5%, so quote no exact figure from it."
                                   : ""));
    free(moved);
    free(all);
    return recommendation;
}

json_t *recommend(const json_t *groups, const json_t *runs)
{
    json_t *by_factor = json_object();
    json_t *recommendations = json_array();
    for (size_t i = 0; i < json_array_size(groups); i++) {
        json_t *each = json_array_get(groups, i);
        json_append_under(by_factor, member_text(each, "matrix"), json_incref(each));
    }
    const char *factor = NULL;
    json_t *own = NULL;
    json_object_foreach (by_factor, factor, own) {
        json_array_append_new(recommendations, recommend_for(factor, own, runs));
    }
    json_decref(by_factor);
    return recommendations;
}
