/* truepeak versus: the same work in several frameworks, side by side. */
#include "commands/table.h"
#include "commands/versus/matchups.h"
#include "plan/operands.h"
#include "util/alloc.h"
#include "util/names.h"

#include <stdlib.h>
#include <string.h>

/* Enough pairs to call two contenders level. A network's rounds are longer, and steadier. */
enum { USUAL_ROUNDS = 24, NETWORK_ROUNDS = 12 };

enum { MATMUL, GEMM, MLP, FIRST_NETWORK };

static const char *const raced[] = {"matmul", "gemm", "mlp", "resnet50", "bert", NULL};

/* Copies the operands, with the workload's own name and hodu's sizes where none is given. */
static bool read_operands(const options *given, const char **operands, size_t *count, int *which,
                          error *problem)
{
    size_t workloads_named = 0;
    bool sized = false;
    for (*count = 0; *count < given->operand_count; ++*count) {
        const char *operand = operands[*count] = given->operands[*count];
        sized = sized || strncasecmp(operand, "size=", 5) == 0;
        if (!strchr(operand, '=')) {
            if (!find_name("race", raced, operand, which, problem)) {
                return false;
            }
            operands[*count] = raced[*which == MATMUL ? GEMM : *which];
            workloads_named++;
        }
    }
    if (!sized && *which <= GEMM) {
        operands[(*count)++] = "size=256,512,1024";
    }
    return workloads_named == 1 ||
           FAIL(problem, ERROR_INPUT,
                "name one of matmul, mlp, resnet50 and bert, as in `truepeak versus matmul`");
}

static bool plan_versus(const options *given, plan *cases, profile_settings *defaults,
                        error *problem)
{
    const char **operands = (const char **)allocate(given->operand_count + 1, sizeof(char *));
    json_t *entrants = json_array();
    size_t count = 0;
    int which = 0;
    const bool ok = (cases->mode == PLAN_ALONE ||
                     FAIL(problem, ERROR_INPUT, "a race runs in one process; leave out mpirun")) &&
                    read_operands(given, operands, &count, &which, problem) &&
                    list_entrants(&given->race, which >= FIRST_NETWORK, entrants, problem) &&
                    plan_operands(operands, count, cases, problem);
    if (ok) {
        plan_race(cases, json_incref(entrants));
    }
    if (given->budget_seconds == 0) {
        defaults->rounds = which >= FIRST_NETWORK ? NETWORK_ROUNDS : USUAL_ROUNDS;
    }
    json_decref(entrants);
    free((void *)operands);
    return ok;
}

exit_code command_versus(const options *given)
{
    return measure_and_present(given, plan_versus, false);
}
