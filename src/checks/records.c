#include "checks/records.h"

#include "model/params.h"
#include "util/alloc.h"
#include "util/json.h"

json_t *hosts_by_name(const json_t *record)
{
    const json_t *hosts = json_object_get(json_object_get(record, "manifest"), "hosts");
    json_t *named = json_object();
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        json_object_set(named, member_text(json_array_get(hosts, i), "name"),
                        json_array_get(hosts, i));
    }
    return named;
}

json_t *array_member(json_t *record, const char *key)
{
    if (json_array_size(json_object_get(record, key)) == 0) {
        json_object_set_new(record, key, json_array());
    }
    return json_object_get(record, key);
}

void take_findings(json_t *record, run *judged)
{
    json_t *findings = array_member(record, "findings");
    json_t *said = json_object();
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *each = json_array_get(findings, i);
        json_object_set(said, member_text(each, "message"), json_object_get(each, "host"));
    }
    for (size_t i = 0; i < json_array_size(judged->findings); i++) {
        json_t *each = json_array_get(judged->findings, i);
        if (!member_is(said, member_text(each, "message"), member_text(each, "host"))) {
            json_array_append(findings, each);
        }
    }
    if (judged->verdict > verdict_named(member_string(record, "verdict"))) {
        json_object_set_new(record, "verdict", json_string(verdict_name(judged->verdict)));
    }
    json_decref(said);
    json_decref(judged->findings);
}

double *round_figures(const json_t *row, const char *key, size_t *count)
{
    const json_t *rounds = json_object_get(row, "rounds");
    *count = json_array_size(rounds);
    double *values = allocate(*count, sizeof *values);
    for (size_t i = 0; i < *count; i++) {
        values[i] = member_figure(json_array_get(rounds, i), key);
    }
    return values;
}

char *row_label(const json_t *row)
{
    return case_label(member_text(row, "device"), member_text(row, "workload"),
                      json_object_get(row, "params"));
}
