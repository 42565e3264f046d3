/* What a vendor will ask for: the versions and variables of a run's first host. */
#include "model/params.h"
#include "report/case_cell.h"
#include "report/report.h"
#include "util/alloc.h"

#include <stdlib.h>

static void add_fact(const char *name, const json_t *value, page *out)
{
    char *text = json_is_object(value)
                     ? params_label(value)
                     : format_string("%s", json_is_string(value) ? json_string_value(value) : "");
    if (*text) {
        page_block(out, BLOCK_ITEM);
        page_cell(out, TONE_PLAIN, "%s", name);
        page_cell(out, TONE_PLAIN, "%s", text);
    }
    free(text);
}

void run_setting(const json_t *document, page *out)
{
    static const char *const of_host[] = {"system", "kernel", "governor", "libraries"};
    const json_t *manifest = json_object_get(document, "manifest");
    const json_t *host = json_array_get(hosts_of(document), 0);
    add_fact("truepeak", json_object_get(manifest, "version"), out);
    add_fact("started", json_object_get(manifest, "started"), out);
    for (size_t i = 0; i < COUNT_OF(of_host); i++) {
        add_fact(of_host[i], json_object_get(host, of_host[i]), out);
    }
    add_fact("GPU driver",
             json_object_get(json_array_get(json_object_get(host, "gpus"), 0), "driver"), out);
    add_fact("variables", json_object_get(manifest, "environment"), out);
}
