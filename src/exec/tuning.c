#include "exec/tuning.h"

#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double tuning_seconds = 0.2;
/* A small case is a poor guide to a large one, so only the hopeless are dropped after a probe. */
static const double least_share_to_race = 0.2;
static const double agreement = 0.04;
static const double close_enough = 0.9;

enum { MOST_REMATCHES = 3 };

typedef struct {
    const char *library;
    json_t *reply;  /* its best, or the one in which it failed; NULL for a twin of an earlier one */
    bool raced;     /* at full size */
    bool confirmed; /* two heats agreed */
} entrant;

static bool is_ok(const json_t *reply)
{
    return member_is(reply, "status", "ok");
}

json_t *probe_library(const supervisor *boss, const planned_case *which, const char *library)
{
    json_t *small = which->workload->shrink(which->params);
    json_t *reply = supervisor_run(
        boss, &(worker_task){.name = "probe", .of = which, .params = small, .library = library});
    json_decref(small);
    return reply;
}

static json_t *tune_on(const supervisor *boss, const planned_case *which, const char *task,
                       const char *library, double expected_rate)
{
    return supervisor_run(boss,
                          &(worker_task){.name = task,
                                         .of = which,
                                         .params = which->params,
                                         .library = library,
                                         .seconds = strcmp(task, "tune") == 0 ? tuning_seconds : 0,
                                         .expected_rate = expected_rate});
}

static const char *version_in(const json_t *reply)
{
    return member_string(json_object_get(reply, "metrics"), "library_version");
}

/* The system's BLAS is usually one of the others under a second name. */
static void probe_all(const supervisor *boss, const planned_case *which, entrant *entrants,
                      size_t count)
{
    for (size_t i = 0; i < count; i++) {
        entrants[i].reply = probe_library(boss, which, entrants[i].library);
        for (size_t j = 0; j < i && version_in(entrants[i].reply); j++) {
            if (version_in(entrants[j].reply) &&
                strcmp(version_in(entrants[j].reply), version_in(entrants[i].reply)) == 0) {
                json_decref(entrants[i].reply);
                entrants[i].reply = NULL;
            }
        }
    }
}

/* An entrant's rate, or NAN unless it is healthy and at the stage asked for. A library that --isa
 * cannot cap would have an unfair lead, so its probe counts as 0 and it races only as a last
 * resort. */
static double rate_of(const entrant *each, bool raced)
{
    if (!is_ok(each->reply) || each->raced != raced) {
        return NAN;
    }
    const bool unfair =
        json_object_get(json_object_get(each->reply, "metrics"), "ignores_isa") != NULL;
    return unfair && !raced ? 0 : member_figure(each->reply, "value");
}

static double best_rate(const entrant *entrants, size_t count, bool raced)
{
    double best = NAN;
    for (size_t i = 0; i < count; i++) {
        best = fmax(best, rate_of(&entrants[i], raced));
    }
    return best;
}

/* A probe lasts milliseconds, so one stall can make the fastest library look hopeless. */
static void probe_again(const supervisor *boss, const planned_case *which, entrant *entrants,
                        size_t count)
{
    for (entrant *each = entrants; each < entrants + count; each++) {
        for (int turn = 0;
             turn < MOST_REMATCHES && rate_of(each, false) > 0 &&
             rate_of(each, false) < least_share_to_race * best_rate(entrants, count, false);
             turn++) {
            json_decref(each->reply);
            each->reply = probe_library(boss, which, each->library);
        }
    }
}

/* Tunes, at full size, those whose probe reached `least`. */
static void race(const supervisor *boss, const planned_case *which, entrant *entrants, size_t count,
                 double least)
{
    for (entrant *each = entrants; each < entrants + count; each++) {
        const double probed = rate_of(each, false);
        if (probed >= least) {
            json_decref(each->reply);
            each->reply = tune_on(boss, which, "tune", each->library, probed);
            each->raced = true;
        }
    }
}

/* Libraries run at different moments, and a noisy one can halve the fastest. So each runs again
 * until two of its heats agree, unless it has over `most_share` of the best rate. Its best counts.
 */
static void rematch(const supervisor *boss, const planned_case *which, entrant *entrants,
                    size_t count, double most_share)
{
    for (entrant *each = entrants; each < entrants + count; each++) {
        const double before = rate_of(each, true);
        const double share = before / best_rate(entrants, count, true);
        if (isnan(before) || each->confirmed || share < least_share_to_race || share > most_share) {
            continue;
        }
        json_t *reply = tune_on(boss, which, "heat", each->library, before);
        const double again = member_figure(reply, "value");
        each->confirmed = fabs(again / before - 1) < agreement;
        /* A heat proves nothing, so the variant that was proved stays the choice. */
        if (is_ok(reply)) {
            json_object_set_new(each->reply, "value", json_real(fmax(before, again)));
            json_decref(reply);
        } else {
            json_decref(each->reply);
            each->reply = reply;
        }
    }
}

static json_t *tabulate(const entrant *entrants, size_t count)
{
    json_t *table = json_object();
    for (const entrant *each = entrants; each < entrants + count; each++) {
        if (each->reply) {
            json_object_set_new(table, each->library,
                                json_pack("{ss ss? so}", "status",
                                          member_text(each->reply, "status"), "reason",
                                          member_string(each->reply, "reason"), "best",
                                          json_figure(rate_of(each, true))));
        }
    }
    return table;
}

/* The first real failure; or if all were skipped, the first two reasons, which cover the kinds. */
static json_t *explain_no_winner(const entrant *entrants, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (entrants[i].reply && !is_ok(entrants[i].reply) &&
            !member_is(entrants[i].reply, "status", "skipped")) {
            return json_incref(entrants[i].reply);
        }
    }
    const char *first = member_text(entrants[0].reply, "reason");
    const char *second = count > 1 ? member_text(entrants[1].reply, "reason") : first;
    return json_pack("{ss so}", "status", "skipped", "reason",
                     strcmp(first, second) == 0 ? json_string(first)
                                                : json_sprintf("%s; %s", first, second));
}

static json_t *pick_winner(const entrant *entrants, size_t count)
{
    const double best = best_rate(entrants, count, true);
    for (const entrant *each = entrants; each < entrants + count; each++) {
        if (rate_of(each, true) == best) {
            json_object_set_new(each->reply, "library", json_string(each->library));
            if (count > 1) {
                json_object_set_new(json_object_get(each->reply, "metrics"), "libraries",
                                    tabulate(entrants, count));
            }
            return json_incref(each->reply);
        }
    }
    return explain_no_winner(entrants, count);
}

json_t *tune_case(const supervisor *boss, const planned_case *which, const char *library)
{
    if (!which->workload->libraries) {
        return tune_on(boss, which, "tune", NULL, 0);
    }
    const char *const named[] = {library ? library : member_string(which->params, "library"), NULL};
    entrant *entrants = NULL;
    size_t count = 0;
    for (const char *const *name = named[0] ? named : which->workload->libraries;
         count == 0 || *name; name++) {
        entrants = grow(entrants, count, sizeof *entrants);
        entrants[count++].library = *name;
    }
    probe_all(boss, which, entrants, count);
    probe_again(boss, which, entrants, count);
    race(boss, which, entrants, count, least_share_to_race * best_rate(entrants, count, false));
    /* If none of those finished, the others get their turn. */
    if (isnan(best_rate(entrants, count, true))) {
        race(boss, which, entrants, count, 0);
    }
    size_t rivals = 0;
    for (size_t i = 0; i < count; i++) {
        rivals += isnan(rate_of(&entrants[i], true)) ? 0 : 1;
    }
    for (int turn = 0; rivals > 1 && !boss->settings.hasty && turn < MOST_REMATCHES; turn++) {
        rematch(boss, which, entrants, count, turn == 0 ? 1 : close_enough);
    }
    json_t *reply = pick_winner(entrants, count);
    for (size_t i = 0; i < count; i++) {
        json_decref(entrants[i].reply);
    }
    free(entrants);
    return reply;
}
