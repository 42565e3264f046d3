/* Reads nccl-tests' text. Its columns have changed often, so a row is read by its header. */
#include "importers/lines.h"
#include "importers/nccl.h"
#include "util/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void drop_pending(nccl_state *state)
{
    free(state->pending);
    state->pending = NULL;
}

void nccl_finish(log_reader *self)
{
    nccl_state *state = self->state;
    string_list_free(&state->columns);
    drop_pending(state);
    state->has_threads = false;
    self->section = NULL;
}

/* Returns the section that a line of the preamble belongs to. A line that follows a table, or that
 * is `repeated`, starts a new one. A section counts as cut off until its footer is read. */
static log_source *preamble_source(log_reader *self, bool repeated)
{
    const nccl_state *state = self->state;
    if (self->section && (state->columns.count > 0 || repeated)) {
        nccl_finish(self);
    }
    if (!self->section) {
        self->section = add_section(self);
        self->section->source.cut_off = true;
        string_list_add(&self->section->stated, "cut_off");
    }
    return &self->section->source;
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

/* The GPU's name follows its PCI address. A section names a GPU only if all its ranks agree. */
static void read_rank(log_reader *self, const word_list *list)
{
    log_source *source = preamble_source(self, false);
    size_t address = 0;
    while (address < list->count && !strchr(list->words[address], ']')) {
        address++;
    }
    char *name = address + 1 < list->count ? join_words(list, address + 1, list->count) : NULL;
    replace_string(&source->gpu, isnan(source->ranks) || text_is(source->gpu, name) ? name : NULL);
    source->ranks = fmax(word_number(list->words[1]) + 1, source->ranks);
    string_list_add_once(&self->section->stated, "gpu");
    name_set_add(&self->section->hosts, word_after(list, "on"));
    free(name);
}

static bool read_header(log_reader *self, const char *line, const word_list *list, error *problem)
{
    static const char *const needed[] = {"time", "algbw", "busbw"};
    nccl_state *state = self->state;
    preamble_source(self, false);
    size_t found[COUNT_OF(needed)] = {0};
    for (size_t i = 0; i < list->count; i++) {
        const char *name = strcmp(list->words[i], "cputime") == 0 ? "time" : list->words[i];
        string_list_add(&state->columns, name);
        for (size_t j = 0; j < COUNT_OF(needed); j++) {
            found[j] += strcmp(name, needed[j]) == 0;
        }
        /* This column holds two words: a date and a time. */
        if (strcmp(name, "timestamp") == 0) {
            string_list_add(&state->columns, name);
        }
    }
    return (found[0] >= 1 && found[0] <= MOST_PLACEMENTS && found[1] == found[0] &&
            found[2] == found[0]) ||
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

static bool read_footer(log_reader *self, const char *line, const word_list *list, error *problem)
{
    const nccl_state *state = self->state;
    const bool whole = !state->pending;
    const double wrong = word_number(word_after(list, ":"));
    if (!isnan(wrong)) {
        self->section->source.wrong_total = wrong;
        self->section->source.cut_off = false;
    }
    nccl_finish(self);
    return whole || not_understood(line, "the row before this line is incomplete", problem);
}

static bool read_comment(log_reader *self, const char *line, const word_list *list, error *problem)
{
    nccl_state *state = self->state;
    const log_source *known = self->section ? &self->section->source : &(log_source){0};
    if (starts(list, "nccl-tests", "version") && list->count > 2) {
        preamble_source(self, known->version)->version = copy_string(list->words[2]);
    } else if (starts(list, "Collective", "test") && word_after(list, "starting:")) {
        preamble_source(self, known->test)->test = copy_string(word_after(list, "starting:"));
    } else if (starts(list, "nThread", NULL) || starts(list, "nThreads:", NULL)) {
        preamble_source(self, state->has_threads);
        state->has_threads = true;
    } else if (starts(list, "Rank", NULL) && word_is_count(list->words[1]) &&
               word_after(list, "on")) {
        read_rank(self, list);
    } else if (starts(list, "size", "count")) {
        return read_header(self, line, list, problem);
    } else if (starts(list, "(B)", "(elements)")) {
        return check_units(line, list, problem);
    } else if (starts(list, "Out", "of") && self->section) {
        return read_footer(self, line, list, problem);
    } else if (strstr(line, "in-place") || strstr(line, "out-of-place")) {
        state->in_place_only = !strstr(line, "out-of-place");
    }
    return true;
}

/* `placement` is NULL before the row's first time. */
static bool read_figure(const char *column, const char *word, nccl_placement *placement)
{
    const double number = word_number(word);
    nccl_placement *into = placement ? placement : &(nccl_placement){0};
    if (text_is(column, "#wrong") || text_is(column, "error")) {
        /* A difference that is not finite counts as a very large one. */
        const bool wild = strcasestr(word, "nan") || strcasestr(word, "inf");
        *(*column == '#' ? &into->wrong : &into->error) = wild ? 1e300 : number;
        return wild || !isnan(number) || text_is(word, "N/A");
    }
    double *figure = text_is(column, "time")    ? &into->time_us
                     : text_is(column, "algbw") ? &into->algorithm_bandwidth
                     : text_is(column, "busbw") ? &into->bus_bandwidth
                                                : NULL;
    if (figure) {
        *figure = number;
    }
    return !figure || (placement && !isnan(number));
}

static bool read_cell(const char *column, const char *word, nccl_row *row,
                      nccl_placement *placement)
{
    if (text_is(column, "type") || text_is(column, "redop")) {
        replace_string(*column == 't' ? &row->type : &row->redop, word);
        return !isdigit((unsigned char)*word);
    }
    if (text_is(column, "size") || text_is(column, "root")) {
        *(*column == 's' ? &row->size : &row->root) = strtoll(word, NULL, 10);
        return word_is_count(word) || text_is(word, "-1");
    }
    return read_figure(column, word, placement);
}

static bool add_row(log_reader *self, const word_list *list, bool blank_redop)
{
    const nccl_state *state = self->state;
    nccl_row row = {.root = -1};
    nccl_placement *placement = NULL;
    bool ok = true;
    for (size_t i = 0, at = 0; ok && i < state->columns.count; i++) {
        const char *column = state->columns.items[i];
        if (text_is(column, "time")) {
            const bool in_place = row.placements.count > 0 || state->in_place_only;
            placement = SCHEMA_ADD(nccl_placement, &row.placements);
            placement->in_place = in_place;
        }
        const bool blank = blank_redop && text_is(column, "redop");
        ok = read_cell(column, blank ? "" : list->words[at++], &row, placement);
    }
    if (ok) {
        nccl_log *log = self->section->content;
        *LIST_ADD(&log->rows) = row;
    } else {
        SCHEMA_FREE(nccl_row, &row);
    }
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

/* Takes `text`, the row so far. A row that lacks words waits for the next line. */
static bool take_row(log_reader *self, char *text, bool is_last, error *problem)
{
    enum { REDOP = 3 };
    nccl_state *state = self->state;
    word_list list;
    char *words = split_words(text, &list);
    const bool blank_redop = state->columns.count > REDOP &&
                             text_is(state->columns.items[REDOP], "redop") && list.count > REDOP &&
                             !isalpha((unsigned char)*list.words[REDOP]);
    const size_t due = state->columns.count - (blank_redop ? 1U : 0U);
    const bool waits = begins_row(&list) && list.count < due;
    const bool ok = waits ||
                    (begins_row(&list) && list.count == due && add_row(self, &list, blank_redop)) ||
                    is_last || not_understood(text, "this row does not fit its header", problem);
    free(state->pending);
    state->pending = waits ? text : NULL;
    free(waits ? NULL : text);
    free(words);
    return ok;
}

static bool read_body(log_reader *self, const char *line, const word_list *list, bool is_last,
                      error *problem)
{
    enum { NUMBERS_IN_NO_PROSE = 6 };
    const nccl_state *state = self->state;
    const size_t numbers = count_numbers(list);
    const bool is_start = begins_row(list) && list->count > 2 && strcmp(list->words[2], "N/A") != 0;
    if (state->pending && !is_start && (2 * numbers >= list->count || strcmp(line, "N/A") == 0)) {
        return take_row(self, format_string("%s %s", state->pending, line), is_last, problem);
    }
    if (!begins_row(list) && numbers < NUMBERS_IN_NO_PROSE) {
        return true;
    }
    return state->pending
               ? not_understood(state->pending, "the row before it is incomplete", problem)
               : take_row(self, copy_string(line), is_last, problem);
}

static void note_failure(log_reader *self, const char *line)
{
    const char *report = strstr(line, "Test ");
    if (!report || !strstr(report, "failure ")) {
        report = self->section &&
                         (strstr(line, "Segmentation fault") || strstr(line, "exited on signal"))
                     ? line
                     : NULL;
    }
    /* Outside a section, a failure counts only if it names a CUDA source file. */
    if (!report || (!self->section && !strstr(report, ".cu"))) {
        return;
    }
    /* A failure that follows a footer belongs to that footer's run. */
    log_section *last = last_section(self->sections);
    log_source *source = !self->section && last && last->format == self->format ? &last->source
                         : self->section ? &self->section->source
                                         : preamble_source(self, false);
    if (!source->failure) {
        source->failure = copy_string(report);
    }
    drop_pending(self->state);
}

bool nccl_read_line(log_reader *self, const char *line, bool is_last, error *problem)
{
    const nccl_state *state = self->state;
    const bool is_comment = *line == '#';
    note_failure(self, line);
    if (!is_comment && state->columns.count == 0) {
        return true;
    }
    word_list list;
    char *words = split_words(line + is_comment, &list);
    const bool ok = is_comment ? read_comment(self, line, &list, problem) || is_last
                               : read_body(self, line, &list, is_last, problem);
    free(words);
    return ok;
}
