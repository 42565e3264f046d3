/* nvbandwidth's cells as results of `transfer`. */
#include "importers/import.h"
#include "plan/expectations.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *test;
    bool with_host, is_local, is_latency;
    bool gathers, spreads; /* its one row stands for all the other cards */
    bool leftward;         /* from the column to the row */
    const char *direction; /* ours, where it is the same test; else NULL */
} matrix_kind;

static const char *direction_of(const matrix_kind *kind)
{
    const char *test = kind->test;
    if (kind->is_latency || strstr(test, "all_") || strstr(test, "multinode")) {
        return NULL;
    }
    if (strstr(test, "bidirectional")) {
        return strstr(test, "_total") && !kind->with_host ? "peer-both" : NULL;
    }
    if (kind->is_local || kind->with_host) {
        return kind->is_local ? "d2d" : kind->leftward ? "d2h" : "h2d";
    }
    return strstr(test, "_read") ? "peer-read" : strstr(test, "_write") ? "peer-write" : NULL;
}

static matrix_kind kind_of(const json_t *matrix)
{
    const char *title = member_text(matrix, "title");
    const char *test = member_text(matrix, "test");
    const bool one_row = json_array_size(json_object_get(matrix, "cells")) == 1;
    matrix_kind kind = {test,
                        .with_host = strstr(title, "CPU(row)"),
                        .is_local = !strstr(title, "(row)"),
                        .is_latency = strstr(title, "(ns)"),
                        .gathers = one_row && strstr(test, "all_to_one"),
                        .spreads = one_row && strstr(test, "one_to_all"),
                        .leftward = strstr(title, "<-") && !strstr(title, "<->")};
    kind.direction = direction_of(&kind);
    return kind;
}

static json_t *params_of(const matrix_kind *kind, const char *row_end, const char *column_end)
{
    const bool to_row = kind->spreads || (kind->leftward && !kind->gathers);
    const bool by_kernel = strstr(kind->test, "_sm");
    return json_pack("{ss* ss* ss* ss ss ss}", "direction", kind->direction, "memory",
                     kind->with_host && kind->direction ? "pinned" : NULL, "engine",
                     kind->is_latency ? NULL
                     : by_kernel      ? "kernel"
                                      : "copy",
                     "test", kind->test, "from", to_row ? column_end : row_end, "to",
                     to_row ? row_end : column_end);
}

static void expect(const importer *self, const matrix_kind *kind, const json_t *card,
                   json_t *imported)
{
    const bool on_nvlink = member_integer(json_object_get(card, "product"), "nvlinks") > 0;
    const link_kind link = kind->is_local                  ? LINK_NONE
                           : !kind->with_host && on_nvlink ? LINK_PEER
                                                           : LINK_HOST;
    json_t *expected = kind->is_latency ? NULL : expectation_of_link(self->catalogue, card, link);
    const bool both = strstr(kind->test, "_total");
    const double scale = kind->is_local ? 0.5 : both ? 2 : 1;
    json_object_set_new(expected, "value", json_figure(scale * member_figure(expected, "value")));
    set_expectation(imported, expected,
                    kind->direction && !both && !kind->is_local && !strstr(kind->test, "_sm") &&
                        (kind->with_host || on_nvlink));
}

static void add_cell(importer *self, const matrix_kind *kind, const json_t *source,
                     const json_t *cards, size_t row, size_t column, double value)
{
    const bool between_cards =
        !(kind->with_host || kind->is_local || kind->gathers || kind->spreads);
    if (isnan(value) || (between_cards && row == column)) {
        return;
    }
    char *column_end = format_string("cuda:%zu", column);
    char *row_end = between_cards || kind->is_local
                        ? format_string("cuda:%zu", kind->is_local ? column : row)
                    : kind->with_host ? format_string(row ? "cpu:%zu" : "cpu", row)
                                      : format_string("all");
    json_t *imported =
        add_imported_round(self, (imported_round){"transfer", member_text(source, "host"),
                                                  between_cards ? row_end : column_end,
                                                  kind->is_latency ? "ns" : "GB/s",
                                                  params_of(kind, row_end, column_end), value,
                                                  kind->is_latency ? value / 1e9 : NAN});
    const json_t *card = json_array_get(cards, between_cards ? row : column);
    json_object_set(json_object_get(imported, "metrics"), "gpu", json_object_get(card, "name"));
    expect(self, kind, card, imported);
    free(row_end);
    free(column_end);
}

bool import_nvbandwidth(importer *self, const json_t *section, json_t *source, error *problem)
{
    const json_t *matrices = json_object_get(section, "rows");
    const json_t *names = json_object_get(section, "gpus");
    json_t *cards = json_array();
    json_object_set_new(json_object_get(self->hosts, member_text(source, "host")), "gpus", cards);
    json_int_t row_count = 0;
    for (size_t i = 0; i < json_array_size(matrices); i++) {
        const json_t *matrix = json_array_get(matrices, i);
        const json_t *cells = json_object_get(matrix, "cells");
        const matrix_kind kind = kind_of(matrix);
        const size_t width = json_array_size(json_array_get(cells, 0));
        if (!kind.is_latency && !strstr(member_text(matrix, "title"), "(GB/s)")) {
            return FAIL(problem, ERROR_INPUT, "the unit of %.100s is not known: '%.200s'",
                        kind.test, member_text(matrix, "title"));
        }
        for (size_t next = json_array_size(cards); next < width; next++) {
            const char *name = json_string_value(json_array_get(names, next));
            char *named = format_string("cuda:%zu", next);
            json_array_append_new(cards, card_named(self, name ? name : "unknown", named));
            free(named);
        }
        for (size_t at = 0; at < json_array_size(cells) * width; at++) {
            const json_t *each = json_array_get(json_array_get(cells, at / width), at % width);
            add_cell(self, &kind, source, cards, at / width, at % width,
                     json_is_real(each) ? json_real_value(each) : NAN);
        }
        row_count += (json_int_t)json_array_size(cells);
    }
    json_object_set_new(source, "rows", json_integer(row_count));
    return true;
}
