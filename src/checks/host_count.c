/* Which hosts are missing, and which are to be left out of jobs. */
#include "checks/findings.h"
#include "checks/fleet.h"
#include "checks/records.h"
#include "util/alloc.h"
#include "util/hostlist.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static char *short_name(const char *name)
{
    return format_string(
        "%.*s", (int)(name[strspn(name, "0123456789.")] ? strcspn(name, ".") : strlen(name)), name);
}

/* A list may have a name without its domain, where the host has one. */
static void name_the_missing(run *judged, const json_t *hosts, const json_t *names, const char *why)
{
    json_t *present = json_object();
    const char *name = NULL;
    json_t *unused = NULL;
    json_object_foreach ((json_t *)hosts, name, unused) {
        char *key = short_name(name);
        json_object_set_new(present, key, json_null());
        free(key);
    }
    json_object_foreach ((json_t *)names, name, unused) {
        char *key = short_name(name);
        if (!json_object_get(present, key)) {
            add_host_finding(judged, name, "all", "host-missing", EFFECT_FAIL, "It %s.", why);
        }
        free(key);
    }
    json_decref(present);
}

static void list_excluded(json_t *record)
{
    const json_t *findings = json_object_get(record, "findings");
    json_t *failed = json_object();
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *each = json_array_get(findings, i);
        if (member_is(each, "severity", "fail") && *member_text(each, "host") &&
            !member_is(each, "host", ALL_HOSTS)) {
            json_object_set_new(failed, member_text(each, "host"), json_null());
        }
    }
    char *list = hostlist_write(failed, SIZE_MAX);
    json_object_set_new(record, "exclude", json_text(list));
    free(list);
    json_decref(failed);
}

void judge_attendance(json_t *record, double expected, const json_t *names, const char *why)
{
    run judged = {.findings = json_array()};
    json_t *hosts = hosts_by_name(record);
    const double found = (double)json_object_size(hosts);
    if (!isnan(expected)) {
        add_scope(array_member(record, "judged"), "the number of nodes");
    }
    if (found < expected || found > expected) {
        add_host_finding(&judged, ALL_HOSTS, "all",
                         found < expected ? "too-few-devices" : "too-many-devices",
                         found < expected ? EFFECT_FAIL : EFFECT_WARN,
                         "--expect asks for %.0f nodes, and the count is %.0f.", expected, found);
    }
    name_the_missing(&judged, hosts, names, why);
    take_findings(record, &judged);
    list_excluded(record);
    json_decref(hosts);
}

void judge_unreadable_run(json_t *record, const char *host, const char *reason)
{
    run judged = {.findings = json_array()};
    add_host_finding(&judged, host, "all", "unreadable-run", EFFECT_NO_VERDICT,
                     "A run could not be read, and is left out: %s. Copy it again, or repeat it.",
                     reason);
    take_findings(record, &judged);
}
