#include "run_builder.h"

static workload_traits find_built_traits(const char *workload)
{
    return (workload_traits){.topology =
                                 strcmp(workload, "link") == 0 ? TOPOLOGY_PAIR : TOPOLOGY_SINGLE};
}

run build_fleet(void)
{
    return run_empty(find_built_traits);
}

run build_run(void)
{
    run built = build_fleet();
    built.session = SCHEMA_NEW(run_session);
    built.session->judges_speed = true;
    build_host(&built, "node");
    return built;
}

host_info *build_host(run *self, const char *name)
{
    host_info *host = SCHEMA_ADD(host_info, &self->manifest.hosts);
    host->name = copy_string(name);
    host->kernel = copy_string("6.8");
    host->cpu = SCHEMA_NEW(cpu_info);
    host->cpu->model = copy_string("Xeon");
    return host;
}

static gpu_health *clean_health(void)
{
    gpu_health *health = SCHEMA_NEW(gpu_health);
    health->ecc_corrected = health->ecc_uncorrected = 0;
    health->rows_corrected = health->rows_uncorrected = 0;
    health->remap_pending = health->remap_failed = health->processes = 0;
    return health;
}

void build_gpus(run *self, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        gpu_info *gpu = SCHEMA_ADD(gpu_info, &self->manifest.hosts.items[0].gpus);
        gpu->device = format_string("cuda:%zu", i);
        gpu->name = copy_string("H100");
        gpu->memory_bytes = 80e9;
        gpu->power_limit_watts = gpu->default_power_limit_watts = 700;
        gpu->product = SCHEMA_NEW(gpu_product);
        gpu->expected_pcie = SCHEMA_NEW(pcie_link);
        gpu->expected_pcie->generation = 5;
        gpu->expected_pcie->lanes = 16;
        gpu_history *history = SCHEMA_ADD(gpu_history, &self->health);
        history->host = copy_string(run_host(self));
        history->device = copy_string(gpu->device);
        history->before = clean_health();
        history->after = clean_health();
    }
}

void build_samples(run *self, size_t gpu, gpu_signal signal, double value, size_t count)
{
    for (size_t i = 0; i < 10; i++) {
        gpu_sample *sample = SCHEMA_ADD(gpu_sample, &self->health.items[gpu].samples);
        sample->at_seconds = (double)i;
        sample->signals[GPU_PSTATE] = 0;
        sample->signals[signal] = i < count ? value : sample->signals[signal];
    }
}

port_info *build_port(port_list *ports, const char *name, double gbit)
{
    port_info *port = SCHEMA_ADD(port_info, ports);
    port->name = copy_string(name);
    port->gbit = gbit;
    port->up = gbit > 0;
    property_set(&port->errors, "symbol_error", scalar_integer(3));
    property_set(&port->errors, "link_downed", scalar_integer(1));
    return port;
}

void build_rounds(result *of, size_t count, double value)
{
    for (size_t i = 0; i < count; i++) {
        round_record *round = SCHEMA_ADD(round_record, &of->rounds);
        round->pass = (int64_t)of->rounds.count;
        round->at_seconds = (double)of->rounds.count;
        round->value = value * (0.997 + 0.001 * (double)(i % BUILT_ROUNDS));
        round->measured = SCHEMA_NEW(measurement);
        round->measured->telemetry.signals[CPU_RUN_QUEUE_WAIT] = 0;
    }
}

static result *add_described(run *self, const char *workload, const char *host,
                             const char *device_name, properties params, double value)
{
    result *added = run_add_result(self, workload, host, device_name, &params, "GB/s");
    properties_free(&params);
    added->description = SCHEMA_NEW(case_description);
    added->description->work = 1e9;
    added->label = result_label(added);
    build_rounds(added, isnan(value) ? 0 : BUILT_ROUNDS, value);
    return added;
}

result *build_result(run *self, const char *workload, const char *device_name, double value)
{
    return add_described(self, workload, run_host(self), device_name, (properties){0}, value);
}

result *build_link(run *self, const char *from, const char *to, double value)
{
    result *link =
        add_described(self, "link", from, "cpu",
                      PROPERTIES({"from", scalar_text(from)}, {"to", scalar_text(to)}), value);
    link->description->distributed = true;
    return link;
}

void build_signal(result *of, cpu_signal signal, double value)
{
    FOR_EACH (round, &of->rounds) {
        round->measured->telemetry.signals[signal] = value;
    }
}

void build_cpu_parts(result *of, cpu_siblings kind, const double *rates, size_t count)
{
    of->description->siblings = kind;
    for (size_t i = 0; i < count; i++) {
        cpu_part *added = SCHEMA_ADD(cpu_part, &of->description->cpu_parts);
        added->name = format_string("%s %zu", kind == SIBLINGS_CORES ? "cpu" : "NUMA node", i);
        *LIST_ADD(&added->threads) = i;
    }
    FOR_EACH (round, &of->rounds) {
        round->measured->thread_rates = number_list_of(rates, count);
    }
}

result *build_saved_result(run *self, const char *host, double value)
{
    result *added = run_add_result(self, "gemm", host, "cpu", &(properties){0}, "GFLOP/s");
    added->figure = (estimate){value, 0.99 * value, 1.01 * value};
    return added;
}

char *list_findings(const run *self)
{
    static const char *const severities[] = {"unknown", "info", "warn", "no-verdict", "fail"};
    text_stream text;
    FILE *stream = text_stream_open(&text);
    FOR_EACH (each, &self->findings) {
        fprintf(stream, "%s%s:%s:%s:%s", each == self->findings.items ? "" : " ", each->code,
                severities[each->severity], each->host, each->device);
    }
    return text_stream_close(&text);
}

void check_found(run *self, verdict expected, const char *findings, int line)
{
    char *found = list_findings(self);
    if (strcmp(found, findings) != 0 || self->verdict != expected) {
        fail_msg("line %d: verdict %d with \"%s\" is not verdict %d with \"%s\"", line,
                 self->verdict, found, expected, findings);
    }
    free(found);
    run_free(self);
}
