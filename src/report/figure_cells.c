#include "report/figure_cells.h"

#include "base/json.h"
#include "base/units.h"

#include <math.h>

void add_figure(double value, page *out)
{
    page_cell(out, TONE_PLAIN, "%s", isnan(value) ? "" : figure_label(value).text);
}

void add_percentage(double share, page *out)
{
    page_cell(out, TONE_PLAIN, isnan(share) ? "" : "%.0f%%", 100 * share);
}

void add_interval(double low, double high, page *out)
{
    if (isnan(low)) {
        page_cell(out, TONE_PLAIN, "none");
    } else {
        page_cell(out, TONE_PLAIN, "%s-%s", figure_label(low).text, figure_label(high).text);
    }
}

void add_exact(const json_t *object, const char *key, page *out)
{
    const double value = member_figure(object, key);
    page_cell(out, TONE_PLAIN, isnan(value) ? "" : "%.15g", value);
}
