#include "report/report.h"

#include "report/formats.h"
#include "util/json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *const format_names[] = {"table", "json",       "csv",   "markdown",
                                    "html",  "prometheus", "junit", NULL};

static void print_page(const json_t *document, view *layout, output_format format, FILE *stream)
{
    page laid_out = {0};
    layout(document, &laid_out);
    if (format == FORMAT_CSV) {
        print_csv(&laid_out, stream);
    } else if (format == FORMAT_MARKDOWN) {
        print_markdown(&laid_out, stream);
    } else {
        print_for_terminal(&laid_out, stream == stdout ? terminal_of(stdout) : (terminal){0},
                           stream);
    }
    page_free(&laid_out);
}

static void print_document(const json_t *document, view *layout, output_format format, FILE *stream)
{
    if (format == FORMAT_JSON) {
        char *text = json_document(document);
        fputs(text, stream);
        free(text);
    } else if (format == FORMAT_HTML) {
        print_html(document, layout, stream);
    } else if (format == FORMAT_PROMETHEUS) {
        print_prometheus(document, stream);
    } else if (format == FORMAT_JUNIT) {
        print_junit(document, stream);
    } else {
        print_page(document, layout, format, stream);
    }
}

bool report_print(const json_t *document, view *layout, output_format format, error *problem)
{
    print_document(document, layout, format, stdout);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           FAIL(problem, ERROR_SYSTEM, "cannot write to standard output: %s", strerror(errno));
}

char *report_text(const json_t *document, view *layout, output_format format)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    print_document(document, layout, format, stream);
    fclose(stream);
    return text;
}
