/* nvbandwidth's text, and finding its JSON among other lines. */
#include "importers/readers.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void forget_test(nvbandwidth_reader *self)
{
    free(self->test);
    self->test = NULL;
    self->matrix = NULL;
}

static void forget_document(nvbandwidth_reader *self)
{
    free(self->document);
    self->document = NULL;
}

void nvbandwidth_finish(nvbandwidth_reader *self)
{
    if (self->document && strstr(self->document, "\"nvbandwidth\"")) {
        json_object_set_new(begin_section(self->sections, "nvbandwidth"), "cut_off", json_true());
    }
    if (self->section && (self->test || self->matrix ||
                          (json_array_size(json_object_get(self->section, "rows")) == 0 &&
                           !json_object_get(self->section, "waived")))) {
        json_object_set_new(self->section, "cut_off", json_true());
    }
    forget_test(self);
    forget_document(self);
    self->section = NULL;
}

static long depth_change(const char *line)
{
    long change = 0;
    for (bool quoted = false; *line; line++) {
        if (quoted && *line == '\\' && line[1]) {
            line++;
            continue;
        }
        quoted = quoted != (*line == '"');
        change += quoted ? 0 : (*line == '{') - (*line == '}');
    }
    return change;
}

static bool end_document(nvbandwidth_reader *self, error *problem)
{
    json_error_t fault;
    json_t *document = json_loads(self->document, JSON_DISABLE_EOF_CHECK, &fault);
    const bool ok = document ? read_nvbandwidth_document(
                                   document, begin_section(self->sections, "nvbandwidth"), problem)
                             : FAIL(problem, ERROR_INPUT,
                                    "the JSON that ends here is broken in its line %d: %s",
                                    fault.line, fault.text);
    json_decref(document);
    forget_document(self);
    return ok;
}

/* A document counts as nvbandwidth's once its first two lines have named it. */
static bool gather_document(nvbandwidth_reader *self, const char *line, error *problem)
{
    const size_t length = strlen(line);
    if (!self->document) {
        self->document_bytes = self->document_lines = 0;
        self->depth = 0;
    }
    self->document = resize(self->document, self->document_bytes + length + 2);
    memcpy(mempcpy(self->document + self->document_bytes, line, length), "\n", 2);
    self->document_bytes += length + 1;
    self->depth += depth_change(line);
    if (++self->document_lines <= 2 && (self->document_lines == 2 || self->depth <= 0) &&
        !strstr(self->document, "\"nvbandwidth\"")) {
        forget_document(self);
    }
    return !self->document || self->depth > 0 || end_document(self, problem);
}

static bool read_numbers(nvbandwidth_reader *self, const char *line, const word_list *list,
                         error *problem)
{
    json_t *cells = json_object_get(self->matrix, "cells");
    if (self->width == 0) {
        self->width = list->count;
        return word_number(list->words[list->count - 1]) == (double)list->count - 1 ||
               not_understood(line, "the columns are not numbered from 0", problem);
    }
    json_t *row = json_array();
    bool ok = list->count == self->width + 1 &&
              word_number(list->words[0]) == (double)json_array_size(cells);
    for (size_t i = 1; ok && i < list->count; i++) {
        ok = !isnan(word_number(list->words[i])) || strcmp(list->words[i], "N/A") == 0;
        json_array_append_new(row, json_figure(word_number(list->words[i])));
    }
    if (ok) {
        json_array_append(cells, row);
    }
    json_decref(row);
    return ok || not_understood(line, "this row does not fit its matrix", problem);
}

static void begin_matrix(nvbandwidth_reader *self, const char *title)
{
    self->matrix = json_pack("{so so s[]}", "test", json_text(self->test ? self->test : ""),
                             "title", json_text(title), "cells");
    self->width = 0;
    json_array_append_new(json_object_get(self->section, "rows"), self->matrix);
}

static bool is_test_name(const char *word)
{
    return strchr(word, '_') &&
           (strstr(word, "device") || strstr(word, "all_") || strstr(word, "_all")) &&
           word[strlen(word) - 1] == '.';
}

static bool read_words(nvbandwidth_reader *self, const char *line, const word_list *list,
                       error *problem)
{
    const char *first = list->words[0];
    const bool is_banner = strncmp(line, "nvbandwidth Version", strlen("nvbandwidth Version")) == 0;
    const bool runs =
        list->count == 2 && strcmp(first, "Running") == 0 && is_test_name(list->words[1]);
    if (is_banner || (runs && !self->section)) {
        nvbandwidth_finish(self);
        self->section = begin_section(self->sections, "nvbandwidth");
        json_object_set_new(self->section, "version",
                            json_text(is_banner ? list->words[list->count - 1] : NULL));
    }
    if (!self->section) {
        return true;
    }
    if (runs) {
        forget_test(self);
        self->test = format_string("%.*s", (int)strlen(list->words[1]) - 1, list->words[1]);
    } else if (strncmp(first, "Waiv", 4) == 0) {
        json_object_set_new(self->section, "waived", json_true());
        forget_test(self);
    } else if (strcmp(first, "Device") == 0 && list->count > 2 && strchr(list->words[1], ':')) {
        add_nvbandwidth_card(self->section, line + strlen("Device "));
    } else if ((strstr(line, "(GB/s)") || strstr(line, "(ns)")) && strstr(line, "(column)")) {
        begin_matrix(self, line);
    } else if (strcmp(first, "SUM") == 0 && list->count == 3 && self->matrix) {
        json_object_set_new(self->matrix, "test", json_text(list->words[1]));
        forget_test(self);
    } else if (self->matrix && word_is_count(first)) {
        return read_numbers(self, line, list, problem);
    } else if (!json_object_get(self->section, "failure") &&
               (strstr(line, "CUDA_ERROR") || strstr(line, "ASSERT in") ||
                (self->test &&
                 (strcasestr(line, "error") || strstr(line, "Segmentation fault"))))) {
        json_object_set_new(self->section, "failure", json_text(line));
    }
    return true;
}

bool nvbandwidth_read_line(nvbandwidth_reader *self, const char *line, bool is_last, error *problem)
{
    if (self->document || *line == '{') {
        return gather_document(self, line, problem);
    }
    if (!self->section && *line != 'n' && *line != 'R') {
        return true;
    }
    /* A last row with no line end may have lost digits, and no SUM follows it. */
    if (is_last && self->matrix && *line != 'S') {
        return true;
    }
    char *copy = format_string("%s", line);
    char *joined = NULL;
    word_list list;
    list.count = 0;
    add_words_of(copy, &list);
    for (size_t i = 0; i < list.count; i++) {
        append_item(&joined, " ", list.words[i]);
    }
    const bool ok = !joined || read_words(self, joined, &list, problem);
    free(joined);
    free(copy);
    return ok;
}
