#include "backends/cuda/nvbandwidth_output.h"

#include "importers/log.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A test of both ways gives one matrix, for one of them, or three, of which the last is the sum. */
typedef struct {
    double last;
    size_t matrices;
} cells;

bool nvbandwidth_lists(const char *listing, const char *test)
{
    char *entry = format_string(", %s:", test);
    const bool listed = strstr(listing, entry) != NULL;
    free(entry);
    return listed;
}

static cells from_log(const char *output, const char *test, size_t column)
{
    char *copy = format_string("%s", output);
    json_t *sections = json_array();
    error ignored;
    const json_t *matrices = read_log(copy, sections, &ignored)
                                 ? json_object_get(json_array_get(sections, 0), "rows")
                                 : NULL;
    cells found = {NAN};
    for (size_t i = 0; i < json_array_size(matrices); i++) {
        const json_t *each = json_array_get(matrices, i);
        if (strncmp(member_text(each, "test"), test, strlen(test)) == 0 &&
            !strstr(member_text(each, "title"), "(ns)")) {
            const json_t *row = json_array_get(json_object_get(each, "cells"), 0);
            found = (cells){json_number_value(json_array_get(row, column)), found.matrices + 1};
        }
    }
    json_decref(sections);
    free(copy);
    return found;
}

/* An older shape of its JSON, with only the cells that have a value. */
static cells from_list(const char *output)
{
    json_t *list = json_loads(output, JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *results = json_object_get(json_array_get(list, 0), "results");
    const cells found = {member_figure(json_array_get(results, 0), "value"), 1};
    json_decref(list);
    return found;
}

double nvbandwidth_read(const char *output, const char *test, size_t column, bool both_ways)
{
    cells found = from_log(output, test, column);
    found = found.matrices > 0 ? found : from_list(output);
    if (!isfinite(found.last) || found.last <= 0) {
        return NAN;
    }
    return both_ways && found.matrices == 1 ? 2 * found.last : found.last;
}
