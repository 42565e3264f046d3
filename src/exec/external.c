#include "exec/external.h"

#include "util/alloc.h"
#include "util/environment.h"
#include "util/json.h"

#include <stdlib.h>
#include <string.h>

static json_t *variables_for(const planned_case *which)
{
    static const char *const thread_counts[] = {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                                                "MKL_NUM_THREADS", "BLIS_NUM_THREADS",
                                                "RAYON_NUM_THREADS"};
    /* Several frameworks hold one GPU at once, so none may claim its memory ahead. */
    json_t *variables =
        json_pack("{ss ss ss ss ss}", "CUDA_VISIBLE_DEVICES", member_text(which->site.card, "uuid"),
                  "XLA_PYTHON_CLIENT_PREALLOCATE", "false", "TF_FORCE_GPU_ALLOW_GROWTH", "true",
                  "TORCHINDUCTOR_COMPILE_THREADS", "1", "CARGO_TERM_COLOR", "never");
    for (size_t i = 0; !which->site.card && i < COUNT_OF(thread_counts); i++) {
        json_object_set_new(variables, thread_counts[i], json_sprintf("%zu", which->site.threads));
    }
    if (!member_is(which->params, "dtype", "tf32")) {
        json_object_set_new(variables, "NVIDIA_TF32_OVERRIDE", json_string("0"));
    }
    if (member_string(which->entrant, "modules")) {
        json_object_update_new(variables, safe_python_variables());
    }
    return variables;
}

child_request program_request(const supervisor *boss, const json_t *command, json_t *variables,
                              json_t *cpus)
{
    char **arguments = (char **)allocate(json_array_size(command) + 1, sizeof(char *));
    for (size_t i = 0; i < json_array_size(command); i++) {
        arguments[i] = (char *)json_string_value(json_array_get(command, i));
    }
    return (child_request){.path = arguments[0],
                           .arguments = arguments,
                           .environment = environment_with(boss->environment, variables),
                           .input = "",
                           .cpus = json_incref(cpus),
                           .cancel_descriptor = boss->signals};
}

child_request outsider_request(const supervisor *boss, const planned_case *which,
                               const json_t *command)
{
    json_t *variables = variables_for(which);
    json_t *placement = which->site.card ? NULL : case_placement(boss->machine, which);
    const child_request request =
        program_request(boss, command, variables, json_object_get(placement, "cpus"));
    json_decref(placement);
    json_decref(variables);
    return request;
}

void outsider_request_free(child_request *request)
{
    environment_free(request->environment);
    free((void *)request->arguments);
    json_decref((json_t *)request->cpus);
}

const char *outsider_device(const planned_case *which)
{
    return which->site.card ? "cuda" : "cpu";
}

double outsider_deadline(const supervisor *boss, double usual_seconds)
{
    return boss->settings.timeout_seconds > 0 ? boss->settings.timeout_seconds : usual_seconds;
}

json_t *reply_to_nonsense(const char *line, const char *expected, const child_outcome *outcome)
{
    enum { QUOTED_BYTES = 80 };
    const size_t length = strcspn(line, "\r\n");
    return failure_with_last_words("error",
                                   format_string("it printed '%.*s' where %s was due",
                                                 length < QUOTED_BYTES ? (int)length : QUOTED_BYTES,
                                                 line, expected),
                                   outcome);
}
