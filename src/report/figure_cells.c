#include "report/figure_cells.h"

#include "stats/tails.h"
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

label known_label(double value, const char *format, ...)
{
    label words = figure_label(value);
    if (!isnan(value)) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(words.text, sizeof words.text, format, arguments);
        va_end(arguments);
    }
    return words;
}

void add_figure(double value, page *out)
{
    page_words(out, isnan(value) ? "" : figure_label(value).text);
}

void add_percentile(double value, double share, double samples, page *out)
{
    if (samples < samples_for_percentile(share)) {
        page_words(out, "few samples");
    } else {
        add_figure(value, out);
    }
}

void add_percentage(double share, page *out)
{
    add_known(out, share, TONE_PLAIN, "%.0f%%", 100 * share);
}

void add_interval(double low, double high, page *out)
{
    if (isnan(low) || isnan(high)) {
        page_words(out, "none");
    } else {
        page_cell(out, TONE_PLAIN, "%s-%s", figure_label(low).text, figure_label(high).text);
    }
}

long long whole_number(double count)
{
    return fabs(count) < 0x1p63 ? (long long)count : 0;
}

void add_count(double count, page *out)
{
    page_cell(out, TONE_PLAIN, "%lld", whole_number(count));
}

void add_exact(double value, page *out)
{
    add_known(out, isfinite(value) ? value : NAN, TONE_PLAIN, "%.15g", value);
}

void add_members(const schema *of, const void *item, page *out)
{
    properties holder = {0};
    property_encode(&holder, "row", of, item);
    properties row = property_nested(&holder, "row");
    const block *table = &out->blocks[out->count - 1];
    for (size_t i = table->cell_count % table->column_count; i < table->column_count; i++) {
        const scalar value = property_get(&row, table->columns[i].title);
        if (value.kind == SCALAR_FLAG) {
            page_words(out, value.flag ? "true" : "false");
        } else if (value.kind == SCALAR_TEXT) {
            page_words(out, value.text);
        } else {
            add_exact(scalar_number(value), out);
        }
    }
    properties_free(&row);
    properties_free(&holder);
}
