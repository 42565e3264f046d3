/* Imports the OSU micro-benchmarks as results of `collective`, or of `link` for the tests between
 * two ranks. They print no footer, so only a broken row shows that a log is cut off. */
#include "importers/import.h"
#include "importers/lines.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    COLUMN_SIZE,
    COLUMN_TIME_US,
    COLUMN_MIN_US,
    COLUMN_MAX_US,
    COLUMN_MB_PER_S,
    COLUMN_FAILED, /* 1 where the validation failed, and 0 where it passed */
    COLUMN_UNUSED,
    OSU_COLUMNS
} osu_column;

typedef struct {
    number_list cells; /* OSU_COLUMNS for each row; NAN for a column that the table lacks */
    bool on_gpu;
} osu_log;

extern const schema osu_log_schema;
SCHEMA(osu_log, FIELD(osu_log, cells, NULL, 0));

typedef struct {
    index_list columns; /* the osu_column of each word in a row; empty before the header */
} osu_state;

static void osu_finish(log_reader *self)
{
    osu_state *state = self->state;
    if (self->section && self->section->source.rows == 0) {
        self->section->source.cut_off = true;
    }
    free(state->columns.items);
    state->columns = (index_list){0};
    self->section = NULL;
}

/* Reads "OSU MPI Allreduce Latency Test v5.6.3". A GPU's banner has "MPI-CUDA" or the like. */
static void read_banner(log_reader *self, const word_list *list)
{
    osu_finish(self);
    self->section = add_section(self);
    osu_log *log = self->section->content;
    size_t end = 2;
    while (end < list->count && strcmp(list->words[end], "Test") != 0) {
        end++;
    }
    self->section->source.test = join_words(list, 2, end);
    self->section->source.version =
        copy_string(end + 1 < list->count ? list->words[end + 1] : NULL);
    string_list_add(&self->section->stated, "version");
    log->on_gpu = strchr(list->words[1], '-');
}

/* A title may be several words, so titles are compared without their spaces. */
static bool read_header(osu_state *state, const char *line, const word_list *list, error *problem)
{
    static const struct {
        const char *title;
        osu_column column;
    } known[] = {{"Size", COLUMN_SIZE},
                 {"AvgLatency(us)", COLUMN_TIME_US},
                 {"Latency(us)", COLUMN_TIME_US},
                 {"MinLatency(us)", COLUMN_MIN_US},
                 {"MaxLatency(us)", COLUMN_MAX_US},
                 {"Iterations", COLUMN_UNUSED},
                 {"Bandwidth(MB/s)", COLUMN_MB_PER_S},
                 {"Bi-Bandwidth(MB/s)", COLUMN_MB_PER_S},
                 {"Validation", COLUMN_FAILED},
                 {"P50TailLat(us)", COLUMN_UNUSED},
                 {"P90TailLat(us)", COLUMN_UNUSED},
                 {"P95TailLat(us)", COLUMN_UNUSED},
                 {"P99TailLat(us)", COLUMN_UNUSED}};
    char title[40] = ""; /* longer than any that is known */
    state->columns.count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const size_t length = strlen(title);
        snprintf(title + length, sizeof title - length, "%s", list->words[i]);
        for (size_t j = 0; j < COUNT_OF(known); j++) {
            if (strcmp(title, known[j].title) == 0) {
                *LIST_ADD(&state->columns) = known[j].column;
                *title = '\0';
            }
        }
    }
    return (!*title && state->columns.count > 1) ||
           not_understood(line, "these columns of OSU's are not known", problem);
}

static bool read_row(const log_reader *self, const word_list *list)
{
    const osu_state *state = self->state;
    osu_log *log = self->section->content;
    double row[OSU_COLUMNS];
    for (size_t i = 0; i < OSU_COLUMNS; i++) {
        row[i] = NAN;
    }
    bool ok = list->count == state->columns.count;
    for (size_t i = 0; ok && i < list->count; i++) {
        const size_t column = state->columns.items[i];
        const char *word = list->words[i];
        const double failed = text_is(word, "Fail") ? 1 : text_is(word, "Pass") ? 0 : NAN;
        row[column] = column == COLUMN_FAILED ? failed : word_number(word);
        ok = !isnan(row[column]);
    }
    ok = ok && fmax(row[COLUMN_TIME_US], row[COLUMN_MB_PER_S]) >= 0;
    for (size_t i = 0; ok && i < OSU_COLUMNS; i++) {
        *LIST_ADD(&log->cells) = row[i];
    }
    self->section->source.rows += ok;
    return ok;
}

/* Times have two decimals, so a last word with fewer was cut off. */
static bool is_whole(const char *last_word)
{
    const char *point = strchr(last_word, '.');
    return !point || strlen(point) > 2;
}

static bool read_comment(log_reader *self, const char *line, const word_list *list, error *problem)
{
    osu_state *state = self->state;
    if (strcmp(list->words[0], "OSU") == 0 && list->count > 2) {
        read_banner(self, list);
    } else if (self->section && strcmp(list->words[0], "Size") == 0) {
        return read_header(state, line, list, problem);
    } else if (state->columns.count > 0) {
        osu_finish(self);
    }
    return true;
}

static bool read_body(log_reader *self, const char *line, const word_list *list, bool is_last,
                      error *problem)
{
    const osu_state *state = self->state;
    if (strstr(line, "exited on signal") || strstr(line, "BAD TERMINATION") ||
        strstr(line, "MPI_ABORT") || strstr(line, "Segmentation fault")) {
        self->section->source.failure = copy_string(line);
        osu_finish(self);
        return true;
    }
    if (state->columns.count == 0 || !word_is_count(list->words[0]) ||
        (list->count > 2 && isnan(word_number(list->words[1])) &&
         list->count != state->columns.count)) {
        return true;
    }
    if ((!is_last || is_whole(list->words[list->count - 1])) && read_row(self, list)) {
        return true;
    }
    self->section->source.cut_off = true;
    return is_last || not_understood(line, "this row does not fit its header", problem);
}

static bool osu_read_line(log_reader *self, const char *line, bool is_last, error *problem)
{
    const bool is_comment = *line == '#';
    if (!is_comment && !self->section) {
        return true;
    }
    word_list list;
    char *words = split_words(line + is_comment, &list);
    const bool ok =
        list.count == 0 || (is_comment ? read_comment(self, line, &list, problem)
                                       : read_body(self, line, &list, is_last, problem));
    free(words);
    return ok;
}

typedef struct {
    const char *title, *op;
    double bus_passes; /* the bus factor is this times (ranks - 1) / ranks; with 0 it is 1 */
    bool size_is_one_block;
    bool is_link;
} osu_test;

static const osu_test tests[] = {
    {"Allreduce Latency", "all-reduce", 2},
    {"Allgather Latency", "all-gather", 1, .size_is_one_block = true},
    {"All-to-All Personalized Exchange Latency", "all-to-all", 1, .size_is_one_block = true},
    {"Reduce_scatter Latency", "reduce-scatter", 1},
    {"Broadcast Latency", "broadcast"},
    {"Reduce Latency", "reduce"},
    {"Latency", "latency", .is_link = true},
    {"Bandwidth", "bandwidth", .is_link = true},
    {"Bi-Directional Bandwidth", "both-ways", .is_link = true},
};

static void add_row(importer *self, const osu_test *test, const log_section *section,
                    const double *row)
{
    const osu_log *log = section->content;
    const double ranks = test->is_link ? 0 : (double)self->hints.ranks;
    const double time_us = row[COLUMN_TIME_US];
    const double bytes = row[COLUMN_SIZE] * (test->size_is_one_block && ranks > 0 ? ranks : 1);
    imported_round round = {test->is_link ? "link" : "collective",
                            section->source.host,
                            log->on_gpu ? "cuda" : "cpu",
                            "µs",
                            PROPERTIES({test->is_link ? "test" : "op", scalar_text(test->op)},
                                       {"size", scalar_integer((int64_t)fmin(0x1p62, bytes))}),
                            time_us,
                            time_us / 1e6,
                            row[COLUMN_FAILED] > 0 ? "OSU's validation failed" : NULL,
                            !isnan(row[COLUMN_FAILED])};
    if (isnan(time_us)) {
        round.unit = "GB/s";
        round.value = row[COLUMN_MB_PER_S] / 1e3;
    } else if (ranks > 0 && time_us >= 1e-6) {
        round.unit = "GB/s";
        round.value = bytes / time_us / 1e3 *
                      (test->bus_passes > 0 ? test->bus_passes * ((ranks - 1) / ranks) : 1);
    }
    if (!test->is_link) {
        property_set(&round.params, "ranks", scalar_count(ranks));
    }
    properties *metrics = &add_imported_round(self, round)->metrics;
    property_set(metrics, "min_seconds", scalar_real(row[COLUMN_MIN_US] / 1e6));
    property_set(metrics, "max_seconds", scalar_real(row[COLUMN_MAX_US] / 1e6));
}

static bool import_osu(importer *self, log_section *section, error *problem)
{
    const osu_log *log = section->content;
    for (const osu_test *test = tests; test < tests + COUNT_OF(tests); test++) {
        if (text_is(section->source.test, test->title)) {
            section->source.lacks_ranks = !test->is_link && !self->hints.ranks;
            string_list_add(&section->stated, "lacks_ranks");
            for (size_t at = 0; at < log->cells.count; at += OSU_COLUMNS) {
                add_row(self, test, section, log->cells.items + at);
            }
            return true;
        }
    }
    return FAIL(problem, ERROR_INPUT, "OSU's '%.100s Test' is not one that truepeak reads",
                section->source.test);
}

const log_format osu_format = {
    .tool = "OSU",
    .titles = "OSU",
    .content = &osu_log_schema,
    .state_bytes = sizeof(osu_state),
    .read_line = osu_read_line,
    .finish = osu_finish,
    .import = import_osu,
};
