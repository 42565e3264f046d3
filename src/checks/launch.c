#include "checks/launch.h"

#include "checks/findings.h"
#include "checks/records.h"
#include "util/alloc.h"
#include "util/json.h"

#include <stdlib.h>
#include <string.h>

static const json_t *placement_of(const run *whole)
{
    return json_object_get(json_object_get(whole->manifest, "cluster"), "placement");
}

static void add_unnamed_loss(run *whole, const char *reason)
{
    add_finding(whole, "all", "rank-lost", EFFECT_FAIL, "The run ended because a rank %s.", reason);
}

static void judge_losses(run *whole)
{
    for (size_t i = 0; i < json_array_size(whole->losses); i++) {
        const json_t *loss = json_array_get(whole->losses, i);
        const size_t rank = (size_t)member_integer(loss, "rank");
        const char *host = member_string(json_array_get(placement_of(whole), rank), "host");
        if (host && member_figure(loss, "rank") >= 0) {
            add_host_finding(
                whole, host, "all", "rank-lost", EFFECT_FAIL,
                "The run ended because rank %zu on %s %s. Read that host's kernel log, "
                "and look for a want of memory.",
                rank, host, member_text(loss, "reason"));
        } else {
            add_unnamed_loss(whole, member_text(loss, "reason"));
        }
    }
}

static void judge_crowding(run *whole)
{
    const json_t *placement = placement_of(whole);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(placement); i++) {
        count += json_object_get(json_array_get(placement, i), "shares_cores") == json_true();
    }
    if (count > 0) {
        add_finding(whole, "cpu", "shared-cores", EFFECT_WARN,
                    "%zu of the %zu ranks share cores with others, so their figures show that "
                    "crowding, and "
                    "not what as many machines would do. Use at most one rank a core.",
                    count, json_array_size(placement));
    }
}

static const json_t *port_named(const json_t *ports, const char *name)
{
    for (size_t i = 0; i < json_array_size(ports); i++) {
        if (member_is(json_array_get(ports, i), "name", name)) {
            return json_array_get(ports, i);
        }
    }
    return NULL;
}

static void judge_port(run *whole, const char *host, const json_t *before, const json_t *after)
{
    const char *name = member_text(before, "name");
    bool flapped = json_object_get(after, "up") != json_true();
    char *grown = NULL;
    const char *counter = NULL;
    json_t *count = NULL;
    json_object_foreach (json_object_get(after, "errors"), counter, count) {
        const double growth =
            json_number_value(count) - member_figure(json_object_get(before, "errors"), counter);
        if (growth > 0) {
            append_string(&grown, "%s%s rose by %.0f", grown ? ", " : ": ", counter, growth);
            flapped = flapped || strcmp(counter, "link_downed") == 0 ||
                      strcmp(counter, "carrier_changes") == 0;
        }
    }
    if (flapped) {
        add_host_finding(whole, host, "all", "port-flapped", EFFECT_FAIL,
                         "Port %s went down during the run%s. Reseat or replace its cable.", name,
                         grown ? grown : "");
    } else if (grown) {
        add_host_finding(
            whole, host, "all", "port-errors", EFFECT_WARN,
            "Port %s counted errors during the run%s. Clean, reseat or replace its cable.", name,
            grown);
    }
    free(grown);
}

static void judge_ports(run *whole)
{
    const json_t *hosts = json_object_get(whole->manifest, "hosts");
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const char *host = member_text(json_array_get(hosts, i), "name");
        const json_t *before = json_object_get(json_array_get(hosts, i), "ports");
        const json_t *after = json_object_get(whole->ports, host);
        for (size_t j = 0; after && j < json_array_size(before); j++) {
            const json_t *port = json_array_get(before, j);
            if (json_object_get(port, "up") == json_true()) {
                judge_port(whole, host, port, port_named(after, member_text(port, "name")));
                add_scope(whole->judged, "the ports' error counters");
            }
        }
    }
}

void judge_launch(run *whole)
{
    judge_losses(whole);
    judge_crowding(whole);
    judge_ports(whole);
}

void judge_early_end(json_t *record)
{
    const json_t *findings = json_object_get(record, "findings");
    bool explained = json_is_true(json_object_get(record, "complete"));
    for (size_t i = 0; i < json_array_size(findings); i++) {
        explained = explained || member_is(json_array_get(findings, i), "code", "rank-lost");
    }
    if (!explained) {
        run judged = {.findings = json_array()};
        add_unnamed_loss(&judged, UNSEEN_DEATH);
        take_findings(record, &judged);
    }
}
