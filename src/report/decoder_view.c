/* The section about language models: the time that a user waits, and what limits it. */
#include "report/case_cell.h"
#include "report/figure_cells.h"
#include "report/sections.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>

static void add_roof(const result *each, double rate, page *out)
{
    add_known(out, property_has(&each->metrics, "limit") ? rate : NAN, TONE_PLAIN, "%s %s",
              figure_label(rate).text, each->unit);
}

static void add_row(const run *sealed, const result *each, page *out)
{
    static const column columns[] = {{"Language model", false},   {"First token ms", true},
                                     {"Each token ms", true},     {"Memory allows", true},
                                     {"Arithmetic allows", true}, {"Limited by", false}};
    const properties *metrics = &each->metrics;
    page_row(out, columns, COUNT_OF(columns));
    add_case(sealed, each, out);
    add_figure(1000 * property_number(metrics, "first_token_seconds"), out);
    add_figure(1000 * property_number(metrics, "token_seconds"), out);
    add_roof(each, each->peak.bandwidth * each->peak.operations_a_byte, out);
    add_roof(each, each->peak.arithmetic, out);
    page_words(out, property_text(metrics, "limit"));
}

void add_decoders(const run *sealed, const index_list *listed, page *out)
{
    FOR_EACH (index, listed) {
        const result *each = &sealed->results.items[*index];
        if (each->traits.is_decoder && result_measured(each)) {
            add_row(sealed, each, out);
        }
    }
}
