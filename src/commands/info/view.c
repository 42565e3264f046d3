/* The machine and its libraries, a row an item. */
#include "model/gpu.h"
#include "report/report.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *title;
    const char *key;
    const char *if_null;
} item;

static void add_item(page *out, const json_t *object, const item *which)
{
    const json_t *value = json_object_get(object, which->key);
    char *words = NULL;
    for (size_t i = 0; i < json_array_size(value); i++) {
        append_item(&words, ", ", json_string_value(json_array_get(value, i)));
    }
    page_cell(out, TONE_PLAIN, "%s", which->title);
    if (words || json_is_string(value)) {
        page_cell(out, TONE_PLAIN, "%s", words ? words : json_string_value(value));
    } else if (!json_is_number(value)) {
        page_cell(out, TONE_PLAIN, "%s", which->if_null ? which->if_null : "unknown");
    } else if (strstr(which->key, "_bytes")) {
        page_cell(out, TONE_PLAIN, "%s", bytes_label(json_number_value(value)).text);
    } else {
        page_cell(out, TONE_PLAIN, "%g", json_number_value(value));
    }
    free(words);
}

static void add_machine(page *out, const json_t *host)
{
    static const item of_host[] = {
        {"host", "name", NULL},
        {"system", "system", NULL},
        {"kernel", "kernel", NULL},
        {"architecture", "architecture", NULL},
        {"memory", "memory_bytes", NULL},
        {"free memory", "free_memory_bytes", NULL},
        {"huge pages", "huge_pages", NULL},
        {"governor", "governor", NULL},
    };
    static const item of_cpu[] = {
        {"cpu", "model", NULL},
        {"nominal clock, MHz", "nominal_mhz", NULL},
        {"sockets", "sockets", NULL},
        {"NUMA nodes", "numa_nodes", NULL},
        {"cores", "cores", NULL},
        {"hardware threads", "hardware_threads", NULL},
        {"allowed CPUs", "allowed_cpus", NULL},
        {"cgroup quota, in cores", "quota_cores", "none"},
        {"threads=all", "threads", NULL},
        {"threads=performance", "performance_threads", NULL},
        {"L1 of those cores", "l1_bytes", NULL},
        {"L2 of those cores", "l2_bytes", NULL},
        {"L3 of those cores", "l3_bytes", NULL},
        {"instruction sets", "isa", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(of_host); i++) {
        add_item(out, host, &of_host[i]);
    }
    for (size_t i = 0; i < COUNT_OF(of_cpu); i++) {
        add_item(out, json_object_get(host, "cpu"), &of_cpu[i]);
    }
    const json_t *accelerators = json_object_get(host, "accelerators");
    for (size_t i = 0; i < json_array_size(accelerators); i++) {
        const json_t *each = json_array_get(accelerators, i);
        page_cell(out, TONE_PLAIN, "GPU on the bus");
        page_cell(out, TONE_PLAIN, "%s at %s, %s%s", member_text(each, "vendor"),
                  member_text(each, "address"),
                  member_string(each, "driver") ? "driver " : "with no driver",
                  member_text(each, "driver"));
    }
}

static void add_library(page *out, const json_t *library)
{
    const char *version = member_string(library, "version");
    const char *path = member_string(library, "path");
    page_cell(out, TONE_PLAIN, "library=%s", member_text(library, "name"));
    if (member_is(library, "status", "ok")) {
        page_cell(out, TONE_PLAIN, "%s%s%s", version ? version : "found", path ? ", at " : "",
                  path ? path : "");
    } else if (member_is(library, "status", "skipped")) {
        page_cell(out, TONE_PLAIN, "missing: %s", member_text(library, "reason"));
    } else {
        page_cell(out, TONE_BAD, "broken: %s", member_text(library, "reason"));
    }
}

static void add_card(page *out, const json_t *card)
{
    const char *device = member_text(card, "device");
    const char *product = member_string(json_object_get(card, "product"), "name");
    const json_t *gaps = json_object_get(card, "gaps");
    char *named = card_label(card);
    page_cell(out, TONE_PLAIN, "%s", device);
    page_cell(out, TONE_PLAIN, "%s, %s, %s%s%s", member_text(card, "name"),
              bytes_label(member_figure(card, "memory_bytes")).text,
              product ? "judged as " : "peak unknown", product ? product : "",
              json_is_true(json_object_get(card, "is_cpu")) ? "; a CPU, used only when named" : "");
    if (member_string(card, "pci")) {
        page_cell(out, TONE_PLAIN, "%s place", device);
        page_cell(out, TONE_PLAIN, "%s, %s", named, member_text(card, "architecture"));
    }
    const char *name = NULL;
    json_t *library = NULL;
    json_object_foreach (json_object_get(card, "libraries"), name, library) {
        page_cell(out, TONE_PLAIN, "%s %s", device, name);
        page_cell(out, TONE_PLAIN, "%s, at %s",
                  member_string(library, "version") ? member_text(library, "version") : "found",
                  member_text(library, "path"));
    }
    if (member_string(card, "unusable")) {
        page_cell(out, TONE_PLAIN, "%s cannot be tested", device);
        page_cell(out, TONE_BAD, "%s", member_text(card, "unusable"));
    }
    for (size_t i = 0; i < json_array_size(gaps); i++) {
        page_cell(out, TONE_PLAIN, "%s %s", device, member_text(json_array_get(gaps, i), "part"));
        page_cell(out, TONE_DOUBTFUL, "missing: %s",
                  member_text(json_array_get(gaps, i), "reason"));
    }
    free(named);
}

static void add_gpus(page *out, const json_t *back_ends, const json_t *cards)
{
    for (size_t i = 0; i < json_array_size(back_ends); i++) {
        const json_t *each = json_array_get(back_ends, i);
        if (member_string(each, "problem")) {
            page_cell(out, TONE_PLAIN, "%s", member_text(each, "name"));
            page_cell(out, TONE_PLAIN, "no device: %s", member_text(each, "problem"));
        }
    }
    for (size_t i = 0; i < json_array_size(cards); i++) {
        add_card(out, json_array_get(cards, i));
    }
}

static void add_network(page *out, const json_t *mpi, const json_t *ports)
{
    add_item(out, mpi, &(item){"MPI", "library", member_string(mpi, "problem")});
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        const double gbit = member_figure(port, "gbit");
        char *rate = gbit > 0 ? format_string("%g Gb/s", gbit) : format_string("rate unknown");
        page_cell(out, TONE_PLAIN, "port %s", member_text(port, "name"));
        page_cell(out, TONE_PLAIN, "%s, %s", member_text(port, "kind"),
                  json_object_get(port, "up") == json_true() ? rate : "down");
        free(rate);
    }
}

void info_view(const json_t *document, page *out)
{
    static const column columns[] = {{"Item", false}, {"Value", false}};
    const json_t *host = json_object_get(document, "host");
    const json_t *libraries = json_object_get(document, "gemm_libraries");
    page_table(out, columns, COUNT_OF(columns));
    add_item(out, document, &(item){"truepeak", "version", NULL});
    add_machine(out, host);
    add_item(out, json_object_get(host, "libraries"), &(item){"hwloc", "hwloc", NULL});
    add_item(out, json_object_get(host, "libraries"), &(item){"OpenSSL", "openssl", NULL});
    for (size_t i = 0; i < json_array_size(libraries); i++) {
        add_library(out, json_array_get(libraries, i));
    }
    add_network(out, json_object_get(document, "mpi"), json_object_get(host, "ports"));
    add_gpus(out, json_object_get(document, "back_ends"), json_object_get(host, "gpus"));
}
