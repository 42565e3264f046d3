/* truepeak info: the machine, its GPUs, and which libraries are there and work. */
#include "cluster/mpirun.h"
#include "commands/table.h"
#include "exec/discovery.h"
#include "exec/manifest.h"
#include "exec/tuning.h"
#include "model/products.h"
#include "util/json.h"

/* Each library is loaded by a worker and given a tiny product, so a broken one harms nothing. */
static json_t *probe_libraries(const supervisor *boss)
{
    const planned_case tiny = {
        .workload = &gemm_workload,
        .params = json_pack("{ss ss si}", "dtype", "fp32", "size", "64x64x64", "threads", 1),
        .site = {.threads = 1, .caches = {.bytes = {0, 1}}}};
    json_t *libraries = json_array();
    for (const char *const *name = gemm_workload.libraries; *name && !supervisor_interrupted(boss);
         name++) {
        json_t *reply = probe_library(boss, &tiny, *name);
        const json_t *metrics = json_object_get(reply, "metrics");
        json_array_append_new(libraries, json_pack("{ss ss ss? ss? ss?}", "name", *name, "status",
                                                   member_text(reply, "status"), "reason",
                                                   member_string(reply, "reason"), "version",
                                                   member_string(metrics, "library_version"),
                                                   "path", member_string(metrics, "library_path")));
        json_decref(reply);
    }
    json_decref(tiny.params);
    return libraries;
}

static json_t *probe_mpi(void)
{
    error problem;
    json_t *facts = describe_mpi(&problem);
    json_t *found = json_pack("{ss? so}", "library", member_string(facts, "library"), "problem",
                              json_text(facts ? NULL : problem.message));
    json_decref(facts);
    return found;
}

static bool print_info(const supervisor *boss, const json_t *catalogue, const options *given,
                       error *problem)
{
    gpu_inventory inventory =
        take_inventory(boss, (bool[BACK_ENDS]){true, true}, given->cuda_folder);
    json_t *cards = json_array();
    json_t *back_ends = json_array();
    for (size_t i = 0; i < BACK_ENDS; i++) {
        json_array_extend(cards, json_object_get(inventory.surveys[i], "cards"));
        json_array_append_new(back_ends, json_pack("{ss ss?}", "name", back_end_names[i], "problem",
                                                   member_string(inventory.surveys[i], "problem")));
    }
    products_identify(catalogue, given->as, cards, problem);
    json_t *document = json_pack("{ss so so so so}", "version", TRUEPEAK_VERSION, "host",
                                 describe_host(boss->machine, cards), "gemm_libraries",
                                 probe_libraries(boss), "back_ends", back_ends, "mpi", probe_mpi());
    const bool ok = present(document, info_view, info_view, given);
    json_decref(document);
    json_decref(cards);
    gpu_inventory_free(&inventory);
    return ok;
}

exit_code command_info(const options *given)
{
    cpu_machine machine;
    json_t *catalogue = products_built_in();
    error problem;
    exit_code code = EXIT_PASS;
    const bool ok = cpu_machine_discover(&machine, &problem) &&
                    products_identify(catalogue, given->as, NULL, &problem);
    if (ok) {
        supervisor boss = supervisor_open(&machine, given->measure);
        code = print_info(&boss, catalogue, given, &problem) ? EXIT_PASS : EXIT_NO_VERDICT;
        supervisor_close(&boss);
    }
    json_decref(catalogue);
    cpu_machine_free(&machine);
    return ok ? code : complain(&problem);
}
