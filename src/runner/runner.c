#include "runner/runner.h"

#include "backends/cpu/other_processes.h"
#include "checks/codecs.h"
#include "checks/fleet.h"
#include "checks/judge.h"
#include "commands/advise/advice.h"
#include "commands/soak/executor.h"
#include "exec/manifest.h"
#include "model/record.h"
#include "model/redaction.h"
#include "runner/nodes.h"
#include "runner/stages.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

/* Until the end, run.json is a stub that says the run is incomplete; readers then use the journal.
 */
static void begin(driver *self)
{
    const driver_settings *settings = self->settings;
    json_t *manifest = make_manifest(settings->arguments, self->cases, &self->boss->settings);
    if (has_several_ranks(self)) {
        json_object_set(manifest, "hosts", json_object_get(settings->rank->roster, "hosts"));
        json_object_set(manifest, "cluster", json_object_get(settings->rank->roster, "cluster"));
    }
    json_object_set(
        manifest, "baseline",
        json_object_get(json_object_get(json_array_get(settings->against.before, 0), "manifest"),
                        "started"));
    emit(self, "start", NO_CASE,
         json_pack("{si sO sb sO sO}", "format", RUN_FORMAT, "manifest", manifest, "judges_speed",
                   settings->judges_speed, "untested", settings->untested, "census",
                   settings->census));
    for (size_t i = 0; i < self->cases->count; i++) {
        emit(self, "case", NO_CASE, plan_describe_case(self->cases, i));
        if (self->cases->cases[i].skipped) {
            emit(self, "failure", i, failed_reply("skipped", self->cases->cases[i].skipped));
        }
    }
    json_t *stub =
        json_pack("{si sb ss so s[] s[] s[]}", "format", RUN_FORMAT, "complete", false, "verdict",
                  "inconclusive", "manifest", manifest, "findings", "results", "telemetry");
    store_save(self->saved, stub, false);
    json_decref(stub);
}

static json_t *conclude(run *measured)
{
    judge_run(measured);
    json_t *record = record_from_run(measured);
    summarise_codecs(record);
    add_advice(record);
    return record;
}

driver *driver_open(const supervisor *boss, const plan *cases, const driver_settings *settings,
                    store *saved)
{
    driver *self = allocate(1, sizeof *self);
    *self = (driver){.cases = cases,
                     .settings = settings,
                     .saved = saved,
                     .boss = boss,
                     .share_of_look = 1,
                     .rule = {.rounds = 1, .end_seconds = INFINITY},
                     .strikes = json_object(),
                     .neighbours = neighbours_snapshot(),
                     .bar = progress_start(settings->quiet),
                     .states = allocate(cases->count, sizeof(case_state)),
                     .start_seconds = clock_seconds()};
    begin(self);
    return self;
}

static void driver_free(driver *self)
{
    for (size_t i = 0; i < self->cases->count; i++) {
        json_decref(self->states[i].tuned);
        free(self->states[i].fallback);
    }
    json_decref(self->strikes);
    json_decref(self->neighbours);
    free(self->states);
    run_free(&self->measured);
    free(self);
}

json_t *driver_close(driver *self, json_t *nodes)
{
    const driver_settings *settings = self->settings;
    if (has_several_ranks(self)) {
        take_last_roll(self);
    }
    child_dismiss(&self->watcher, 1);
    progress_end(&self->bar);
    emit(self, "neighbours", NO_CASE,
         json_pack("{so}", "processes", neighbours_since(self->neighbours, elapsed_seconds(self))));
    emit(self, "finish", NO_CASE,
         json_pack("{sb sf}", "complete", !broken_off(self) && !self->abandoned, "at",
                   elapsed_seconds(self)));

    json_t *record = conclude(&self->measured);
    if (has_several_ranks(self)) {
        add_nodes(record, nodes, self->saved->folder, false);
        judge_attendance(record, settings->expected_nodes, settings->expected_hosts,
                         "is in Slurm's allocation, but had no rank");
    }
    if (settings->against.before && !settings->is_part) {
        judge_against_baseline(record, settings->against);
    }
    store_save(self->saved, record, true);
    json_decref(nodes);
    driver_free(self);
    return record;
}

json_t *drive(const supervisor *boss, const plan *cases, const driver_settings *settings,
              store *saved)
{
    driver *self = driver_open(boss, cases, settings, saved);
    json_t *nodes = NULL;
    if (cases->races) {
        race_all(self);
    } else if (cases->soak_seconds > 0 && has_several_ranks(self)) {
        nodes = soak_nodes(self);
    } else if (cases->soak_seconds > 0) {
        soak_alone(self);
    } else {
        nodes = settings->node_budget_seconds > 0 ? test_nodes(self) : NULL;
        measure_all(self);
    }
    return driver_close(self, nodes);
}

/* `losses` stand in for those that the journal had no time to record. Takes them. */
static bool load(const char *path, bool briefly, json_t *losses, json_t **record, error *problem)
{
    run replayed = {0};
    const bool ok = store_load(path, briefly, record, &replayed, problem);
    replayed.losses = replayed.losses ? replayed.losses : json_incref(losses);
    if (ok && !*record) {
        *record = conclude(&replayed);
    }
    if (ok && json_object_get(replayed.manifest, "cluster")) {
        char *folder = store_folder_of(path);
        add_nodes(*record, NULL, folder,
                  replayed.complete &&
                      json_is_true(json_object_get(replayed.census, "nodes_tested")));
        free(folder);
    }
    /* Earlier versions saved secrets. */
    redact_document(*record);
    json_decref(losses);
    run_free(&replayed);
    return ok;
}

bool load_record(const char *path, bool briefly, json_t **record, error *problem)
{
    return load(path, briefly, NULL, record, problem);
}

bool load_orphaned_record(const char *folder, json_t *loss, json_t **record, error *problem)
{
    return load(folder, false, loss ? json_pack("[o]", loss) : NULL, record, problem);
}
