/* OSU's rows as results of `collective`, or of `link` for its tests between two ranks. */
#include "comm/exchange.h"
#include "importers/import.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>

typedef struct {
    const char *title, *op;
    exchange_op counted_as;
    bool size_is_one_block;
} osu_test;

static const osu_test tests[] = {
    {"Allreduce Latency", "all-reduce", OP_ALL_REDUCE},
    {"Allgather Latency", "all-gather", OP_ALL_GATHER, true},
    {"All-to-All Personalized Exchange Latency", "all-to-all", OP_ALL_TO_ALL, true},
    {"Reduce_scatter Latency", "reduce-scatter", OP_REDUCE_SCATTER},
    {"Broadcast Latency", "broadcast", OP_BROADCAST},
    {"Reduce Latency", "reduce", OP_REDUCE},
    {"Latency", "latency", OP_ONE_WAY},
    {"Bandwidth", "bandwidth", OP_ONE_WAY},
    {"Bi-Directional Bandwidth", "both-ways", OP_ONE_WAY},
};

static void add_row(importer *self, const osu_test *test, const json_t *section,
                    const json_t *source, const json_t *row)
{
    const bool is_link = test->counted_as == OP_ONE_WAY;
    const double ranks = is_link ? 0 : (double)self->hints.ranks;
    const double time_us = member_figure(row, "time_us");
    const double bytes =
        member_figure(row, "size") * (test->size_is_one_block && ranks > 0 ? ranks : 1);
    imported_round round = {is_link ? "link" : "collective",
                            member_text(source, "host"),
                            json_is_true(json_object_get(section, "on_gpu")) ? "cuda" : "cpu",
                            "µs",
                            json_pack("{ss sI}", is_link ? "test" : "op", test->op, "size",
                                      (json_int_t)fmin(0x1p62, bytes)),
                            time_us,
                            time_us / 1e6,
                            json_object_get(row, "wrong") != NULL,
                            member_figure(row, "wrong") > 0 ? "OSU's validation failed" : NULL};
    if (isnan(time_us)) {
        round.unit = "GB/s";
        round.value = member_figure(row, "mb_per_s") / 1e3;
    } else if (ranks > 0 && time_us >= 1e-6) {
        round.unit = "GB/s";
        round.value = bytes / time_us / 1e3 *
                      exchange_bus_factor(&(exchange){test->counted_as, .members = (size_t)ranks});
    }
    if (!is_link) {
        json_object_set_new(round.params, "ranks", json_count(ranks));
    }
    json_t *metrics = json_object_get(add_imported_round(self, round), "metrics");
    json_object_set_new(metrics, "min_seconds", json_figure(member_figure(row, "min_us") / 1e6));
    json_object_set_new(metrics, "max_seconds", json_figure(member_figure(row, "max_us") / 1e6));
}

bool import_osu(importer *self, const json_t *section, json_t *source, error *problem)
{
    const json_t *rows = json_object_get(section, "rows");
    for (const osu_test *test = tests; test < tests + COUNT_OF(tests); test++) {
        if (!member_is(section, "test", test->title)) {
            continue;
        }
        json_object_set_new(source, "lacks_ranks",
                            json_boolean(test->counted_as != OP_ONE_WAY && !self->hints.ranks));
        for (size_t i = 0; i < json_array_size(rows); i++) {
            add_row(self, test, section, source, json_array_get(rows, i));
        }
        return true;
    }
    return FAIL(problem, ERROR_INPUT, "OSU's '%.100s Test' is not one that truepeak reads",
                member_text(section, "test"));
}
