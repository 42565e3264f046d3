#include "checks/beside.h"

#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* A value may also match the first rank's share of a pool: ranks that each take a batch of one are
 * doing the work that was quoted for a batch of one. */
static bool has_all(const properties *wanted, const properties *own, const properties *first_share)
{
    FOR_EACH (each, wanted) {
        if (!scalar_equal(property_get(own, each->name), each->value) &&
            !scalar_equal(property_get(first_share, each->name), each->value)) {
            return false;
        }
    }
    return true;
}

static bool does_quoted_work(const result *measured, const quoted_figure *figure)
{
    if (!text_is(measured->workload, figure->workload) || measured->status != STATUS_OK) {
        return false;
    }
    properties first_share = property_nested(&measured->metrics, metric_name(METRIC_FIRST_SHARE));
    const bool matches = has_all(&figure->params, &measured->params, &first_share) &&
                         has_all(&figure->metrics, &measured->metrics, &first_share);
    properties_free(&first_share);
    return matches;
}

static quoted_row compare(const result_list *results, const quoted_figure *figure)
{
    const double high = fmax(figure->low, figure->high);
    quoted_row row = {.work = copy_string(figure->work),
                      .unit = copy_string(figure->unit),
                      .quoted = high > figure->low ? sqrt(figure->low * high) : figure->low,
                      .quoted_low = figure->low,
                      .quoted_high = high,
                      .result = NO_INDEX,
                      .value = NAN};
    FOR_EACH (each, results) {
        if (each->figure.value > fmax(0, row.value) && does_quoted_work(each, figure)) {
            row.value = each->figure.value;
            row.result = (size_t)(each - results->items);
        }
    }
    row.ratio = row.value / row.quoted;
    return row;
}

void set_beside(run *sealed, const quoted_hardware *quoted)
{
    quoted_comparison *beside = SCHEMA_NEW(quoted_comparison);
    beside->name = copy_string(quoted->name);
    beside->title = copy_string(quoted->title);
    beside->source = copy_string("quoted");
    number_list ratios = {0};
    FOR_EACH (figure, &quoted->figures) {
        const quoted_row row = compare(&sealed->results, figure);
        *LIST_ADD(&beside->rows) = row;
        if (!isnan(row.ratio)) {
            *LIST_ADD(&ratios) = row.ratio;
        }
    }
    beside->geometric_mean = geometric_mean(ratios.items, ratios.count);
    free(ratios.items);
    SCHEMA_DELETE(quoted_comparison, sealed->beside);
    sealed->beside = beside;
}
