/* A measuring command as one rank among several. Rank 0 plans what they do together, and prints. */
#include "cli/job_state.h"
#include "cluster/mpirun.h"
#include "cluster/rank_table.h"
#include "plan/folder_cases.h"
#include "runner/durations.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* Of a --budget. The rest is for the collectives and links. */
static const double node_share_of_budget = 0.6;

/* A host's own run. */
typedef struct {
    job *work;
    const supervisor_state *supervisor;
    size_t allowed_cpus; /* by the launcher */
    plan cases;
    runner_settings settings;
    store saved;
    runner *stepped; /* from NODE_BEGIN to NODE_END; otherwise NULL */
} node_context;

/* Any other case is then measured only as the ceiling of one of these. */
static void keep_only(plan *cases, const string_list *labels)
{
    for (size_t i = 0; i < cases->count; i++) {
        cases->cases[i].helper = true;
        cases->cases[i].rules.timed_entry = 0;
    }
    for (size_t i = 0; i < labels->count; i++) {
        const size_t index = plan_find_case(cases, labels->items[i]);
        if (index != NO_INDEX) {
            cases->cases[index].helper = false;
        }
    }
}

/* The host's first rank takes the cores of all its ranks. Its run also goes to the leader, so a
 * folder that cannot be written is no error. */
static bool plan_node(node_context *self, const node_request *request, error *problem)
{
    self->saved = store_none();
    cpu_machine_move(&self->work->machine, &request->cpus);
    self->work->machine.memory = find_free_memory("");
    if (!job_plan(self->work, PLAN_NODE, NULL, &self->cases, &self->settings, problem)) {
        plan_free(&self->cases);
        return false;
    }
    if (request->only.items) {
        keep_only(&self->cases, &request->only);
        self->settings.inspector = NULL;
    } else {
        job_add_gaps(self->work, &self->cases);
    }
    if (request->folder) {
        store_open(&self->saved, request->folder, problem);
    }
    /* Then the other cores went to other containers on this machine, which test them. */
    if (request->cpus.count < self->allowed_cpus) {
        self->settings.inventory.launcher = (launcher_hint){0};
    }
    self->settings.inventory.expected.nodes = NAN;
    self->settings.budget_seconds *= self->settings.strict_budget ? node_share_of_budget : 1;
    return true;
}

/* Takes the run. */
static task_reply *finish_node(node_context *self, run sealed)
{
    store_close(&self->saved);
    plan_free(&self->cases);
    self->stepped = NULL;
    task_reply *reply = ok_reply();
    reply->node = allocate(1, sizeof sealed);
    *reply->node = sealed;
    return reply;
}

static task_reply *end_steps(node_context *self, bool abandoned)
{
    if (!self->stepped) {
        return ok_reply();
    }
    self->stepped->abandoned = abandoned;
    end_stage(self->stepped);
    return finish_node(self, runner_close(self->stepped));
}

static task_reply *give_snapshot(const node_context *self, node_step which)
{
    const run_inspector *inspector = &self->work->inspector;
    task_reply *reply = ok_reply();
    reply->inspected = which == NODE_FIRST_SNAPSHOT
                           ? first_snapshot(inspector)
                           : take_last_snapshot(inspector, self->supervisor);
    return reply;
}

static task_reply *test_node(void *context, const node_request *request)
{
    node_context *self = context;
    pacing *begin_steps = self->work->kind->begin_steps;
    error problem;
    if (request->step == NODE_FIRST_SNAPSHOT || request->step == NODE_LAST_SNAPSHOT) {
        return give_snapshot(self, request->step);
    }
    if (request->step == NODE_END) {
        return end_steps(self, false);
    }
    if (request->step == NODE_CONTINUE) {
        if (self->stepped) {
            run_pass(self->stepped, request->seconds);
        }
        return ok_reply();
    }
    if (!plan_node(self, request, &problem)) {
        return failed_reply(REPLY_ERROR, problem.message);
    }
    if (request->step == NODE_TEST || !begin_steps) {
        return finish_node(self, job_run(self->work, self->supervisor, &self->cases,
                                         &self->settings, &self->saved));
    }
    self->stepped = runner_open(self->supervisor, &self->cases, &self->settings, &self->saved);
    begin_steps(self->stepped);
    return ok_reply();
}

/* The time that a node's own tests may take; 0 where the profile has none. */
static double node_budget_seconds(job *self)
{
    plan cases;
    runner_settings settings;
    error problem;
    const bool ok = job_plan(self, PLAN_NODE, NULL, &cases, &settings, &problem);
    const bool any = !ok || cases.count > 0;
    const double seconds = settings.budget_seconds + planned_duration_seconds(&cases);
    plan_free(&cases);
    return any ? seconds : 0;
}

host_list find_allocated_hosts(size_t present, const expected_counts *expected)
{
    const char *allocation = getenv("SLURM_JOB_NODELIST");
    host_list allocated = {0};
    error ignored;
    if (allocation && (double)present < expected->nodes) {
        hostlist_read(allocation, &allocated, &ignored);
    }
    return allocated;
}

static exit_code lead(job *self, const supervisor_state *supervisor, rank_state *rank)
{
    const bool judges_speed = self->kind->judges_speed;
    const double node_seconds = judges_speed && !rank->unfit ? node_budget_seconds(self) : 0;
    plan cases = {0};
    runner_settings settings;
    error problem;
    if (!gather_ranks(rank, &problem) ||
        !check_launch_folders(&rank->table.participants.cpus, &problem) ||
        !job_plan(self, judges_speed ? PLAN_EXCHANGES : PLAN_POOL, &rank->table.participants,
                  &cases, &settings, &problem)) {
        plan_free(&cases);
        const exit_code code = job_refuse(self->given, &problem);
        return code == EXIT_NO_VERDICT && !supervisor_interrupted(supervisor) ? EXIT_FAIL : code;
    }
    const size_t hosts = rank->table.hosts.count;
    const untested_list none = {0};
    host_list allocated = find_allocated_hosts(hosts, &self->expected);
    settings.rank = rank;
    settings.node_budget_seconds = node_seconds;
    settings.inventory = SCHEMA_BLANK(device_inventory);
    settings.inventory.expected = self->expected;
    settings.inventory.nodes_tested = node_seconds > 0;
    settings.untested = node_seconds > 0 ? &none : &rank->table.untested;
    settings.expected_nodes = self->expected.nodes;
    settings.expected_hosts = &allocated.hosts.names;
    if (!self->given->quiet) {
        tell("measuring with %zu ranks on %zu host%s", rank->team.size, hosts,
             plural_ending((double)hosts));
    }
    const exit_code code = job_measure(self, supervisor, &cases, &settings);
    hostlist_free(&allocated);
    plan_free(&cases);
    return code;
}

/* Only an exit code that is not 0 makes a launcher end the ranks that are left. */
exit_code leader_code(const group *team, exit_code code)
{
    return code == EXIT_PASS && team->size > 1 && group_broken(team) ? EXIT_FAIL : code;
}

exit_code follow_leader(const options *given, group *team)
{
    error problem;
    if (group_follow(team, &problem)) {
        /* Each host has a torchrun or a pod of its own, whose exit code must show the verdict too.
         */
        return team->mpi.through_gloo && !find_launcher().follows_on_host
                   ? (exit_code)group_leader_code(team, EXIT_NO_VERDICT)
                   : EXIT_PASS;
    }
    if (given->has_front && group_leader_loss(team)) {
        mpirun_report(&(launch_report){.leader_loss = group_leader_loss(team)});
    } else {
        tell("%s", problem.message);
    }
    return EXIT_FAIL;
}

exit_code take_part(job *self, const supervisor_state *supervisor, const error *unfit)
{
    rank_state rank;
    node_context own = {self, supervisor, self->machine.slot_count};
    error problem;
    exit_code code = EXIT_PASS;
    if (!rank_open(&rank, supervisor, &self->machine, self->from, &problem)) {
        code = tells_failed_start(self->from) ? job_refuse(self->given, unfit ? unfit : &problem)
                                              : EXIT_BAD_INPUT;
        rank_close(&rank, (int)code);
        return code;
    }
    if (!unfit) {
        job_find_folders(self, supervisor, &problem);
        job_choose_gpus(self, supervisor);
    }
    rank.unfit = unfit;
    rank.gpus = &self->chosen.gpus;
    rank.untested = &self->chosen.untested;
    rank.folders = &self->folders;
    rank.test_node = test_node;
    rank.node_context = &own;
    code = rank.team.rank == 0 ? leader_code(&rank.team, lead(self, supervisor, &rank))
                               : follow_leader(self->given, &rank.team);
    reply_free(end_steps(&own, true));
    rank_close(&rank, (int)code);
    return code;
}
