#include "backends/linux/ports.h"

#include "util/alloc.h"
#include "util/file.h"
#include "util/json.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ETHERNET_TYPE = 1 };

static double read_number(const char *folder, const char *name)
{
    char *text = file_read_system("%s/%s", folder, name);
    const double number = system_number(text, "");
    free(text);
    return number;
}

static bool file_starts(const char *folder, const char *name, const char *start)
{
    char *text = file_read_system("%s/%s", folder, name);
    const bool starts = text && strncmp(text, start, strlen(start)) == 0;
    free(text);
    return starts;
}

static json_t *read_counters(const char *folder, const char *const *files)
{
    json_t *counters = json_object();
    for (; *files; files++) {
        const double count = read_number(folder, *files);
        if (count >= 0 && count < 0x1p63) {
            json_object_set_new(counters, basename(*files), json_integer((json_int_t)count));
        }
    }
    return counters;
}

/* `folder` is .../ADAPTER/ports/N. */
static json_t *read_adapter_port(const char *folder)
{
    static const char *const counters[] = {"counters/symbol_error",
                                           "counters/link_downed",
                                           "counters/link_error_recovery",
                                           "counters/port_rcv_errors",
                                           "counters/port_xmit_discards",
                                           "counters/local_link_integrity_errors",
                                           "counters/excessive_buffer_overrun_errors",
                                           NULL};
    const char *number = basename(folder);
    char *adapter = format_string("%.*s", (int)(number - folder) - (int)strlen("/ports/"), folder);
    char *name = format_string("%s/%s", basename(adapter), number);
    const double gbit = read_number(folder, "rate");
    json_t *port =
        json_pack("{so ss sb so so}", "name", json_text(name), "kind",
                  file_starts(folder, "link_layer", "InfiniBand") ? "infiniband" : "roce", "up",
                  file_starts(folder, "state", "4:"), "gbit", json_figure(gbit > 0 ? gbit : NAN),
                  "errors", read_counters(folder, counters));
    free(name);
    free(adapter);
    return port;
}

static json_t *read_interface(const char *folder)
{
    static const char *const counters[] = {"statistics/rx_errors", "statistics/tx_errors",
                                           "statistics/rx_crc_errors", "carrier_changes", NULL};
    if (read_number(folder, "type") != ETHERNET_TYPE || !exists_in(folder, "device") ||
        exists_in(folder, "wireless")) {
        return NULL;
    }
    const double mbit = read_number(folder, "speed");
    return json_pack("{so ss sb so so}", "name", json_text(basename(folder)), "kind", "ethernet",
                     "up", file_starts(folder, "operstate", "up"), "gbit",
                     json_figure(mbit > 0 && mbit < 1e9 ? mbit / 1000 : NAN), "errors",
                     read_counters(folder, counters));
}

static void add_ports(json_t *ports, const char *pattern, json_t *(*read_one)(const char *))
{
    const char *root = getenv("TRUEPEAK_SYSFS");
    char *path = format_string("%s/class/%s", root && *root ? root : "/sys", pattern);
    glob_t found = {0};
    if (glob(path, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            json_array_append_new(ports, read_one(found.gl_pathv[i]));
        }
    }
    globfree(&found);
    free(path);
}

json_t *read_ports(void)
{
    json_t *ports = json_array();
    add_ports(ports, "infiniband/*/ports/*", read_adapter_port);
    add_ports(ports, "net/*", read_interface);
    return ports;
}

const json_t *best_port(const json_t *ports)
{
    const json_t *best = NULL;
    double best_merit = 0;
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        const double merit = fmax(0, member_figure(port, "gbit")) +
                             (member_is(port, "kind", "infiniband") ? 1e6 : 0);
        if (json_is_true(json_object_get(port, "up")) && merit > best_merit) {
            best = port;
            best_merit = merit;
        }
    }
    return best;
}
