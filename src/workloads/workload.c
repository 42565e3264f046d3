#include "workloads/workload.h"

#include "util/alloc.h"
#include "util/json.h"
#include "util/names.h"

const workload *const workloads[] = {
    &peak_workload,       &gemm_workload,     &memory_workload,
    &sha256_workload,     &transfer_workload, &launch_workload,
    &mlp_workload,        &resnet50_workload, &bert_workload,
    &collective_workload, &link_workload,     &compress_workload,
    &codec_workload,      &gradient_workload, NULL,
};

bool find_workload(const char *name, const workload **found, error *problem)
{
    const char *names[COUNT_OF(workloads)] = {0};
    for (size_t i = 0; workloads[i]; i++) {
        names[i] = workloads[i]->name;
    }
    int index = 0;
    if (!find_name("workload", names, name, &index, problem)) {
        return false;
    }
    *found = workloads[index];
    return true;
}

int param_choice(const json_t *params, const char *key, const char *const *choices)
{
    return name_index(choices, member_text(params, key));
}

double site_cache_bytes(const case_site *site)
{
    /* Many last levels hold only what the level before has dropped, so the levels add up. */
    const double known = site->caches.bytes[1] + site->caches.bytes[2];
    return known > 0 ? known : 0x1p26 + 0x1p22 * (double)site->threads;
}
