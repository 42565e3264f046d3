/* What every command says to the user, and with which exit code. */
#include "checks/beside.h"
#include "commands/table.h"
#include "model/run.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/json.h"
#include "util/paths.h"
#include "util/secrets.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void tell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    char *redacted = redact_text(text);
    char *printable = text_printable(redacted);
    fprintf(stderr, "truepeak: %s\n", printable);
    free(printable);
    free(redacted);
    free(text);
}

exit_code complain(const error *problem)
{
    tell("%s", problem->message);
    return problem->kind == ERROR_INPUT ? EXIT_BAD_INPUT : EXIT_NO_VERDICT;
}

static bool write_output(const json_t *document, view *layout, const options *given, error *problem)
{
    char *text = report_text(document, layout, given->format);
    const bool ok =
        file_write_output(given->output, &(struct iovec){text, strlen(text)}, 1, problem);
    free(text);
    return ok;
}

bool present(const json_t *document, view *layout, view *rows, const options *given)
{
    view *chosen = given->format == FORMAT_CSV ? rows : layout;
    const bool to_file = given->output && !is_open_as(given->output, STDOUT_FILENO);
    error problem;
    const bool written = to_file && write_output(document, chosen, given, &problem);
    if (to_file && !written) {
        tell("%s; it is on standard output instead", problem.message);
    }
    const bool printed = report_print(document, written ? layout : chosen,
                                      written ? FORMAT_TABLE : given->format, &problem);
    if (!printed) {
        complain(&problem);
    }
    return printed && (written || !to_file);
}

exit_code present_record(json_t *record, const json_t *quoted, const options *given)
{
    if (quoted) {
        set_beside(record, quoted);
    }
    const bool printed = present(record, run_view, run_rows, given);
    const verdict reached = verdict_named(member_string(record, "verdict"));
    if (reached == VERDICT_FAIL) {
        return EXIT_FAIL;
    }
    const bool cut_short = json_object_get(record, "complete") == json_false();
    return reached == VERDICT_INCONCLUSIVE || cut_short || !printed ? EXIT_NO_VERDICT : EXIT_PASS;
}
