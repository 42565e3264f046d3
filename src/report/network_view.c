/* The sections about neural networks. */
#include "model/layer_time.h"
#include "report/case_cell.h"
#include "report/figure_cells.h"
#include "report/sections.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>

static void add_summary(const run *sealed, const result *network, page *out)
{
    static const column columns[] = {{"Network", false}, {"Median ms", true}, {"p99 ms", true},
                                     {"Samples", true},  {"GFLOP/s", true},   {"Memory", true}};
    const properties *metrics = &network->metrics;
    const char *memory =
        property_has(metrics, "device_memory_bytes") ? "device_memory_bytes" : "peak_memory_bytes";
    page_row(out, columns, COUNT_OF(columns));
    add_case(sealed, network, out);
    add_figure(1000 * property_number(metrics, "p50_seconds"), out);
    const double samples = property_number(metrics, "samples");
    add_percentile(1000 * property_number(metrics, "p99_seconds"), 0.99, samples, out);
    add_count(samples, out);
    add_figure(property_number(metrics, "gflops"), out);
    page_words(out, bytes_label(property_number(metrics, memory)).text);
}

static void add_times(const layer_time *layer, double total_seconds, page *out)
{
    const double share = layer->seconds / total_seconds;
    page_words(out, layer->method);
    add_known(out, layer->seconds, TONE_PLAIN, "%.3f", 1000 * layer->seconds);
    add_known(out, share, TONE_PLAIN, "%.1f%%", 100 * share);
    add_figure(layer->operations > 0 ? layer->operations / layer->seconds / 1e9 : NAN, out);
}

static void add_layers(const run *sealed, const result *network, page *out)
{
    static const column columns[] = {
        {"Layer", false}, {"Method", false}, {"ms", true}, {"Share", true}, {"GFLOP/s", true}};
    layer_time_list layers;
    property_decode_list(&network->metrics, LAYERS_METRIC, &layer_time_schema, 0, &layers);
    index_groups kinds = {0};
    double total_seconds = 0;
    FOR_EACH (each, &layers) {
        groups_add(&kinds, or_empty(each->kind), (size_t)(each - layers.items));
        total_seconds += each->seconds;
    }
    page_block(out, BLOCK_TEXT);
    add_case(sealed, network, out);
    page_table(out, columns, COUNT_OF(columns));
    FOR_EACH (each, &layers) {
        page_words(out, each->name);
        add_times(each, total_seconds, out);
    }
    FOR_EACH (kind, &kinds) {
        layer_time sum = {.operations = 0, .seconds = 0};
        FOR_EACH (index, &kind->members) {
            sum.operations += layers.items[*index].operations;
            sum.seconds += layers.items[*index].seconds;
        }
        page_cell(out, TONE_STRONG, "every %s", kind->key);
        add_times(&sum, total_seconds, out);
    }
    groups_free(&kinds);
    SCHEMA_FREE_LIST(layer_time, &layers);
}

void add_networks(const run *sealed, const index_list *listed, page *out)
{
    const result *results = sealed->results.items;
    FOR_EACH (index, listed) {
        if (!isnan(property_number(&results[*index].metrics, "gflops"))) {
            add_summary(sealed, &results[*index], out);
        }
    }
    FOR_EACH (index, listed) {
        if (property_has(&results[*index].metrics, LAYERS_METRIC)) {
            add_layers(sealed, &results[*index], out);
        }
    }
}
