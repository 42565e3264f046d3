#include "importers/nccl_rows.h"

#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <string.h>

char *op_of_test(const char *test)
{
    if (!test) {
        return NULL;
    }
    const char *ending = strstr(test, "_perf");
    char *op = format_string("%.*s", (int)(ending ? (size_t)(ending - test) : strlen(test)), test);
    for (char *at = strchr(op, '_'); at; at = strchr(at, '_')) {
        *at = '-';
    }
    if (strcmp(op, "alltoall") == 0 || strcmp(op, "sendrecv") == 0) {
        const char *ours = *op == 'a' ? "all-to-all" : "send-receive";
        *op = '\0';
        append_string(&op, "%s", ours);
    }
    return op;
}

bool side_was_checked(const json_t *side)
{
    return json_object_get(side, "wrong") || json_object_get(side, "error");
}

static const json_t *side_of(const json_t *row, size_t index)
{
    return json_array_get(json_object_get(row, "sides"), index);
}

/* It is taken from the time, since all-gather's algbw once held its factor already. Figures have
 * two decimals, and times four digits or more. */
static bool has_factor(const json_t *row, double factor)
{
    const double plain =
        member_figure(row, "size") / member_figure(side_of(row, 0), "time_us") / 1e3;
    return fabs(plain * factor - member_figure(side_of(row, 0), "busbw")) <= 0.006 + 0.002 * plain;
}

static const json_t *fastest_of(const json_t *rows)
{
    const json_t *fastest = json_array_get(rows, 0);
    for (size_t i = 1; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (member_figure(side_of(row, 0), "busbw") > member_figure(side_of(fastest, 0), "busbw")) {
            fastest = row;
        }
    }
    return fastest;
}

/* All-to-all and send-receive are never checked in place. */
const char *infer_op(const json_t *rows, int64_t ranks)
{
    const json_t *row = fastest_of(rows);
    const double others = ranks > 1 ? ((double)ranks - 1) / (double)ranks : NAN;
    const bool rooted = member_figure(row, "root") >= 0;
    const bool blank = member_is(row, "redop", "");
    const bool reduces = *member_text(row, "redop") && !member_is(row, "redop", "none");
    const bool checked_in_place = side_was_checked(side_of(row, 1));
    const bool may_be_pairwise = !checked_in_place;
    const bool may_be_other =
        checked_in_place || !side_was_checked(side_of(row, 0)) || !side_of(row, 1);
    const struct {
        const char *op;
        bool fits;
    } ops[] = {
        {"all-reduce", !rooted && reduces && may_be_other && has_factor(row, 2 * others)},
        {"reduce-scatter", !rooted && reduces && has_factor(row, others)},
        {"all-gather", !rooted && !reduces && !blank && may_be_other && has_factor(row, others)},
        {"all-to-all", !rooted && !reduces && json_object_get(row, "redop") && may_be_pairwise &&
                           has_factor(row, others)},
        {"send-receive", !rooted && may_be_pairwise && ranks > 1 && has_factor(row, 1)},
        {"reduce", rooted && reduces && has_factor(row, 1)},
        {"broadcast", rooted && !reduces && has_factor(row, 1)},
    };
    const char *found = UNKNOWN_OP;
    size_t fitting = 0;
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        found = ops[i].fits ? ops[i].op : found;
        fitting += ops[i].fits;
    }
    return fitting == 1 ? found : UNKNOWN_OP;
}

/* The old `error` column is a difference, of which nccl-tests allowed this much for each rank. */
static double allowed_error(const json_t *row)
{
    if (member_is(row, "type", "half") || member_is(row, "type", "bfloat16")) {
        return 1e-2;
    }
    if (member_is(row, "type", "float") || member_is(row, "type", "double")) {
        return member_is(row, "type", "float") ? 1e-5 : 1e-12;
    }
    return 0;
}

char *why_side_is_wrong(const json_t *section, const json_t *row, const json_t *side)
{
    const double wrong = member_figure(side, "wrong");
    if (wrong > 0) {
        return format_string("%.15g element%s wrong", wrong, wrong == 1 ? " was" : "s were");
    }
    const double allowed = allowed_error(row) * fmax(1, member_figure(section, "ranks") - 1);
    return member_figure(side, "error") > allowed && member_figure(section, "wrong_total") != 0
               ? format_string("its answer was off by %g", member_figure(side, "error"))
               : NULL;
}
