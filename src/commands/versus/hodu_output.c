#include "commands/versus/hodu_output.h"

#include "exec/external.h"
#include "util/alloc.h"
#include "util/json.h"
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

static json_t *read_size(const char *line, const char *fields, const child_outcome *outcome)
{
    const bool timed_out = strcmp(fields, "TIMEOUT") == 0;
    if (timed_out || strncmp(fields, "ERROR", 5) == 0) {
        return failure_with_last_words(timed_out ? "timeout" : "error",
                                       format_string("it reported %.200s", fields), outcome);
    }
    const double seconds = 1e-3 * field_of(fields, "time_ms=", "ms");
    if (!(seconds >= 1e-12 && seconds <= 1e9)) {
        return reply_to_nonsense(line, "a time", outcome);
    }
    const double reported_bytes = fmax(0x1p10 * field_of(fields, "mem_kb=", "kb"),
                                       0x1p20 * field_of(fields, "mem_mb=", "mb"));
    return json_pack("{ss sf so so}", "status", "ok", "seconds", seconds, "peak_memory_bytes",
                     json_count(outcome->peak_memory_bytes), "reported_memory_bytes",
                     json_count(reported_bytes < 0x1p53 ? reported_bytes : NAN));
}

static json_t *explain_the_rest(const json_t *sizes, const char *stray,
                                const child_outcome *outcome, double deadline_seconds)
{
    if (outcome->ending != CHILD_EXITED || outcome->code != 0) {
        return explain_ending(outcome, "it", deadline_seconds);
    }
    return json_object_size(sizes) > 0
               ? failed_reply("skipped", "it has sizes of its own, and this is none of them")
               : reply_to_nonsense(stray, "a line such as 256x256x256,time_ms=0.41", outcome);
}

json_t *read_hodu_output(child_outcome *outcome, double deadline_seconds)
{
    json_t *sizes = json_object();
    const char *stray = "";
    for (char *rest = outcome->ending == CHILD_FLOODED ? NULL : outcome->output; rest;) {
        char *line = strsep(&rest, "\n");
        /* A program that was stopped may have left its last line half written. */
        const bool whole = rest || outcome->ending == CHILD_EXITED;
        line = text_trim(line + (strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0));
        const size_t length = strspn(line, "0123456789x");
        if (whole && length > 0 && line[length] == ',' && json_object_size(sizes) < MOST_SIZES) {
            char *size = format_string("%.*s", (int)length, line);
            json_object_set_new(sizes, size,
                                read_size(line, text_trim(line + length + 1), outcome));
            free(size);
        } else if (*line) {
            stray = line;
        }
    }
    json_object_set_new(sizes, OTHER_SIZES,
                        explain_the_rest(sizes, stray, outcome, deadline_seconds));
    return sizes;
}
