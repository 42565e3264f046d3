/* The front: the process that a user starts with --ranks or --hosts. It starts the ranks, and
 * prints what rank 0 hands back, so that the output and the exit code are truepeak's and not
 * mpirun's. */
#include "checks/beside.h"
#include "checks/fleet.h"
#include "checks/launch.h"
#include "cli/job.h"
#include "cluster/mpirun.h"
#include "cluster/process_identity.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/hostlist.h"
#include "util/json.h"

#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const options *given;
    supervisor boss;
    mpirun starter;
    json_t *hosts;
    json_t *dead;
    json_t *quoted;
    char *folder; /* or NULL */
} front;

static bool prepare(front *self, error *problem)
{
    const options *given = self->given;
    if (given->hosts && !hostlist_read_argument(given->hosts, self->hosts, problem)) {
        return FAIL_WITHIN(problem, "--hosts");
    }
    if (given->ranks > 0 && (size_t)given->ranks < json_object_size(self->hosts)) {
        return FAIL(
            problem, ERROR_INPUT,
            "--ranks %lld would leave some of the %zu hosts untested; raise it, or leave it out",
            (long long)given->ranks, json_object_size(self->hosts));
    }
    if ((given->beside && !find_quoted(given->beside, &self->quoted, problem)) ||
        !mpirun_find(&self->starter, problem)) {
        return false;
    }
    self->dead = mpirun_probe(&self->starter, &self->boss, self->hosts);
    if (given->hosts && json_object_size(self->hosts) == 0) {
        char *program = own_path();
        error_set(problem, ERROR_INPUT,
                  "%s could not start %.300s on any of the hosts; each needs it at that path, and "
                  "ssh with no password",
                  self->starter.program, program);
        free(program);
        return false;
    }
    return given->no_save || store_choose_folder(given->out, &self->folder, problem);
}

static json_t *launch(const front *self)
{
    size_t count = 0;
    while (self->given->arguments[count]) {
        count++;
    }
    char **arguments = (char **)allocate(count + 2, sizeof *arguments);
    char mark[] = RANK_ARGUMENT;
    char none[] = NO_FOLDER;
    arguments[0] = mark;
    arguments[1] = self->folder ? self->folder : none;
    for (size_t i = 1; i < count; i++) {
        arguments[i + 1] = self->given->arguments[i];
    }
    json_t *report = supervisor_interrupted(&self->boss)
                         ? NULL
                         : mpirun_launch(&self->starter, &self->boss, self->hosts,
                                         (size_t)self->given->ranks, arguments);
    free((void *)arguments);
    return report;
}

/* Open MPI 4 gives rank 0 time to save its own account of another's death. MPICH and Open MPI 5 do
 * not. */
static json_t *describe_loss(const front *self, const json_t *report)
{
    if (member_string(report, "leader") || !self->starter.kills_at_once) {
        return json_pack("{si ss}", "rank", 0, "reason",
                         report ? member_text(report, "leader") : WAS_KILLED);
    }
    return json_pack("{sn ss}", "rank", "reason", UNSEEN_DEATH);
}

/* Where rank 0 handed nothing back, its journal may still be there. */
static bool take_record(const front *self, const json_t *report, json_t **record, error *problem)
{
    const bool interrupted = supervisor_interrupted(&self->boss);
    if (member_string(report, "error")) {
        return FAIL(problem, (error_kind)member_integer(report, "kind"), "%s",
                    member_text(report, "error"));
    }
    *record = json_incref(json_object_get(report, "record"));
    return *record ||
           (self->folder &&
            load_orphaned_record(self->folder, interrupted ? NULL : describe_loss(self, report),
                                 record, problem)) ||
           FAIL(problem, ERROR_SYSTEM,
                interrupted ? "the run was stopped before it had a result"
                            : "rank 0 ended with no result, and none is saved here; mpirun's "
                              "messages above may say why");
}

exit_code launch_ranks(const options *given)
{
    front self = {given, supervisor_open(NULL, given->measure), .hosts = json_object()};
    json_t *record = NULL;
    error problem;
    const bool prepared = prepare(&self, &problem);
    json_t *report = prepared ? launch(&self) : NULL;
    exit_code code = EXIT_PASS;
    if (prepared && take_record(&self, report, &record, &problem)) {
        if (!supervisor_interrupted(&self.boss)) {
            judge_early_end(record);
        }
        judge_attendance(
            record, NAN, self.dead,
            "was left out, since mpirun could not start truepeak there. Check that it is up, "
            "that ssh needs no password, and that truepeak has the same path there");
        /* Rank 0 may have saved on another host's disk. */
        const bool saved = !self.folder || store_replace(self.folder, record, &problem);
        code = present_run(record, self.quoted, given, self.folder, saved ? NULL : problem.message);
    } else {
        code = complain(&problem);
        code = code == EXIT_NO_VERDICT && !supervisor_interrupted(&self.boss) ? EXIT_FAIL : code;
        if (self.folder && !given->out) {
            /* Each goes only if it is empty. */
            rmdir(self.folder);
            rmdir(dirname(self.folder));
        }
    }
    json_decref(record);
    json_decref(report);
    json_decref(self.hosts);
    json_decref(self.dead);
    json_decref(self.quoted);
    free(self.folder);
    free(self.starter.program);
    supervisor_close(&self.boss);
    return code;
}
