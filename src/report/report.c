#include "report/report.h"

#include "util/names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool find_format(const char *name, const output_format **found, error *problem)
{
    LIST(const char *) names = {0};
    for (const output_format *const *each = output_formats; *each; each++) {
        *LIST_ADD(&names) = (*each)->name;
    }
    *LIST_ADD(&names) = NULL;
    int index = 0;
    const bool known = find_name("format", names.items, name, &index, problem);
    free((void *)names.items);
    *found = output_formats[known ? index : 0];
    return known;
}

const output_format *format_of_file(const char *path)
{
    const char *ending = strrchr(path, '.');
    for (const output_format *const *each = output_formats; ending && *each; each++) {
        if (strcasecmp((*each)->file_ending, ending) == 0) {
            return *each;
        }
    }
    return output_formats[0];
}

bool report_print(const document *shown, const output_format *format, error *problem)
{
    format->print(shown, stdout);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           FAIL(problem, ERROR_SYSTEM, "cannot write to standard output: %s", strerror(errno));
}

char *report_text(const document *shown, const output_format *format)
{
    text_stream text;
    format->print(shown, text_stream_open(&text));
    return text_stream_close(&text);
}
