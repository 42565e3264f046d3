/* nccl-tests and rccl-tests. Their columns have changed often, so a row is read by its header. */
#include "importers/readers.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void end_table(nccl_reader *self)
{
    json_decref(self->columns);
    free(self->pending);
    self->columns = NULL;
    self->pending = NULL;
}

void nccl_finish(nccl_reader *self)
{
    end_table(self);
    self->section = NULL;
}

/* A section counts as cut off until its footer has come. */
static void ensure_section(nccl_reader *self, const char *unless_it_has)
{
    if (self->section && (self->columns || json_object_get(self->section, unless_it_has))) {
        nccl_finish(self);
    }
    if (!self->section) {
        self->section = begin_section(self->sections, "nccl-tests");
        json_object_set_new(self->section, "cut_off", json_true());
    }
}

static const char *word_after(const word_list *list, const char *key)
{
    for (size_t i = 0; i + 1 < list->count; i++) {
        if (strcmp(list->words[i], key) == 0) {
            return list->words[i + 1];
        }
    }
    return NULL;
}

static void read_rank(nccl_reader *self, const word_list *list)
{
    char *name = NULL;
    bool after_address = false;
    for (size_t i = 0; i < list->count; i++) {
        if (after_address) {
            append_item(&name, " ", list->words[i]);
        }
        after_address = after_address || strchr(list->words[i], ']');
    }
    if (json_object_get(self->section, "gpu") &&
        !member_is(self->section, "gpu", name ? name : "")) {
        json_object_set_new(self->section, "gpu", json_null());
    } else {
        json_object_set_new(self->section, "gpu", json_text(name));
    }
    const double ranks =
        fmax(word_number(list->words[1]) + 1, member_figure(self->section, "ranks"));
    json_object_set_new(self->section, "ranks", json_count(ranks));
    json_object_set_new(json_object_get(self->section, "hosts"), word_after(list, "on"),
                        json_null());
    free(name);
}

static bool read_header(nccl_reader *self, const char *line, const word_list *list, error *problem)
{
    static const char *const needed[] = {"time", "algbw", "busbw"};
    ensure_section(self, "");
    self->columns = json_array();
    size_t found[COUNT_OF(needed)] = {0};
    for (size_t i = 0; i < list->count; i++) {
        const char *name = strcmp(list->words[i], "cputime") == 0 ? "time" : list->words[i];
        json_array_append_new(self->columns, json_text(name));
        for (size_t j = 0; j < COUNT_OF(needed); j++) {
            found[j] += strcmp(name, needed[j]) == 0;
        }
        /* A date and a time stand under it. */
        if (strcmp(name, "timestamp") == 0) {
            json_array_append_new(self->columns, json_string(name));
        }
    }
    return (found[0] >= 1 && found[0] <= 2 && found[1] == found[0] && found[2] == found[0]) ||
           not_understood(line, "this header lacks time, algbw or busbw", problem);
}

static bool check_units(const char *line, const word_list *list, error *problem)
{
    static const char *const known[] = {"(B)", "(elements)", "(us)", "(GB/s)", "(%)"};
    for (size_t i = 0; i < list->count; i++) {
        if (!text_starts_with_any(list->words[i], known, COUNT_OF(known))) {
            return not_understood(line, "these units are not those of nccl-tests", problem);
        }
    }
    return true;
}

static bool starts(const word_list *list, const char *first, const char *second)
{
    return list->count >= 2 && strcmp(list->words[0], first) == 0 &&
           (!second || strcmp(list->words[1], second) == 0);
}

static void read_footer(nccl_reader *self, const word_list *list)
{
    const double wrong = word_number(word_after(list, ":"));
    if (!isnan(wrong)) {
        json_object_update_new(self->section,
                               json_pack("{sf sb}", "wrong_total", wrong, "cut_off", false));
    }
    nccl_finish(self);
}

static bool read_comment(nccl_reader *self, const char *line, const word_list *list, error *problem)
{
    if (starts(list, "nccl-tests", "version") && list->count > 2) {
        ensure_section(self, "version");
        json_object_set_new(self->section, "version", json_text(list->words[2]));
    } else if (starts(list, "Collective", "test") && word_after(list, "starting:")) {
        ensure_section(self, "test");
        json_object_set_new(self->section, "test", json_text(word_after(list, "starting:")));
    } else if (starts(list, "nThread", NULL) || starts(list, "nThreads:", NULL)) {
        ensure_section(self, "threads");
        json_object_set_new(self->section, "threads", json_text(list->words[1]));
    } else if (starts(list, "Rank", NULL) && word_is_count(list->words[1]) &&
               word_after(list, "on")) {
        ensure_section(self, "");
        read_rank(self, list);
    } else if (starts(list, "size", "count")) {
        return read_header(self, line, list, problem);
    } else if (starts(list, "(B)", "(elements)")) {
        return check_units(line, list, problem);
    } else if (starts(list, "Out", "of") && self->section) {
        const bool whole = !self->pending;
        read_footer(self, list);
        return whole || not_understood(line, "the row before this line is incomplete", problem);
    } else if (strstr(line, "in-place") || strstr(line, "out-of-place")) {
        self->in_place_only = !strstr(line, "out-of-place");
    }
    return true;
}

static bool read_cell(const char *column, const char *word, json_t *row, json_t *side)
{
    const double number = word_number(word);
    if (strcmp(column, "type") == 0 || strcmp(column, "redop") == 0) {
        return json_object_set_new(row, column, json_text(word)) == 0 &&
               !isdigit((unsigned char)*word);
    }
    if (strcmp(column, "size") == 0 || strcmp(column, "root") == 0) {
        json_object_set_new(row, column, json_integer(strtoll(word, NULL, 10)));
        return word_is_count(word) || strcmp(word, "-1") == 0;
    }
    if (strcmp(column, "#wrong") == 0 || strcmp(column, "error") == 0) {
        /* A difference that is no number is as wrong as can be. */
        const bool wild = strcasestr(word, "nan") || strcasestr(word, "inf");
        json_object_set_new(side, *column == '#' ? "wrong" : "error",
                            json_real(wild ? 1e300 : number));
        return wild || !isnan(number) || strcmp(word, "N/A") == 0;
    }
    if (strcmp(column, "time") == 0 || strcmp(column, "algbw") == 0 ||
        strcmp(column, "busbw") == 0) {
        return json_object_set_new(side, *column == 't' ? "time_us" : column, json_real(number)) ==
               0;
    }
    return true;
}

static bool add_row(nccl_reader *self, const word_list *list, bool blank_redop)
{
    json_t *row = json_pack("{s[]}", "sides");
    json_t *sides = json_object_get(row, "sides");
    bool ok = true;
    for (size_t i = 0, at = 0; ok && i < json_array_size(self->columns); i++) {
        const char *column = json_string_value(json_array_get(self->columns, i));
        if (strcmp(column, "time") == 0) {
            const bool in_place = json_array_size(sides) > 0 || self->in_place_only;
            json_array_append_new(
                sides, json_pack("{ss}", "placement", in_place ? "in-place" : "out-of-place"));
        }
        const bool blank = blank_redop && strcmp(column, "redop") == 0;
        ok = read_cell(column, blank ? "" : list->words[at++], row,
                       json_array_get(sides, json_array_size(sides) - 1));
    }
    if (ok) {
        json_array_append(json_object_get(self->section, "rows"), row);
    }
    json_decref(row);
    return ok;
}

static bool begins_row(const word_list *list)
{
    return list->count > 0 && word_is_count(list->words[0]) &&
           (list->count < 2 || word_is_count(list->words[1])) &&
           (list->count < 3 || isalpha((unsigned char)*list->words[2]));
}

static size_t count_numbers(const word_list *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        count += isnan(word_number(list->words[i] + (*list->words[i] == '-'))) ? 0 : 1;
    }
    return count;
}

/* `text` is the row so far, which this takes. */
static bool take_row(nccl_reader *self, char *text, bool is_last, error *problem)
{
    enum { REDOP = 3 };
    char *copy = format_string("%s", text);
    word_list list;
    list.count = 0;
    add_words_of(copy, &list);
    const char *fourth = json_string_value(json_array_get(self->columns, REDOP));
    const bool blank_redop = fourth && strcmp(fourth, "redop") == 0 && list.count > REDOP &&
                             !isalpha((unsigned char)*list.words[REDOP]);
    const size_t due = json_array_size(self->columns) - (blank_redop ? 1U : 0U);
    const bool waits = begins_row(&list) && list.count < due;
    const bool ok = waits ||
                    (begins_row(&list) && list.count == due && add_row(self, &list, blank_redop)) ||
                    is_last || not_understood(text, "this row does not fit its header", problem);
    free(self->pending);
    self->pending = waits ? text : NULL;
    free(waits ? NULL : text);
    free(copy);
    return ok;
}

static bool read_body(nccl_reader *self, const char *line, const word_list *list, bool is_last,
                      error *problem)
{
    enum { NUMBERS_IN_NO_PROSE = 6 };
    const size_t numbers = count_numbers(list);
    const bool is_start = begins_row(list) && list->count > 2 && strcmp(list->words[2], "N/A") != 0;
    if (self->pending && !is_start && (2 * numbers >= list->count || strcmp(line, "N/A") == 0)) {
        return take_row(self, format_string("%s %s", self->pending, line), is_last, problem);
    }
    if (!begins_row(list) && numbers < NUMBERS_IN_NO_PROSE) {
        return true;
    }
    return self->pending ? not_understood(self->pending, "the row before it is incomplete", problem)
                         : take_row(self, format_string("%s", line), is_last, problem);
}

static void note_failure(nccl_reader *self, const char *line)
{
    const char *report = strstr(line, "Test ");
    if (!report || !strstr(report, "failure ")) {
        report = self->section &&
                         (strstr(line, "Segmentation fault") || strstr(line, "exited on signal"))
                     ? line
                     : NULL;
    }
    if (!report) {
        return;
    }
    /* One that follows the footer belongs to the same run. */
    json_t *latest = json_array_get(self->sections, json_array_size(self->sections) - 1);
    if (!self->section && !member_is(latest, "tool", "nccl-tests")) {
        if (!strstr(report, ".cu")) {
            return;
        }
        ensure_section(self, "");
    }
    latest = self->section ? self->section : latest;
    if (!json_object_get(latest, "failure") && (self->section || strstr(report, ".cu"))) {
        json_object_set_new(latest, "failure", json_text(report));
    }
    free(self->pending);
    self->pending = NULL;
}

bool nccl_read_line(nccl_reader *self, const char *line, bool is_last, error *problem)
{
    const bool is_comment = *line == '#';
    note_failure(self, line);
    if (!is_comment && !self->columns) {
        return true;
    }
    char *copy = format_string("%s", line + is_comment);
    word_list list;
    list.count = 0;
    add_words_of(copy, &list);
    const bool ok = is_comment ? read_comment(self, line, &list, problem) || is_last
                               : read_body(self, line, &list, is_last, problem);
    free(copy);
    return ok;
}
