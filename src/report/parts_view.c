/* The grid of parts by test. */
#include "report/sections.h"
#include "report/subject_words.h"
#include "report/verdicts.h"
#include "util/name_ranges.h"
#include "util/text.h"

#include <stdlib.h>

enum {
    MOST_SINGLE_ROWS = 24, /* with more parts, those of one kind and outcome share a row */
    MOST_ROW_BYTES = 32,   /* of the names in such a row */
};

static const column columns[] = {{"Part", false},   {"Answers", false}, {"Compute", false},
                                 {"Memory", false}, {"Links", false},   {"Health", false},
                                 {"Verdict", false}};
static const column inspected_columns[] = {
    {"Part", false}, {"Links", false}, {"Health", false}, {"Verdict", false}};
static const column storage_columns[] = {{"Part", false},   {"Answers", false}, {"Compute", false},
                                         {"Memory", false}, {"Links", false},   {"Storage", false},
                                         {"Health", false}, {"Verdict", false}};
static const char *const tests[] = {"answers", "compute", "memory", "links", "storage", "health"};

typedef struct {
    const column *items;
    size_t count;
} column_list;

static const char *outcome_of(const part_verdict *record, const char *test)
{
    if (string_list_has(&record->failed, test)) {
        return "fail";
    }
    if (string_list_has(&record->unjudged, test)) {
        return "unjudged";
    }
    return string_list_has(&record->judged, test) ? "pass" : "-";
}

static column_list choose_columns(const run *sealed, const subject_list *parts)
{
    if (is_inspection(sealed)) {
        return (column_list){inspected_columns, COUNT_OF(inspected_columns)};
    }
    bool any_storage = false;
    FOR_EACH (each, parts) {
        any_storage = any_storage || !text_is(outcome_of((*each)->record, "storage"), "-") ||
                      (text_is((*each)->record->kind, "disk") &&
                       string_list_has(&(*each)->record->judged, "answers"));
    }
    return any_storage ? (column_list){storage_columns, COUNT_OF(storage_columns)}
                       : (column_list){columns, COUNT_OF(columns)};
}

/* Frees `name`. */
static void add_row(const part_verdict *record, char *name, column_list shown, page *out)
{
    page_row(out, shown.items, shown.count);
    page_take(out, name);
    FOR_EACH (each, &shown) {
        for (size_t i = 0; i < COUNT_OF(tests); i++) {
            if (strcasecmp(each->title, tests[i]) == 0) {
                const char *word = outcome_of(record, tests[i]);
                page_cell(out, tone_of(word), "%s", word);
            }
        }
    }
    const char *word = or_empty(verdict_names[record->verdict]);
    page_cell(out, tone_of(word), "%s", word);
}

static char *row_key(const part_verdict *record)
{
    text_stream key;
    FILE *stream = text_stream_open(&key);
    fprintf(stream, "%d %s", record->verdict, or_empty(record->kind));
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        fprintf(stream, " %s", outcome_of(record, tests[i]));
    }
    return text_stream_close(&key);
}

static char *name_in_row(const subject *of, bool with_host)
{
    const bool is_host = text_is(of->record->kind, "host");
    if (!with_host || text_is(of->host, ALL_HOSTS)) {
        return copy_string(is_host ? "host" : of->name);
    }
    char *hosts = joined_name_ranges(of->host, MOST_ROW_BYTES);
    char *name = is_host ? copy_string(hosts) : format_string("%s %s", hosts, of->name);
    free(hosts);
    return name;
}

/* The names where they are short, and otherwise "412 GPUs". Imported jobs on several hosts are
 * counted, since a host may be in one that passed and in one that failed. */
static char *name_shared_row(const subject_list *parts, const index_list *members)
{
    size_t jobs = 0;
    FOR_EACH (index, members) {
        jobs += strchr(parts->items[*index]->host, ',') != NULL;
    }
    if (jobs == members->count) {
        return format_string("links of %zu jobs", jobs);
    }
    subject_list several = {0};
    FOR_EACH (index, members) {
        *LIST_ADD(&several) = parts->items[*index];
    }
    char *names = subjects_label(&several, SIZE_MAX);
    free((void *)several.items);
    if (strlen(names) <= MOST_ROW_BYTES) {
        return names;
    }
    free(names);
    const char *kind = or_empty(parts->items[members->items[0]]->record->kind);
    if (text_is(kind, "memory")) {
        return format_string("memory of %zu hosts", members->count);
    }
    kind = text_is(kind, "gpu") ? "GPU" : kind;
    return format_string("%zu %ss", members->count, text_is(kind, "cpu") ? "CPU" : kind);
}

static void add_grid(column_list shown, const subject_list *parts, bool with_host, page *out)
{
    index_groups rows = {0};
    for (int reached = VERDICT_FAIL; reached >= VERDICT_NONE; reached--) {
        for (size_t i = 0; i < parts->count; i++) {
            const part_verdict *record = parts->items[i]->record;
            if ((int)record->verdict == reached) {
                char *key =
                    parts->count > MOST_SINGLE_ROWS ? row_key(record) : format_string("%zu", i);
                groups_add(&rows, key, i);
                free(key);
            }
        }
    }
    FOR_EACH (row, &rows) {
        const subject *first = parts->items[row->members.items[0]];
        add_row(first->record,
                row->members.count == 1 ? name_in_row(first, with_host)
                                        : name_shared_row(parts, &row->members),
                shown, out);
    }
    groups_free(&rows);
}

void add_parts(const outline *known, page *out)
{
    subject_list parts = {0};
    FOR_EACH (each, &known->subjects) {
        if (each->record) {
            *LIST_ADD(&parts) = each;
        }
    }
    if (parts.count > 0) {
        page_title(out, "Parts");
        add_grid(choose_columns(known->sealed, &parts), &parts, known->hosts.count > 1, out);
    }
    free((void *)parts.items);
}

void add_host_parts(const outline *known, const outlined_host *host, page *out)
{
    subject_list parts = {0};
    FOR_EACH (index, &host->subjects) {
        if (known->subjects.items[*index].record) {
            *LIST_ADD(&parts) = &known->subjects.items[*index];
        }
    }
    add_grid(choose_columns(known->sealed, &parts), &parts, false, out);
    free((void *)parts.items);
}
