/* The OSU micro-benchmarks. They print no footer, so only a broken row shows a cut. */
#include "importers/readers.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void osu_finish(osu_reader *self)
{
    if (self->section && json_array_size(json_object_get(self->section, "rows")) == 0) {
        json_object_set_new(self->section, "cut_off", json_true());
    }
    json_decref(self->keys);
    self->keys = NULL;
    self->section = NULL;
}

/* "OSU MPI Allreduce Latency Test v5.6.3". */
static void read_banner(osu_reader *self, const word_list *list)
{
    osu_finish(self);
    self->section = begin_section(self->sections, "OSU");
    char *test = allocate(1, 1);
    size_t at = 2;
    for (; at < list->count && strcmp(list->words[at], "Test") != 0; at++) {
        append_string(&test, "%s%s", *test ? " " : "", list->words[at]);
    }
    json_object_update_new(self->section,
                           json_pack("{so so sb}", "test", json_text(test), "version",
                                     json_text(at + 1 < list->count ? list->words[at + 1] : NULL),
                                     "on_gpu", strchr(list->words[1], '-') != NULL));
    free(test);
}

static bool read_header(osu_reader *self, const char *line, const word_list *list, error *problem)
{
    static const char *const titles[][2] = {{"Size", "size"},
                                            {"AvgLatency(us)", "time_us"},
                                            {"Latency(us)", "time_us"},
                                            {"MinLatency(us)", "min_us"},
                                            {"MaxLatency(us)", "max_us"},
                                            {"Iterations", "iterations"},
                                            {"Bandwidth(MB/s)", "mb_per_s"},
                                            {"Bi-Bandwidth(MB/s)", "mb_per_s"},
                                            {"Validation", "validation"},
                                            {"P50TailLat(us)", "p50_us"},
                                            {"P90TailLat(us)", "p90_us"},
                                            {"P95TailLat(us)", "p95_us"},
                                            {"P99TailLat(us)", "p99_us"}};
    json_decref(self->keys);
    self->keys = json_array();
    char *title = allocate(1, 1);
    for (size_t i = 0; i < list->count; i++) {
        append_string(&title, "%s", list->words[i]);
        for (size_t j = 0; j < COUNT_OF(titles); j++) {
            if (strcmp(title, titles[j][0]) == 0) {
                json_array_append_new(self->keys, json_string(titles[j][1]));
                *title = '\0';
            }
        }
    }
    const bool known = !*title && json_array_size(self->keys) > 1;
    free(title);
    return known || not_understood(line, "these columns of OSU's are not known", problem);
}

static bool read_row(const osu_reader *self, const word_list *list)
{
    json_t *row = json_object();
    bool ok = list->count == json_array_size(self->keys);
    for (size_t i = 0; ok && i < list->count; i++) {
        const char *key = json_string_value(json_array_get(self->keys, i));
        const char *word = list->words[i];
        if (strcmp(key, "validation") == 0) {
            ok = strcmp(word, "Pass") == 0 || strcmp(word, "Fail") == 0;
            json_object_set_new(row, "wrong", json_real(*word == 'F'));
        } else {
            ok = json_object_set_new(row, key, json_real(word_number(word))) == 0;
        }
    }
    ok = ok && fmax(member_figure(row, "time_us"), member_figure(row, "mb_per_s")) >= 0;
    if (ok) {
        json_array_append(json_object_get(self->section, "rows"), row);
    }
    json_decref(row);
    return ok;
}

/* Times have two decimals, so a last line with fewer was cut. */
static bool looks_whole(const char *last_word)
{
    const char *point = strchr(last_word, '.');
    return !point || strlen(point) > 2;
}

static bool read_words(osu_reader *self, const char *line, const word_list *list, bool is_last,
                       error *problem)
{
    if (*line == '#') {
        if (strcmp(list->words[0], "OSU") == 0 && list->count > 2) {
            read_banner(self, list);
        } else if (self->section && strcmp(list->words[0], "Size") == 0) {
            return read_header(self, line, list, problem);
        } else if (self->keys) {
            osu_finish(self);
        }
        return true;
    }
    if (strstr(line, "exited on signal") || strstr(line, "BAD TERMINATION") ||
        strstr(line, "MPI_ABORT") || strstr(line, "Segmentation fault")) {
        json_object_set_new(self->section, "failure", json_text(line));
        osu_finish(self);
    }
    if (!self->keys || !word_is_count(list->words[0]) ||
        (list->count > 2 && isnan(word_number(list->words[1])) &&
         list->count != json_array_size(self->keys))) {
        return true;
    }
    if ((!is_last || looks_whole(list->words[list->count - 1])) && read_row(self, list)) {
        return true;
    }
    json_object_set_new(self->section, "cut_off", json_true());
    return is_last || not_understood(line, "this row does not fit its header", problem);
}

bool osu_read_line(osu_reader *self, const char *line, bool is_last, error *problem)
{
    if (*line != '#' && !self->section) {
        return true;
    }
    char *copy = format_string("%s", line + (*line == '#'));
    word_list list;
    list.count = 0;
    add_words_of(copy, &list);
    const bool ok = list.count == 0 || read_words(self, line, &list, is_last, problem);
    free(copy);
    return ok;
}
