/* How much of the memory, and which cores, the tests for wrong answers covered. */
#include "report/sections.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const column columns[] = {{"Part", false}, {"Test", false}, {"Covered", false}};

/* A share of a memory, or a number of CPUs or multiprocessors; 0 where that is unknown. */
static double extent_of(const result *each)
{
    return fmax(
        fmax(0, metric_number(each, METRIC_COVERED_SHARE)),
        fmax(metric_number(each, METRIC_CPU_COUNT), metric_number(each, METRIC_MULTIPROCESSORS)));
}

/* Results that differ only in their host, GPU or size have the same key. The caller frees it. */
static char *test_key(const result *each)
{
    return format_string("%s %d %s %g", each->workload, result_on_cpu(each),
                         or_empty(property_string(&each->params, "unit")),
                         property_number(&each->params, "numa"));
}

/* Keeps the widest result of each part. The caller frees `items`. */
static index_list widest_by_part(const result *results, const index_list *members)
{
    name_set parts = {0};
    index_list widest = {allocate(members->count, sizeof(size_t)), 0};
    FOR_EACH (index, members) {
        char *key = format_string("%s\n%s", results[*index].host, results[*index].device);
        const size_t at = name_set_add(&parts, key);
        if (at == widest.count ||
            extent_of(&results[*index]) > extent_of(&results[widest.items[at]])) {
            widest.items[at] = *index;
            widest.count = parts.names.count;
        }
        free(key);
    }
    name_set_free(&parts);
    return widest;
}

static void print_memory(const result *each, FILE *stream)
{
    /* Rounded down, so that nothing is claimed that was not tested. */
    const double percent = 100 * metric_number(each, METRIC_COVERED_SHARE);
    if (percent >= 1) {
        fprintf(stream, "%.0f%% of the memory, ", floor(percent));
    } else if (!isnan(percent)) {
        fprintf(stream, "under 1%% of the memory, ");
    }
    fprintf(stream, "%s", bytes_label(metric_number(each, METRIC_COVERED_BYTES)).text);
}

static void print_cpus(const run *sealed, const result *each, FILE *stream)
{
    const double count = metric_number(each, METRIC_CPU_COUNT);
    fprintf(stream, "CPU%s %s", plural_ending(count), or_empty(metric_string(each, METRIC_CPUS)));
    FOR_EACH (host, &sealed->manifest.hosts) {
        if (text_is(host->name, each->host) && host->cpu && host->cpu->hardware_threads > 0) {
            fprintf(stream, " (%.0f of %.0f)", count, host->cpu->hardware_threads);
            break;
        }
    }
}

/* The caller frees it. */
static char *describe_extent(const run *sealed, const result *each)
{
    text_stream text;
    FILE *stream = text_stream_open(&text);
    if (each->traits.tests_memory) {
        print_memory(each, stream);
    } else if (result_on_cpu(each)) {
        print_cpus(sealed, each, stream);
    } else if (has_metric(each, METRIC_MULTIPROCESSORS)) {
        fprintf(stream, "%.0f multiprocessors", metric_number(each, METRIC_MULTIPROCESSORS));
    } else {
        fprintf(stream, "multiprocessors that the driver does not name");
    }
    const char *separator = "; ";
    for (const char *rest = or_empty(metric_string(each, METRIC_UNITS)); *rest; separator = ", ") {
        const size_t length = strcspn(rest, ",");
        fprintf(stream, "%s%.*s", separator, (int)length, rest);
        rest += length + (rest[length] == ',');
    }
    return text_stream_close(&text);
}

static void add_part_name(const result *each, size_t count, page *out)
{
    const double node = property_number(&each->params, "numa");
    const char *name = each->traits.tests_memory ? MEMORY_PART : CPU_PART;
    char *part =
        isnan(node) ? copy_string(name) : format_string("%s of NUMA node %.0f", name, node);
    if (count == 1) {
        page_words(out, result_on_cpu(each) ? part : each->device);
    } else if (result_on_cpu(each)) {
        page_cell(out, TONE_PLAIN, "%s of %zu hosts", part, count);
    } else {
        page_cell(out, TONE_PLAIN, "%zu GPUs", count);
    }
    free(part);
}

/* Several parts share a row, which shows the least that one of them had. */
static void add_test(const run *sealed, const index_list *members, page *out)
{
    const result *results = sealed->results.items;
    const index_list parts = widest_by_part(results, members);
    const result *least = &results[parts.items[0]];
    FOR_EACH (index, &parts) {
        least = extent_of(&results[*index]) < extent_of(least) ? &results[*index] : least;
    }
    char *extent = describe_extent(sealed, least);
    page_row(out, columns, COUNT_OF(columns));
    add_part_name(least, parts.count, out);
    page_words(out, least->workload);
    page_cell(out, TONE_PLAIN, "%s%s", parts.count > 1 ? "at worst " : "", extent);
    free(extent);
    free(parts.items);
}

void add_coverage(const run *sealed, page *out)
{
    index_groups tests = {0};
    FOR_EACH (each, &sealed->results) {
        if (each->traits.tests_answers && each->status == STATUS_OK && !isnan(each->figure.value) &&
            (has_metric(each, METRIC_COVERED_BYTES) || has_metric(each, METRIC_UNITS))) {
            char *key = test_key(each);
            groups_add(&tests, key, (size_t)(each - sealed->results.items));
            free(key);
        }
    }
    if (tests.count > 0) {
        page_title(out, "Coverage");
    }
    FOR_EACH (each, &tests) {
        add_test(sealed, &each->members, out);
    }
    groups_free(&tests);
}
