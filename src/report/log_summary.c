#include "report/log_summary.h"

#include "report/case_cell.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ROWS = 30,
    MOST_CELLS = 200, /* of one host's matrices, which have many to a line */
};

bool has_many_logged_results(const run *sealed)
{
    if (sealed->manifest.sources.count == 0 || sealed->comparison) {
        return false;
    }
    const bool on_one_host = !has_several_hosts(sealed);
    size_t cells = 0;
    FOR_EACH (each, &sealed->results) {
        cells += on_one_host && property_has(&each->params, "from");
    }
    return sealed->results.count - cells > MOST_ROWS || cells > MOST_CELLS;
}

char *logged_case_words(const result *imported, const char *axis)
{
    result whole = *imported;
    char *kind = format_string("%.*s", (int)strcspn(imported->device, ":"), imported->device);
    whole.device = kind;
    whole.params = properties_copy(&imported->params);
    property_remove(&whole.params, "from");
    property_remove(&whole.params, "to");
    const double ranks_a_host = metric_number(imported, METRIC_RANKS_A_HOST);
    const double hosts = property_number(&whole.params, "ranks") / ranks_a_host;
    if (hosts > 1 && !has_metric(imported, METRIC_GROUPS)) {
        property_set(&whole.params, "hosts", scalar_integer(lround(hosts)));
    }
    char *words = case_without(&whole, axis);
    properties_free(&whole.params);
    free(kind);
    return words;
}

static bool is_in_place(const result *imported)
{
    return property_is(&imported->params, "placement", "in-place");
}

index_groups group_logged_cases(const run *sealed)
{
    index_groups cases = {0};
    for (int in_place = 0; in_place <= 1; in_place++) {
        FOR_EACH (each, &sealed->results) {
            if (is_in_place(each) != in_place || property_has(&each->params, "repeat")) {
                continue;
            }
            char *either = logged_case_words(each, "placement");
            if (!in_place || !groups_find(&cases, either)) {
                char *words = logged_case_words(each, NULL);
                groups_add(&cases, words, (size_t)(each - sealed->results.items));
                free(words);
            }
            free(either);
        }
    }
    return cases;
}

typedef struct {
    const result *example;
    size_t index;
} sized_case;

static int by_size(const void *first, const void *second)
{
    const sized_case *one = first;
    const sized_case *other = second;
    const int64_t size = property_integer(&one->example->params, "size");
    const int64_t other_size = property_integer(&other->example->params, "size");
    return size != other_size ? (size < other_size ? -1 : 1) : (one->index < other->index ? -1 : 1);
}

index_groups group_logged_sweeps(const run *sealed, const index_groups *cases)
{
    sized_case *sorted = allocate(cases->count, sizeof *sorted);
    for (size_t i = 0; i < cases->count; i++) {
        sorted[i] = (sized_case){&sealed->results.items[cases->items[i].members.items[0]], i};
    }
    qsort(sorted, cases->count, sizeof *sorted, by_size);
    index_groups sweeps = {0};
    for (size_t i = 0; i < cases->count; i++) {
        char *words = logged_case_words(sorted[i].example, "size");
        groups_add(&sweeps, words, sorted[i].index);
        free(words);
    }
    free(sorted);
    return sweeps;
}

logged_spread spread_of_case(const run *sealed, const index_list *members)
{
    logged_spread spread = {.lowest = NAN, .highest = NAN};
    number_list values = {0};
    number_list seconds = {0};
    FOR_EACH (index, members) {
        const result *each = &sealed->results.items[*index];
        const double value = each->figure.value;
        if (isnan(value)) {
            continue;
        }
        spread.lowest = fmin(spread.lowest, value);
        spread.highest = fmax(spread.highest, value);
        if (value == (each->better == LOWER_IS_BETTER ? spread.highest : spread.lowest)) {
            spread.slowest = each;
        }
        *LIST_ADD(&values) = value;
        if (!isnan(each->seconds)) {
            *LIST_ADD(&seconds) = each->seconds;
        }
    }
    spread.count = values.count;
    spread.median = take_median(values, REPORTED_CONFIDENCE).value;
    spread.median_seconds = take_median(seconds, REPORTED_CONFIDENCE).value;
    return spread;
}
