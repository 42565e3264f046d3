/* `run` or `check` as one rank among several. Rank 0 plans what they do together, and prints. */
#include "cli/job.h"
#include "cluster/rank_table.h"
#include "commands/soak/executor.h"
#include "util/hostlist.h"
#include "util/json.h"

#include <stdlib.h>

/* Of a --budget. The rest is for the collectives and links. */
static const double node_share_of_budget = 0.6;

typedef struct {
    job *work;
    const supervisor *boss;
    plan cases;
    driver_settings settings;
    store saved;
    driver *soaking; /* from the order that begins a soak to the one that ends it; else NULL */
} node_context;

/* A case that nobody asked for is measured only as another's ceiling. */
static void keep_only(plan *cases, const json_t *labels)
{
    for (size_t i = 0; i < cases->count; i++) {
        cases->cases[i].helper = true;
    }
    for (size_t i = 0; i < json_array_size(labels); i++) {
        const json_t *index =
            json_object_get(cases->by_identity, json_string_value(json_array_get(labels, i)));
        if (index) {
            cases->cases[json_integer_value(index)].helper = false;
        }
    }
}

/* The host's first rank takes the cores of all its ranks. Its record also goes to the leader, so a
 * folder that cannot be written costs nothing yet. */
static bool plan_node(node_context *self, const json_t *own, error *problem)
{
    self->saved = store_none();
    cpu_machine_move(&self->work->machine, json_object_get(own, "cpus"));
    self->work->machine.memory = find_free_memory("");
    if (!job_plan(self->work, PLAN_NODE, NULL, &self->cases, &self->settings, problem)) {
        plan_free(&self->cases);
        return false;
    }
    if (json_object_get(own, "only")) {
        keep_only(&self->cases, json_object_get(own, "only"));
    } else if (self->cases.soak_seconds == 0) {
        add_gaps(&self->work->chosen, &self->cases);
    }
    if (member_string(own, "folder")) {
        store_open(&self->saved, member_text(own, "folder"), problem);
    }
    json_object_del(json_object_get(self->settings.census, "expected"), "nodes");
    self->settings.budget_seconds *= self->settings.strict_budget ? node_share_of_budget : 1;
    return true;
}

/* Takes the record. */
static json_t *finish_node(node_context *self, json_t *record)
{
    store_close(&self->saved);
    plan_free(&self->cases);
    self->soaking = NULL;
    return json_pack("{ss so}", "status", "ok", "record", record);
}

static json_t *end_soak(node_context *self, bool abandoned)
{
    if (!self->soaking) {
        return ok_reply();
    }
    self->soaking->abandoned = abandoned;
    soak_end(self->soaking);
    return finish_node(self, driver_close(self->soaking, NULL));
}

static json_t *test_node(void *context, const json_t *order)
{
    node_context *self = context;
    error problem;
    if (member_is(order, "soak", "end")) {
        return end_soak(self, false);
    }
    if (member_is(order, "soak", "advance")) {
        if (self->soaking) {
            soak_advance(self->soaking, member_figure(order, "stretch"), true);
        }
        return ok_reply();
    }
    if (!plan_node(self, json_object_get(order, "own"), &problem)) {
        return failed_reply("error", problem.message);
    }
    if (!member_is(order, "soak", "begin")) {
        return finish_node(self, drive(self->boss, &self->cases, &self->settings, &self->saved));
    }
    self->soaking = driver_open(self->boss, &self->cases, &self->settings, &self->saved);
    soak_begin(self->soaking);
    return ok_reply();
}

/* The seconds that a node's own tests may take; 0 where the profile has none. */
static double node_budget_seconds(job *self)
{
    plan cases;
    driver_settings settings;
    error problem;
    const bool ok = job_plan(self, PLAN_NODE, NULL, &cases, &settings, &problem);
    const bool any = !ok || cases.count > 0;
    plan_free(&cases);
    return any ? settings.budget_seconds : 0;
}

static exit_code lead(job *self, const supervisor *boss, rank_state *rank)
{
    const double node_seconds = self->judges_speed && !rank->unfit ? node_budget_seconds(self) : 0;
    plan cases = {0};
    driver_settings settings;
    error problem;
    if (!muster(rank, &problem) || !job_plan(self, self->judges_speed ? PLAN_EXCHANGES : PLAN_POOL,
                                             rank->roster, &cases, &settings, &problem)) {
        plan_free(&cases);
        const exit_code code = job_refuse(self->given, &problem);
        return code == EXIT_NO_VERDICT && !supervisor_interrupted(boss) ? EXIT_FAIL : code;
    }
    const char *allocated = getenv("SLURM_JOB_NODELIST");
    settings.rank = rank;
    settings.node_budget_seconds = node_seconds;
    settings.census = json_pack("{sb}", "nodes_tested", node_seconds > 0);
    settings.untested =
        node_seconds > 0 ? json_array() : json_copy(json_object_get(rank->roster, "untested"));
    settings.expected_nodes = member_figure(self->expected, "nodes");
    settings.expected_hosts = json_object();
    if (allocated &&
        (double)json_array_size(json_object_get(rank->roster, "hosts")) < settings.expected_nodes) {
        hostlist_read(allocated, settings.expected_hosts, &problem);
    }
    if (!self->given->quiet) {
        const size_t hosts = json_array_size(json_object_get(rank->roster, "hosts"));
        tell("measuring with %zu ranks on %zu host%s", rank->team.size, hosts,
             hosts == 1 ? "" : "s");
    }
    const exit_code code = job_measure(self, boss, &cases, &settings);
    json_decref(settings.expected_hosts);
    json_decref(settings.untested);
    json_decref(settings.census);
    plan_free(&cases);
    return code;
}

exit_code take_part(job *self, const supervisor *boss, const error *unfit)
{
    rank_state rank;
    node_context node = {self, boss};
    error problem;
    exit_code code = EXIT_PASS;
    if (!rank_open(&rank, boss, &self->machine, self->from, &problem)) {
        code = self->from.rank == 0 ? job_refuse(self->given, unfit ? unfit : &problem)
                                    : EXIT_BAD_INPUT;
        rank_close(&rank, (int)code);
        return code;
    }
    if (!unfit) {
        job_survey(self, boss);
    }
    rank.unfit = unfit;
    rank.cards = self->chosen.cards;
    rank.untested = self->chosen.untested;
    rank.test_node = test_node;
    rank.node_context = &node;
    if (rank.team.rank == 0) {
        code = lead(self, boss, &rank);
    } else if (!group_follow(&rank.team, &problem)) {
        if (self->given->has_front && group_leaders_fate(&rank.team)) {
            tell_front(json_pack("{ss}", "leader", group_leaders_fate(&rank.team)));
        } else {
            tell("%s", problem.message);
        }
        code = EXIT_FAIL;
    }
    json_decref(end_soak(&node, true));
    /* Only an exit code that is not 0 makes a launcher end the ranks that are left. */
    if (code == EXIT_PASS && rank.team.rank == 0 && group_broken(&rank.team)) {
        code = EXIT_FAIL;
    }
    rank_close(&rank, (int)code);
    return code;
}
