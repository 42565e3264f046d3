#include "report/gpu_view.h"

#include "model/gpu.h"
#include "model/params.h"
#include "report/verdicts.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_MATRIX_CELLS = 6 };

void add_cards(const json_t *hosts, page *out)
{
    const json_t *cards = json_object_get(json_array_get(hosts, 0), "gpus");
    for (size_t i = 0; json_array_size(hosts) == 1 && i < json_array_size(cards); i++) {
        const json_t *card = json_array_get(cards, i);
        const char *product = member_string(json_object_get(card, "product"), "name");
        const double bytes = member_figure(card, "memory_bytes");
        const bool renamed = product && !member_is(card, "name", product);
        char *named = member_string(card, "pci") ? card_label(card)
                                                 : format_string("%s", member_text(card, "device"));
        page_block(out, BLOCK_ITEM);
        page_cell(out, TONE_PLAIN, "%s", named);
        page_cell(out, TONE_PLAIN, "%s%s%s%s%s", member_text(card, "name"), renamed ? " as " : "",
                  renamed ? product : "", isnan(bytes) ? "" : ", ",
                  isnan(bytes) ? "" : bytes_label(bytes).text);
        free(named);
    }
}

static const char *end_of(const json_t *result, const char *which)
{
    return member_string(json_object_get(result, "params"), which);
}

char *matrix_title(const json_t *result, bool with_host)
{
    if (!end_of(result, "from") || !end_of(result, "to")) {
        return NULL;
    }
    json_t *shared = json_copy(json_object_get(result, "params"));
    json_object_del(shared, "from");
    json_object_del(shared, "to");
    char *values = member_string(shared, "test") ? format_string("%s", member_text(shared, "test"))
                                                 : params_brief(shared);
    const bool between_hosts = member_is(result, "workload", "link");
    const char *place = member_text(result, between_hosts ? "device" : "host");
    char *title = format_string("%s%s%s %s", with_host ? place : "", with_host ? ": " : "",
                                member_text(result, "workload"), values);
    free(values);
    json_decref(shared);
    return title;
}

json_t *gather_matrices(const json_t *results, json_t *rest)
{
    json_t *matrices = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        char *title = matrix_title(json_array_get(results, i), true);
        if (title) {
            json_append_under(matrices, title, json_incref(json_array_get(results, i)));
        }
        free(title);
    }
    for (size_t i = 0; i < json_array_size(results); i++) {
        char *title = matrix_title(json_array_get(results, i), true);
        if (json_array_size(json_object_get(matrices, title)) < LEAST_MATRIX_CELLS) {
            json_array_append(rest, json_array_get(results, i));
            json_object_del(matrices, title);
        }
        free(title);
    }
    return matrices;
}

static int by_name(const void *left, const void *right)
{
    return strverscmp(((const column *)left)->title, ((const column *)right)->title);
}

/* A first column for the senders, then one for each card. */
static column *list_columns(const json_t *cells, size_t *count)
{
    column *columns = allocate(2 * json_array_size(cells) + 1, sizeof *columns);
    columns[0].title = "From \\ to";
    *count = 1;
    for (size_t i = 0; i < 2 * json_array_size(cells); i++) {
        const column end = {end_of(json_array_get(cells, i / 2), i % 2 ? "to" : "from"), true};
        if (!bsearch(&end, columns + 1, *count - 1, sizeof end, by_name)) {
            columns[(*count)++] = end;
            qsort(columns + 1, *count - 1, sizeof end, by_name);
        }
    }
    return columns;
}

static void add_cell(const json_t *cells, const char *from, const char *to, page *out)
{
    for (size_t i = 0; i < json_array_size(cells); i++) {
        const json_t *result = json_array_get(cells, i);
        if (strcmp(end_of(result, "from"), from) != 0 || strcmp(end_of(result, "to"), to) != 0) {
            continue;
        }
        const char *word = verdict_word(result);
        const tone shade = tone_of(word);
        if (isnan(member_figure(result, "value"))) {
            page_cell(out, shade, "%s", word);
        } else {
            page_cell(out, shade, "%s%s%s", shade == TONE_BAD ? "!" : "",
                      shade == TONE_DOUBTFUL ? "?" : "",
                      figure_label(member_figure(result, "value")).text);
        }
        return;
    }
    page_cell(out, TONE_PLAIN, "%s", "");
}

static void append_range(char **text, const char *lead, const double *range)
{
    if (!isnan(range[0])) {
        append_string(text, " %s %s%s%s.", lead, figure_label(range[0]).text,
                      range[1] > range[0] ? " to " : "",
                      range[1] > range[0] ? figure_label(range[1]).text : "");
    }
}

/* What the columns of the usual table would have said. */
static void add_caption(const json_t *cells, page *out)
{
    double peaks[] = {NAN, NAN};
    double floors[] = {NAN, NAN};
    double spread = NAN;
    bool marked = false;
    for (size_t i = 0; i < json_array_size(cells); i++) {
        const json_t *result = json_array_get(cells, i);
        const double value = member_figure(result, "value");
        const double peak = member_figure(json_object_get(result, "peak"), "value");
        peaks[0] = fmin(peaks[0], peak);
        peaks[1] = fmax(peaks[1], peak);
        floors[0] = fmin(floors[0], member_figure(result, "floor"));
        floors[1] = fmax(floors[1], member_figure(result, "floor"));
        spread = fmax(spread, fmax(member_figure(result, "high") - value,
                                   value - member_figure(result, "low")) /
                                  value);
        marked = marked || tone_of(verdict_word(result)) >= TONE_DOUBTFUL;
    }
    char *text = isnan(spread) ? format_string("There are no intervals.")
                               : format_string("Every interval is within %.1f%% of its value.",
                                               ceil(1000 * spread) / 10);
    append_range(&text, "Peak:", peaks);
    append_range(&text, "Floor:", floors);
    page_block(out, BLOCK_TEXT);
    page_cell(out, TONE_PLAIN, "%s%s%s", text, isnan(peaks[0]) ? " Peak unknown." : "",
              marked ? " ! marks a fail, and ? a doubt." : "");
    free(text);
}

static bool sends(const json_t *cells, const char *end)
{
    bool found = false;
    for (size_t i = 0; !found && i < json_array_size(cells); i++) {
        found = strcmp(end_of(json_array_get(cells, i), "from"), end) == 0;
    }
    return found;
}

void add_matrices(const json_t *matrices, bool with_host, page *out)
{
    const char *key = NULL;
    json_t *cells = NULL;
    json_object_foreach ((json_t *)matrices, key, cells) {
        size_t count = 0;
        column *columns = list_columns(cells, &count);
        char *title = matrix_title(json_array_get(cells, 0), with_host);
        page_block(out, BLOCK_TEXT);
        page_cell(out, TONE_STRONG, "%s, in %s", title,
                  member_text(json_array_get(cells, 0), "unit"));
        page_table(out, columns, count);
        for (size_t row = 1; row < count; row++) {
            if (!sends(cells, columns[row].title)) {
                continue;
            }
            page_cell(out, TONE_PLAIN, "%s", columns[row].title);
            for (size_t i = 1; i < count; i++) {
                add_cell(cells, columns[row].title, columns[i].title, out);
            }
        }
        add_caption(cells, out);
        free(title);
        free(columns);
    }
}

void add_peak_sources(const json_t *results, page *out)
{
    json_t *named = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *peak = json_object_get(json_array_get(results, i), "peak");
        const char *reference = member_string(peak, "reference");
        if (reference && !member_is(peak, "source", "profile") &&
            !json_object_get(named, reference)) {
            json_object_set_new(named, reference, json_null());
            page_block(out, BLOCK_ITEM);
            page_cell(out, TONE_PLAIN, "peak");
            page_cell(out, TONE_PLAIN, "%s", reference);
        }
    }
    json_decref(named);
}
