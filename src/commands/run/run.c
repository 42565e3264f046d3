/* truepeak run: measure the cases that the command line names. */
#include "cli/job.h"
#include "commands/table.h"
#include "plan/operands.h"
#include "util/paths.h"

#include <sys/stat.h>
#include <unistd.h>

static bool check_output_path(const char *path, const plan *cases, error *problem)
{
    const planned_case *only = cases->cases;
    struct stat status;
    const bool has_output = !only || only->workload->inference || only->workload->traits.is_decoder;
    if (cases->mode == PLAN_POOL || cases->count > 1 || !has_output) {
        return FAIL(
            problem, ERROR_INPUT,
            "--save-output takes one case of decoder, mlp, resnet50 or bert, on one device");
    }
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        return FAIL(problem, ERROR_INPUT, "--save-output: '%.300s' is not a plain file", path);
    }
    /* The standard streams are refused, since the worker that writes the file has its own. */
    if (is_open_as(path, STDOUT_FILENO) || is_open_as(path, STDERR_FILENO)) {
        return FAIL(
            problem, ERROR_INPUT,
            "--save-output: '%.300s' is standard output or standard error; name another file",
            path);
    }
    return true;
}

static bool plan_run(const options *given, plan *cases, profile_settings *defaults, error *problem)
{
    (void)defaults;
    return plan_operands(given->operands, given->operand_count, cases, problem) &&
           (!given->measure.output_path ||
            check_output_path(given->measure.output_path, cases, problem));
}

exit_code command_run(const options *given)
{
    return measure_and_present(given, &(job_kind){.make_plan = plan_run});
}
