/* nccl-tests' rows as results of `collective`. */
#include "importers/import.h"
#include "importers/nccl_rows.h"
#include "plan/expectations.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *dtype_of(const json_t *row)
{
    static const char *const names[][2] = {
        {"float", "fp32"}, {"double", "fp64"}, {"half", "fp16"}, {"bfloat16", "bf16"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (member_is(row, "type", names[i][0])) {
            return names[i][1];
        }
    }
    return member_text(row, "type");
}

/* Through a network, the card's own link is only an upper bound. */
static json_t *expectation_for(const importer *self, const json_t *section, json_t *card)
{
    const size_t hosts = json_object_size(json_object_get(section, "hosts"));
    const bool has_neighbour = member_figure(section, "ranks") > (double)hosts;
    json_t *expected =
        has_neighbour && member_integer(json_object_get(card, "product"), "nvlinks") > 0
            ? expectation_of_link(self->catalogue, card, LINK_PEER)
            : expectation_of_link(self->catalogue, card, LINK_HOST);
    if (expected && hosts > 1) {
        json_object_set_new(expected, "reference",
                            json_sprintf("%s; the network between the hosts may allow less",
                                         member_text(expected, "reference")));
    }
    return expected;
}

typedef struct {
    importer *into;
    const json_t *section;
    const json_t *source;
    const char *op;
    int64_t ranks;
    json_t *expected;
} nccl_import;

static void add_side(const nccl_import *self, const json_t *row, const json_t *side, int repeat)
{
    const char *redop = member_text(row, "redop");
    json_t *params =
        json_pack("{ss sO ss sO so}", "op", self->op, "size", json_object_get(row, "size"), "dtype",
                  dtype_of(row), "placement", json_object_get(side, "placement"), "ranks",
                  json_count((double)self->ranks));
    if (*redop && strcmp(redop, "sum") != 0 && strcmp(redop, "none") != 0) {
        json_object_set_new(params, "redop", json_string(redop));
    }
    if (member_integer(row, "root") > 0) {
        json_object_set(params, "root", json_object_get(row, "root"));
    }
    if (repeat > 1) {
        json_object_set_new(params, "repeat", json_integer(repeat));
    }
    char *wrong = why_side_is_wrong(self->section, row, side);
    json_t *imported = add_imported_round(
        self->into,
        (imported_round){"collective", member_text(self->source, "host"), "cuda", "GB/s", params,
                         member_figure(side, "busbw"), member_figure(side, "time_us") / 1e6,
                         side_was_checked(side), wrong});
    json_t *metrics = json_object_get(imported, "metrics");
    json_t *rounds = json_object_get(imported, "rounds");
    json_object_set(json_array_get(rounds, json_array_size(rounds) - 1), "algorithm_bandwidth",
                    json_object_get(side, "algbw"));
    json_object_set(metrics, "gpu", json_object_get(self->section, "gpu"));
    if (json_object_get(side, "wrong")) {
        json_object_set_new(metrics, "wrong_elements",
                            json_real(member_figure(side, "wrong") +
                                      fmax(0, member_figure(metrics, "wrong_elements"))));
    }
    json_object_set(metrics, "op_inferred", json_object_get(self->source, "inferred"));
    set_expectation(imported, self->ranks == 1 ? NULL : json_deep_copy(self->expected), false);
    free(wrong);
}

bool import_nccl(importer *self, const json_t *section, json_t *source, error *problem)
{
    const json_t *rows = json_object_get(section, "rows");
    const int64_t listed = member_integer(section, "ranks");
    if (listed && self->hints.ranks && listed != self->hints.ranks) {
        return FAIL(problem, ERROR_INPUT, "it lists %lld ranks, and --ranks says %lld",
                    (long long)listed, (long long)self->hints.ranks);
    }
    json_t *card = card_named(self, member_text(section, "gpu"), "cuda");
    char *named = op_of_test(member_string(section, "test"));
    nccl_import work = {self,
                        section,
                        source,
                        named ? named : self->hints.op,
                        listed ? listed : self->hints.ranks,
                        expectation_for(self, section, card)};
    if (!work.op && json_array_size(rows) > 0) {
        work.op = infer_op(rows, work.ranks);
        json_object_set_new(source, "inferred", json_true());
    }
    json_object_set_new(source, "op", json_text(work.op));
    /* Sizes that round down to the same one follow each other, and are no cycles of a sweep. */
    bool sweeps = false;
    for (size_t i = 1; i < json_array_size(rows); i++) {
        sweeps = sweeps || member_integer(json_array_get(rows, i), "size") !=
                               member_integer(json_array_get(rows, 0), "size");
    }
    int repeat = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const json_t *sides = json_object_get(row, "sides");
        repeat = sweeps && i > 0 &&
                         member_integer(row, "size") ==
                             member_integer(json_array_get(rows, i - 1), "size")
                     ? repeat + 1
                     : 1;
        for (size_t j = 0; j < json_array_size(sides); j++) {
            add_side(&work, row, json_array_get(sides, j), repeat);
        }
    }
    json_decref(work.expected);
    json_decref(card);
    free(named);
    return true;
}
