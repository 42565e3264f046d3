/* truepeak soak: hold a verified load on every device, and watch it over time. */
#include "commands/soak/plan.h"

#include "commands/table.h"

static const double usual_seconds = 600;

static bool plan_load(const options *given, plan *cases, profile_settings *defaults, error *problem)
{
    (void)defaults;
    cases->soak_seconds = given->duration_seconds > 0 ? given->duration_seconds : usual_seconds;
    return plan_soak(cases, given->operands, given->operand_count,
                     given->memory ? given->memory : "80%", problem);
}

exit_code command_soak(const options *given)
{
    return measure_and_present(given, plan_load, true);
}
