#include "model/run_json.h"

#include "model/abridging.h"
#include "model/format_json.h"
#include "model/redaction_json.h"
#include "util/parallel.h"
#include "util/schema_reading_json.h"

#include <stdlib.h>
#include <string.h>

enum { ALWAYS_TEXT = FIELD_ALWAYS | FIELD_OR_EMPTY };

const char *const severity_names[] = {NULL, "info", "warn", "warn", "fail", NULL};

SCHEMA(finding, FIELD(finding, code, "code", ALWAYS_TEXT),
       ENUM_FIELD(finding, severity, "severity", 0, severity_names),
       FIELD(finding, host, "host", ALWAYS_TEXT), FIELD(finding, device, "device", ALWAYS_TEXT),
       FIELD(finding, part, "part", 0), FIELD(finding, message, "message", ALWAYS_TEXT),
       FIELD(finding, action, "action", 0), FIELD(finding, cause, "cause", 0),
       FIELD(finding, blocks_pass, "blocks_pass", 0), FIELD(finding, fails, "fails", 0),
       FIELD(finding, ignored, "ignored", 0), FIELD(finding, details, "details", 0),
       EXTRA_FIELD(finding));

SCHEMA(part_verdict, FIELD(part_verdict, host, "host", ALWAYS_TEXT),
       FIELD(part_verdict, kind, "kind", ALWAYS_TEXT),
       FIELD(part_verdict, name, "name", ALWAYS_TEXT), FIELD(part_verdict, id, "id", 0),
       FIELD(part_verdict, model, "model", 0), FIELD(part_verdict, serial, "serial", 0),
       ENUM_FIELD(part_verdict, verdict, "verdict", FIELD_ALWAYS, verdict_names),
       FIELD(part_verdict, judged, "judged", FIELD_ALWAYS),
       FIELD(part_verdict, inspected, "inspected", 0), FIELD(part_verdict, unjudged, "unjudged", 0),
       FIELD(part_verdict, failed, "failed", 0),
       FIELD(part_verdict, findings, "findings", FIELD_ALWAYS), EXTRA_FIELD(part_verdict));

SCHEMA(fleet_spread, FIELD(fleet_spread, workload, "workload", 0),
       FIELD(fleet_spread, device, "device", 0), FIELD(fleet_spread, hardware, "hardware", 0),
       FIELD(fleet_spread, params, "params", FIELD_ALWAYS), FIELD(fleet_spread, unit, "unit", 0),
       FIELD(fleet_spread, count, "count", FIELD_ALWAYS),
       FIELD(fleet_spread, lowest, "lowest", FIELD_ALWAYS),
       FIELD(fleet_spread, median, "median", FIELD_ALWAYS),
       FIELD(fleet_spread, highest, "highest", FIELD_ALWAYS),
       FIELD(fleet_spread, slowest, "slowest", 0), FIELD(fleet_spread, peak, "peak", FIELD_ALWAYS),
       EXTRA_FIELD(fleet_spread));

SCHEMA(telemetry_series, FIELD(telemetry_series, host, "host", 0),
       FIELD(telemetry_series, device, "device", 0), FIELD(telemetry_series, name, "name", 0),
       FIELD(telemetry_series, unit, "unit", 0),
       FIELD(telemetry_series, at_seconds, "at", FIELD_ALWAYS),
       FIELD(telemetry_series, values, "values", FIELD_ALWAYS), EXTRA_FIELD(telemetry_series));

SCHEMA(abridgement, FIELD(abridgement, host, "host", 0),
       FIELD(abridgement, elsewhere, "elsewhere", 0), EXTRA_FIELD(abridgement));

SCHEMA(run, FIELD(run, format, "format", FIELD_ALWAYS),
       FIELD(run, incomplete, "complete", FIELD_ALWAYS | FIELD_NEGATED),
       ENUM_FIELD(run, verdict, "verdict", FIELD_ALWAYS, verdict_names),
       FIELD(run, judges_speed, "judges_speed", 0), FIELD(run, seconds, "seconds", FIELD_ALWAYS),
       FIELD(run, judged, "judged", FIELD_ALWAYS),
       FIELD(run, measured_only, "measured_only", FIELD_ALWAYS),
       STRUCT_FIELD(run, abridged, "abridged", 0, abridgement),
       STRUCT_FIELD(run, manifest, "manifest", 0, run_manifest),
       LIST_FIELD(run, parts, "parts", 0, part_verdict),
       LIST_FIELD(run, findings, "findings", FIELD_ALWAYS, finding),
       LIST_FIELD(run, results, "results", FIELD_ALWAYS, result),
       LIST_FIELD(run, telemetry, "telemetry", FIELD_ALWAYS, telemetry_series),
       LIST_FIELD(run, health, "health", FIELD_ALWAYS, gpu_history),
       LIST_FIELD(run, ports, "ports", FIELD_KEYED, host_ports),
       LIST_FIELD(run, inspections, "inspections", 0, inspection),
       STRUCT_FIELD(run, compression, "compression", 0, compression_summary),
       FIELD(run, sections, NULL, FIELD_INLINE), LIST_FIELD(run, fleet, "fleet", 0, fleet_spread),
       LIST_FIELD(run, fabric_faults, "fabric_faults", 0, fabric_fault),
       FIELD(run, exclude, "exclude", 0),
       STRUCT_FIELD(run, comparison, "comparison", 0, run_comparison),
       STRUCT_FIELD(run, beside, "beside", 0, quoted_comparison),
       STRUCT_FIELD(run, session, NULL, 0, run_session), EXTRA_FIELD(run));

static void fill_in(const char **text)
{
    *text = *text ? *text : copy_string("");
}

void run_resolve(run *self, traits_lookup *find_traits)
{
    self->find_traits = find_traits;
    FOR_EACH_MUTABLE (each, &self->results) {
        fill_in(&each->workload);
        fill_in(&each->host);
        fill_in(&each->device);
        fill_in(&each->unit);
        each->traits = find_traits ? find_traits(each->workload) : (workload_traits){0};
    }
    FOR_EACH_MUTABLE (each, &self->findings) {
        fill_in(&each->code);
        fill_in(&each->host);
        fill_in(&each->device);
        fill_in(&each->message);
        if (each->blocks_pass && each->severity == SEVERITY_WARN) {
            each->severity = SEVERITY_NO_VERDICT;
        }
    }
}

static bool filter_record(json_t *record, error *problem)
{
    redact_document(record);
    return check_record(record, problem);
}

static bool filter_item(const char *key, size_t index, json_t *item, error *problem)
{
    redact_item(key, item);
    return strcmp(key, "results") != 0 || check_result(item, index, problem);
}

bool run_read(const char *text, run_reading how, run *self, error *problem)
{
    *self = run_empty(how.find_traits);
    if (!schema_read_filtered(&run_schema, text, &(json_filter){filter_record, filter_item}, self,
                              problem)) {
        return false;
    }
    run_resolve(self, how.find_traits);
    if (how.briefly) {
        run_abridge(self);
    }
    return true;
}

char *run_write(const run *self)
{
    return SCHEMA_WRITE(run, self, INDENTED);
}

void redact_struct(const schema *of, void *item)
{
    json_t *document = schema_encode(of, item);
    redact_document(document);
    schema_free(of, item);
    schema_decode(of, document, item);
    json_decref(document);
}

static void redact_result(void *results, size_t index)
{
    redact_struct(&result_schema, (result *)results + index);
}

/* A cluster has too many results to encode at once. */
void run_redact(run *self)
{
    traits_lookup *find_traits = self->find_traits;
    const result_list results = self->results;
    run_in_parallel(results.count, redact_result, results.items);
    self->results = (result_list){0};
    redact_struct(&run_schema, self);
    free(self->results.items);
    self->results = results;
    run_resolve(self, find_traits);
}
