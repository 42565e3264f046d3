#include "report/figure_cells.h"

#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

void add_known(page *out, double value, tone shade, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    page_cell(out, shade, "%s", isnan(value) ? "" : text);
    free(text);
}

void add_figure(double value, page *out)
{
    page_cell(out, TONE_PLAIN, "%s", isnan(value) ? "" : figure_label(value).text);
}

void add_percentage(double share, page *out)
{
    add_known(out, share, TONE_PLAIN, "%.0f%%", 100 * share);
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
    add_known(out, value, TONE_PLAIN, "%.15g", value);
}

void add_members(const json_t *object, page *out)
{
    const block *table = &out->blocks[out->count - 1];
    for (const column *each = table->columns; each < table->columns + table->column_count; each++) {
        const json_t *value = json_object_get(object, each->title);
        if (json_is_number(value)) {
            add_exact(object, each->title, out);
        } else {
            page_cell(out, TONE_PLAIN, "%s",
                      json_is_boolean(value) ? (json_is_true(value) ? "true" : "false")
                                             : member_text(object, each->title));
        }
    }
}
