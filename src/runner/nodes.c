#include "runner/nodes.h"

#include "checks/fleet.h"
#include "checks/judge.h"
#include "checks/records.h"
#include "cluster/distributed_executor.h"
#include "commands/soak/executor.h"
#include "model/record.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *node_folder(const char *folder, const char *host)
{
    char *path = format_string("%s/nodes/%s", folder, host);
    char *name = path + strlen(path) - strlen(host);
    for (char *letter = name; *letter; letter++) {
        *letter = (char)(*letter == '/' || (letter == name && *letter == '.') ? '_' : *letter);
    }
    return path;
}

static void note_untested(driver *self, const json_t *node, const char *untested, json_t *reason)
{
    emit(self, "untested", NO_CASE,
         json_pack("{ss ss so}", "host", member_text(node, "host"), "device", untested, "reason",
                   reason));
}

/* `only` is NULL, or maps the hosts that are to measure to the labels of their cases. Takes
 * `order`. */
static json_t *order_nodes(driver *self, const json_t *only, json_t *order, double deadline_seconds)
{
    rank_state *rank = self->settings->rank;
    const json_t *nodes = json_object_get(rank->roster, "nodes");
    json_t *parts = empty_parts(rank);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        json_t *labels = json_object_get(only, member_text(node, "host"));
        char *folder = self->saved->folder && !only
                           ? node_folder(self->saved->folder, member_text(node, "host"))
                           : NULL;
        if (!only || labels) {
            json_array_set_new(parts, (size_t)member_integer(node, "rank"),
                               json_pack("{sO sO* ss*}", "cpus", json_object_get(node, "cpus"),
                                         "only", labels, "folder", folder));
        }
        free(folder);
    }
    json_object_set_new(order, "do", json_string("node"));
    json_t *answers = group_order(&rank->team, order, parts, (order_terms){deadline_seconds});
    json_t *records = json_array();
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const json_t *answer = json_array_get(answers, (size_t)member_integer(node, "rank"));
        json_t *record = json_object_get(answer, "record");
        json_array_append(records, record ? record : json_null());
        if (member_is(answer, "status", "error")) {
            note_untested(
                self, node, "all",
                json_sprintf("The host was not tested: %s.", member_text(answer, "reason")));
        }
    }
    json_decref(answers);
    return records;
}

static json_t *order_tests(driver *self, const json_t *only)
{
    return order_nodes(self, only, json_object(),
                       fmin(1e6, 300 + 3 * self->settings->node_budget_seconds));
}

static void keep_second_look(const json_t *first, const json_t *second)
{
    const json_t *rows = json_object_get(first, "results");
    const json_t *again = json_object_get(second, "results");
    for (size_t i = 0; i < json_array_size(again); i++) {
        const json_t *later = json_array_get(again, i);
        char *wanted = row_label(later);
        for (size_t j = 0; j < json_array_size(rows) && !isnan(member_figure(later, "low")); j++) {
            char *name = row_label(json_array_get(rows, j));
            if (strcmp(name, wanted) == 0) {
                json_object_set_new(
                    json_object_get(json_array_get(rows, j), "metrics"), "second_look",
                    json_pack("{sf sf sf}", "value", member_figure(later, "value"), "low",
                              member_figure(later, "low"), "high", member_figure(later, "high")));
            }
            free(name);
        }
        free(wanted);
    }
}

static void look_again(driver *self, const json_t *records)
{
    json_t *together = json_pack("{s{s[]} s[]}", "manifest", "hosts", "results");
    for (size_t i = 0; i < json_array_size(records); i++) {
        record_merge(together, json_array_get(records, i));
    }
    json_t *suspects = fleet_suspects(together);
    json_t *only = json_object();
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        char *name = row_label(json_array_get(suspects, i));
        json_append_under(only, member_text(json_array_get(suspects, i), "host"),
                          json_string(name));
        free(name);
    }
    json_t *again = json_object_size(only) > 0 ? order_tests(self, only) : NULL;
    for (size_t i = 0; i < json_array_size(again); i++) {
        keep_second_look(json_array_get(records, i), json_array_get(again, i));
    }
    json_decref(again);
    json_decref(only);
    json_decref(suspects);
    json_decref(together);
}

static void note_hidden_gpus(driver *self)
{
    const json_t *nodes = json_object_get(self->settings->rank->roster, "nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        if (member_integer(node, "unseen_gpus") > 0) {
            note_untested(self, node, "gpu",
                          json_sprintf("The host's first rank runs its tests, and the launcher "
                                       "hides %lld of its GPUs from that rank. "
                                       "Give srun --gpus-per-node in place of --gpus-per-task.",
                                       (long long)member_integer(node, "unseen_gpus")));
        }
    }
}

json_t *test_nodes(driver *self)
{
    note_hidden_gpus(self);
    json_t *records = order_tests(self, NULL);
    look_again(self, records);
    return records;
}

json_t *soak_nodes(driver *self)
{
    const double filling_seconds = 3600;
    const double patience_seconds = 300;
    const double exchange_seconds = 0.1;
    const double duration = self->cases->soak_seconds;
    const double stretch = soak_round_seconds(self->cases);
    const progress bar = self->bar;
    size_t *order = plan_order(self->cases, 0, 0);
    note_hidden_gpus(self);
    json_decref(order_nodes(self, NULL, json_pack("{ss}", "soak", "begin"), filling_seconds));
    self->bar.shown = false;
    for (size_t i = 0; i < self->cases->count; i++) {
        self->states[i].in_pass = true;
    }
    for (const double began = elapsed_seconds(self);
         elapsed_seconds(self) < began + duration && !broken_off(self); self->pass++) {
        progress_show(&bar, (elapsed_seconds(self) - began) / duration, elapsed_seconds(self),
                      "soaking");
        json_decref(order_nodes(self, NULL,
                                json_pack("{ss sf}", "soak", "advance", "stretch", stretch),
                                patience_seconds + stretch));
        run_joint_pass(self, order, fmin(exchange_seconds, stretch));
    }
    self->bar = bar;
    free(order);
    return order_nodes(self, NULL, json_pack("{ss}", "soak", "end"), patience_seconds);
}

void take_last_roll(driver *self)
{
    rank_state *rank = self->settings->rank;
    const json_t *nodes = json_object_get(rank->roster, "nodes");
    json_t *answers =
        group_order(&rank->team, json_pack("{ss}", "do", "ports"), NULL, (order_terms){30});
    json_t *ports = json_object();
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const json_t *answer = json_array_get(answers, (size_t)member_integer(node, "rank"));
        json_object_set(ports, member_text(node, "host"), json_object_get(answer, "ports"));
    }
    json_decref(answers);
    emit(self, "roll", NO_CASE,
         json_pack("{so so}", "ports", ports, "losses", group_losses(&rank->team)));
}

/* A host that has no folder here may have saved on its own disk, or not have begun. */
static json_t *load_node(json_t *launch, const char *folder, const char *host, bool is_due)
{
    char *path = node_folder(folder, host);
    json_t *record = NULL;
    run replayed = {0};
    error problem;
    const bool ok = store_load(path, false, &record, &replayed, &problem);
    if (ok && !record) {
        judge_run(&replayed);
        record = record_from_run(&replayed);
    } else if (!ok && (is_due || access(path, F_OK) == 0)) {
        judge_unreadable_run(launch, host, problem.message);
    }
    run_free(&replayed);
    free(path);
    return record;
}

void add_nodes(json_t *record, const json_t *nodes, const char *folder, bool all_due)
{
    const json_t *hosts = json_object_get(json_object_get(record, "manifest"), "hosts");
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        json_t *host = json_array_get(hosts, i);
        json_t *node = json_object_size(json_array_get(nodes, i)) > 0
                           ? json_incref(json_array_get(nodes, i))
                           : NULL;
        node =
            node || !folder ? node : load_node(record, folder, member_text(host, "name"), all_due);
        if (node) {
            record_add_node(record, host, node);
        }
        json_decref(node);
    }
    judge_fleet(record);
    judge_attendance(record, NAN, NULL, "");
}
