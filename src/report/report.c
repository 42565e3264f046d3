#include "report/report.h"

#include "base/file.h"
#include "base/json.h"
#include "report/formats.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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

static bool write_into(const char *path, const char *text, error *problem)
{
    FILE *stream = fopen(path, "we");
    const bool written = stream && fputs(text, stream) >= 0;
    return (stream && fclose(stream) == 0 && written) ||
           FAIL(problem, ERROR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
}

bool report_write(const json_t *document, view *layout, output_format format, const char *path,
                  error *problem)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    print_document(document, layout, format, stream);
    fclose(stream);
    struct stat status;
    char *target = realpath(path, NULL);
    const bool ok = stat(path, &status) == 0 && !S_ISREG(status.st_mode)
                        ? write_into(path, text, problem)
                        : file_replace(target ? target : path, text, problem);
    free(target);
    free(text);
    return ok;
}
