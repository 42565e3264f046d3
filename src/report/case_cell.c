#include "report/case_cell.h"

#include "model/params.h"
#include "report/figure_cells.h"
#include "report/library_table.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* The one metric that most helps to read the row, such as what tuning chose; or NULL. */
static const char *remark_on(const result *measured)
{
    const char *level = property_string(&measured->metrics, "level");
    const char *choice = property_string(&measured->metrics, "choice");
    const char *size = property_string(&measured->metrics, "size");
    const char *library = metric_string(measured, METRIC_LIBRARY);
    if (level) {
        return text_is(level, "memory") ? NULL : level;
    }
    if (metric_string(measured, METRIC_FALLBACK)) {
        return "fell back to copy";
    }
    if (has_metric(measured, METRIC_SELF_TIMED)) {
        return "self-timed";
    }
    if (choice || size) {
        return choice ? choice : size;
    }
    const bool goes_unsaid = library_style_of(library)->is_default ||
                             metric_string(measured, METRIC_TRANSPORT) ||
                             property_has(&measured->params, "library");
    return goes_unsaid ? NULL : library;
}

/* The thread count in the heading, or 0 where it has none. */
static long long usual_threads(const run *sealed)
{
    const host_info_list *hosts = &sealed->manifest.hosts;
    return hosts->count == 1 && hosts->items[0].cpu ? whole_number(hosts->items[0].cpu->threads)
                                                    : 0;
}

/* With a space before it, unless it is the first or is empty. */
static void print_word(const char *word, FILE *stream)
{
    fprintf(stream, "%s%s", *word && ftell(stream) > 0 ? " " : "", word);
}

/* Prints the device, the workload and the params but for the threads and `axis`. */
static void print_work(const result *measured, const char *axis, FILE *stream)
{
    /* A disk is named by its folder. */
    const bool goes_unsaid = result_on_cpu(measured) || measured->traits.measures_storage;
    print_word(goes_unsaid ? "" : measured->device, stream);
    /* A collective is named by its op. */
    print_word(is_collective(measured) ? "" : or_empty(measured->workload), stream);
    properties shown = properties_copy(&measured->params);
    if (axis) {
        property_remove(&shown, axis);
    }
    /* The memory that a soak fills with products is in the soak's own table. */
    if (measured->traits.roofline == ROOFLINE_PRODUCT) {
        property_remove(&shown, "memory");
    }
    char *values = params_brief(&shown);
    print_word(values, stream);
    free(values);
    properties_free(&shown);
}

char *case_words(const run *sealed, const result *measured)
{
    text_stream words;
    FILE *stream = text_stream_open(&words);
    if (has_several_hosts(sealed) && *measured->host && !text_is(measured->host, ALL_HOSTS) &&
        !is_host_link(measured)) {
        fprintf(stream, "%s:", measured->host);
    }
    print_work(measured, NULL, stream);
    const long long threads = property_integer(&measured->params, "threads");
    if (threads > 0 && threads != usual_threads(sealed)) {
        fprintf(stream, " threads=%lld", threads);
    }
    const char *remark = remark_on(measured);
    if (remark) {
        fprintf(stream, " (%s)", remark);
    }
    return text_stream_close(&words);
}

result compared_result(const run *sealed, const compared_case *compared)
{
    return (result){.workload = compared->workload,
                    .host = or_empty(compared->host),
                    .device = or_empty(compared->device),
                    .params = compared->params,
                    .traits = sealed->find_traits(or_empty(compared->workload))};
}

char *compared_case_words(const run *sealed, const compared_case *compared)
{
    const result named = compared_result(sealed, compared);
    return case_words(sealed, &named);
}

void add_case(const run *sealed, const result *measured, page *out)
{
    page_take(out, case_words(sealed, measured));
}

char *case_without(const result *measured, const char *axis)
{
    text_stream words;
    print_work(measured, axis, text_stream_open(&words));
    const long long threads = property_integer(&measured->params, "threads");
    if (threads > 0) {
        fprintf(words.stream, ", %lld thread%s", threads, plural_ending((double)threads));
    }
    return text_stream_close(&words);
}

bool has_lowered_ceiling(const result *measured)
{
    return metric_flag(measured, METRIC_CONTENDED) && !isnan(measured->peak.value) &&
           (measured->peak.source == PEAK_MEASURED || measured->peak.source == PEAK_ROOFLINE);
}
