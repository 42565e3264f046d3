#include "commands/versus/hodu_output.h"

#include "exec/asking.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SIZES = 1000 };

/* The positive number of the field that starts with `key`, or NAN. */
static double field_of(const char *fields, const char *key, const char *unit)
{
    const char *at = strstr(fields, key);
    if (!at) {
        return NAN;
    }
    at += strlen(key);
    char *text = format_string("%.*s", (int)strcspn(at, ","), at);
    double number = NAN;
    const char *rest = NULL;
    error ignored;
    const bool ok = parse_quantity(text_trim(text), &number, &rest, &ignored) &&
                    (!*rest || strcasecmp(rest, unit) == 0);
    free(text);
    return ok ? number : NAN;
}

static task_reply *read_size(const char *line, const char *fields, const child_outcome *outcome)
{
    const bool timed_out = strcmp(fields, "TIMEOUT") == 0;
    if (timed_out || strncmp(fields, "ERROR", 5) == 0) {
        return failure_with_last_words(timed_out ? REPLY_TIMEOUT : REPLY_ERROR,
                                       format_string("it reported %.200s", fields), outcome);
    }
    const double seconds = 1e-3 * field_of(fields, "time_ms=", "ms");
    if (!(seconds >= 1e-12 && seconds <= 1e9)) {
        return reply_to_nonsense(line, "a time", outcome);
    }
    const double reported_bytes = fmax(0x1p10 * field_of(fields, "mem_kb=", "kb"),
                                       0x1p20 * field_of(fields, "mem_mb=", "mb"));
    task_reply *reply = ok_reply();
    reply->progress.seconds = seconds;
    reply->measured.peak_memory_bytes =
        outcome->peak_memory_bytes > 0 ? outcome->peak_memory_bytes : NAN;
    reply->measured.reported_memory_bytes = reported_bytes < 0x1p53 ? reported_bytes : NAN;
    return reply;
}

/* If a size is printed twice, its last line counts. */
static void add_size(hodu_output *self, const char *line, size_t length, const char *fields,
                     const child_outcome *outcome)
{
    char *size = format_string("%.*s", (int)length, line);
    const size_t at = name_set_add(&self->sizes, size);
    if (at == self->replies.count) {
        SCHEMA_ADD(task_reply, &self->replies);
    }
    reply_move(&self->replies.items[at], read_size(line, fields, outcome));
    free(size);
}

task_reply *read_hodu_output(void *output, child_outcome *outcome)
{
    hodu_output *self = output;
    const char *stray = "";
    for (char *rest = outcome->ending == CHILD_FLOODED ? NULL : outcome->output; rest;) {
        char *line = strsep(&rest, "\n");
        /* A program that was stopped may have left its last line half written. */
        const bool whole = rest || outcome->ending == CHILD_EXITED;
        line = text_trim(line + (strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0));
        const size_t length = strspn(line, "0123456789x");
        if (whole && length > 0 && line[length] == ',' && self->replies.count < MOST_SIZES) {
            add_size(self, line, length, text_trim(line + length + 1), outcome);
        } else if (*line) {
            stray = line;
        }
    }
    if (outcome->ending != CHILD_EXITED || outcome->code != 0) {
        return NULL;
    }
    return self->replies.count > 0
               ? failed_reply(REPLY_SKIPPED,
                              "it runs only its own fixed sizes, and this is not one of them")
               : reply_to_nonsense(stray, "a line such as 256x256x256,time_ms=0.41", outcome);
}

const task_reply *hodu_output_for(const hodu_output *output, const char *size)
{
    const size_t at = name_set_find(&output->sizes, size);
    return at == NO_INDEX ? output->other_sizes : &output->replies.items[at];
}

void hodu_output_free(hodu_output *output)
{
    name_set_free(&output->sizes);
    SCHEMA_FREE_LIST(task_reply, &output->replies);
    reply_free(output->other_sizes);
}
