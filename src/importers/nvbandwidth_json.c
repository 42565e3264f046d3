/* nvbandwidth's JSON. */
#include "importers/readers.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void add_nvbandwidth_card(json_t *section, const char *entry)
{
    const char *colon = strchr(entry, ':');
    char *copy = format_string("%s", colon ? colon + 1 : entry);
    char *host = strstr(copy, "): (");
    if (host) {
        host += strlen("): (");
        host[strcspn(host, ")")] = '\0';
        json_object_set_new(json_object_get(section, "hosts"), host, json_null());
    }
    copy[strcspn(copy, "(")] = '\0';
    json_append_under(section, "gpus", json_text(text_trim(copy)));
    free(copy);
}

/* NULL where a cell is neither a number nor N/A. */
static json_t *read_cells(const json_t *rows, size_t first, size_t count)
{
    json_t *cells = json_array();
    const size_t width = json_array_size(json_array_get(rows, 0));
    bool ok = width > 0;
    for (size_t i = first; ok && i < first + count; i++) {
        const json_t *given = json_array_get(rows, i);
        json_t *row = json_array();
        ok = json_array_size(given) == width;
        for (size_t j = 0; ok && j < width; j++) {
            const json_t *each = json_array_get(given, j);
            const char *word = json_string_value(each);
            const double value = json_is_number(each) ? json_number_value(each) : word_number(word);
            ok = value >= 0 || (word && strcmp(word, "N/A") == 0);
            json_array_append_new(row, json_figure(value));
        }
        json_array_append_new(cells, row);
    }
    if (!ok) {
        json_decref(cells);
    }
    return ok ? cells : NULL;
}

/* A test of both ways has three matrices, one under another. They get the names that the text
 * gives. */
static bool add_matrices(const json_t *testcase, json_t *section, error *problem)
{
    static const char *const endings[][3] = {{"_read1", "_read2", "_total"},
                                             {"_write1", "_write2", "_total"}};
    const char *name = member_text(testcase, "name");
    const char *title = member_text(testcase, "bandwidth_description");
    const json_t *rows = json_object_get(testcase, "bandwidth_matrix");
    const size_t height = json_array_size(rows);
    const size_t parts =
        strstr(title, "GPU(row)") && height == 3 * json_array_size(json_array_get(rows, 0)) ? 3 : 1;
    if (!*name) {
        return FAIL(problem, ERROR_INPUT, "the JSON that ends here has a test with no \"name\"");
    }
    for (size_t part = 0; part < parts; part++) {
        json_t *cells = read_cells(rows, part * height / parts, height / parts);
        if (!cells) {
            return not_understood(name, "this test has no matrix of numbers", problem);
        }
        json_array_append_new(
            json_object_get(section, "rows"),
            json_pack("{so ss so}", "test",
                      json_sprintf("%s%s", name,
                                   parts > 1 ? endings[strstr(name, "write") != NULL][part] : ""),
                      "title", title, "cells", cells));
    }
    return true;
}

bool read_nvbandwidth_document(const json_t *document, json_t *section, error *problem)
{
    const json_t *top = json_object_get(document, "nvbandwidth");
    const json_t *cards = json_object_get(top, "GPU Device list");
    const json_t *testcases = json_object_get(top, "testcases");
    json_object_set_new(section, "version", json_text(member_string(top, "version")));
    json_object_set_new(section, "failure", json_string(member_string(top, "error")));
    for (size_t i = 0; i < json_array_size(cards); i++) {
        const char *entry = json_string_value(json_array_get(cards, i));
        add_nvbandwidth_card(section, entry ? entry : "");
    }
    bool ok = json_array_size(testcases) > 0 || member_string(top, "error") ||
              FAIL(problem, ERROR_INPUT, "the JSON that ends here has no \"testcases\"");
    for (size_t i = 0; ok && i < json_array_size(testcases); i++) {
        const json_t *each = json_array_get(testcases, i);
        if (member_is(each, "status", "Passed")) {
            ok = add_matrices(each, section, problem);
        } else if (!member_is(each, "status", "Waived")) {
            json_object_set_new(section, "failure",
                                json_sprintf("%s: %s %s", member_text(each, "name"),
                                             member_text(each, "status"),
                                             member_text(each, "error")));
        }
    }
    return ok;
}
