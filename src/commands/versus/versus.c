/* truepeak versus: the same work in several frameworks, side by side. */
#include "cli/job.h"
#include "commands/table.h"
#include "commands/versus/contender_list.h"
#include "commands/versus/matchups.h"
#include "plan/operands.h"
#include "util/names.h"

#include <stdlib.h>
#include <string.h>

/* Enough rounds to show that two contenders are equally fast. A network needs fewer, because its
 * rounds are longer and steadier. */
enum { USUAL_ROUNDS = 24, NETWORK_ROUNDS = 12 };

/* Copies the operands. "matmul" becomes "gemm", which gets hodu's sizes if none is given. */
static bool read_operands(const options *given, const char **operands, size_t *count, int *which,
                          error *problem)
{
    size_t workloads_named = 0;
    bool sized = false;
    for (*count = 0; *count < given->operand_count; ++*count) {
        const char *operand = operands[*count] = given->operands[*count];
        sized = sized || strncasecmp(operand, "size=", 5) == 0;
        if (!strchr(operand, '=')) {
            const char *name = strcasecmp(operand, "gemm") == 0 ? "matmul" : operand;
            if (!find_name("workload", raced_names, name, which, problem)) {
                return false;
            }
            operands[*count] = *which == RACE_MATMUL ? "gemm" : raced_names[*which];
            workloads_named++;
        }
    }
    if (!sized && *which == RACE_MATMUL) {
        operands[(*count)++] = "size=256,512,1024";
    }
    return workloads_named == 1 ||
           FAIL(problem, ERROR_INPUT,
                "name one of matmul, mlp, resnet50, bert, decoder and attention, as in "
                "`truepeak versus matmul`");
}

static bool plan_versus(const options *given, plan *cases, profile_settings *defaults,
                        error *problem)
{
    const char **operands = (const char **)allocate(given->operand_count + 1, sizeof(char *));
    contender_list contenders = {0};
    size_t count = 0;
    int which = 0;
    const bool ok = (cases->mode == PLAN_ALONE ||
                     FAIL(problem, ERROR_INPUT, "versus runs in one process; leave out mpirun")) &&
                    read_operands(given, operands, &count, &which, problem) &&
                    list_contenders(&given->versus, (raced_workload)which, &contenders, problem) &&
                    plan_operands(operands, count, cases, problem);
    if (ok) {
        plan_matchups(cases, contenders);
    } else {
        SCHEMA_FREE_LIST(contender, &contenders);
    }
    if (given->budget_seconds == 0) {
        const bool is_network = which >= RACE_RESNET50 && which <= RACE_DECODER;
        defaults->rounds = is_network ? NETWORK_ROUNDS : USUAL_ROUNDS;
    }
    free((void *)operands);
    return ok;
}

exit_code command_versus(const options *given)
{
    return measure_and_present(
        given, &(job_kind){.make_plan = plan_versus, .pace = pace_matchups, .takes_metal = true});
}
