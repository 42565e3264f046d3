#include "commands/versus/process.h"

#include "commands/versus/matchups.h"
#include "util/environment.h"
#include "util/text.h"

#include <stdlib.h>

static properties variables_for(const planned_case *which)
{
    static const char *const thread_counts[] = {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                                                "MKL_NUM_THREADS", "BLIS_NUM_THREADS",
                                                "RAYON_NUM_THREADS"};
    const gpu_info *gpu = which->site.gpu;
    /* Several frameworks use one GPU at once, so none may reserve its memory in advance. */
    properties variables =
        PROPERTIES({"CUDA_VISIBLE_DEVICES", scalar_text(gpu ? or_empty(gpu->uuid) : "")},
                   {"XLA_PYTHON_CLIENT_PREALLOCATE", scalar_text("false")},
                   {"TF_FORCE_GPU_ALLOW_GROWTH", scalar_text("true")},
                   {"TORCHINDUCTOR_COMPILE_THREADS", scalar_text("1")},
                   {"CARGO_TERM_COLOR", scalar_text("never")});
    char *threads = format_string("%zu", which->site.threads);
    for (size_t i = 0; !gpu && i < COUNT_OF(thread_counts); i++) {
        property_set(&variables, thread_counts[i], scalar_text(threads));
    }
    free(threads);
    if (!property_is(&which->params, "dtype", "tf32")) {
        property_set(&variables, "NVIDIA_TF32_OVERRIDE", scalar_text("0"));
    }
    /* A decoder streams its weights from memory, and truepeak's are in huge pages. */
    if (which->workload->traits.is_decoder && !getenv("GLIBC_TUNABLES")) {
        property_set(&variables, "GLIBC_TUNABLES", scalar_text("glibc.malloc.hugetlb=1"));
    }
    if (contender_of(which)->modules) {
        properties safe = safe_python_variables();
        properties_update(&variables, &safe);
        properties_free(&safe);
    }
    return variables;
}

child_request contender_request(const supervisor_state *supervisor, const planned_case *which,
                                const string_list *command)
{
    const cpu_machine *machine = supervisor->machine;
    properties variables = variables_for(which);
    cpu_placement placement =
        which->site.gpu
            ? (cpu_placement){0}
            : cpu_place_threads(machine, case_slots(machine, which), which->site.threads);
    const child_request request =
        program_request(supervisor, command, &variables, which->site.gpu ? NULL : &placement.cpus);
    SCHEMA_FREE(cpu_placement, &placement);
    properties_free(&variables);
    return request;
}

task_reply *timed_reply(const planned_case *which, size_t calls, double call_seconds)
{
    task_reply *reply = ok_reply();
    reply->measured.value = which->cost.work / call_seconds / 1e9;
    reply->measured.calls = (double)calls;
    reply->measured.samples = number_list_of(&call_seconds, 1);
    return reply;
}
