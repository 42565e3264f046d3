#include "checks/drift.h"

#include "checks/findings.h"
#include "util/alloc.h"
#include "util/hostlist.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED = 12 };

static json_t *object_under(json_t *parent, const char *key)
{
    if (!json_object_get(parent, key)) {
        json_object_set_new(parent, key, json_object());
    }
    return json_object_get(parent, key);
}

/* A census maps what is counted to its values, and each of those to the hosts that have it. */
static void count(json_t *census, const char *what, const char *value, const char *host)
{
    if (value && *what) {
        json_object_set_new(object_under(object_under(census, what), value), host, json_null());
    }
}

static const char *commonest(json_t *values)
{
    const char *usual = "";
    const char *value = NULL;
    json_t *hosts = NULL;
    json_object_foreach (values, value, hosts) {
        usual = json_object_size(hosts) > json_object_size(json_object_get(values, usual)) ? value
                                                                                           : usual;
    }
    return usual;
}

static void count_versions(json_t *census, const char *name, const json_t *host)
{
    const json_t *card = json_array_get(json_object_get(host, "gpus"), 0);
    const char *library = NULL;
    json_t *entry = NULL;
    count(census, "the kernel", member_string(host, "kernel"), name);
    count(census, "the GPU driver", member_string(card, "driver"), name);
    json_object_foreach (json_object_get(host, "libraries"), library, entry) {
        count(census, library, json_string_value(entry), name);
    }
    json_object_foreach (json_object_get(card, "libraries"), library, entry) {
        /* NVML's version is the driver's. */
        count(census, library,
              strcmp(library, "nvml") != 0 ? member_string(entry, "version") : NULL, name);
    }
}

static void judge_versions(run *judged, json_t *census)
{
    const char *what = NULL;
    json_t *values = NULL;
    json_object_foreach (census, what, values) {
        const char *usual = commonest(values);
        const char *value = NULL;
        json_t *hosts = NULL;
        json_object_foreach (values, value, hosts) {
            char *list = hostlist_write(hosts, MOST_LISTED);
            /* Two runs of one host, before and after an upgrade, are no drift. */
            if (value != usual && !json_equal(hosts, json_object_get(values, usual))) {
                add_host_finding(
                    judged, json_object_size(hosts) == 1 ? list : ALL_HOSTS, "all", "version-drift",
                    EFFECT_WARN,
                    "On %s, %s is %s; on %zu other%s it is %s. Bring them to one version.", list,
                    what, value, json_object_size(json_object_get(values, usual)),
                    json_object_size(json_object_get(values, usual)) == 1 ? "" : "s", usual);
            }
            free(list);
        }
    }
}

/* A port that is down has the rate 0. */
static void count_ports(json_t *census, const char *name, const json_t *host)
{
    const json_t *ports = json_object_get(host, "ports");
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        const double gbit =
            json_object_get(port, "up") == json_true() ? member_figure(port, "gbit") : 0;
        char *rate = format_string("%g", gbit);
        count(census, member_text(port, "name"), isnan(gbit) ? NULL : rate, name);
        free(rate);
    }
}

static void blame_ports(run *judged, const char *port, json_t *hosts, double gbit,
                        double usual_gbit)
{
    const char *host = NULL;
    json_t *unused = NULL;
    json_object_foreach (hosts, host, unused) {
        if (gbit > 0) {
            add_host_finding(judged, host, "all", "slow-port", EFFECT_FAIL,
                             "Port %s runs at %g Gb/s, and on most hosts at %g. Reseat or replace "
                             "its cable, and check the switch's port.",
                             port, gbit, usual_gbit);
        } else {
            add_host_finding(judged, host, "all", "port-down", EFFECT_FAIL,
                             "Port %s is down, and on most hosts runs at %g Gb/s. Check its cable, "
                             "and the switch's port.",
                             port, usual_gbit);
        }
    }
}

static void judge_ports(run *judged, json_t *census, size_t host_count)
{
    const char *port = NULL;
    json_t *rates = NULL;
    json_object_foreach (census, port, rates) {
        const char *usual = commonest(rates);
        const char *rate = NULL;
        json_t *hosts = NULL;
        json_object_foreach (rates, rate, hosts) {
            if (strtod(rate, NULL) < strtod(usual, NULL) &&
                2 * json_object_size(json_object_get(rates, usual)) > host_count) {
                blame_ports(judged, port, hosts, strtod(rate, NULL), strtod(usual, NULL));
            }
        }
    }
}

void judge_drift(run *judged, const json_t *hosts, const json_t *results)
{
    json_t *versions = json_object();
    json_t *ports = json_object();
    const char *name = NULL;
    json_t *host = NULL;
    json_object_foreach ((json_t *)hosts, name, host) {
        count_versions(versions, name, host);
        count_ports(ports, name, host);
    }
    /* A BLAS shows its version only when it is run. */
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *each = json_array_get(results, i);
        const json_t *metrics = json_object_get(each, "metrics");
        if (member_is(each, "device", "cpu") && member_string(metrics, "library_path")) {
            char *what = format_string("the BLAS '%s'", member_text(metrics, "library"));
            count(versions, what, member_string(metrics, "library_version"),
                  member_text(each, "host"));
            free(what);
        }
    }
    judge_versions(judged, versions);
    judge_ports(judged, ports, json_object_size(hosts));
    json_decref(ports);
    json_decref(versions);
}
