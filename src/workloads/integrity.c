/* Finds cores and multiprocessors that compute wrongly without a sign; see docs/integrity.md. */
#include "workloads/integrity.h"

#include "model/metrics.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_SEED = 999999999, MOST_SETS = 100000, REPLAYED_SETS = 500 };

static const axis axes[] = {
    {.name = "unit",
     .kind = AXIS_CHOICE,
     .choices = integrity_unit_names,
     .fallback = "all",
     .help = "the circuits to test"},
    {.name = "threads",
     .kind = AXIS_THREADS,
     .fallback = "logical",
     .help = "CPU only: logical is every CPU that this process may use; all is one a core"},
    {.name = "sets",
     .kind = AXIS_COUNT,
     .most = MOST_SETS,
     .fallback = "auto",
     .help = "sets of random data in a pass; auto takes about a second"},
    {.name = "seed",
     .kind = AXIS_COUNT,
     .most = MOST_SEED,
     .fallback = "auto",
     .help = "repeats the one set of data that a finding names; auto takes new ones"},
    {0},
};

integrity_unit integrity_unit_of(const properties *params)
{
    return (integrity_unit)param_choice(params, "unit", integrity_unit_names);
}

integrity_seeds integrity_seeds_of(const workload_job *job)
{
    return (integrity_seeds){random_stream(job->seed, job->round),
                             (uint64_t)property_integer(job->params, "seed")};
}

uint64_t integrity_next_seed(integrity_seeds *self)
{
    self->latest = self->named ? self->named : 1 + random_next(&self->source) % MOST_SEED;
    return self->latest;
}

char *number_ranges(const index_list *numbers)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    FOR_EACH (number, numbers) {
        hwloc_bitmap_set(set, (unsigned)*number);
    }
    char *text = NULL;
    hwloc_bitmap_list_asprintf(&text, set);
    hwloc_bitmap_free(set);
    return text;
}

static void set_names(properties *metrics, metric_id id, string_list *names)
{
    char *text = string_list_join(names, ",");
    if (names->count > 0) {
        property_set(metrics, metric_name(id), scalar_text(text));
    }
    free(text);
    string_list_free(names);
}

void integrity_describe_units(const properties *params, const bool ran[ALL_UNITS],
                              properties *metrics)
{
    string_list tested = {0};
    string_list lacking = {0};
    for (size_t unit = 0; unit < ALL_UNITS; unit++) {
        if (ran[unit] || integrity_unit_of(params) == ALL_UNITS) {
            string_list_add(ran[unit] ? &tested : &lacking, integrity_unit_names[unit]);
        }
    }
    set_names(metrics, METRIC_UNITS, &tested);
    set_names(metrics, METRIC_UNITS_SKIPPED, &lacking);
}

/* The other CPUs work too, since some faults show only then, and since they vote. */
static char *replay_command(const workload_job *job, integrity_unit unit, uint64_t seed)
{
    const gpu_info *gpu = job->site.gpu;
    const bool capped = !gpu && job->cap != ISA_UNCAPPED;
    return format_string("truepeak run integrity unit=%s seed=%" PRIu64 " sets=%d --device %s%s%s",
                         integrity_unit_names[unit], seed, REPLAYED_SETS, gpu ? gpu->device : "cpu",
                         capped ? " --isa " : "", capped ? isa_name(job->cap) : "");
}

void integrity_add_replay(const workload_job *job, integrity_unit unit, uint64_t seed,
                          case_fault *fault)
{
    char *command = replay_command(job, unit, seed);
    property_set(&fault->figures, "unit", scalar_text(integrity_unit_names[unit]));
    property_set(&fault->figures, "seed", scalar_integer((int64_t)seed));
    property_set(&fault->figures, "replay", scalar_text(command));
    fault->action = format_string("Take the %s out of service; `%s` replays the test.",
                                  job->site.gpu ? "GPU" : "host", command);
    free(command);
}

void integrity_leave_unjudged(const char *action, case_fault *fault)
{
    fault->code = copy_string("could-not-run");
    fault->action = copy_string(action);
}

const workload integrity_workload = {
    .name = "integrity",
    .summary = "the same work on every core or multiprocessor, compared bit for bit",
    .unit = "GOP/s",
    .axes = axes,
    .traits = {.tests_answers = true},
    .whole_passes = true,
    .forms = {[DEVICE_CPU] = &integrity_on_cpu, [DEVICE_GPU] = &integrity_on_gpu},
};
